"""One of the engine's actions, as clicks and keys."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from ....capabilities.model.targets import Locator
from ....capabilities.runs.result import Fault
from ....capabilities.values.text import folded
from ...protocol import Act, Acted, Find, NotActed
from ..find import by_ocr, by_tree
from ..find.finder import Finder
from ..find.layout import TALLEST_ENTRY
from ..find.match import Match
from ..machine import Machine
from ..screen.geometry import Box, Picture
from ..screen.image import differ
from ..screen.scene import Scene
from ..screen.window_tracker import WindowTracker
from ..system.protocol import Busy, DesktopWindow, Node
from .devices import WHEEL, InputDevices

T = TypeVar("T")

_POLL_S = 0.02
_REACTION_S = 3.0
_COPY_S = 0.5
_REPAINT_S = 1.5
_FRAME_POINTS = 3
_PALEST_SELECTION = 20


class DesktopAction:
    """Runs on the screen's thread. `go_on` raises once the engine has stopped waiting for it."""

    def __init__(
        self,
        machine: Machine,
        watch: WindowTracker,
        finder: Finder,
        window: DesktopWindow,
        hands: InputDevices,
        go_on: Callable[[], None],
    ) -> None:
        self._machine = machine
        self._system = machine.system
        self._watch = watch
        self._finder = finder
        self._window = window
        self._hands = hands
        self._go_on = go_on

    def make(self, act: Act, target: Match | None, *, sensitive: bool) -> Acted:
        if not self._on_top() or (target and not self._still_there(target)):
            raise NotActed("The window changed just before the action.")
        if act.kind in ("press", "type"):
            self._keys(act, target)
            return Acted()
        if target is None or act.kind in ("goto", "upload", "download"):
            message = f"A desktop has no {act.kind}. Take the steps of the app's own dialog."
            raise Fault("value_rejected", message)
        if act.kind in ("fill", "fill_by_keys"):
            return self._fill(act, target, sensitive)
        if act.kind == "read":
            return self._read(target)
        if act.kind == "read_table":
            return self._read_table(target)
        if act.kind == "select":
            return self._select(act.text, target)
        if act.kind in ("check", "uncheck"):
            self._check(target, "true" if act.kind == "check" else "false")
        elif act.kind == "hover":
            self._hands.move(target.box.centre)
        else:
            self._click(target, 2 if act.kind == "double_click" else 1)
        return Acted()

    def _keys(self, act: Act, target: Match | None) -> None:
        turns_wheel = act.kind == "press" and act.text.casefold() in WHEEL
        if target and not turns_wheel:
            # Only a click can give the focus, and on anything but a field it would do more.
            # What pixels alone show may be a button, which the click and Enter would both press.
            may_be_field = act.kind == "type" and not target.role
            if not (target.field or may_be_field or (target.node and target.node.focused)):
                raise NotActed("Keys can be aimed only at a field. Click this in a step before.")
            self._enter(target)
            if act.kind == "type":
                self._hands.press(
                    "Mod+ArrowRight" if self._system.command_key == "command" else "End"
                )
        if act.kind == "press":
            self._hands.press(act.text, target and target.box.centre)
        else:
            self._hands.type(act.text, self._drain)

    def _fill(self, act: Act, target: Match, sensitive: bool) -> Acted:
        node = target.node
        if node and not node.editable:
            raise NotActed("The field is read-only.")
        multiline = node.multiline if node else target.box.height > TALLEST_ENTRY
        if "\t" in act.text or (not multiline and ("\n" in act.text or "\r" in act.text)):
            # As a key, either would leave the field or send the form.
            raise Fault("value_rejected", "The field can't take a tab or a line break.")
        self._enter(target)
        self._hands.press("Mod+a")
        if not act.text:
            self._hands.press("Backspace")
        elif act.kind == "fill_by_keys" and not sensitive:
            # The keys were tried first here, so the other way is a paste.
            with self._system.clipboard.borrowed():
                self._system.clipboard.write(act.text)
                self._until(lambda: self._system.clipboard.read() == act.text)
                self._hands.press("Mod+v")
                self._settled()
        else:
            self._hands.type(act.text, self._drain)
        if not multiline:
            # An app takes a value in, and may change it, only when the focus leaves the field.
            self._hands.press("Tab")
        self._drain()
        if not self._on_top() or (node and node.secret):
            return Acted()
        if node:
            now = self._refreshed(node)
            return Acted(now and now.value, read_by="accessibility")
        copied, selected = self._copy(target)
        # A password field lets nothing be copied, and shows OCR only dots.
        if copied is None and (not act.text or (sensitive and selected())):
            return Acted()
        if copied is not None and (not act.text or selected()):
            return Acted(copied, read_by="clipboard")
        return self._by_ocr(target)

    def _read(self, target: Match) -> Acted:
        if target.field:
            copied, selected = self._copy(target)
            if copied is not None and selected():
                return Acted(copied, read_by="clipboard")
        return self._by_ocr(target)

    def _copy(self, target: Match) -> tuple[str | None, Callable[[], bool]]:
        """The text, and a way to ask whether it was the target that got selected.

        A disabled field takes no focus, and the keys then copy from the field that has it.
        """

        def inside() -> Picture:
            return self._system.capture().cut(target.box.grown(-_FRAME_POINTS))

        def changed() -> bool:
            now = inside()
            return any(differ(each, now, _PALEST_SELECTION) for each in before)

        def selected() -> bool:
            # Of any other target only a point is known, not where its text stands.
            return not target.field or bool(self._until(changed, _REPAINT_S))

        clipboard, before = self._system.clipboard, [inside()]
        self._enter(target)
        before.append(inside())
        with clipboard.borrowed():
            self._hands.press("Mod+a")
            self._hands.press("Mod+c")
            self._drain()
            return self._until(clipboard.read, _COPY_S), selected

    def _by_ocr(self, target: Match) -> Acted:
        if not target.field:
            return Acted(target.value, read_by="ocr")
        return Acted(by_ocr.content(target.box, self._settled().all_lines), read_by="ocr")

    def _read_table(self, target: Match) -> Acted:
        if target.node is None:
            raise Fault("output_unreadable", "A table is read only through accessibility.")
        return Acted(table=by_tree.table_of(target.node, self._settled().nodes or ()))

    def _select(self, option: str, target: Match) -> Acted:
        if target.node and folded(target.value) == folded(option):
            return Acted(target.value, read_by="accessibility")
        self._click(self._arrow_of(target))
        if not self._until(lambda: len(self._settled().windows) > 1, _REACTION_S):
            raise Fault("value_rejected", "The control opened no list of options.")
        scene = self._settled()
        matches, _ = self._finder.find(
            Find((Locator(text=option),), purpose="act"), scene, eager=True
        )
        popup = scene.windows[0].box
        found = [
            each for each in matches[0] if popup.holds(each.box.centre) and each.ref != target.ref
        ]
        found = [each for each in found if each.role == "menuitem"] or found
        if len(found) != 1:
            self._hands.press("Escape")
            code = "target_ambiguous" if found else "value_rejected"
            raise Fault(code, f"The list shows {len(found)} such options.", expected=option)
        self._click(found[0])
        self._until(lambda: len(self._settled().windows) == 1, _REACTION_S)
        now = target.node and self._refreshed(target.node)
        if now and folded(now.value or "") != folded(option):
            raise Fault("value_rejected", "The control did not take the option.", expected=option)
        return Acted(now.value, read_by="accessibility") if now else Acted()

    def _arrow_of(self, target: Match) -> Match:
        """It opens the list even where the rest is a field to type in."""
        nodes = self._settled().nodes or ()
        around = [n for n in nodes if n.role == "combobox" and n.box.holds(target.box.centre)]
        if not around:
            return target
        box = around[0].box
        return Match("accessibility", Box(box.right - 24, box.y, 24, box.height))

    def _check(self, target: Match, wanted: str) -> None:
        node = target.node
        if node is None or node.value not in ("true", "false"):
            message = "Its state shows only through accessibility. Use click, with an expect."
            raise Fault("value_rejected", message)
        if node.value != wanted:
            self._click(target)
            if not self._until(lambda: self._has(node, wanted), _REACTION_S):
                raise Fault(
                    "value_rejected", "The control did not take the state.", expected=wanted
                )

    def _has(self, node: Node, value: str) -> bool:
        now = self._refreshed(node)
        return now is None or now.value == value

    def _enter(self, target: Match) -> None:
        node = target.node
        if node and (now := self._refreshed(node)) and now.focused:
            return
        self._click(target)
        if node and not self._until(
            lambda: (n := self._refreshed(node)) and n.focused, _REACTION_S
        ):
            raise Fault("target_blocked", "The field did not take the focus, so nothing was typed.")

    def _click(self, target: Match, count: int = 1) -> None:
        self._hands.click(target.box.centre, count=count)
        # A button that finds the pointer gone before it has seen the release takes no click.
        self._drain()
        self._hands.park()

    def _still_there(self, target: Match) -> bool:
        if target.node is not None:
            now = self._refreshed(target.node)
            return now is not None and (now.name, now.box) == (target.node.name, target.node.box)
        seen = target.seen
        return seen is None or not differ(seen, self._system.capture().cut(seen.box))

    def _on_top(self) -> bool:
        window = self._watch.window()
        return window is not None and window.id == self._window.id

    def _drain(self) -> None:
        def answers() -> bool:
            window = self._watch.window()
            return window is None or self._system.answers(window, 1)

        self._until(answers)

    def _refreshed(self, node: Node) -> Node | None:
        found = self._until(lambda: [self._system.refreshed(node, self._window)])
        return found[0] if found else None

    def _settled(self) -> Scene:
        def settled() -> Scene | None:
            scene = self._watch.ready()
            if scene is None or not (self._watch.still or self._watch.restless):
                return None
            _ = scene.nodes  # read here, where a busy app is asked again
            return scene

        self._watch.sent_input()
        scene = self._until(settled)
        assert scene is not None
        return scene

    def _until(self, answer: Callable[[], T], timeout_s: float = float("inf")) -> T | None:
        deadline = time.monotonic() + timeout_s
        while True:
            with suppress(Busy):
                if found := answer():
                    return found
            if time.monotonic() > deadline:
                return None
            self._go_on()
            time.sleep(_POLL_S)
