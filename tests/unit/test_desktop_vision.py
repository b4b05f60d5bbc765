"""The vision backends, against stand-ins that behave as mlx-vlm, llama.cpp and Ollama do."""

import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from deskhand.capabilities.errors import UsageError
from deskhand.capabilities.runs.result import Fault
from deskhand.surfaces.desktop.find.vision import open_vision
from deskhand.surfaces.desktop.screen.geometry import Box, Picture, Point
from deskhand.surfaces.desktop.settings import DesktopSettings
from support.desktop.model_server import ModelServer

PICTURE = Picture(np.zeros((100, 100, 3), np.uint8), Box(0, 0, 1000, 1000))
# The chat template opens <think>, so the reply itself holds no tag.
THOUGHT = "The Delete button is at about (412, 880), and Save is further to the"


@pytest.fixture
def server():
    with ModelServer() as server:
        server.answer = lambda _: '[{"x": 500, "y": 250}]'
        yield server


def served(server, **settings):
    return open_vision(DesktopSettings(vision_url=server.url, **settings))


async def test_a_reply_that_was_cut_off_gives_no_point_and_no_plan(server):
    server.thinking, server.heeds = THOUGHT, lambda _: False
    answer = await served(server).point_at("Save", PICTURE)
    assert (answer.points, answer.reply) == ((), THOUGHT)
    assert "DESKHAND_VISION_MAX_TOKENS" in answer.refusal
    with pytest.raises(Fault, match="cut off"):
        await served(server).ask(PICTURE, "What next?")


@pytest.mark.parametrize("kind", ["template", "ollama", "strict"])
async def test_thinking_is_turned_off_in_the_way_that_each_server_takes(server, kind):
    server.thinking = None if kind == "strict" else THOUGHT
    if kind == "ollama":
        server.heeds = lambda request: request.get("reasoning_effort") == "none"
    server.unknown_keys = ("reasoning_effort",) if kind == "strict" else ()
    assert (await served(server).point_at("Save", PICTURE)).points == (Point(500, 250),)


async def test_a_server_must_have_the_model(server):
    server.models = ["llava:latest", "other"]
    await served(server, vision_model="llava").load()
    for settings in ({"vision_model": "lava"}, {}):
        with pytest.raises(UsageError, match=r"has no model.*llava:latest, other"):
            await served(server, **settings).load()


@pytest.mark.parametrize(("ending", "points"), [("stop", 1), ("length", 0)])
async def test_mlx_vlm_tells_of_a_cut_in_its_last_part(ending, points, monkeypatch):
    parts = [(THOUGHT, None), ("", ending)]
    library = SimpleNamespace(
        load=lambda _: (SimpleNamespace(config={}), None),
        apply_chat_template=lambda *_, **__: "",
        stream_generate=lambda *_, **__: (
            SimpleNamespace(text=text, finish_reason=reason) for text, reason in parts
        ),
    )
    monkeypatch.setitem(sys.modules, "mlx_vlm", library)
    answer = await open_vision(DesktopSettings(vision_model="m")).point_at("Save", PICTURE)
    assert len(answer.points) == points


def test_the_vlm_extra_is_the_desktops_but_for_the_opencv_that_mlx_vlm_brings():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    desktop, vlm = (set(project["optional-dependencies"][name]) for name in ("desktop", "vlm"))
    assert vlm - desktop == {"mlx-vlm>=0.8.6"}
    assert desktop - vlm == {each for each in desktop if each.startswith("opencv")}
