"""Users' regular expressions, matched under a time limit."""

# The stubs of regex leave `timeout` untyped.
# pyright: reportUnknownMemberType=false

import math
import re
from functools import lru_cache
from typing import TYPE_CHECKING

from ..errors import UsageError

if TYPE_CHECKING:
    import regex

MAX_PATTERN_S = 1.0
MAX_REPEATS = 100_000

_COUNT = re.compile(r"(\)?)(?<!\\)\{(\d+)(?:,\d*)?\}")


class PatternTooSlow(UsageError):
    """A regular expression backtracks without end on some text."""

    def __init__(self, pattern: str) -> None:
        super().__init__(
            f"The pattern {pattern} took more than {MAX_PATTERN_S:g} s on one value. "
            "Simplify it; a repeat inside a repeat, as in (a+)+, is the usual cause."
        )


@lru_cache(maxsize=512)
def compiled(pattern: str) -> "regex.Pattern[str]":
    """Raise ValueError if this is no regular expression, or one that is too large."""
    import regex

    # The compiler unrolls counted repeats, and no time limit covers it.
    counts = [(bool(group), int(count[:9])) for group, count in _COUNT.findall(pattern)]
    nested = math.prod(max(count, 1) for on_group, count in counts if on_group)
    single = max((count for on_group, count in counts if not on_group), default=1)
    if nested * max(single, 1) > MAX_REPEATS:
        raise ValueError(f"its counted repeats multiply to more than {MAX_REPEATS:,}")
    try:
        return regex.compile(pattern)
    except (regex.error, OverflowError) as error:
        raise ValueError(str(error)) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def full_match(pattern: str, text: str) -> bool:
    try:
        return compiled(pattern).fullmatch(text, timeout=MAX_PATTERN_S) is not None
    except TimeoutError:
        raise PatternTooSlow(pattern) from None


def first_group(pattern: str, text: str) -> str | None:
    """The first group of the first match, or the whole match if the pattern has no group."""
    expression = compiled(pattern)
    try:
        match = expression.search(text, timeout=MAX_PATTERN_S)
    except TimeoutError:
        raise PatternTooSlow(pattern) from None
    return match.group(min(expression.groups, 1)) if match else None
