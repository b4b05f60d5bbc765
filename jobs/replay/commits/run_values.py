"""Which of a run's values a request carries."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import cast
from urllib.parse import unquote_plus

from ....capabilities.model.base import Values
from ....capabilities.model.fields import FieldSpec
from ....capabilities.values.convert import spell

_SHORTEST = 2
"""A single character is in almost any request."""
_SEARCHED_BYTES = 1 << 20
_JSON_ESCAPE = re.compile(r'\\(?:u([0-9a-fA-F]{4})|(["\\/]))')


class RunValues:
    """A run's inputs, each with the spellings in which a page is likely to send it."""

    def __init__(self, specs: Mapping[str, FieldSpec], inputs: Values, locale: str) -> None:
        self._spellings: dict[str, set[str]] = {}
        self._verbatim: set[str] = set()
        for spec, value in _scalars(specs, inputs):
            spelled = spell(value, spec, locale).casefold()
            spellings = {spelled, str(value).casefold()}
            if spec.type == "decimal":
                spellings.add(f"{Decimal(str(value)).normalize():f}")
            if spellings := {each for each in spellings if len(each) >= _SHORTEST}:
                self._spellings[spelled] = spellings
                if spec.type in ("string", "integer", "decimal"):
                    self._verbatim.add(spelled)

    def carried_by(self, *parts: str | bytes) -> frozenset[str]:
        """The values that occur as whole words in an address, a body or a WebSocket message."""
        if not self._spellings:
            return frozenset()
        text = "\n".join(map(_decoded, parts)).casefold()
        return frozenset(
            value
            for value, spellings in self._spellings.items()
            if any(_contains_whole_word(spelling, text) for spelling in spellings)
        )

    def sent_as_typed(self, typed: str) -> str | None:
        """The run's value that was typed. None for a date or the like, which pages respell."""
        value = typed.casefold()
        return value if value in self._verbatim else None


def _scalars(
    specs: Mapping[str, FieldSpec], values: Values
) -> Iterator[tuple[FieldSpec, str | int | float]]:
    for name, spec in specs.items():
        value = values.get(name)
        if spec.type == "list":
            for item in cast(list[Values], value or []):
                yield from _scalars(spec.fields, item)
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            yield spec, value


def _decoded(part: str | bytes) -> str:
    """The text as it stands, and as it reads once a form's or JSON's escapes are undone."""
    text = part if isinstance(part, str) else part[:_SEARCHED_BYTES].decode(errors="replace")
    readings = {text, unquote_plus(text), unquote_plus(text, "cp1252")}
    readings |= {
        _JSON_ESCAPE.sub(lambda match: match[2] or chr(int(match[1], 16)), reading)
        for reading in readings
    }
    return "\n".join(readings)


def _contains_whole_word(spelling: str, text: str) -> bool:
    if spelling not in text:
        return False
    return re.search(rf"(?<![^\W_]){re.escape(spelling)}(?![^\W_])", text) is not None
