"""Following one app: which windows are its own, and when it is ready to be looked at."""

import time

from ....capabilities.policy.urls import glob_matches
from ....capabilities.runs.result import Fault
from ....capabilities.values.text import folded
from ..machine import Machine
from ..system.protocol import DesktopWindow
from .geometry import Picture
from .image import FAINT, differ
from .scene import Scene, current

_STILL_S = 0.08
_EARLY_S = 0.02
"""The tree may be read once the screen has been unchanged for this long: over a frame at 60 Hz."""
_EARLY_TREE_S = 0.25
"""How long after the screen's last change a tree that was read early is still used."""
_MOST_EARLY_READS = 2
"""In one wait for a still screen. More would slow down an app that shows a spinner as it works."""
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
        self._early_reads = 0
        self._screen: Picture | None = None
        """The latest screenshot. A scene keeps its own while they differ only faintly."""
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

    def still_scene(self, *, early_tree: bool = False) -> Scene | None:
        """The scene, if the app is ready and its screen is still. Otherwise `pause` and ask again.

        With `early_tree`, the wait is used to read the tree. A visible change then brings a new
        scene, so that read is dropped. May raise `AppBusy`.
        """
        scene = self.ready()
        if scene and early_tree and self._may_read_early(scene):
            self._early_reads += 1
            scene.read_tree_early()
            scene = self.ready()
        if scene is None or self._screen is None or not self.still:
            return None
        self._early_reads = 0
        if not early_tree or self._unchanged_s > _EARLY_TREE_S:
            scene.forget_early_tree()
        scene.confirm_faint_changes(self._screen)
        return scene

    def pause(self, most_s: float) -> None:
        """Wait until another look is worthwhile: something was drawn, or the screen has been
        unchanged for long enough."""
        now, passed = time.monotonic(), max(self._seen_at, self._woke_at)
        marks = (self._changed_at + _EARLY_S, self._changed_at + _STILL_S)
        due = min([now + most_s, *(mark for mark in marks if mark > passed)])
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
        self._seen_at, self._screen = now, scene.screen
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

    @property
    def _unchanged_s(self) -> float:
        return self._seen_at - self._changed_at

    def _may_read_early(self, scene: Scene) -> bool:
        if scene.has_read_tree or self._early_reads >= _MOST_EARLY_READS or self._screen is None:
            return False
        if self.still or self._seen_at < self._changed_at + _EARLY_S:
            return False
        # A fade that goes on at this pace will count as a change, and the read would be in vain.
        so_far = round(FAINT * self._unchanged_s / _STILL_S)
        if differ(scene.picture, self._screen.cut(scene.picture.box), so_far):
            return False
        # An app that answers no ping may still be at work on the input.
        return self._machine.system.acknowledges_input(scene.window)
