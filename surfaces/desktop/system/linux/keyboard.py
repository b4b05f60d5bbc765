"""Text in any script on X11. pyautogui's `write` drops or swaps what a US keyboard lacks."""

from typing import Any

from .....capabilities.runs.result import Fault

_PRESS, _RELEASE = 2, 3
_CAPS_LOCK_ON, _OTHER_LAYOUT = 1 << 1, 3 << 13
_SHIFT, _CAPS_LOCK = 0xFFE1, 0xFFE5
_CONTROLS = {"\n": 0xFF0D, "\t": 0xFF09}


class X11Keyboard:
    """Types through XTEST. A character that the layout lacks is mapped to an unused key code."""

    def __init__(self, display: Any) -> None:
        self._display = display
        self._keys: dict[int, tuple[int, bool]] = {}
        self._remapped: set[int] = set()

    def prepare(self, text: str) -> int:
        """Map keys for the text, and return how many of its characters can be typed now.

        The app must have read all earlier keys, since their codes may be remapped.
        """
        info = self._display.display.info
        first, count = info.min_keycode, info.max_keycode - info.min_keycode + 1
        rows: list[list[int]] = self._display.get_keyboard_mapping(first, count)
        layout = dict(enumerate(rows, first))
        spare = [code for code, row in layout.items() if code in self._remapped or _unused(row)]
        spare.sort(key=lambda code: not any(layout[code]))
        self._keys = {}
        if not self._state() & _OTHER_LAYOUT:
            for level in (1, 0):
                own = (item for item in reversed(layout.items()) if item[0] not in spare)
                self._keys |= {row[level]: (code, bool(level)) for code, row in own}
        for done, symbol in enumerate(map(_keysym, text)):
            if symbol in self._keys:
                continue
            # Each change makes every client reload the layout, so none is made without need.
            if has_it := [code for code in spare if {*layout[code][:2]} == {symbol}]:
                spare.remove(has_it[0])
                self._keys[symbol] = (has_it[0], False)
                continue
            if not spare:
                if done:
                    return done
                raise Fault("value_rejected", "The keyboard layout has no free key for this text.")
            code = spare.pop()
            self._display.change_keyboard_mapping(code, [(symbol,) * 4])
            self._remapped.add(code)
            self._keys[symbol] = (code, False)
        return len(text)

    def type(self, character: str) -> None:
        code, shifted = self._keys[_keysym(character)]
        locked = self._state() & _CAPS_LOCK_ON
        caps = [self._display.keysym_to_keycode(_CAPS_LOCK)] if locked else []
        shift = [self._display.keysym_to_keycode(_SHIFT)] if shifted else []
        for keys in (caps, [*shift, code], caps):
            for key in keys:
                self._display.xtest_fake_input(_PRESS, key)
            for key in reversed(keys):
                self._display.xtest_fake_input(_RELEASE, key)

    def close(self) -> None:
        for code in self._remapped:
            self._display.change_keyboard_mapping(code, [(0, 0)])
        self._display.sync()

    def _state(self) -> int:
        return self._display.screen().root.query_pointer().mask


def _unused(row: Any) -> bool:
    """Whether a key is unmapped, or was left remapped by a killed process."""
    lent = len(set(row[:4])) == 1 and (0xA0 < row[0] < 0x100 or row[0] > 0x0100_0000)
    return lent or not any(row)


def _keysym(character: str) -> int:
    point = ord(character)
    return _CONTROLS.get(character) or (point if point < 0x100 else 0x0100_0000 + point)
