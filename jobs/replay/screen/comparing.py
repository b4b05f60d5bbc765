"""Whether what the screen shows is the value that was meant."""

import re
from decimal import Decimal

from ....capabilities.model.fields import FieldSpec
from ....capabilities.values.convert import read_value, same_value
from ....capabilities.values.text import folded
from ..bindings import Bindings, Bound

_NUMBER = FieldSpec(type="decimal")


def shows(shown: str, template: str, bindings: Bindings) -> bool:
    """By type if the template is one typed value, so `$1,250.00` shows 1250; else as text."""
    if folded(shown) == folded(bindings.text(template)):
        return True
    bound = bindings.only(template)
    return bound is not None and _same_by_type(shown, bound, bindings.locale)


def holds_entry(shown: str, typed: str, bound: Bound | None, locale: str) -> bool:
    """Whether a field holds what was typed into it, give or take the app's own formatting."""
    if folded(shown) == folded(typed):
        return True
    if bound is not None and bound.spec.type in ("integer", "decimal", "date"):
        return _same_by_type(shown, bound, locale)
    meant, got = _number(typed, locale), _number(shown, locale)
    if meant is not None and got is not None:
        # A currency mask makes 12.50 of 1250 by adding punctuation alone; and 007 is not 7.
        return meant == got and not re.match(r"0\d", typed)
    return _only_punctuated(folded(typed), folded(shown))


def _same_by_type(shown: str, bound: Bound, locale: str) -> bool:
    spec, value = bound
    if value is None or spec.type not in ("integer", "decimal", "date", "boolean"):
        return False
    if spec.type in ("integer", "decimal"):
        return _number(shown, locale) == Decimal(str(value))
    try:
        return same_value(read_value(shown, spec, locale), value, spec)
    except ValueError:
        return False


def _number(text: str, locale: str) -> Decimal | None:
    try:
        return Decimal(str(read_value(text, _NUMBER, locale)))
    except ValueError:
        return None


def _only_punctuated(typed: str, shown: str) -> bool:
    """An input mask may add or swap separators, as in (555) 010-2030, and do nothing else."""
    separators = r"[ ()./:-]"
    bare = re.sub(separators, "", typed)
    if not bare or bare != re.sub(separators, "", shown):
        return False
    # Where the typed text had separators of its own, the field must break it there too.
    return _breaks(typed, separators) <= _breaks(shown, separators)


def _breaks(text: str, separators: str) -> set[int]:
    marks = re.finditer(separators, text)
    return {mark.start() - before for before, mark in enumerate(marks)}
