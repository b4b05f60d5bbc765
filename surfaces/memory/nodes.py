"""What an in-memory page is made of."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

Handler = Callable[[], object]

FIELDS = ("textbox", "combobox", "checkbox")
_refs = count(1)


@dataclass(slots=True, eq=False)
class Node:
    """One element. A page's handlers may change it in place."""

    role: str
    name: str = ""
    """A field's label, or anything else's visible text."""
    value: str = ""
    children: list["Node"] = field(default_factory=list["Node"])
    id: str = ""
    """Found as the CSS selector `#id`, as a test id, and as a frame's name."""
    label: str = ""
    """For a value that is shown beside a label."""
    options: tuple[str, ...] = ()
    destination: str | None = None
    hidden: bool = False
    disabled: bool = False
    covered: bool = False
    on_click: Handler | None = None
    on_change: Handler | None = None
    on_right_click: Handler | None = None
    on_drop: Callable[["Node"], object] | None = None
    """Gets the node that was dragged here."""
    on_wheel: Callable[[int, int], object] | None = None
    check: Callable[[str], str | None] | None = None
    """The browser's own check of a field: its message, for a value that stops the form."""
    ref: str = field(default_factory=lambda: str(next(_refs)))

    @property
    def text(self) -> str:
        """Its visible text, without the label beside it."""
        return self.name if self.label else visible_text([self])


def walk(nodes: Iterable[Node]) -> Iterator[Node]:
    """The visible nodes, in the order of the page."""
    for node in nodes:
        if not node.hidden:
            yield node
            if node.children:
                yield from walk(node.children)


def visible_text(nodes: Iterable[Node]) -> str:
    return " ".join(words for node in walk(nodes) for words in (node.label, node.name) if words)


def text(words: str, *, label: str = "", id: str = "", role: str = "paragraph") -> Node:
    return Node(role, words, label=label, id=id)


def button(name: str, on_click: Handler | None = None, *, destination: str | None = None) -> Node:
    """`destination` is the action of its form."""
    return Node("button", name, on_click=on_click, destination=destination)


def link(name: str, url: str) -> Node:
    return Node("link", name, destination=url)


def textbox(
    label: str,
    value: str = "",
    *,
    on_change: Handler | None = None,
    check: Callable[[str], str | None] | None = None,
) -> Node:
    return Node("textbox", label, value, on_change=on_change, check=check)


def select(label: str, options: Sequence[str], *, on_change: Handler | None = None) -> Node:
    return Node("combobox", label, options[0], options=tuple(options), on_change=on_change)


def checkbox(label: str, *, checked: bool = False, on_change: Handler | None = None) -> Node:
    return Node("checkbox", label, str(checked).lower(), on_change=on_change)


def group(*children: Node, role: str = "group", id: str = "") -> Node:
    """With the role `frame`, it is a frame whose name is `id`."""
    return Node(role, children=list(children), id=id)


def table(headers: Sequence[str], rows: Iterable[Sequence[str | Node]], *, id: str = "") -> Node:
    def cell(content: str | Node) -> Node:
        return Node("cell", content) if isinstance(content, str) else group(content, role="cell")

    head = group(*(Node("columnheader", header) for header in headers), role="row")
    return group(head, *(group(*map(cell, row), role="row") for row in rows), role="table", id=id)
