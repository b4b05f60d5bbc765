"""Selecting, clearing, filling and reading a text field, whatever its toolkit."""

from collections.abc import Callable

from ....capabilities.runs.result import Fault
from ...protocol import Act, Acted, NotActed
from ..find import by_ocr
from ..find.layout import MAX_SINGLE_LINE_HEIGHT
from ..find.match import Match
from ..machine import Machine
from ..screen.geometry import Box, Picture, Point
from ..screen.image import blank, differ
from .app_waits import REACTION_S, AppWaits
from .devices import InputDevices

_SELECT_ALL = ("Mod+a",)
# For Tk, where Control+A goes to the start of the line, and for Windows' older edit controls.
_SELECT_LINE = ("End", "Shift+Home")
_SELECT_LINES = ("Control+End", "Control+Shift+Home")
_MASKS = "*•●"
_COPY_S = 0.5
_EMPTY_S = 0.15
_REPAINT_S = 1.5
_FRAME_POINTS = 3
_CLICK_SHIFT = 10
_PALEST_SELECTION = 20


class TextField:
    """One field, for one action. No keys select all in every toolkit, so each way is checked."""

    def __init__(
        self, machine: Machine, target: Match, devices: InputDevices, waits: AppWaits
    ) -> None:
        self._machine = machine
        self._system = machine.system
        self._target = target
        self._devices = devices
        self._waits = waits
        self._clicked = False
        node = target.node
        self._multiline = node.multiline if node else target.box.height > MAX_SINGLE_LINE_HEIGHT

    def focus(self) -> None:
        node, waits = self._target.node, self._waits
        if node and (now := waits.refreshed(node)) and now.focused:
            return
        point = self._target.box.centre
        if self._clicked and self._target.field:
            # On the same spot it may count as a double click, which gives a Windows field no focus.
            point = Point(point.x - _CLICK_SHIFT, point.y)
        self._clicked = True
        self._devices.click_and_leave(point, waits.drain)
        if node and not waits.until(lambda: (n := waits.refreshed(node)) and n.focused, REACTION_S):
            raise Fault("target_blocked", "The field did not take the focus, so nothing was typed.")

    def fill(self, act: Act, *, sensitive: bool) -> Acted:
        node, text = self._target.node, act.text
        if node and not node.editable:
            raise NotActed("The field is read-only.")
        if "\t" in text or (not self._multiline and ("\n" in text or "\r" in text)):
            # As a key, either would leave the field or send the form.
            raise Fault("value_rejected", "The field can't take a tab or a line break.")
        self.focus()
        self._clear()
        if text and act.kind == "fill_by_keys" and not sensitive:
            # A desktop's first try already types the keys, so the second try pastes.
            self._paste(text)
        else:
            self._devices.type(text, self._waits.drain)
        if not self._multiline:
            # An app takes a value in, and may change it, only when the focus leaves the field.
            self._devices.press("Tab")
        self._waits.drain()
        return self._read_back(text, sensitive) if self._waits.on_top() else Acted()

    def read(self) -> Acted:
        if self._target.node and self._target.node.secret:
            raise Fault("output_unreadable", "A password field can't be read.")
        if self._target.field:
            copied, selected = self._copy(may_be_list=True)
            if copied is not None and selected():
                return Acted(copied, read_by="clipboard")
        return self._by_ocr()

    def _read_back(self, text: str, sensitive: bool) -> Acted:
        if node := self._target.node:
            if node.secret:
                return Acted()
            if not self._waits.acknowledged:
                self._waits.until(lambda: self._value() in (text, None), _REPAINT_S)
            return Acted(self._value(), read_by="accessibility")
        copied, selected = self._copy()
        # A password field lets nothing be copied, or only its dots, and shows OCR no more.
        dots = copied is not None and len(copied) == len(text) and not copied.strip(_MASKS)
        if (copied is None or dots) and text and sensitive and selected():
            return Acted()
        if copied is None and not text:
            return Acted()
        if copied is not None and (not text or selected()):
            return Acted(copied, read_by="clipboard")
        return self._by_ocr()

    def _ways_to_select(self) -> list[tuple[str, ...]]:
        if self._system.command_key == "command":
            return [_SELECT_ALL]
        return [_SELECT_ALL, _SELECT_LINES if self._multiline else _SELECT_LINE]

    def _clear(self) -> None:
        for keys in self._ways_to_select():
            self._press(*keys, "Backspace")
            self._waits.drain()
            if self._waits.until(self._seen_empty, _EMPTY_S):
                return
        # What is left may be a hint, an icon, or a default that the app puts back. Type over it,
        # and let the read-back judge.
        self._press(*_SELECT_ALL)

    def _seen_empty(self) -> bool:
        node = self._target.node
        if node and not node.secret:
            return not self._value()
        return self._target.field and blank(self._inside())

    def _paste(self, text: str) -> None:
        clipboard, before = self._system.clipboard, self._inside()
        with clipboard.borrowed():
            clipboard.write(text)
            self._waits.until(lambda: clipboard.read() == text)
            self._press("Mod+v")
            # An app that fetched the text any later would get the clipboard's restored content.
            self._waits.until(lambda: differ(before, self._inside()), REACTION_S)
            self._waits.settled()

    def _copy(self, *, may_be_list: bool = False) -> tuple[str | None, Callable[[], bool]]:
        """The text, and a way to ask whether it was the target that got selected.

        A disabled field takes no focus, and the keys then copy from the field that has it.
        """

        def changed() -> bool:
            now = self._inside()
            return any(differ(each, now, _PALEST_SELECTION) for each in before)

        def selected() -> bool:
            # For other targets only a point is known, so the selection cannot be checked.
            return not self._target.field or bool(self._waits.until(changed, _REPAINT_S))

        clipboard, before = self._system.clipboard, [self._inside()]
        screen = self._system.capture()
        self.focus()
        before.append(self._inside())
        ways, pid = self._ways_to_select(), self._devices.window.pid
        if may_be_list and self._opened_list(screen):
            ways = [_SELECT_ALL]  # End would choose another option
        if self._target.field and pid in self._machine.lack_select_all:
            ways = ways[::-1]
        with clipboard.borrowed():
            for keys in ways:
                self._press(*keys, "Mod+c")
                self._waits.drain()
                patience = _COPY_S if self._waits.acknowledged else REACTION_S
                if copied := self._waits.until(clipboard.read, patience):
                    if keys != _SELECT_ALL:
                        self._machine.lack_select_all.add(pid)
                    return copied, selected
                if self._target.field and keys != _SELECT_ALL and changed():
                    break  # selected, but not to be copied: a password
        return None, selected

    def _opened_list(self, before: Picture) -> bool:
        """Whether a list has dropped down, in a window of its own or drawn next to the field."""
        scene, box = self._waits.settled(), self._target.box
        strips = (Box(box.x, y, box.width, 3) for y in (box.y - 7, box.bottom + 4))
        drawn = any(differ(before.cut(strip), scene.screen.cut(strip)) for strip in strips)
        return drawn or len(scene.windows) > 1

    def _by_ocr(self) -> Acted:
        if not self._target.field:
            return Acted(self._target.value, read_by="ocr")
        lines = self._waits.settled().all_lines
        return Acted(by_ocr.content(self._target.box, lines), read_by="ocr")

    def _value(self) -> str | None:
        now = self._target.node and self._waits.refreshed(self._target.node)
        return now and now.value

    def _inside(self) -> Picture:
        return self._system.capture().cut(self._target.box.grown(-_FRAME_POINTS))

    def _press(self, *chords: str) -> None:
        for chord in chords:
            self._devices.press(chord)
