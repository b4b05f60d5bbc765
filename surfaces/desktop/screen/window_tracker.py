"""Following one app: which windows are its own, and when it is ready to be looked at."""

import time

from ....capabilities.policy.urls import glob_matches
from ....capabilities.runs.result import Fault
from ....capabilities.values.text import folded
from ..machine import Machine
from ..system.protocol import DesktopWindow
from .image import differ
from .scene import Scene, current

_STILL_S = 0.08
_LEAST_PAUSE_S = 0.008
_MAX_CHANGING_S = 3.0
"""A window that keeps changing this long after input is taken to animate for ever."""
_REREAD_S = 2.0
_ABSENT_S = 15.0
_PING_S = 1.0
_RAISE_S = 0.5


class WindowTracker:
    """Finds the app's windows, and tells when they stop changing. Use it on the screen's thread."""

    def __init__(self, machine: Machine, glob: str) -> None:
        self._machine = machine
        self._glob = glob
        self._pid: int | None = None
        self._seen_at = self._made_at = self._changed_at = self._input_at = time.monotonic()
        self._raised_at = self._woke_at = 0.0
        self.scene: Scene | None = None
        """The latest, unless input was sent since."""

    def attach(self) -> None:
        """Find the app. Its dialogs may have no title, so it is then known by its process."""
        glob = folded(self._glob)
        windows = [window for window in self._machine.system.windows() if not window.popup]
        titled = {w.pid: w for w in windows if glob_matches(glob, folded(w.title))}
        named = {w.pid: w for w in windows if glob_matches(glob, folded(w.program))}
        # A web page or a document may well have the app's name in its title.
        apps = {pid: w for pid, w in titled.items() if pid in named} or titled or named
        if len(apps) != 1:
            programs = ", ".join(sorted(window.program for window in apps.values()))
            raise Fault(
                "app_unreachable",
                f'Windows of several programs match "{self._glob}": {programs}. Close the others.'
                if apps
                else f'No window\'s title matches "{self._glob}". Start the app on this screen.',
            )
        self._pid, self._seen_at = next(iter(apps)), time.monotonic()
        self.sent_input()

    def window(self) -> DesktopWindow | None:
        """The current one."""
        windows = current([w for w in self._machine.system.windows() if w.pid == self._pid])
        return windows[-1] if windows else None

    def sent_input(self) -> None:
        self.scene, self._input_at = None, time.monotonic()

    def in_front(self) -> bool:
        """Whether the app has the focus. Also raises its window if it is unfocused or covered."""
        system = self._machine.system
        window, focus = self.window(), system.focus()
        if window is None:
            return False
        focused = focus == (window.pid, window.id)
        covered = self.scene is not None and self.scene.covered
        if (covered or not focused) and time.monotonic() - self._raised_at > _RAISE_S:
            self._raised_at = time.monotonic()
            system.bring_to_front(window)
        return focused

    def ready(self) -> Scene | None:
        """The scene, unless the app is frozen or between two windows."""
        window = self.window()
        if window is None and time.monotonic() - self._seen_at > _ABSENT_S:
            raise Fault("surface_lost", "The app's window is gone.")
        if window is None or not self._machine.system.responds(window, _PING_S):
            return None
        return self.snapshot()

    def still_scene(self) -> Scene | None:
        """The scene, if the app is ready and its screen is still. If not, `pause` and ask again."""
        scene = self.ready()
        return scene if self.still else None

    def pause(self, most_s: float) -> None:
        """Wait until another look is worthwhile: something was drawn, or the screen has been
        unchanged for long enough."""
        now, passed = time.monotonic(), max(self._seen_at, self._woke_at)
        still_at = self._changed_at + _STILL_S
        due = min(now + most_s, still_at) if still_at > passed else now + most_s
        # Something that is drawn without end, such as a video, must not make this a busy loop.
        time.sleep(max(min(self._woke_at + _LEAST_PAUSE_S, due) - now, 0))
        self._machine.system.await_drawing(max(due - time.monotonic(), 0))
        self._woke_at = time.monotonic()

    def snapshot(self, *, fresh: bool = False) -> Scene | None:
        """The current scene. Unless `fresh`, the last one is reused while the screen is
        unchanged."""
        system, before, now = self._machine.system, self.scene, time.monotonic()
        windows = system.windows()
        own = [window for window in windows if window.pid == self._pid]
        if not current(own):
            return None
        scene = Scene(self._machine, system.capture(), windows, own[0].pid)
        self._seen_at = now
        if (
            before is None
            or before.windows != scene.windows
            or (before.screen is not scene.screen and differ(before.picture, scene.picture))
        ):
            self._changed_at = now
        elif before.stack == windows and now - self._made_at < _REREAD_S:
            return scene if fresh else before
        self.scene, self._made_at = scene, now
        return scene

    @property
    def still(self) -> bool:
        """Whether the latest snapshot saw the screen as it had been for long enough."""
        return self._seen_at >= self._changed_at + _STILL_S

    @property
    def never_settles(self) -> bool:
        return time.monotonic() - self._input_at >= _MAX_CHANGING_S

    def changed_since(self, moment: float) -> bool:
        return self._changed_at > moment
