"""One of the engine's actions, as clicks and keys."""

from typing import assert_never

from ....capabilities.model.targets import Locator
from ....capabilities.runs.result import Fault
from ....capabilities.values.text import folded
from ...protocol import Act, Acted, Find, NotActed
from ..find import tick_boxes
from ..find.finder import Finder
from ..find.match import Match
from ..machine import Machine
from ..screen.geometry import Box
from ..screen.image import differ
from ..screen.scene import Scene
from .app_waits import REACTION_S, AppWaits
from .devices import WHEEL, InputDevices, notches
from .scrolling import ScrollSearch
from .table_reader import TableReader
from .text_field import TextField


class DesktopAction:
    """Performs one `Act` on the screen's thread."""

    def __init__(
        self, machine: Machine, finder: Finder, devices: InputDevices, waits: AppWaits
    ) -> None:
        self._machine = machine
        self._system = machine.system
        self._finder = finder
        self._devices = devices
        self._waits = waits

    def perform(
        self, act: Act, target: Match | None, drop: Match | None, *, sensitive: bool
    ) -> Acted:
        places = filter(None, (target, drop))
        if not self._waits.on_top() or not all(map(self._still_there, places)):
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
            case "right_click":
                self._click(element(), button="right")
            case "drag":
                if drop is None:
                    raise NotActed("The place to drop it is no longer known.")
                self._devices.drag(element().box.centre, drop.box.centre, self._waits.drain)
            case "scroll":
                self._scroll(element(), act.wheel)
            case "hover":
                self._devices.move(element().box.centre)
            case "check" | "uncheck":
                self._check(element(), "true" if act.kind == "check" else "false")
            case "fill" | "fill_by_keys":
                return self._field(element()).fill(act, sensitive=sensitive)
            case "select":
                return self._select(act.text, element())
            case "read":
                return self._field(element()).read()
            case "read_table":
                return self._read_table(element())
            case "goto" | "upload" | "download":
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
            self._field(target).focus()
            if act.kind == "type":
                self._devices.press(
                    "Mod+ArrowRight" if self._system.command_key == "command" else "End"
                )
        if act.kind == "press":
            self._devices.press(act.text, target and target.box.centre)
        else:
            self._devices.type(act.text, self._waits.drain)

    def _field(self, target: Match) -> TextField:
        return TextField(self._machine, target, self._devices, self._waits)

    def _scroll(self, target: Match, wheel: tuple[int, int] | None) -> None:
        """With no distance there is nothing to do: finding the target brought it into view."""
        if wheel is not None:
            self._devices.scroll(target.box.centre, *map(notches, wheel))
            self._waits.drain()

    def _read_table(self, target: Match) -> Acted:
        if target.node is None:
            raise Fault("output_unreadable", "A table is read only through accessibility.")
        reader = TableReader(self._system, target.node, self._devices, self._waits)
        return Acted(table=reader.read())

    def _select(self, option: str, target: Match) -> Acted:
        waits, node = self._waits, target.node
        if node and folded(target.value) == folded(option):
            return Acted(target.value, read_by="accessibility")
        found = self._options(option, target)
        if len(found) != 1:
            self._devices.press("Escape")
            code = "target_ambiguous" if found else "value_rejected"
            raise Fault(code, f"The list shows {len(found)} such options.", expected=option)
        self._click(found[0])
        waits.until(lambda: len(waits.settled().windows) == 1, REACTION_S)
        if node is None:
            return Acted()

        def taken() -> bool:
            now = waits.refreshed(node)
            return now is None or folded(now.value or "") == folded(option)

        if not waits.until(taken, REACTION_S):
            raise Fault("value_rejected", "The control did not take the option.", expected=option)
        now = waits.refreshed(node)
        return Acted(now.value, read_by="accessibility") if now else Acted()

    def _options(self, option: str, target: Match) -> list[Match]:
        """Open the control's list, and find the option in it."""
        waits, closed = self._waits, self._waits.settled()

        def listed(scene: Scene) -> list[Match]:
            find = Find((Locator(text=option),), purpose="act")
            found = [
                m for m in self._finder.find(find, scene, eager=True)[0][0] if m.ref != target.ref
            ]
            if len(scene.windows) > 1:
                found = [each for each in found if scene.windows[0].box.holds(each.box.centre)]
            else:
                found = [each for each in found if drawn_since(each.box, scene)]
                found = [each for each in found if not target.box.holds(each.box.centre)]
            return [each for each in found if each.role == "menuitem"] or found

        def drawn_since(box: Box, scene: Scene) -> bool:
            return differ(closed.screen.cut(box), scene.screen.cut(box))

        def opened() -> bool:
            # Swing draws a list that fits inside its window, and opens no new one for it.
            scene = waits.settled()
            return len(scene.windows) > 1 or bool(listed(scene))

        self._click(_arrow_of(target, closed))
        waits.until(opened, REACTION_S)
        scene = waits.settled()
        if len(scene.windows) == 1:
            if not drawn_since(
                Box(target.box.x, target.box.bottom + 8, target.box.width, 12), scene
            ) and not listed(scene):
                raise Fault("value_rejected", "The control opened no list of options.")
            return listed(scene)
        search = ScrollSearch(scene, [scene.windows[0].box])
        while not (found := listed(scene)) and search.advance(scene, self._devices):
            waits.drain()
            scene = waits.settled()
        return found

    def _check(self, target: Match, wanted: str) -> None:
        node = target.node
        if node is None and target.role not in ("checkbox", "radio"):
            box = tick_boxes.beside(target.box, self._system.capture())
            target = Match(target.by, box, "checkbox") if box else target

        def state() -> str | None:
            if node is not None:
                now = self._waits.refreshed(node)
                return wanted if now is None else now.value
            if target.role not in ("checkbox", "radio"):
                return None
            return tick_boxes.state(target.box, self._system.capture())

        before = state()
        if before not in ("true", "false"):
            message = "It can't be seen whether this is ticked. Use click with an expect."
            raise Fault("value_rejected", message)
        if before != wanted:
            self._click(target)
            # Without a tree, a dialog that the click opened may hide the box.
            if not self._waits.until(
                lambda: (node or self._waits.on_top()) and state() == wanted, REACTION_S
            ):
                raise Fault(
                    "value_rejected", "The control did not take the state.", expected=wanted
                )

    def _click(self, target: Match, button: str = "left", count: int = 1) -> None:
        self._devices.click_and_leave(target.box.centre, self._waits.drain, button, count)

    def _still_there(self, target: Match) -> bool:
        if target.node is not None:
            now = self._waits.refreshed(target.node)
            return now is not None and (now.name, now.box) == (target.node.name, target.node.box)
        seen = target.seen
        return seen is None or not differ(seen, self._system.capture().cut(seen.box))


def _arrow_of(target: Match, scene: Scene) -> Match:
    """The combo box's arrow, which opens the list even if the rest is a text field."""
    nodes = scene.nodes or ()
    around = [n for n in nodes if n.role == "combobox" and n.box.holds(target.box.centre)]
    if not around:
        return target
    box = around[0].box
    return Match("accessibility", Box(box.right - 24, box.y, 24, box.height))
