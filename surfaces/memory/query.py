"""Answers a look's probes from a page's nodes."""

from collections.abc import Sequence
from functools import lru_cache

from ...capabilities.model.targets import Locator
from ...capabilities.values import text
from ..protocol import Element, Find, Found, ListQuery, Scope, Table, TextProbe
from .nodes import FIELDS, Node, visible_text, walk
from .page import MemoryPage

LINE_HEIGHT = 20
"""Each visible node has a line of the screen to itself."""
_WHOLE_PAGE = Scope()
_MOST_MATCHES = 5
_folded = lru_cache(maxsize=4096)(text.folded)


def has_text(page: MemoryPage, probe: TextProbe) -> bool:
    if probe.scope == _WHOLE_PAGE:
        return _folded(probe.text) in page.folded_text
    return _folded(probe.text) in _folded(visible_text(_roots(page, probe.scope)))


def find(page: MemoryPage, asked: Find) -> Found:
    nodes, ambiguous = page.visible, False
    if asked.scope != _WHOLE_PAGE:
        roots = _roots(page, asked.scope)
        nodes, ambiguous = list(walk(roots)), len(roots) > 1
    matches = (_matching(page, nodes, locator)[:_MOST_MATCHES] for locator in asked.locators)
    return Found(tuple(tuple(_element(page, n, asked) for n in m) for m in matches), ambiguous)


def read_table(page: MemoryPage, node: Node, asked: ListQuery) -> Table:
    def inside(root: Node, target: Sequence[Locator]) -> list[Node]:
        nodes = list(walk(root.children))
        return next(filter(None, (_matching(page, nodes, each) for each in target)), list[Node]())

    if asked.items:
        lines = inside(node, asked.items)
        head, rows = ("",), [(visible_text([item]),) for item in lines]
    else:
        lines = node.children[1:]
        head, *rows = (tuple(cell.text for cell in row.children) for row in node.children)
    parts = tuple(
        tuple(tuple(found.text for found in inside(line, part)) for part in asked.parts)
        for line in lines
    )
    return Table(head, tuple(rows), parts if asked.parts else ())


def _roots(page: MemoryPage, scope: Scope) -> Sequence[Node]:
    roots: Sequence[Node] = page.nodes
    if scope.frame:
        roots = [n for n in walk(roots) if n.role == "frame" and n.id == scope.frame]
    if scope.within:
        nodes = list(walk(roots))
        roots = next(filter(None, (_matching(page, nodes, each) for each in scope.within)), ())
    if scope.row:
        rows = (node for node in walk(roots) if node.role == "row")
        roots = [row for row in rows if any(_same(cell.text, scope.row) for cell in row.children)]
    if number := scope.row_number:
        tables = (
            [roots] if scope.row else [n.children[1:] for n in walk(roots) if n.role == "table"]
        )
        place = slice(-1, None) if number == "last" else slice(number - 1, number)
        roots = [row for rows in tables for row in rows[place]]
    return roots


def _matching(page: MemoryPage, nodes: Sequence[Node], locator: Locator) -> list[Node]:
    if locator.role:
        name = locator.name
        return [n for n in nodes if n.role == locator.role and (not name or _same(n.name, name))]
    if label := locator.label:
        return [n for n in nodes if _same(n.name if n.role in FIELDS else n.label, label)]
    if words := locator.text:
        return [n for n in nodes if n.role not in FIELDS and _same(n.name, words)]
    if locator.css == ":focus":
        return [n for n in nodes if n is page.focus]
    wanted = locator.css or (locator.test_id and f"#{locator.test_id}")
    return [n for n in nodes if n.id and f"#{n.id}" == wanted]


def _same(shown: str, sought: str) -> bool:
    return shown == sought or (bool(shown) and _folded(shown) == _folded(sought))


def _element(page: MemoryPage, node: Node, asked: Find) -> Element:
    covered = node.covered and asked.purpose == "act"
    return Element(
        ref=node.ref,
        role=node.role,
        names=tuple(filter(None, (node.label, node.name))),
        value=node.value if node.role in FIELDS else node.text,
        box=(0, page.visible.index(node) * LINE_HEIGHT, 200, LINE_HEIGHT - 2),
        blocked="disabled" if node.disabled else "covered" if covered else None,
        destination=node.destination and page.absolute(node.destination),
        selectors=tuple(s for s in asked.selectors if node.id and s == f"#{node.id}"),
        url=page.url,
    )
