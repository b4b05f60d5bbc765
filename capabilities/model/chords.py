"""How keys and chords are spelled, whatever the surface."""

import re

from ..runs.result import Fault
from ..values.messages import quoted, suggestion

_MODIFIERS = ("Alt", "Control", "ControlOrMeta", "Meta", "Shift")
NAMED_KEYS = (
    *_MODIFIERS, "Enter", "Tab", "Space", "Escape", "Backspace", "Delete", "Insert", "Home", "End",
    "PageUp", "PageDown", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "CapsLock", "Pause",
    "ContextMenu", *(f"F{number}" for number in range(1, 25)),
)  # fmt: skip
_SPELLINGS = {name.casefold(): name for name in NAMED_KEYS} | {
    "mod": "ControlOrMeta", "ctrl": "Control", "cmd": "Meta", "command": "Meta", "win": "Meta",
    "option": "Alt", "esc": "Escape", "return": "Enter", "del": "Delete", "ins": "Insert",
    "up": "ArrowUp", "down": "ArrowDown", "left": "ArrowLeft", "right": "ArrowRight",
    "pgup": "PageUp", "pgdn": "PageDown", "plus": "+", " ": "Space",
}  # fmt: skip


def keys_of(chord: str) -> list[str]:
    """The modifiers, and then one character or named key, each in its one proper spelling."""
    parts = [p.strip() or p for p in re.split(r"(?<=[^+])\+(?=.)", chord.strip() or chord)]
    *held, last = [_SPELLINGS.get(part.casefold(), part) for part in parts]
    for name in held:
        if name not in _MODIFIERS:
            raise _unknown(chord, name, _MODIFIERS)
    if last not in NAMED_KEYS and not (len(last) == 1 and last.isprintable()):
        raise _unknown(chord, last, NAMED_KEYS)
    return [*held, last]


def _unknown(chord: str, name: str, known: tuple[str, ...]) -> Fault:
    offer = suggestion(name, known)
    return Fault("value_rejected", f"{quoted(chord)} has an unknown key {quoted(name)}.{offer}")
