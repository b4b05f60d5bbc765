"""Mouse and keyboard input, sent only after checking that the app's window would receive it."""

import time
import unicodedata
from collections.abc import Callable, Generator
from contextlib import contextmanager

from ....capabilities.model.chords import keys_of
from ....capabilities.runs.result import Fault
from ....capabilities.values.messages import quoted
from ..screen.geometry import Point
from ..system.protocol import DesktopWindow, WindowSystem
from .autogui import autogui

_POLL_S = 0.005
_STUCK_S = 60.0
WHEEL = {"wheelup": (0, -5), "wheeldown": (0, 5), "wheelleft": (-5, 0), "wheelright": (5, 0)}
"""Key names that turn the wheel, with their notches to the right and down."""
_PIXELS_PER_NOTCH = 50
_MAX_NOTCHES = 200
_DRAG_STEPS = 12
_DRAG_STEP_S = 0.02


def notches(pixels: float) -> int:
    """How far to turn the wheel. How far an app scrolls for a notch is up to the app."""
    count = min(max(round(abs(pixels) / _PIXELS_PER_NOTCH), 1), _MAX_NOTCHES)
    return 0 if not pixels else count if pixels > 0 else -count


def parse_chord(chord: str, command_key: str) -> list[str]:
    """`Mod` is `command_key`: Command on a Mac, and Control elsewhere."""
    keys = keys_of(chord)
    if len(keys) == 1 and len(keys[0]) == 1:
        return keys
    names = {
        "Control": "ctrl",
        "ControlOrMeta": command_key,
        "Meta": "command" if command_key == "command" else "winleft",
        "ContextMenu": "apps",
    }
    # The capital in Control+S does not mean Shift.
    return [names.get(key) or key.removeprefix("Arrow").lower() for key in keys]


class InputBlocked(Exception):
    """Another window has the focus, or lies over the point."""


class InputDevices:
    """The mouse and keyboard for one action on one window. Use it only on the screen's thread."""

    def __init__(
        self, system: WindowSystem, window: DesktopWindow, may_send: Callable[[], None]
    ) -> None:
        self._system = system
        self.window = window
        self._may_send = may_send
        self.sent = False

    def move(self, point: Point, held: str | None = None) -> None:
        with self._at(point, counts=False):
            _move(point, held)

    def click(self, point: Point, button: str = "left", count: int = 1) -> None:
        with self._at(point):
            self._system.click(point, button, count)
        # A window manager may hold a click back while keys go ahead. The pointer stands still for
        # as long as it does, so once it has moved, the click has arrived.
        self._shift_pointer(Point(point.x + (1 if point.x < 2 else -1), point.y))

    def click_and_leave(
        self, point: Point, drain: Callable[[], object], button: str = "left", count: int = 1
    ) -> None:
        self.click(point, button, count)
        # Wait before moving away: a button ignores a click if the pointer leaves before the
        # release.
        drain()
        self.park()

    def drag(self, start: Point, end: Point, drain: Callable[[], object]) -> None:
        """Move in steps, since a toolkit starts a drag only after several moves."""
        if self._system.pid_at(end) != self.window.pid:
            raise InputBlocked("Another window lies over the place to drop it.")
        self.hold(start, "left")
        try:
            drain()
            for step in range(1, _DRAG_STEPS + 1):
                share = step / _DRAG_STEPS
                self._may_send()
                _move(
                    Point(start.x + (end.x - start.x) * share, start.y + (end.y - start.y) * share),
                    "left",
                )
                time.sleep(_DRAG_STEP_S)
            drain()
            with self._at(end):
                autogui().mouseUp(button="left")
        except BaseException:
            abandon_press(self._system, "left")
            raise
        drain()
        self.park()

    def hold(self, point: Point, button: str) -> None:
        with self._at(point):
            autogui().mouseDown(int(point.x), int(point.y), button=button)

    def park(self) -> None:
        """Move the pointer to where it causes no tooltip or hover effect."""
        self._shift_pointer(_parking(self._system))

    def scroll(self, point: Point, right: int, down: int) -> None:
        with self._at(point):
            autogui().moveTo(int(point.x), int(point.y))
            if down:
                autogui().scroll(-down)
            if right:
                autogui().hscroll(right)

    def press(self, chord: str, over: Point | None = None) -> None:
        if turn := WHEEL.get(chord.casefold()):
            self.scroll(over or self.window.box.centre, *turn)
            return
        keys = parse_chord(chord, self._system.command_key)
        if len(keys) == 1 and len(keys[0]) == 1:
            self.type(keys[0], lambda: None)
            return
        # pyautogui would skip a key with no code and press the rest. On a Mac, A's code is 0.
        codes = autogui().platformModule.keyboardMapping
        if not all(key == "a" or codes.get(key) for key in keys):
            raise Fault("value_rejected", f"This keyboard can't press {quoted(chord)}.")
        with self._focused():
            self._system.press(keys, self.window)

    def type(self, text: str, drain: Callable[[], object]) -> None:
        """`drain` returns once the app has read what was sent."""
        text = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
        if any(unicodedata.category(c) in ("Cc", "Cs") and c not in "\n\t" for c in text):
            raise Fault("value_rejected", "The text holds a control character, which no key types.")
        while text:
            count = self._system.prepare_typing(text, self.window)
            for character in text[:count]:
                with self._focused():
                    self._system.type_character(character, self.window)
            text = text[count:]
            drain()

    def _shift_pointer(self, point: Point) -> None:
        gui, place = autogui(), (int(point.x), int(point.y))
        deadline = time.monotonic() + _STUCK_S
        while not in_corner(self._system):
            gui.moveTo(*place)
            if tuple(gui.position()) == place:
                return
            if time.monotonic() > deadline:
                raise Fault("surface_lost", "The pointer is stuck, so a click may still arrive.")
            self._may_send()
            time.sleep(_POLL_S)

    @contextmanager
    def _at(self, point: Point, *, counts: bool = True) -> Generator[None]:
        with self._system.exclusively():
            if self._system.pid_at(point) != self.window.pid:
                raise InputBlocked("Another window lies over the target.")
            self._may_send()
            self.sent |= counts
            yield

    @contextmanager
    def _focused(self) -> Generator[None]:
        with self._system.exclusively():
            if self._system.focus() != (self.window.pid, self.window.id):
                raise InputBlocked("Another window has the focus.")
            self._may_send()
            self.sent = True
            yield


def abandon_press(system: WindowSystem, button: str) -> None:
    """Release a button away from the app's controls, so that it completes no click or drop."""
    if not in_corner(system):
        _move(_parking(system), button)
    autogui().mouseUp(button=button)


def _move(point: Point, held: str | None) -> None:
    if held is None:
        autogui().moveTo(int(point.x), int(point.y))
    else:  # on a Mac, a move with a button down is another kind of event
        autogui().dragTo(int(point.x), int(point.y), button=held, mouseDownUp=False)


def _parking(system: WindowSystem) -> Point:
    return Point(system.screen().centre.x, 1)


def in_corner(system: WindowSystem) -> bool:
    (x, y), screen = autogui().position(), system.screen()
    return (
        min(abs(x), abs(screen.right - 1 - x)) < 1 and min(abs(y), abs(screen.bottom - 1 - y)) < 1
    )
