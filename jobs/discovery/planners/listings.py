"""Which of a screen's lists an output's name means."""

import re
from collections.abc import Sequence
from typing import TypeVar

from ....surfaces.discovery_protocol import Item
from ..compile.words import stems
from .protocol import ShownItem

T = TypeVar("T", Item, ShownItem)

_ANY_LIST = stems("list rows records results entries items table")


def row_count(item: Item | ShownItem) -> int:
    """-1 for an item that is no list, or does not say."""
    count = item.value.partition(" ")[0]
    return int(count) if item.kind == "table" and count.isdecimal() else -1


def likeliest_list(output: str, items: Sequence[T], title: str) -> T | None:
    """The list under a heading of this name. For a plural such as "users", else the longest that
    its own words or the title name so, or the only one."""
    words = stems(output)
    lists = [item for item in items if item.kind == "table"]
    # A list of plain links may be a menu.
    records = [item for item in lists if len(item.options) > 1]
    choices = [[item for item in lists if words in (stems(item.name), stems(item.hint))]]
    if re.search("[^su]s$", output) or words & _ANY_LIST:
        choices += [
            [i for i in records if words & stems(" ".join((i.name, i.hint, title, *i.options)))],
            [item for item in lists if words & stems(f"{item.name} {item.hint}")],
            records if len(records) == 1 or words <= _ANY_LIST else [],
        ]
    best = next((each for each in choices if any(one in records for one in each)), None)
    return max(best or [one for each in choices for one in each], key=_weight, default=None)


def _weight(item: Item | ShownItem) -> tuple[bool, bool, int]:
    return item.role == "table", len(item.options) > 1, row_count(item)
