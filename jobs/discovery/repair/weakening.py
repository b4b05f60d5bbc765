"""The checks that a repair gives up or replaces, for its approver to judge."""

import re
from collections.abc import Iterator, Sequence

from ....capabilities.model.capability import Capability
from ....capabilities.model.steps import walk
from ....capabilities.model.targets import Condition

_SPECIFIC = re.compile(r"\d|\{\w")
"""A number, such as a release's, or one of the run's values."""


def weakened_checks(old: Capability, new: Capability) -> list[str]:
    """A sentence for each check of `old` after which `new` may pass where `old` would stop."""
    return [
        *_lost("The entry page's check", old.fingerprint, new.fingerprint, strict=True),
        *_lost("A step's check", _expected(old), _expected(new)),
        *_lost("The check of success", old.success, new.success),
    ]


def _expected(capability: Capability) -> list[Condition]:
    return [condition for step in walk(capability.steps) for condition in step.expect]


def _lost(
    subject: str, old: Sequence[Condition], new: Sequence[Condition], *, strict: bool = False
) -> Iterator[str]:
    """With `strict`, any replacement counts: nothing proves that it tells releases apart."""
    added = [_in_words(condition) for condition in new if condition not in old]
    for gone in dict.fromkeys(_in_words(condition) for condition in old if condition not in new):
        if not added:
            yield f"{subject} {gone} is dropped."
        elif _SPECIFIC.search(gone) and not any(map(_SPECIFIC.search, added)):
            yield f"{subject} {gone} becomes {' and '.join(added)}, which names no number or value."
        elif strict and not any(map(_SPECIFIC.search, added)):
            yield f"{subject} {gone} becomes {' and '.join(added)}, which any release may pass."


def _in_words(condition: Condition) -> str:
    words = condition.text or condition.title or condition.url or condition.equals
    target = condition.visible or condition.hidden or condition.value or ()
    return f'"{words}"' if words else f"of {', '.join(map(str, target)) or 'an absence'}"
