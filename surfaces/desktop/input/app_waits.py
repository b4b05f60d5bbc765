"""Waiting for the app in the middle of an action."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from ..screen.scene import Scene
from ..screen.window_tracker import WindowTracker
from ..system.protocol import AccessibilityNode, AppBusy, DesktopWindow, WindowSystem

T = TypeVar("T")

REACTION_S = 3.0
"""How long an app gets to show what an input did."""
_POLL_S = 0.02


class AppWaits:
    """The waits of one action. `raise_if_abandoned` ends them once the engine no longer waits."""

    def __init__(
        self,
        system: WindowSystem,
        tracker: WindowTracker,
        window: DesktopWindow,
        raise_if_abandoned: Callable[[], None],
    ) -> None:
        self._system = system
        self._tracker = tracker
        self._window = window
        self._raise_if_abandoned = raise_if_abandoned
        self.acknowledged = system.acknowledges_input(window)

    def on_top(self) -> bool:
        window = self._tracker.window()
        return window is not None and window.id == self._window.id

    def drain(self) -> None:
        """Wait until the app has read all input; if it can't say, until its window is still."""

        def responds() -> bool:
            window = self._tracker.window()
            return window is None or self._system.responds(window, 1)

        self.until(responds)
        if not self.acknowledged:
            self._tracker.sent_input()
            self.until(lambda: not self._tracker.snapshot() or self._tracker.still, REACTION_S)

    def refreshed(self, node: AccessibilityNode) -> AccessibilityNode | None:
        found = self.until(lambda: [self._system.refreshed(node, self._window)])
        return found[0] if found else None

    def settled(self) -> Scene:
        def settled() -> Scene | None:
            tracker = self._tracker
            scene = tracker.ready() if tracker.never_settles else tracker.still_scene()
            if scene is None:
                return None
            _ = scene.nodes  # read here, where a busy app is asked again
            return scene

        self._tracker.sent_input()
        scene = self.until(settled)
        assert scene is not None
        return scene

    def until(self, answer: Callable[[], T], timeout_s: float = float("inf")) -> T | None:
        deadline = time.monotonic() + timeout_s
        while True:
            with suppress(AppBusy):
                if found := answer():
                    return found
            if time.monotonic() > deadline:
                return None
            self._raise_if_abandoned()
            self._tracker.pause(_POLL_S)
