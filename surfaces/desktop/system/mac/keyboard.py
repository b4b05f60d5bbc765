"""Keys on macOS. They are posted to the app's process, so no other window can get them."""

import importlib
from collections.abc import Sequence
from typing import Any

from ...input.autogui import autogui

Quartz: Any = importlib.import_module("Quartz")

_FLAGS: dict[str, int] = {
    "command": Quartz.kCGEventFlagMaskCommand,
    "ctrl": Quartz.kCGEventFlagMaskControl,
    "alt": Quartz.kCGEventFlagMaskAlternate,
    "shift": Quartz.kCGEventFlagMaskShift,
}


def press(keys: Sequence[str], pid: int) -> None:
    """Each event gets its flags set. Left alone, it takes those of the system's keyboard state,
    which lags behind a modifier that was just posted, and keeps Fn after an arrow key."""
    held = [
        *keys[:-1],
        *(["shift"] if _shifted(keys[-1]) and "shift" not in keys else []),
        keys[-1],
    ]
    for count, key in enumerate(held, 1):
        Quartz.CGEventPostToPid(pid, _event(key, held[:count], down=True))
    for count, key in reversed(list(enumerate(held))):
        Quartz.CGEventPostToPid(pid, _event(key, held[:count], down=False))


def type_character(character: str, pid: int) -> None:
    # A toolkit may ignore an event's text and go by its key, so both are set.
    text = character.replace("\n", "\r")
    for down in (True, False):
        event = _event(character, ["shift"] if _shifted(character) else [], down=down)
        Quartz.CGEventKeyboardSetUnicodeString(event, len(text.encode("utf-16-le")) // 2, text)
        Quartz.CGEventPostToPid(pid, event)


def _event(key: str, held: Sequence[str], *, down: bool) -> Any:
    code = autogui().platformModule.keyboardMapping.get(key) or 0
    event = Quartz.CGEventCreateKeyboardEvent(None, code, down)
    Quartz.CGEventSetFlags(event, sum(flag for name, flag in _FLAGS.items() if name in held))
    return event


def _shifted(key: str) -> bool:
    return len(key) == 1 and key.isascii() and autogui().isShiftCharacter(key)
