"""The `role`, `label` and `text` locators, by the accessibility tree."""

from collections.abc import Sequence

from ....capabilities.model.targets import Locator
from ....capabilities.values.text import folded
from ..screen.geometry import Box, Point
from ..screen.scene import CONTAINERS, text_of
from ..system.protocol import AccessibilityNode
from .match import Match, bare, of_node

_MAX_LABEL_GAP = 300


def match(locator: Locator, nodes: Sequence[AccessibilityNode]) -> list[Match]:
    if locator.label is not None:
        return _labelled(locator.label, nodes)
    if locator.text is not None:
        wanted = folded(locator.text)
        shown = [node for node in nodes if not node.editable and folded(text_of(node)) == wanted]
        return [of_node(node) for node in _outermost(shown)]
    found = [node for node in nodes if node.role == folded(locator.role or "")]
    if locator.name is not None:
        found = [node for node in found if _called(node, locator.name)]
    return [of_node(node) for node in _outermost(found)]


def node_at(point: Point, nodes: Sequence[AccessibilityNode]) -> AccessibilityNode | None:
    """The control that a click there would reach, else the text there."""
    there = [n for n in nodes if n.box.holds(point) and n.role not in (*CONTAINERS, "canvas")]
    there = [node for node in there if node.name or node.value is not None or node.role == "button"]
    return min(there, key=lambda n: (n.role == "text", n.box.width * n.box.height), default=None)


def headers_of(
    table: AccessibilityNode, nodes: Sequence[AccessibilityNode]
) -> list[AccessibilityNode]:
    inside = (n for n in nodes if n.role == "columnheader" and table.box.holds(n.box.centre))
    return sorted(inside, key=lambda node: node.box.x)


def row_text(
    row: Box, headers: Sequence[AccessibilityNode], nodes: Sequence[AccessibilityNode]
) -> tuple[str, ...]:
    """What is level with the row, under each header."""
    level = (n for n in nodes if row.y <= n.box.centre.y < row.bottom and text_of(n))
    cells = _outermost([n for n in level if n.role not in ("columnheader", *CONTAINERS)])
    cells.sort(key=lambda node: node.box.x)
    return tuple(
        " ".join(text_of(n) for n in cells if header.box.x <= n.box.centre.x < header.box.right)
        for header in headers
    )


def label_before(
    field: AccessibilityNode, nodes: Sequence[AccessibilityNode]
) -> AccessibilityNode | None:
    """For a toolkit that ties no label to its field: the text right before it on its line."""
    before = [
        n for n in _neighbours(field, nodes) if 0 <= field.box.x - n.box.right + 2 < _MAX_LABEL_GAP
    ]
    nearest = max(before, key=lambda node: node.box.right, default=None)
    return nearest if nearest and nearest.role == "text" else None


def _labelled(label: str, nodes: Sequence[AccessibilityNode]) -> list[Match]:
    holders = [n for n in nodes if n.labels or n.value is not None or n.secret]
    if tied := [node for node in holders if _called(node, label)]:
        return [of_node(node) for node in tied if not any(_inside(n, node) for n in tied)]
    found: list[Match] = []
    for text in (node for node in nodes if node.role == "text" and _called(node, label)):
        after = [n for n in _neighbours(text, nodes) if label_before(n, nodes) is text]
        if value := min(after, key=lambda node: (node.box.x, node.box.width), default=None):
            found += [] if value.labels else [of_node(value, text.name)]
    return found


def _neighbours(
    node: AccessibilityNode, nodes: Sequence[AccessibilityNode]
) -> list[AccessibilityNode]:
    level = (n for n in nodes if n is not node and n.box.level_with(node.box))
    return [
        n for n in level if n.role not in CONTAINERS and (n.name or n.value is not None or n.secret)
    ]


def _called(node: AccessibilityNode, name: str) -> bool:
    return any(folded(bare(own)) == folded(bare(name)) for own in (node.name, *node.labels))


def _outermost(nodes: Sequence[AccessibilityNode]) -> list[AccessibilityNode]:
    """A button and the label on it are one element. Parents come before their children."""
    return [node for at, node in enumerate(nodes) if not any(_inside(node, n) for n in nodes[:at])]


def _inside(inner: AccessibilityNode, outer: AccessibilityNode) -> bool:
    return inner is not outer and inner.box.cut_to(outer.box.grown(1)) == inner.box
