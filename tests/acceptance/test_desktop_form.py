"""A real desktop worker on a small GTK form, which tells what reached it."""

import asyncio
import base64
import io
import json
import os
import subprocess
import threading
from contextlib import aclosing
from pathlib import Path

import pytest
from PIL import Image

from deskhand.capabilities.loading.load import dump_yaml, load_capability
from deskhand.capabilities.runs.live_view import Frame, OperatorInput
from support.desktop.form import WORKER, Form, capability, command, profile
from support.desktop.model_server import ModelServer
from support.desktop.screen import VirtualScreen
from support.fleet import Fleet, RedisServer
from support.waiting import eventually

pytestmark = pytest.mark.debian

SIZE = (900, 700)
MANY_SCRIPTS = "Zoë <b>&\"'{x} ЖЁлтый βήτα 日本語 ñçßøåæœ€ł ĄĆĘŃŚŹŻ абвгдежзик 🙂"
SAVE = {"action": "click", "target": {"text": "Save"}, "expect": {"text": "Record stored"}}


class Desk:
    def __init__(self, screen, fleet, model):
        self.screen, self.fleet, self.model = screen, fleet, model

    def submit(self, steps, values=None, **more):
        return self.again(capability(steps, **more), values)

    def again(self, made, values=None):
        self.fleet.client.publish(made)
        return self.fleet.client.submit(made.id, values or {})

    def run(self, steps, values=None, **more):
        return self.submit(steps, values, **more).wait(240)

    def place_of(self, locator, **scope):
        run = self.submit([{"action": "hover", "target": locator, **scope}])
        assert run.wait(240).status == "success"
        return details(run, "step_done")[0]["at"]

    def clipboard(self, text=None):
        way = ["-out"] if text is None else ["-in"]
        output = subprocess.PIPE if text is None else subprocess.DEVNULL
        return subprocess.run(
            ["xclip", "-selection", "clipboard", *way],
            env={**os.environ, **self.screen.env},
            input=text,
            stdout=output,
            stderr=subprocess.DEVNULL,
            text=True,
        ).stdout


def details(run, kind):
    return [event.detail for event in run.events() if event.kind == kind]


def thousandths(x, y):
    return json.dumps({"x": x * 1000 / SIZE[0], "y": y * 1000 / SIZE[1]})


def fill(label, value):
    return {"action": "fill", "target": {"label": label}, "value": value}


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    redis = RedisServer(folder / "redis", fsync="no")
    redis.start()
    fleet = Fleet(redis, folder / "fleet", lease_s=60)
    with VirtualScreen(SIZE) as screen, ModelServer() as model:
        try:
            rules = [
                {"id": "keep", "when": {"control": "Delete"}, "effect": "deny"},
                {"id": "rest", "when": {"commit": [True, False]}, "effect": "allow"},
            ]
            fleet.client.publish(profile(policy={"rules": rules}))
            own = {"DESKHAND_DESKTOP_DIR": str(folder / "own")}
            fleet.start_worker(1, {**screen.env, **model.env, **own}, program=WORKER)
            fleet.start_keeper()
            yield Desk(screen, fleet, model)
        finally:
            fleet.close()
            redis.kill()


@pytest.fixture
def form(desk):
    desk.model.asked.clear()
    with Form(desk.screen) as form:
        yield form


@pytest.fixture
def opaque_form(desk):
    desk.model.asked.clear()
    with Form(desk.screen, accessible=False) as form:
        yield form


def star_of(desk):
    """The button with no name, which stands between the checkbox and the bin."""
    x, y = desk.place_of({"role": "checkbox", "name": "Urgent"})
    across = desk.place_of({"label": "Name"})[0]
    assert x < across
    return across, y


def test_text_in_any_script_arrives_exactly_even_with_caps_lock_on(desk, form):
    desk.screen.xdotool("key", "Caps_Lock")
    try:
        run = desk.submit(
            [
                fill("Name", "{name}"),
                {"action": "select", "target": {"label": "Size"}, "value": "Large"},
                {"action": "check", "target": {"role": "checkbox", "name": "Urgent"}},
                {"action": "type", "target": {"label": "Password"}, "value": "{name}"},
                SAVE,
            ],
            {"name": MANY_SCRIPTS},
            inputs={"name": {}},
        )
        result = run.wait(240)
    finally:
        desk.screen.xdotool("key", "Caps_Lock")
    assert result.status == "success", result.error
    (saved,) = form.got("saved")
    assert (saved["Name"], saved["Password"]) == (MANY_SCRIPTS, MANY_SCRIPTS)
    assert (saved["Size"], saved["Urgent"]) == ("Large", True)


@pytest.mark.parametrize("kind", ["form", "opaque_form"])
def test_a_value_that_the_app_changes_in_silence_is_never_saved(desk, kind, request):
    form = request.getfixturevalue(kind)
    inputs = {"amount": {"type": "decimal"}}
    result = desk.run([fill("Amount", "{amount}"), SAVE], {"amount": "12.50"}, inputs=inputs)
    assert (result.error.code, result.error.observed) == ("value_rejected", "1250")
    assert form.got("saved") == []


def test_a_line_break_is_not_typed_into_a_field_of_one_line(desk, form):
    result = desk.run([fill("Name", "one\ntwo"), SAVE])
    assert result.error.code == "value_rejected"
    assert form.got("key") == []


def test_without_a_tree_values_are_copied_and_the_clipboard_is_restored(desk, opaque_form):
    desk.clipboard("what a person copied")
    run = desk.submit(
        [
            fill("Name", "Crème brûlée"),
            {"action": "read", "target": {"label": "Owner"}, "output": "owner"},
            # It takes no focus, so a copy would give the owner again.
            {"action": "read", "target": {"label": "Branch"}, "output": "branch"},
            {"action": "select", "target": {"label": "Size"}, "value": "Large"},
            SAVE,
            {"action": "read", "target": {"text": "Record stored"}, "output": "said"},
        ],
        outputs={"owner": {}, "branch": {}, "said": {}},
    )
    result = run.wait(240)
    outputs = {"owner": "Zoë Müller", "branch": "Main Street", "said": "Record stored"}
    assert result.outputs == outputs, result.error
    assert [read["by"] for read in details(run, "read")] == ["clipboard"] * 2 + ["ocr"] * 2
    assert {step["found_by"] for step in details(run, "step_done")} == {"ocr"}
    (saved,) = opaque_form.got("saved")
    assert (saved["Name"], saved["Size"]) == ("Crème brûlée", "Large")
    assert desk.clipboard() == "what a person copied"


def test_without_a_tree_a_field_that_took_no_keys_does_not_pass_for_a_password(desk, opaque_form):
    steps = [fill("Password", "{code}"), fill("Branch", "{code}"), SAVE]
    result = desk.run(steps, {"code": "Q7-X"}, inputs={"code": {"sensitive": True}})
    assert result.error and (result.error.code, result.error.step) == ("value_rejected", "s2")
    assert opaque_form.got("saved") == []


def test_a_key_aimed_at_what_may_be_a_button_does_not_press_it_twice(desk, opaque_form):
    result = desk.run(
        [{**SAVE, "action": "press", "value": "Enter", "commit": True, "timeout_s": 1}]
    )
    assert opaque_form.got("saved") == []
    assert (result.error.code, result.written) == ("target_blocked", "none")


@pytest.mark.parametrize("kind", ["form", "opaque_form"])
def test_look_alikes_are_ambiguous_until_a_row_tells_them_apart(desk, kind, request):
    form = request.getfixturevalue(kind)
    edit = {"action": "click", "target": {"role": "button", "name": "Edit"}}
    assert desk.run([edit]).error.code == "target_ambiguous"
    assert form.pressed() == []
    assert desk.run([{**edit, "row": "Alan Turing"}]).status == "success"
    assert form.pressed() == ["Alan Turing"]


def test_a_long_list_is_scrolled_and_painted_text_is_found(desk, form):
    table = {"role": "table"}
    wheel = {"id": "wheel", "action": "press", "target": table, "value": "WheelDown"}
    result = desk.run(
        [
            {"action": "repeat", "steps": [wheel], "until": {"hidden": {"text": "Part 1"}}},
            {"action": "click", "target": {"text": "Painted words"}},
        ],
    )
    assert result.status == "success", result.error
    assert form.pressed() == ["canvas"]


@pytest.mark.parametrize("count", [3, 30, pytest.param(400, marks=pytest.mark.long)])
def test_a_table_is_read_whole_however_it_is_scrolled(desk, form, count):
    read = {"action": "read", "target": {"role": "table"}, "output": "parts"}
    outputs = {"parts": {"type": "list", "fields": {"part": {}, "count": {"type": "integer"}}}}
    shorten = {"action": "double_click", "target": {"text": {3: "Part 3", 30: "Part 1"}.get(count)}}
    wheel = {"action": "scroll", "target": {"role": "table"}, "value": "400"}
    steps = [shorten] * (count < 400) + [wheel, read]
    result = desk.run(steps, outputs=outputs, timeout_s=230)
    assert result.error is None
    assert result.outputs["parts"] == [
        {"part": f"Part {n}", "count": 2 * n} for n in range(1, count + 1)
    ]


def test_what_the_model_found_is_remembered_only_once_its_step_is_verified(desk, form):
    x, y = star_of(desk)
    click = {"action": "click", "target": {"describe": "the star"}}
    made = capability([{**click, "timeout_s": 5, "expect": {"text": "Pressed starred"}}])
    desk.model.answer = lambda _: thousandths(*elsewhere)
    elsewhere = desk.place_of({"text": "Ada Lovelace"})
    assert desk.again(made).wait(240).error.code == "expectation_failed"

    reply = f"<think>Is it at 1, 1?</think>```json\n{thousandths(x, y)}\n```"
    desk.model.answer = lambda _: reply
    first = desk.again(made)
    assert first.wait(240).status == "success"
    (step,) = details(first, "step_done")
    assert (step["found_by"], step["reply"], step["at"]) == ("model", reply, [x, y])
    assert (Path(first.result().evidence) / details(first, "screenshot")[0]["file"]).is_file()
    assert len(desk.model.asked) == 2

    desk.screen.xdotool("windowmove", "--sync", form.window, 40, 60)
    desk.run([SAVE])
    second = desk.again(made)
    assert second.wait(240).status == "success"
    assert details(second, "step_done")[0]["found_by"] == "crop"
    assert len(desk.model.asked) == 2
    assert form.pressed() == ["starred", "starred"]


def test_a_target_that_depends_on_an_input_is_never_served_from_anothers_crop(desk, form):
    people = ("Ada Lovelace", "Alan Turing")
    places = {who: desk.place_of({"text": "Edit"}, row=who) for who in people}
    desk.model.answer = lambda prompt: next(thousandths(*places[p]) for p in people if p in prompt)
    step = {"action": "click", "target": {"describe": "the button of {who}"}}
    made = capability([{**step, "expect": {"text": "Pressed {who}"}}], inputs={"who": {}})
    for who in (*people, *people):
        assert desk.again(made, {"who": who}).wait(240).status == "success"
    assert form.pressed() == [*people, *people]
    assert len(desk.model.asked) == 2


def test_the_model_is_held_to_policy_and_may_not_guess_or_leave_the_screen(desk, form):
    x, y = star_of(desk)
    bin_x = desk.place_of({"text": "Save"})[0]
    replies = {
        thousandths(bin_x, y): "policy_denied",
        f"[{thousandths(x, y)}, {thousandths(bin_x, y)}]": "target_ambiguous",
        '{"x": 1400, "y": 20}': "target_not_found",
    }
    for reply, code in replies.items():
        desk.model.answer = lambda _, reply=reply: reply
        step = {"action": "click", "target": {"describe": "an icon"}, "timeout_s": 3}
        assert desk.run([step]).error.code == code
    assert form.pressed() == []


def test_a_sensitive_value_is_in_no_picture_and_reaches_no_model(desk, form):
    x, y = desk.place_of({"label": "Name"})
    desk.model.answer = lambda _: thousandths(*star)
    star = star_of(desk)
    run = desk.submit(
        [
            fill("Name", "{code}"),
            {"action": "click", "target": {"describe": "the favourite"}},
            {"action": "click", "target": {"describe": "the row of {code}"}},
        ],
        {"code": "W" * 30},
        inputs={"code": {"sensitive": True}},
    )
    result = run.wait(240)
    assert result.error.step == "s3"
    ((prompt, seen),) = desk.model.asked
    assert "WWW" not in prompt
    shots = [Image.open(path) for path in Path(result.evidence).glob("*.png")]
    for picture in (seen, *shots):
        assert len(picture.crop((x - 100, y - 8, x + 100, y + 8)).getcolors()) == 1
    assert len(shots) == 2
    # A read-only field is covered like any other.
    x, y = desk.place_of({"label": "Owner"})
    assert len(shots[0].crop((x - 160, y - 8, x, y + 8)).getcolors()) == 1
    x, y = desk.place_of({"label": "Password"})
    assert seen.convert("RGB").getpixel((x, y)) == shots[0].getpixel((x, y)) == (190, 190, 190)


def test_a_crop_travels_with_its_capability_and_at_aims_by_fractions(desk, form, tmp_path):
    desk.model.answer = lambda _: thousandths(*star)
    star = star_of(desk)
    desk.run([{"action": "click", "target": {"text": "Ready"}}])
    found = command(desk.screen, "locate", "a", "star", "--out", tmp_path, env=desk.model.env)
    assert found.returncode == 0, found.stderr
    (match,) = json.loads((tmp_path / "locate.json").read_text())["matches"]
    assert (match["by"], match["x"], match["y"]) == ("model", *star)
    assert Image.open(tmp_path / "locate.png").getpixel(star) == (230, 0, 60)
    assert form.pressed() == []

    steps = [{"action": "click", "target": {"at": match["at"]}}] * 2
    data = capability(steps).model_dump(mode="json", exclude_defaults=True)
    data["steps"][0]["target"] = [{"image": "crop.png"}]
    (tmp_path / "star.json").write_text(json.dumps(data))
    made = load_capability(tmp_path / "star.json")
    (tmp_path / "crop.png").unlink()
    run = desk.again(made)
    assert run.wait(240).status == "success"
    assert [step["found_by"] for step in details(run, "step_done")] == ["crop", "at"]
    assert form.pressed() == ["starred", "starred"]


def test_a_window_that_steals_the_focus_gets_no_keystrokes(desk, form):
    text, thefts = "the quick brown fox " * 40 + "end", []
    with Form(desk.screen, "Thief") as thief:

        def steal():
            for _ in range(3):
                before = len(form.got("key"))
                eventually(lambda before=before: len(form.got("key")) > before + 10, "typing")
                desk.screen.xdotool("windowactivate", thief.window)
                thefts.append(len(form.got("key")))

        stealing = threading.Thread(target=steal, daemon=True)
        stealing.start()
        result = desk.run([fill("Name", text), SAVE])
        assert thief.got("key") == []
    assert result.status == "success", result.error
    assert [saved["Name"] for saved in form.got("saved")] == [text]
    assert thefts
    assert len(form.got("key")) > len(text) + 10, "no theft fell into the typing"


def test_the_pointer_in_a_corner_aborts_the_run(desk, form):
    run = desk.submit([fill("Name", "x"), {"action": "wait", "expect": {"text": "Never"}}, SAVE])
    eventually(lambda: details(run, "step_done"), "the first step")
    desk.screen.xdotool("mousemove", 0, 0)
    result = run.wait(240)
    desk.screen.xdotool("mousemove", 300, 5)
    assert (result.status, result.error.code) == ("aborted", "cancelled")


def test_a_run_that_waits_for_approval_gives_the_screen_up_and_writes_once(desk, form):
    desk.fleet.client.publish(profile(app="wary", policy={}))
    run = desk.submit([fill("Name", "approved"), {**SAVE, "commit": True}], app="wary")
    digest = run.wait(240, until=["waiting_approval"]).approval.digest
    assert desk.run([fill("Name", "another run")]).status == "success"
    desk.fleet.client.broker.approvals.decide(run.id, True, digest, "sam", ["admin"])
    assert run.wait(240).status == "success"
    assert [saved["Name"] for saved in form.got("saved")] == ["approved"]


def test_a_second_process_on_the_screen_is_refused(desk, form, tmp_path):
    (tmp_path / "c.yaml").write_text(dump_yaml(capability([SAVE])))
    (tmp_path / "app.yaml").write_text(dump_yaml(profile()))
    env = {**desk.fleet.env, "DISPLAY": desk.screen.env["DISPLAY"] + ".0"}
    for words in (["run", "c.yaml", "--app", "app.yaml"], ["worker", "desktop"]):
        done = command(desk.screen, *words, env=env, cwd=tmp_path)
        assert done.returncode == 2
        assert (
            f"in use by another Deskhand process (pid {desk.fleet.processes[0].pid})" in done.stderr
        )
    assert form.got("saved") == []


async def test_frames_leave_only_once_claimed_and_the_slot_stays_taken(desk, form):
    x, y = desk.place_of({"role": "button", "name": "Edit"}, row="Ada Lovelace")
    stop = {"when": {"text": "Ready"}, "handoff": "Pick a person."}
    run = desk.submit([fill("Name", "after"), SAVE], interruptions={"pick": stop})
    run.wait(240, until=["waiting_operator"])
    next_run = desk.submit([{"action": "wait", "expect": {"text": "Record stored"}}])
    broker, frames = desk.fleet.client.broker, asyncio.Queue()

    async def watch():
        async for seen in broker.operator_controls.watch(run.id, "olga"):
            if isinstance(seen, Frame):
                frames.put_nowait(seen)

    watching = asyncio.create_task(watch())
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(frames.get(), 2)
    epoch = broker.operator_controls.claim(run.id, "olga")
    frame = await asyncio.wait_for(frames.get(), 90)
    assert Image.open(io.BytesIO(base64.b64decode(frame.jpeg))).size == SIZE
    assert next_run.result().status == "queued"
    broker.operator_controls.send(
        run.id, OperatorInput(epoch=epoch, type="click", x=x, y=y), "olga"
    )
    eventually(form.pressed, "the operator's click")
    await asyncio.to_thread(broker.operator_controls.hand_back, run.id, epoch, "resume", "olga")
    await watching
    assert (run.wait(240).status, next_run.wait(240).status) == ("success", "success")
    assert [saved["Name"] for saved in form.got("saved")] == ["after"]


def press(key):
    return {"action": "press", "value": key}


def test_a_key_is_judged_by_the_control_that_it_would_press(desk, form):
    in_amount = {"action": "click", "target": {"label": "Amount"}}
    before_the_bin = {"action": "click", "target": {"role": "checkbox", "name": "Urgent"}}
    for steps in (
        [in_amount, press("Enter")],
        [in_amount, press("Alt+d")],
        [{**in_amount, **press("Enter")}],
        [{**in_amount, "action": "type", "value": "5\n"}],
        [before_the_bin, press("Tab"), press("Tab"), {"action": "type", "value": "a b"}],
    ):
        error = desk.run(steps).error
        assert error and (error.code, error.step) == ("policy_denied", f"s{len(steps)}")
    assert form.pressed() == []
    assert desk.run([press("Shift+Tab"), press("Space")]).error is None
    assert form.pressed() == ["starred"]


def test_without_a_tree_a_key_may_press_anything_in_sight(desk, opaque_form):
    rest = {"id": "rest", "when": {"action": "press"}, "effect": "allow"}
    for app, effect, more in (("denies", "deny", [rest]), ("allows", "allow", [])):
        rule = {"id": "save", "when": {"control": "Save"}, "effect": effect}
        desk.fleet.client.publish(profile(app=app, policy={"rules": [rule, *more]}))
        assert desk.run([press("Enter")], app=app).error.code == "policy_denied"
    in_field = {**press("Enter"), "target": {"label": "Amount"}}
    assert desk.run([in_field], app="denies").error.code == "policy_denied"
    assert opaque_form.got("key") == []
    assert desk.run([press("Tab")], app="denies").status == "success"


def test_row_number_counts_from_the_tables_start_however_it_is_scrolled(desk, form):
    def open_row(number):
        cells = [{"text": f"Part {each}"} for each in (2, 9)]
        return {"action": "double_click", "target": cells[number == 9], "row_number": number}

    result = desk.run([open_row(9), open_row(2)])
    assert result.status == "success", result.error
    assert desk.run([{**open_row(2), "row_number": 3, "timeout_s": 1}]).error
    assert form.pressed() == ["Part 9", "Part 2"]


async def test_a_button_held_by_an_operator_who_drops_out_is_released_with_no_click(desk, form):
    x, y = desk.place_of({"text": "Save"})
    stop = {"when": {"text": "Ready"}, "handoff": "Have a look."}
    run = desk.submit([fill("Name", "after")], interruptions={"look": stop})
    run.wait(240, until=["waiting_operator"])
    controls = desk.fleet.client.broker.operator_controls
    epoch = controls.claim(run.id, "olga")
    async with aclosing(controls.watch(run.id, "olga")) as watched:
        async for seen in watched:
            if isinstance(seen, Frame):
                break
        controls.send(run.id, OperatorInput(epoch=epoch, type="down", x=x, y=y), "olga")
        eventually(lambda: form.got("button"), "the press")
    eventually(lambda: len(form.got("button")) == 2, "the release")
    run.cancel()
    run.wait(240)
    assert form.got("saved") == []
