"""The current window as discovery sees it: by the tree, else by OCR."""

from collections.abc import Awaitable, Callable

from ...capabilities.model.targets import Locator
from ..discovery_protocol import Candidates, Item, Screen, SentRequest, State
from .find import by_ocr, by_tree, tick_boxes
from .find.match import Match, bare, of_line, of_node
from .screen.scene import Scene, text_of
from .system.protocol import AccessibilityNode

_FIELDS = ("textbox", "spinbutton", "combobox", "checkbox", "radio")
_CONTROLS = ("button", "tab", "menuitem", "link", "cell", "listitem")


class DesktopObserver:
    """The `Observer` for a desktop app."""

    def __init__(
        self, read_scene: Callable[[Callable[[Scene], Screen]], Awaitable[Screen]]
    ) -> None:
        self._read_scene = read_scene

    async def observe(self) -> Screen:
        return await self._read_scene(_screen)

    async def candidates(self, item: Item) -> Candidates:
        if item.kind == "text":
            return Candidates((Locator(text=item.value),) if item.value else ())
        if not item.name:
            return Candidates((Locator(role=item.role),) if item.role else ())
        by_role = [Locator(role=item.role, name=item.name)] if item.role else []
        if item.kind == "control":
            return Candidates((*by_role, Locator(text=item.name)))
        return Candidates((Locator(label=item.name), *by_role))

    def sent(self) -> tuple[SentRequest, ...]:
        """A desktop app's requests don't show."""
        return ()


def _screen(scene: Scene) -> Screen:
    placed = [*_tree_items(scene.nodes or []), *_ocr_items(scene)]
    placed.sort(key=lambda pair: (round(pair[0].box.centre.y / 12), pair[0].box.x))
    return Screen("", scene.window.title, tuple(item for _, item in placed))


def _tree_items(nodes: list[AccessibilityNode]) -> list[tuple[Match, Item]]:
    labels = {label for node in nodes for label in node.labels}
    placed: list[tuple[Match, Item]] = []
    for node in nodes:
        label = by_tree.label_before(node, nodes) if node.role in _FIELDS else None
        seen = of_node(node, *([label.name] if label else []))
        name, ref, role = next(iter(seen.names), ""), node.ref, node.role
        if role in _FIELDS:
            fixed = role in ("textbox", "spinbutton") and not node.editable
            kind = "value" if fixed else "field"
            placed.append((seen, Item(ref, kind, role, name, seen.value, states=_states(node))))
        elif role == "table":
            headers = tuple(header.name for header in by_tree.headers_of(node, nodes))
            placed.append((seen, Item(ref, "table", role, name, options=headers)))
        elif role == "listbox":  # for a planner to scroll, or to drop something on
            placed.append((seen, Item(ref, "control", role, name)))
        elif role in _CONTROLS and name:
            level = (n for n in nodes if n.role == role == "cell" and node.box.level_with(n.box))
            row = tuple(n.name for n in level if n.name and n.parent == node.parent)
            item = Item(ref, "control", role, name, name, states=_states(node), row=row)
            placed.append((seen, item))
        elif role == "text" and text_of(node) and node.name not in labels:
            on_a_control = by_tree.node_at(node.box.centre, nodes) is not node
            placed += [] if on_a_control else [(seen, Item(ref, "text", "", value=node.name))]
    return placed


def _ocr_items(scene: Scene) -> list[tuple[Match, Item]]:
    """Items from OCR. It cannot tell what is clickable, so any text counts as a control."""
    lines = [line for line in scene.lines if sum(map(str.isalnum, line.text)) > 1]
    fields = {
        ln: box for ln in lines if ln.text.endswith(":") and (box := scene.layout.field_of(ln.box))
    }
    placed: list[tuple[Match, Item]] = []
    for line in lines:
        if box := fields.get(line):
            seen = by_ocr.field(box, scene.lines)
            placed.append((seen, Item(seen.ref, "field", "textbox", bare(line.text), seen.value)))
        elif not any(box.holds(line.box.centre) for box in fields.values()):
            seen = tick_boxes.of_line(line, scene) or of_line(line)
            kind = "field" if seen.role else "control"
            placed.append((seen, Item(seen.ref, kind, seen.role, seen.names[0], seen.value)))
    return placed


def _states(node: AccessibilityNode) -> tuple[State, ...]:
    flags: dict[State, bool] = {
        "disabled": not node.enabled,
        "secret": node.secret,
        "multiline": node.multiline,
    }
    return tuple(state for state, on in flags.items() if on)
