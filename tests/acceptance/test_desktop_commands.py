"""The desktop with no services: `run`, `discover`, `locate` and `doctor`."""

import json
import re
import subprocess

import pytest

from deskhand.capabilities.loading.load import dump_yaml, load_capability
from deskhand.workers.up.fleet import DESKHAND
from support.desktop.form import WORKER, Form, capability, command, profile
from support.desktop.model_server import ModelServer
from support.desktop.screen import VirtualScreen
from support.up import bare_env
from support.waiting import eventually

pytestmark = pytest.mark.debian

SIZE = (1000, 1000)
"""So that the model's thousandths are points."""


@pytest.fixture(scope="module")
def screen():
    with VirtualScreen(SIZE) as screen:
        (screen.home / "app.yaml").write_text(dump_yaml(profile()))
        yield screen


@pytest.fixture
def form(screen):
    with Form(screen) as form:
        yield form


@pytest.fixture
def model():
    with ModelServer() as model:
        yield model


def located(screen, words):
    done = command(screen, "locate", words, "--app", "app.yaml", "--json")
    return done.returncode, json.loads(done.stdout)


def discover(screen, model, *options):
    goal = ["--goal", 'Mark a person, until "Record stored"', "--planner", "local"]
    inputs = ["-i", "name=Grace", "--prove", "name=Edsger", "--commit"]
    return command(screen, "discover", *goal, *inputs, "--app", "app.yaml", *options, env=model.env)


def ref_of(name, prompt):
    return int(re.search(rf'\[(\d+)\][^\n]*"{name}"', prompt)[1])


def test_locate_tells_look_alikes_and_clicks_nothing(screen, form):
    code, report = located(screen, "Edit")
    assert (code, report["status"], len(report["matches"])) == (1, "ambiguous", 2)
    assert form.pressed() == []


def test_the_local_model_learns_a_capability_that_then_needs_no_model(screen, form, model):
    field = located(screen, "Name")[1]["matches"][0]
    star = {"x": field["x"], "y": located(screen, "Urgent")[1]["matches"][0]["y"]}
    script = iter(
        [
            lambda seen: {"action": "fill", "ref": ref_of("Name", seen), "value": "{name}"},
            lambda seen: {"action": "click", "describe": "the star", "expect": "Pressed starred"},
            lambda seen: {"action": "click", "ref": ref_of("Save", seen), "commit": True},
            lambda seen: {"action": "done", "expect": "Record stored"},
        ]
    )
    model.answer = lambda prompt: json.dumps(next(script)(prompt) if "<screen>" in prompt else star)
    done = discover(screen, model, "--out", "mark.yaml")
    assert done.returncode == 0, done.stdout + done.stderr
    assert load_capability(screen.home / "mark.yaml").steps[1].target[0].describe == "the star"
    assert all(picture.size == SIZE for _, picture in model.asked)

    replayed = command(screen, "run", "mark.yaml", "--app", "app.yaml", "-i", "name=Barbara")
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr
    assert form.got("saved")[0]["Name"] == "Grace"
    assert form.got("saved")[-1]["Name"] == "Barbara"


def test_a_local_planner_that_goes_round_in_circles_is_stopped(screen, form, model):
    model.answer = lambda seen: json.dumps(
        {"action": "fill", "ref": ref_of("Name", seen), "value": "{name}"}
    )
    done = discover(screen, model, "--out", "never.yaml")
    assert done.returncode == 1
    assert "round in circles" in done.stdout + done.stderr
    assert not (screen.home / "never.yaml").exists()


def test_a_person_at_the_machine_can_take_over_and_keeps_the_focus(screen, form):
    place = located(screen, "Save")[1]["matches"][0]
    stop = {"when": {"text": "Ready"}, "handoff": "Save it."}
    step = {"action": "click", "target": {"text": "Edit"}, "row": "Ada Lovelace"}
    (screen.home / "c.yaml").write_text(dump_yaml(capability([step], interruptions={"x": stop})))
    process = subprocess.Popen(
        [*DESKHAND, "run", "c.yaml", "--app", "app.yaml", "--headed"],
        env=bare_env(**screen.env),
        cwd=screen.home,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        assert "The run needs you: Save it." in process.stderr.readline()
        with Form(screen, "Notes") as notes:
            screen.xdotool("type", "--delay", 100, "a note")
            eventually(lambda: len(notes.got("key")) == 6, "the person's own keys")
        screen.xdotool("mousemove", place["x"], place["y"], "click", 1)
        eventually(lambda: form.got("saved"), "the person's click")
        process.communicate("resume\n", timeout=120)
    finally:
        process.kill()
    assert (process.returncode, form.pressed()) == (0, ["Ada Lovelace"])


def test_doctor_checks_the_display_the_tree_and_the_model(screen, form, model):
    done = command(screen, "doctor", "--desktop", "--json", env=model.env)
    lines = [line for line in json.loads(done.stdout)["checks"] if line["check"] == "desktop"]
    assert {line["status"] for line in lines} == {"ok"}
    said = " ".join(line["detail"] for line in lines)
    assert all(part in said for part in ("1000 x 1000", "has an accessibility tree", model.url))


def test_a_worker_whose_screen_goes_away_stops_and_says_so(fleet):
    fleet.configure(lease_s=2)
    with VirtualScreen(SIZE) as screen:
        env = {**screen.env, "DESKHAND_VISION_MODEL": "none"}
        worker = fleet.start_worker(1, env, program=WORKER)
    assert worker.wait(120) == 1
    assert "The screen is gone" in fleet.logs()
    assert "Traceback" not in fleet.logs()
