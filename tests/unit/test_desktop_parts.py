"""The desktop's parts that need no screen."""

import base64
import hashlib
import io
import json
import plistlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from deskhand.capabilities.errors import LoadError, UsageError
from deskhand.capabilities.loading.load import (
    dump_yaml,
    load_capability,
    parse_capability,
    parse_profile,
)
from deskhand.capabilities.runs.result import Fault
from deskhand.jobs import screenshots
from deskhand.jobs.evidence import Evidence
from deskhand.surfaces.desktop.find.by_image import crop_around, find_crop, find_image
from deskhand.surfaces.desktop.find.model_replies import BadReply, parse_points
from deskhand.surfaces.desktop.find.ocr import Ocr
from deskhand.surfaces.desktop.input.devices import parse_chord
from deskhand.surfaces.desktop.screen.geometry import Box, Picture, Point
from deskhand.surfaces.desktop.settings import load_desktop_settings

SCREEN, IMAGE = Box(0, 0, 1512, 982), (3024, 1964)
quick = settings(derandomize=True, deadline=None, max_examples=200)


def points(reply, space="logical"):
    return [(round(p.x), round(p.y)) for p in parse_points(reply, space, SCREEN, IMAGE)]


def drawn(texts, scale=1):
    image = Image.new("RGB", (400 * scale, 200 * scale), "white")
    for text, (x, y) in texts:
        font = ImageFont.load_default(14 * scale)
        ImageDraw.Draw(image).text((x * scale, y * scale), text, "black", font)
    return Picture(np.array(image), Box(0, 0, 400, 200))


@pytest.mark.parametrize(
    "reply",
    [
        '{"x": 300, "y": 200}',
        '{"x": "300", "y": "200.0"}',
        '{"x": 299.6, "y": 2.002e2}',
        '{"x": [300, 200]}',
        '{"x": [300, 200], "y": [300, 200]}',
        '{"x": [300, 200], "y": 200}',
        '{"x": [300], "y": [200]}',
        '{"x": "300, 200"}',
        '{"x": 300, 200}',
        "{'x': 300, 'y': 200}",
        "[300, 200]",
        "[[300, 200]]",
        "(300, 200)",
        "300, 200",
        "x=300, y=200",
        '[{"point_2d": [300, 200], "label": "Step 2"}]',
        '[{"bbox_2d": [280, 190, 320, 210]}]',
        '{"x1": 280, "y1": 190, "x2": 320, "y2": 210}',
        '{"x": 280, "y": 190, "width": 40, "height": 20}',
        "<|box_start|>(280,190),(320,210)<|box_end|>",
        'It is here:\n```json\n{"result": {"X": 300, "Y": 200}}\n```\nGood luck [1].',
        '<think>Perhaps {"x": 1, "y": 2}?</think>{"x": 300, "y": 200}',
        'Perhaps (1, 2).\n</think>\n\n{"x": 300, "y": 200}',
    ],
)
def test_a_point_is_understood_however_the_model_writes_it(reply):
    assert points(reply) == [(300, 200)]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I can't see it.",
        '{"x": 1512, "y": 5}',
        '{"x": -1, "y": 5}',
        '{"bbox": [1400, 5, 1600, 20]}',
        '{"x": NaN, "y": 5}',
        '{"x": true, "y": 5}',
        '{"x": 300}',
        '{"x": 300, "y": 20',
        "[1, 2, 3]",
        '<think>It may be {"x": 300, "y": 200}',
        "[" * 5000,
    ],
)
def test_a_reply_that_names_no_place_on_the_screen_is_refused(reply):
    with pytest.raises(BadReply):
        points(reply)


def test_none_and_several_are_told_apart_from_one():
    assert points("[]") == points('{"found": false}') == points('{"x": null, "y": null}') == []
    assert points('[{"x": 1, "y": 2}, {"x": 3, "y": 4}]') == [(1, 2), (3, 4)]
    assert points('{"x": 1, "y": 2}\n{"x": 3, "y": 4}') == [(1, 2), (3, 4)]


def test_each_coordinate_space_ends_in_logical_points():
    assert points("[500, 500]", "thousandths") == points("[1512, 982]", "image") == [(756, 491)]


@quick
@given(st.lists(st.sampled_from([*'[]{}(),:" -.', '"x"', '"y"', "12", "1e999", "box", "null"])))
def test_any_reply_gives_points_on_the_screen_or_a_refusal(parts):
    try:
        found = parse_points("".join(parts), "thousandths", SCREEN, IMAGE)
    except BadReply:
        found = []
    assert all(map(SCREEN.holds, found))


def test_mod_is_command_on_a_mac_and_control_elsewhere():
    assert parse_chord("Mod+S", "command") == ["command", "s"]
    assert parse_chord("ControlOrMeta+Shift+ArrowUp", "ctrl") == ["ctrl", "shift", "up"]
    assert parse_chord("Control++", "command") == ["ctrl", "+"]
    with pytest.raises(Fault, match='Did you mean "Enter"'):
        parse_chord("Mod+Entr", "ctrl")


@pytest.mark.debian
def test_a_retina_picture_gives_the_same_points_as_a_plain_one():
    for scale in (1, 2):
        (line,) = Ocr("eng").read(drawn([("Post now", (250, 120))], scale))
        assert line.text == "Post now"
        assert Box(270, 122, 16, 14).holds(line.box.centre)


def test_a_crop_from_a_retina_screen_is_found_on_a_plain_one():
    square = np.full((400, 800, 3), 255, np.uint8)
    square[200:228, 400:428] = 0
    plain = Picture(square[::2, ::2].copy(), Box(0, 0, 400, 200))
    (box,) = find_image(square[192:236, 392:436], plain)
    assert box.centre == Point(207, 107)


def test_a_crop_matches_no_text_that_differs_by_one_digit():
    crop = crop_around(Point(125, 58), drawn([("No 1001", (100, 50)), ("No 1007", (100, 80))]))
    assert find_crop(crop, drawn([("No 1007", (100, 50)), ("No 1004", (100, 80))])) == []
    assert len(find_crop(crop, drawn([("No 1001", (200, 150))]))) == 1


def test_a_blank_place_is_not_remembered():
    assert crop_around(Point(100, 100), drawn([])) is None


@pytest.mark.parametrize(
    "url",
    ["https://vision.example/v1", "http://127.0.0.1.example/v1", "http://127.0.0.1@a.example", "x"],
)
def test_a_vision_server_off_this_machine_is_refused(url, monkeypatch):
    monkeypatch.setenv("DESKHAND_VISION_URL", url)
    with pytest.raises(UsageError, match=r"DESKHAND_VISION_URL.*loopback"):
        load_desktop_settings()


@pytest.mark.parametrize("shared", [False, True])
def test_a_screenshot_reaches_an_object_store_only_if_a_setting_says_so(
    shared, tmp_path, monkeypatch
):
    monkeypatch.setenv("DESKHAND_DESKTOP_DIR", str(tmp_path))
    monkeypatch.setenv("DESKHAND_SHARE_SCREENSHOTS", str(shared))
    store = Evidence(f"memory://{hashlib.sha256(bytes(tmp_path)).hexdigest()}")
    profile = parse_profile("{schema_version: 1, app: a, window: A}", "profile")
    name = screenshots.attach(store, profile, "run", "01.png", b"the pixels")
    assert (store.read(name) == b"the pixels") is shared
    assert [path.read_bytes() for path in tmp_path.rglob("*.png")] == [b"the pixels"][shared:]


def with_target(**step):
    steps = [{"id": "s", "action": "click", **step}]
    return json.dumps(
        {"schema_version": 1, "id": "c", "app": "a", "surface": "desktop", "steps": steps}
    )


def test_a_crop_is_read_from_beside_its_file_and_from_nowhere_for_text(tmp_path):
    file = io.BytesIO()
    Image.new("RGB", (4, 4)).save(file, "PNG")
    (tmp_path / "a.png").write_bytes(file.getvalue())
    (tmp_path / "c.json").write_text(with_target(target={"image": "a.png"}))
    loaded = load_capability(tmp_path / "c.json")
    assert loaded.steps[0].target[0].image.endswith(base64.b64encode(file.getvalue()).decode())
    assert parse_capability(dump_yaml(loaded), "sent") == loaded
    with pytest.raises(LoadError, match="can't be read from here"):
        parse_capability(with_target(target={"image": str(tmp_path / "a.png")}), "sent")
    (tmp_path / "a.png").write_text("not a picture")
    with pytest.raises(LoadError, match=r"c\.json:1.*must be a PNG"):
        load_capability(tmp_path / "c.json")


def test_no_condition_rests_on_the_model_or_a_fixed_place():
    with pytest.raises(LoadError, match="no condition takes them"):
        parse_capability(with_target(target={"text": "A"}, expect={"hidden": {"at": [0, 0]}}), "c")


def test_the_launchd_file_starts_the_worker_in_the_desktops_session():
    path = Path(__file__).parents[2] / "examples" / "launchd" / "deskhand.desktop.plist"
    agent = plistlib.loads(path.read_bytes())
    assert agent["ProgramArguments"][-2:] == ["worker", "desktop"]
    assert (agent["Label"], agent["LimitLoadToSessionType"]) == (path.stem, "Aqua")
