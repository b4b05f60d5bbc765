"""One of the engine's actions, as clicks and keys."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, assert_never

from ....capabilities.model.targets import Locator
from ....capabilities.runs.result import Fault
from ....capabilities.values.text import folded
from ...protocol import Act, Acted, Find, NotActed
from ..find import by_ocr, by_tree
from ..find.finder import Finder
from ..find.layout import MAX_SINGLE_LINE_HEIGHT
from ..find.match import Match
from ..machine import Machine
from ..screen.geometry import Box, Picture
from ..screen.image import differ
from ..screen.scene import Scene
from ..screen.window_tracker import WindowTracker
from ..system.protocol import AccessibilityNode, AppBusy, DesktopWindow
from .devices import WHEEL, InputDevices

T = TypeVar("T")

_POLL_S = 0.02
_REACTION_S = 3.0
_COPY_S = 0.5
_REPAINT_S = 1.5
_FRAME_POINTS = 3
_PALEST_SELECTION = 20


class DesktopAction:
    """Performs one `Act` on the screen's thread. `raise_if_abandoned` stops it once the engine
    is no longer waiting."""

    def __init__(
        self,
        machine: Machine,
        tracker: WindowTracker,
        finder: Finder,
        window: DesktopWindow,
        devices: InputDevices,
        raise_if_abandoned: Callable[[], None],
    ) -> None:
        self._machine = machine
        self._system = machine.system
        self._tracker = tracker
        self._finder = finder
        self._window = window
        self._devices = devices
        self._raise_if_abandoned = raise_if_abandoned

    def perform(self, act: Act, target: Match | None, *, sensitive: bool) -> Acted:
        if not self._on_top() or (target and not self._still_there(target)):
            raise NotActed("The window changed just before the action.")

        def element() -> Match:
            if target is None:
                raise Fault("value_rejected", f"{act.kind} needs a target.")
            return target

        match act.kind:
            case "press" | "type":
                self._keys(act, target)
            case "click":
                self._click(element())
            case "double_click":
                self._click(element(), count=2)
            case "hover":
                self._devices.move(element().box.centre)
            case "check" | "uncheck":
                self._check(element(), "true" if act.kind == "check" else "false")
            case "fill" | "fill_by_keys":
                return self._fill(act, element(), sensitive)
            case "select":
                return self._select(act.text, element())
            case "read":
                return self._read(element())
            case "read_table":
                return self._read_table(element())
            case "goto" | "upload" | "download" | "right_click" | "drag" | "scroll":
                message = f"A desktop has no {act.kind}. Add steps for the app's own dialog."
                raise Fault("value_rejected", message)
            case _:
                assert_never(act.kind)
        return Acted()

    def _keys(self, act: Act, target: Match | None) -> None:
        turns_wheel = act.kind == "press" and act.text.casefold() in WHEEL
        if target and not turns_wheel:
            # Focusing takes a click, which would activate anything but a field. A target found by
            # pixels may be a button, which the click and then Enter would press twice.
            may_be_field = act.kind == "type" and not target.role
            if not (target.field or may_be_field or (target.node and target.node.focused)):
                raise NotActed(
                    "Keys can target only a field. Click this element in an earlier step."
                )
            self._enter(target)
            if act.kind == "type":
                self._devices.press(
                    "Mod+ArrowRight" if self._system.command_key == "command" else "End"
                )
        if act.kind == "press":
            self._devices.press(act.text, target and target.box.centre)
        else:
            self._devices.type(act.text, self._drain)

    def _fill(self, act: Act, target: Match, sensitive: bool) -> Acted:
        node = target.node
        if node and not node.editable:
            raise NotActed("The field is read-only.")
        multiline = node.multiline if node else target.box.height > MAX_SINGLE_LINE_HEIGHT
        if "\t" in act.text or (not multiline and ("\n" in act.text or "\r" in act.text)):
            # As a key, either would leave the field or send the form.
            raise Fault("value_rejected", "The field can't take a tab or a line break.")
        self._enter(target)
        self._devices.press("Mod+a")
        if not act.text:
            self._devices.press("Backspace")
        elif act.kind == "fill_by_keys" and not sensitive:
            # A desktop's first try already types the keys, so the second try pastes.
            with self._system.clipboard.borrowed():
                self._system.clipboard.write(act.text)
                self._until(lambda: self._system.clipboard.read() == act.text)
                self._devices.press("Mod+v")
                self._settled()
        else:
            self._devices.type(act.text, self._drain)
        if not multiline:
            # An app takes a value in, and may change it, only when the focus leaves the field.
            self._devices.press("Tab")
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
            # For other targets only a point is known, so the selection cannot be checked.
            return not target.field or bool(self._until(changed, _REPAINT_S))

        clipboard, before = self._system.clipboard, [inside()]
        self._enter(target)
        before.append(inside())
        with clipboard.borrowed():
            self._devices.press("Mod+a")
            self._devices.press("Mod+c")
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
            self._devices.press("Escape")
            code = "target_ambiguous" if found else "value_rejected"
            raise Fault(code, f"The list shows {len(found)} such options.", expected=option)
        self._click(found[0])
        self._until(lambda: len(self._settled().windows) == 1, _REACTION_S)
        now = target.node and self._refreshed(target.node)
        if now and folded(now.value or "") != folded(option):
            raise Fault("value_rejected", "The control did not take the option.", expected=option)
        return Acted(now.value, read_by="accessibility") if now else Acted()

    def _arrow_of(self, target: Match) -> Match:
        """The combo box's arrow, which opens the list even if the rest is a text field."""
        nodes = self._settled().nodes or ()
        around = [n for n in nodes if n.role == "combobox" and n.box.holds(target.box.centre)]
        if not around:
            return target
        box = around[0].box
        return Match("accessibility", Box(box.right - 24, box.y, 24, box.height))

    def _check(self, target: Match, wanted: str) -> None:
        node = target.node
        if node is None or node.value not in ("true", "false"):
            message = "Its state can't be read without accessibility. Use click with an expect."
            raise Fault("value_rejected", message)
        if node.value != wanted:
            self._click(target)
            if not self._until(lambda: self._has(node, wanted), _REACTION_S):
                raise Fault(
                    "value_rejected", "The control did not take the state.", expected=wanted
                )

    def _has(self, node: AccessibilityNode, value: str) -> bool:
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
        self._devices.click(target.box.centre, count=count)
        # Wait before moving away: a button ignores a click if the pointer leaves before the
        # release.
        self._drain()
        self._devices.park()

    def _still_there(self, target: Match) -> bool:
        if target.node is not None:
            now = self._refreshed(target.node)
            return now is not None and (now.name, now.box) == (target.node.name, target.node.box)
        seen = target.seen
        return seen is None or not differ(seen, self._system.capture().cut(seen.box))

    def _on_top(self) -> bool:
        window = self._tracker.window()
        return window is not None and window.id == self._window.id

    def _drain(self) -> None:
        def responds() -> bool:
            window = self._tracker.window()
            return window is None or self._system.responds(window, 1)

        self._until(responds)

    def _refreshed(self, node: AccessibilityNode) -> AccessibilityNode | None:
        found = self._until(lambda: [self._system.refreshed(node, self._window)])
        return found[0] if found else None

    def _settled(self) -> Scene:
        def settled() -> Scene | None:
            scene = self._tracker.ready()
            if scene is None or not (self._tracker.still or self._tracker.never_settles):
                return None
            _ = scene.nodes  # read here, where a busy app is asked again
            return scene

        self._tracker.sent_input()
        scene = self._until(settled)
        assert scene is not None
        return scene

    def _until(self, answer: Callable[[], T], timeout_s: float = float("inf")) -> T | None:
        deadline = time.monotonic() + timeout_s
        while True:
            with suppress(AppBusy):
                if found := answer():
                    return found
            if time.monotonic() > deadline:
                return None
            self._raise_if_abandoned()
            time.sleep(_POLL_S)
