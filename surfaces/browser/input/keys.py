"""Keys and chords, as the events of a US keyboard."""

import sys

from ....capabilities.model.chords import keys_of
from ..cdp.connection import Json

_MODIFIERS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}
_ALIASES = {"ControlOrMeta": "Meta" if sys.platform == "darwin" else "Control", "Space": " "}
SHORTCUT_MODIFIER = _MODIFIERS[_ALIASES["ControlOrMeta"]]
_NAMED = {
    "Backspace": 8, "Tab": 9, "Enter": 13, "Shift": 16, "Control": 17, "Alt": 18, "Pause": 19,
    "CapsLock": 20, "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36,
    "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Insert": 45, "Delete": 46,
    "Meta": 91, "ContextMenu": 93, **{f"F{number}": 111 + number for number in range(1, 25)},
}  # fmt: skip
# Each key's characters without and with Shift, its code and its Windows key code.
_PRINTING = (
    *((f"{n}{')!@#$%^&*('[n]}", f"Digit{n}", 48 + n) for n in range(10)),
    *((chr(n + 32) + chr(n), f"Key{chr(n)}", n) for n in range(65, 91)),
    (" ", "Space", 32), (";:", "Semicolon", 186), ("=+", "Equal", 187), (",<", "Comma", 188),
    ("-_", "Minus", 189), (".>", "Period", 190), ("/?", "Slash", 191), ("`~", "Backquote", 192),
    ("[{", "BracketLeft", 219), ("\\|", "Backslash", 220), ("]}", "BracketRight", 221),
    ("'\"", "Quote", 222),
)  # fmt: skip
_CHARACTERS = {key: entry for entry in _PRINTING for key in entry[0]}
# macOS leaves these to the application's menu, which a page does not have.
_COMMANDS = {"a": "selectAll", "c": "copy", "v": "paste", "x": "cut", "z": "undo"}


def typed(character: str) -> list[Json]:
    key = {"\n": "Enter", "\t": "Tab"}.get(character, character)
    shifted = key in _CHARACTERS and _CHARACTERS[key][0].index(key) == 1
    return _stroke(key, _MODIFIERS["Shift"] if shifted else 0)


def chord(text: str) -> list[Json]:
    """The events for `Enter` or `Control+Shift+s`."""
    *held, key = [_ALIASES.get(name, name) for name in keys_of(text)]
    if not held and len(key) == 1:
        return typed(key)
    if key in _CHARACTERS and ("Shift" in held or key.isalpha()):
        key = _CHARACTERS[key][0][-1 if "Shift" in held else 0]
    before: list[Json] = []
    after: list[Json] = []
    modifiers = 0
    for name in held:
        after.insert(0, _stroke(name, modifiers)[1])
        modifiers |= _MODIFIERS[name]
        before.append(_stroke(name, modifiers)[0])
    return before + _stroke(key, modifiers) + after


def _stroke(key: str, modifiers: int) -> list[Json]:
    if key in _NAMED:
        code, number = key + ("Left" if key in _MODIFIERS else ""), _NAMED[key]
    else:
        _, code, number = _CHARACTERS.get(key, ("", "", 0))
    event: Json = {"key": key, "code": code, "windowsVirtualKeyCode": number}
    event["modifiers"] = modifiers
    down: Json = {**event, "type": "rawKeyDown"}
    if (key == "Enter" or key not in _NAMED) and not modifiers & ~_MODIFIERS["Shift"]:
        down |= {"type": "keyDown", "text": "\r" if key == "Enter" else key}
    elif key in _COMMANDS and modifiers in (
        SHORTCUT_MODIFIER,
        _MODIFIERS["Meta"],
        _MODIFIERS["Control"],
    ):
        down["commands"] = [_COMMANDS[key]]
    return [down, {**event, "type": "keyUp"}]
