"""macOS, through Quartz and the accessibility API. It measures in points from the top left."""

import importlib
import subprocess
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from mss.exception import ScreenShotError

from .....capabilities.errors import UsageError
from ...input.autogui import autogui
from ...screen.geometry import Box, Picture, Point
from ..protocol import AccessibilityNode, Clipboard, DesktopWindow, Focus
from ..screenshot import ScreenGrabber
from . import keyboard
from .accessibility import AX, MacTree
from .clipboard import MacClipboard

Quartz: Any = importlib.import_module("Quartz")
_objc: Any = importlib.import_module("objc")

# Window levels. The Dock, the menu bar and tooltips have others, and are no app's content.
_NORMAL, _FLOATING, _MODAL, _MENU = 0, 3, 8, 101
_MIN_HEIGHT = 40
"""A shorter window at the normal level is part of a title bar."""
_SETTINGS = "System Settings > Privacy & Security"


def missing_permissions() -> list[str]:
    """Each missing permission and its fix. macOS grants them to the parent program, or to
    Python."""
    granted = {
        "Screen Recording": Quartz.CGPreflightScreenCaptureAccess(),
        "Accessibility": AX.AXIsProcessTrusted(),
    }
    return [
        f"The {name} permission is missing. Grant it in {_SETTINGS} > {name}, and start again."
        for name, has in granted.items()
        if not has
    ]


def display_problem() -> str | None:
    session = Quartz.CGSessionCopyCurrentDictionary()
    if session is None:
        return "This process is outside the desktop's session. Start it there, or as a LaunchAgent."
    if session.get("CGSSessionScreenIsLocked"):
        return "The screen is locked."
    return "The display is asleep." if Quartz.CGDisplayIsAsleep(Quartz.CGMainDisplayID()) else None


class Mac:
    """The `WindowSystem` for macOS."""

    command_key = "command"
    errors: tuple[type[Exception], ...] = (ScreenShotError,)

    def __init__(self) -> None:
        # Without them the system raises nothing: it drops input, and shows only the wallpaper.
        if missing := missing_permissions():
            # Asking shows the system's prompts, and puts this program on the lists in Settings.
            Quartz.CGRequestScreenCaptureAccess()
            AX.AXIsProcessTrustedWithOptions({AX.kAXTrustedCheckOptionPrompt: True})
            raise UsageError(missing)
        # mss would halve a Retina picture, and OCR is better off with every pixel.
        darwin: Any = importlib.import_module("mss.darwin")
        darwin.IMAGE_OPTIONS &= ~darwin.kCGWindowImageNominalResolution
        self._grabber = ScreenGrabber()
        self._tree = MacTree()
        self.clipboard: Clipboard = MacClipboard()

    def screen(self) -> Box:
        size = Quartz.CGDisplayBounds(Quartz.CGMainDisplayID()).size
        return Box(0, 0, size.width, size.height)

    def capture(self) -> Picture:
        return self._grabber.take(self.screen())

    def await_drawing(self, timeout_s: float) -> None:
        time.sleep(timeout_s)

    def windows(self) -> list[DesktopWindow]:
        which = Quartz.kCGWindowListOptionOnScreenOnly | Quartz.kCGWindowListExcludeDesktopElements
        with _objc.autorelease_pool():
            listed = Quartz.CGWindowListCopyWindowInfo(which, Quartz.kCGNullWindowID) or ()
            found = [window for info in listed if (window := _window(info))]
        screen = self.screen()
        return [window for window in found if not window.box.cut_to(screen).empty]

    def focus(self) -> Focus | None:
        pid = self._tree.focused_pid()
        windows = (w for w in self.windows() if not w.popup and pid in (None, w.pid))
        return next((Focus(window.pid, window.id) for window in windows), None)

    def pid_at(self, point: Point) -> int | None:
        listed = (window.pid for window in self.windows() if window.box.holds(point))
        return self._tree.pid_at(point) or next(listed, None)

    def bring_to_front(self, window: DesktopWindow) -> None:
        script = (
            'tell application "System Events" to set frontmost of '
            f"(first process whose unix id is {window.pid:d}) to true"
        )
        # The caller looks whether it came, and says so if it did not.
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(["/usr/bin/osascript", "-e", script], capture_output=True, timeout=5)

    def responds(self, window: DesktopWindow, timeout_s: float) -> bool:
        return self._tree.responds(window.pid, timeout_s)

    def acknowledges_input(self, window: DesktopWindow) -> bool:
        return False

    def row_of(self, table: AccessibilityNode, index: int, window: DesktopWindow) -> Box | None:
        return self._tree.row_of(table, index)

    def tree(self, windows: Sequence[DesktopWindow]) -> list[AccessibilityNode] | None:
        with _objc.autorelease_pool():
            return self._tree.read(windows)

    def refreshed(self, node: AccessibilityNode, window: DesktopWindow) -> AccessibilityNode | None:
        return self._tree.refreshed(node)

    def click(self, point: Point, button: str, count: int) -> None:
        autogui().click(int(point.x), int(point.y), button=button)
        # pyautogui's second click does not say that it is one, so no app takes it as double.
        side = {"left": "Left", "right": "Right"}.get(button, "Other")
        which = getattr(Quartz, f"kCGMouseButton{'Center' if side == 'Other' else side}")
        for number in range(2, count + 1):
            for way in ("Down", "Up"):
                kind = getattr(Quartz, f"kCGEvent{side}Mouse{way}")
                event = Quartz.CGEventCreateMouseEvent(None, kind, (point.x, point.y), which)
                Quartz.CGEventSetIntegerValueField(event, Quartz.kCGMouseEventClickState, number)
                Quartz.CGEventPost(Quartz.kCGHIDEventTap, event)

    def press(self, keys: Sequence[str], window: DesktopWindow) -> None:
        keyboard.press(keys, window.pid)

    def exclusively(self) -> AbstractContextManager[None]:
        """macOS cannot lock the focus, but keys are posted to the app's process alone."""
        return nullcontext()

    def prepare_typing(self, text: str, window: DesktopWindow) -> int:
        return len(text)

    def type_character(self, character: str, window: DesktopWindow) -> None:
        keyboard.type_character(character, window.pid)

    def close(self) -> None:
        self._grabber.close()


def _window(info: Any) -> DesktopWindow | None:
    level, bounds = info[Quartz.kCGWindowLayer], info[Quartz.kCGWindowBounds]
    box = Box(*(float(bounds[side]) for side in ("X", "Y", "Width", "Height")))
    popup = level in (_FLOATING, _MENU)
    proper = level in (_NORMAL, _MODAL) and box.height >= _MIN_HEIGHT
    if not (popup or proper) or not info[Quartz.kCGWindowAlpha]:
        return None
    number, pid = int(info[Quartz.kCGWindowNumber]), int(info[Quartz.kCGWindowOwnerPID])
    title, program = (info.get(key) for key in (Quartz.kCGWindowName, Quartz.kCGWindowOwnerName))
    return DesktopWindow(number, pid, str(title or ""), str(program or ""), box, popup)
