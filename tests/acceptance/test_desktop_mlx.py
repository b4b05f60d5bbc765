"""The real mlx-vlm, with a model that is too small to aim: so this holds the plumbing only.

Even `./run test --all` leaves it out, as it downloads a model and needs packages that `./run` does
not install. Install `mlx[cpu]` and `deskhand[vlm]`, and set DESKHAND_TEST_MLX=1.
"""

import threading

import numpy as np
import pytest

from deskhand.surfaces.desktop.find.vision import open_vision
from deskhand.surfaces.desktop.screen.geometry import Box, Picture
from deskhand.surfaces.desktop.settings import DesktopSettings

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.mark.opt_in("DESKHAND_TEST_MLX")
@pytest.mark.timeout(7200)
async def test_the_model_loads_once_and_generates_on_the_thread_that_loaded_it(monkeypatch):
    import mlx_vlm

    calls = []

    def noted(name):
        real = getattr(mlx_vlm, name)

        def call(*arguments, **options):
            calls.append((name, threading.get_ident()))
            result = real(*arguments, **options)
            if name == "load":
                # One tile in place of seventeen, or a CPU needs an hour.
                result[1].image_processor.do_image_splitting = False
            return result

        monkeypatch.setattr(mlx_vlm, name, call)

    noted("load")
    noted("stream_generate")
    vision = open_vision(
        DesktopSettings(vision_model=MODEL, vision_max_tokens=8, vision_timeout_s=7000)
    )
    red = Picture(np.full((200, 300, 3), (255, 0, 0), np.uint8), Box(0, 0, 150, 100))
    try:
        await vision.load()
        reply = await vision.ask(red, "Which colour is this? Answer in one word.")
    finally:
        vision.close()
    assert "red" in reply.lower()
    assert [name for name, _ in calls] == ["load", "stream_generate"]
    assert len({thread for _, thread in calls} - {threading.get_ident()}) == 1
    assert calls[0][1] == calls[1][1]
