"""When a look may use the screen, on a scripted window system with a virtual clock."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.capabilities.model.targets import Locator
from deskhand.surfaces.desktop import surface as surface_module
from deskhand.surfaces.desktop.machine import Timings
from deskhand.surfaces.desktop.screen import window_tracker
from deskhand.surfaces.desktop.screen.geometry import Box, Picture
from deskhand.surfaces.desktop.screen.image import differ, grey
from deskhand.surfaces.desktop.system.protocol import AccessibilityNode, DesktopWindow, Focus
from deskhand.surfaces.protocol import Find, Scope, TextProbe

SCREEN = Box(0, 0, 200, 100)
WINDOW = DesktopWindow(1, 1, "App", "app", SCREEN)
READ_S = 0.04
TOTAL = Find((Locator(label="Total"),), to_read=True)
SAVE = Find((Locator(role="button", name="Save"),))


class App:
    """The window system, the machine and the clock in one. Reading the tree takes `READ_S`."""

    def __init__(self):
        self.now, self.script, self.reads, self.captures = 0.0, [], [], 0
        self.tells_of_drawing = True
        self.picture = Picture(np.full((100, 200, 3), 255, np.uint8), SCREEN)
        nodes = (
            AccessibilityNode("total", "textbox", Box(0, 0, 90, 20), "Total", "1", focused=True),
            AccessibilityNode("save", "button", Box(0, 30, 90, 20), "Save"),
            AccessibilityNode("delete", "button", Box(100, 30, 90, 20), "Delete"),
            AccessibilityNode("state", "text", Box(0, 60, 90, 20), "Draft"),
        )
        self.nodes = {node.ref: node for node in nodes}
        self.system, self.timings, self.vision = self, Timings(), None
        self.settings = SimpleNamespace(accessibility=True)

    def at(self, moment, ref, shade=None, **changes):
        """Then the node changes, and is painted in that shade of grey if one is given."""
        self.script = sorted([*self.script, (moment, ref, shade, changes)], key=lambda e: e[0])

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        while self.script and self.script[0][0] <= self.now:
            _, ref, shade, changes = self.script.pop(0)
            self.nodes[ref] = replace(self.nodes[ref], **changes)
            if shade is not None:
                self.picture = Picture(self.picture.pixels.copy(), SCREEN)
                self.picture.cut(self.nodes[ref].box).pixels[:] = shade

    def await_drawing(self, timeout_s):
        drawn = [at - self.now for at, _, shade, _ in self.script if shade is not None]
        self.sleep(min([timeout_s, *(drawn if self.tells_of_drawing else ())]) + 1e-6)

    async def call(self, work):
        return work()

    def capture(self):
        self.captures += 1
        return self.picture

    def windows(self):
        return [WINDOW]

    def focus(self):
        return Focus(1, 1)

    def responds(self, window, timeout_s):
        return True

    def tree(self, windows):
        self.reads.append(self.now)
        nodes = list(self.nodes.values())
        self.sleep(READ_S)
        return nodes

    def open(self):
        self.surface = surface_module.DesktopSurface(self, "app", "App")
        self.surface._tracker.attach()

    def look(self, *finds, texts=()):
        return asyncio.run(self.surface.look([TextProbe(t, Scope()) for t in texts], finds))

    def one(self, find):
        ((element,),) = self.look(find).found[0].matches
        return element


@pytest.fixture
def app(monkeypatch):
    app = App()
    for module in (surface_module, window_tracker):
        monkeypatch.setattr(module, "time", app)
    app.open()
    return app


def test_the_tree_is_read_as_soon_as_the_screen_has_been_still_for_80_ms(app):
    assert app.one(TOTAL).value == "1"
    assert app.reads == [pytest.approx(0.08, abs=0.001)]


@pytest.mark.parametrize("tells_of_drawing", [True, False])
@pytest.mark.parametrize("moment", [0.01, 0.03, 0.065, 0.079])
def test_a_visible_change_starts_the_wait_again(app, moment, tells_of_drawing):
    app.tells_of_drawing = tells_of_drawing
    app.at(moment, "state", 0, name="Refused")
    assert app.look(texts=["Refused"]).texts == (True,)
    assert app.now >= moment + 0.08


def test_a_tree_that_lags_behind_the_pixels_by_less_than_the_stillness_is_seen_current(app):
    app.at(0.07, "state", name="Found")
    assert app.look(texts=["Found", "Draft"]).texts == (True, False)


def test_an_app_that_shows_a_spinner_is_not_read_for_each_turn(app):
    for turn in range(1, 20):
        app.at(turn * 0.07, "state", 255 * (turn % 2 == 0))
    app.look(SAVE)
    assert len(app.reads) == 1
    assert app.reads[-1] >= 19 * 0.07 + 0.08


def test_endless_drawing_does_not_make_the_wait_a_busy_loop(app):
    app.look(SAVE)
    app.captures = 0
    for frame in range(1000):
        app.at(app.now + frame / 1000, "state", 254 + frame % 2)
    asyncio.run(app.surface.changed(1))
    assert app.captures < 130


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 69), st.integers(0, 9), st.tuples(*[st.integers(0, 90)] * 3))
    ),
    st.integers(0, 64),
)
def test_pictures_differ_by_the_brightness_of_any_rows_over_more_than_a_carets_width(dots, faint):
    box, before = Box(0, 0, 10, 70), np.zeros((70, 10, 3), np.uint8)
    after = before.copy()
    for row, column, colour in dots:
        after[row, column] = colour
    columns = np.nonzero(grey(after) > faint)[1]
    wide = bool(columns.size) and np.ptp(columns) >= 3
    assert differ(Picture(before, box), Picture(after, box), faint) == wide
