"""Which of a screen's lists an output's name means."""

from collections.abc import Sequence
from typing import TypeVar

from ....surfaces.discovery_protocol import Item
from ..compile.words import stems
from .protocol import ShownItem

I = TypeVar("I", Item, ShownItem)  # noqa: E741

_ANY_LIST = stems("list rows records results entries items table")


def row_count(item: Item | ShownItem) -> int:
    """-1 for an item that is no list, or does not say."""
    count = item.value.partition(" ")[0]
    return int(count) if item.kind == "table" and count.isdecimal() else -1


def likeliest_list(output: str, items: Sequence[I], title: str) -> I | None:
    """For a plural such as "users": the longest list that its own words or the title name so."""
    words = stems(output)
    if not (output.endswith("s") or words & _ANY_LIST):
        return None

    def is_named(item: I) -> bool:
        own = stems(" ".join((item.name, item.hint, *item.options)))
        return bool(words & (own | stems(title))) or words <= _ANY_LIST

    named = [item for item in items if item.kind == "table" and is_named(item)]
    # A list of plain links may be a menu, and a table with fields for columns a form.
    records = [item for item in named if len(item.options) > 1] or [
        item for item in named if words & stems(f"{item.name} {item.hint}")
    ]
    return max(records, key=lambda item: (item.role == "table", row_count(item)), default=None)
