"""Finds a column by its header."""

import re
from collections.abc import Sequence

from ....capabilities.values.text import folded

_NUMBER = r"\d[\d,.]*"
_RANGE = re.compile(
    rf"[\s(]+{_NUMBER}(?:\s*(?:[-\u2013]|to)\s*{_NUMBER})?"
    rf"\s*(?:/|(?:of|von|de|sur|di|van)\s)\s*{_NUMBER}\b.*"
)
_COUNT = re.compile(rf"\s*[(\[]{_NUMBER}(?:\s\w+)?[)\]]\W*$|\s{_NUMBER}\s[^\W\d]+\W*$")


def columns_headed(wanted: str, headers: Sequence[str]) -> list[int]:
    """The columns with this header, or else those that add a count to it, as "Title (12)" does."""
    exact = [n for n, header in enumerate(headers) if words(header) == words(wanted)]
    bare = words(_RANGE.sub("", wanted))
    return exact or [n for n, header in enumerate(headers) if words(without_count(header)) == bare]


def without_count(header: str) -> str:
    return _COUNT.sub("", _RANGE.sub("", header))


def words(header: str) -> str:
    """`Unit price:` and `unit_price` are one header."""
    return folded(re.sub(r"[\W_]+", " ", header)) or folded(header)
