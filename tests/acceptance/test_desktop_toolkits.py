"""The same steps on the same form in Tk, Qt, Swing and Win32, judged by what each form logged."""

import json
from pathlib import Path

import pytest
from PIL import Image

from deskhand.capabilities.loading.load import dump_yaml
from support.desktop.form import capability, command, profile
from support.desktop.screen import VirtualScreen
from support.desktop.toolkits import ToolkitForm

pytestmark = pytest.mark.debian

NAME = "Jürgen <Ost> & Co"
SAVE = {"action": "click", "target": {"text": "Save"}, "expect": {"text": "Record stored"}}
WIDER = ("qt", "qt_tree", "swing", "swing_tree", "wine")


@pytest.fixture(scope="module")
def screen():
    with VirtualScreen((900, 700)) as screen:
        yield screen


def run(screen, steps, *options, **more):
    (screen.home / "c.yaml").write_text(dump_yaml(capability(steps, **more)))
    (screen.home / "app.yaml").write_text(dump_yaml(profile()))
    done = command(screen, "run", "c.yaml", "--app", "app.yaml", "--json", *options)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def fill(label, value):
    return {"action": "fill", "target": {"label": label}, "value": value}


@pytest.mark.parametrize("kind", ["tk", *(pytest.param(k, marks=pytest.mark.long) for k in WIDER)])
def test_a_form_with_old_values_is_filled_read_and_scrolled(screen, kind):
    toolkit, _, tree = kind.partition("_")
    steps = [
        fill("Password", "{code}"),
        fill("Name", "{name}"),
        fill("Notes", "one\ntwo"),
        {"action": "read", "target": {"label": "Owner"}, "output": "owner"},
        {"action": "select", "target": {"label": "Size"}, "value": "Large"},
        {"action": "check", "target": {"role": "checkbox", "name": "Urgent"}},
        {"action": "check", "target": {"label": "Urgent"}},
        {"action": "uncheck", "target": {"label": "Paid"}},
        {"action": "double_click", "target": {"text": "Part 14"}, "timeout_s": 120},
        {"action": "hover", "target": {"label": "Password"}},
        {**SAVE, "commit": True},
    ]
    keys = {"inputs": {"name": {}, "code": {"sensitive": True}}, "outputs": {"owner": {}}}
    with ToolkitForm(screen, toolkit, accessible=bool(tree)) as form:
        result = run(screen, steps, "-i", f"name={NAME}", "-i", "code=Q7-long-secret", **keys)
        assert result["status"] == "success", result["error"]
        assert form.got("saved") == [[NAME, "Q7-long-secret", "one/two", "Large", "1", "0"]]
        assert form.got("opened") == [["Part 14"]]
    assert result["outputs"] == {"owner": "Zoë Müller"}

    evidence = screen.home / result["evidence"]
    events = [json.loads(line) for line in (evidence / "events.jsonl").read_text().splitlines()]
    done = [event["detail"] for event in events if event["kind"] == "step_done"]
    assert {step["found_by"] for step in done} == {"accessibility" if tree else "ocr"}
    x, y = done[-2]["at"]
    shots = [Image.open(path) for path in Path(evidence).glob("*.png")]
    assert shots
    for shot in shots:  # left of where the click is marked
        assert shot.crop((x - 110, y - 5, x - 25, y + 5)).getcolors() == [(850, (190, 190, 190))]


def test_the_right_button_a_drag_and_the_wheel_reach_the_app(screen):
    steps = [
        {"action": "right_click", "target": {"text": "Part 2"}},
        {"action": "drag", "target": {"text": "Part 1"}, "to": {"text": "Part 4"}},
        {
            "action": "scroll",
            "target": {"text": "Part 3"},
            "value": "50",
            "expect": {"text": "Part 8"},
        },
        {"action": "scroll", "target": {"text": "Part 13"}},
        {"action": "wait", "expect": {"text": "Part 13"}},
    ]
    with ToolkitForm(screen, "tk") as form:
        result = run(screen, steps)
        assert result["status"] == "success", result["error"]
        assert form.got("menu") == [["Part 2"]]
        assert form.got("released") == [["Part 1", "Part 4"]]
