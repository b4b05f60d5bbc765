"""One value, from what a person or a script gave to its canonical form."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from uuid import UUID

from pydantic import JsonValue

from ..model.fields import FieldSpec
from .dates import parse_date
from .files import file_name, parse_file
from .locales import DateOrder
from .messages import InvalidValue, suggestion
from .numerals import DecimalMark, exact, is_plain, parse_number
from .patterns import full_match
from .text import folded

MAX_TEXT = 1_000_000

_TRUE = "true yes y t 1 on x checked \u2713 \u2714 ja wahr oui vrai si sí verdadero"
_FALSE = "false no n f 0 off unchecked nein falsch non faux falso"
_BOOLEANS: dict[str, bool] = {word: word in _TRUE.split() for word in f"{_TRUE} {_FALSE}".split()}
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Conventions:
    """The date order and decimal mark to use for a value that could be read in two ways."""

    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    canonical: bool = True
    """With no `decimal`, "1.234" is a plain decimal. In a sheet's text it is ambiguous."""


def is_blank(raw: object) -> bool:
    return raw is None or (isinstance(raw, str) and not raw.strip())


def parse_scalar(
    raw: object, spec: FieldSpec, conventions: Conventions, folder: Path | None
) -> JsonValue:
    """Raise InvalidValue unless `raw` fits the spec. A path is read only under `folder`."""
    match spec.type:
        case "integer" | "decimal":
            return check_limits(as_number(_number(raw, spec, conventions), spec), spec)
        case "date":
            return check_limits(_date(raw, conventions).isoformat(), spec)
        case "file":
            return check_limits(parse_file(raw, folder), spec)
        case _:
            return check_limits(parse_word(_text(raw), spec), spec)


def as_number(number: Decimal, spec: FieldSpec) -> JsonValue:
    if spec.type == "decimal":
        return _within_places(f"{number:f}", spec.places)
    if number != number.to_integral_value():
        raise InvalidValue("is not a whole number.")
    return int(number)


def _within_places(digits: str, places: int | None) -> str:
    """Drop surplus zeros. Any other surplus digit is refused, since the app would round it."""
    whole, _, fraction = digits.partition(".")
    if places is None or len(fraction) <= places:
        return digits
    if fraction[places:].strip("0"):
        raise InvalidValue(f"has more than {places} decimal place{'' if places == 1 else 's'}.")
    return f"{whole}.{fraction[:places]}".removesuffix(".")


def truth(word: str) -> bool | None:
    return _BOOLEANS.get(folded(word))


def parse_word(text: str, spec: FieldSpec) -> JsonValue:
    """A boolean, an enum's choice, or else the text itself."""
    if spec.type == "boolean":
        if (value := truth(text)) is None:
            raise InvalidValue("is neither true nor false. Write yes or no.")
        return value
    if spec.type == "enum" and text not in spec.values:
        choices = [choice for choice in spec.values if folded(choice) == folded(text)]
        if len(choices) != 1:
            reason = "is not one of the choices."
            raise InvalidValue(reason + suggestion(text, spec.values), reason)
        return choices[0]
    return text


def check_limits(value: JsonValue, spec: FieldSpec) -> JsonValue:
    """Return a canonical value if it meets the spec's bounds, length and pattern."""
    text = file_name(value) if spec.type == "file" else str(value)
    if spec.minimum is not None and Decimal(text) < spec.minimum:
        raise InvalidValue(f"is below the minimum of {spec.minimum}.")
    if spec.maximum is not None and Decimal(text) > spec.maximum:
        raise InvalidValue(f"is above the maximum of {spec.maximum}.")
    limit = MAX_TEXT if spec.max_length is None else spec.max_length
    if len(text) > limit:
        raise InvalidValue(f"is longer than the limit of {limit:,} characters.")
    if spec.pattern is not None and not full_match(spec.pattern, text):
        raise InvalidValue(f"does not match the pattern {spec.pattern}")
    return value


def _number(raw: object, spec: FieldSpec, conventions: Conventions) -> Decimal:
    if not isinstance(raw, str):
        if isinstance(raw, int | float | Decimal) and not isinstance(raw, bool):
            return exact(raw)
        raise InvalidValue("is not a number.")
    may_have_point = conventions.decimal == "point" or (
        conventions.decimal is None and conventions.canonical and spec.type == "decimal"
    )
    text = raw.strip()
    if (may_have_point or "." not in text) and is_plain(text):
        return exact(text)
    return parse_number(raw, conventions.decimal)


def _date(raw: object, conventions: Conventions) -> date:
    if isinstance(raw, date):
        return raw.date() if isinstance(raw, datetime) else raw
    return parse_date(_text(raw).strip(), conventions.date_order)


def _text(raw: object) -> str:
    match raw:
        case str():
            if _NOT_TEXT.search(raw):
                raise InvalidValue("holds a character that is not text. Check its encoding.")
            return str.__str__(raw)  # a plain str, also of a StrEnum
        case bool():
            return str(raw).lower()
        case int() | float() | Decimal():
            return f"{exact(raw):f}"
        case datetime() if raw.time() == time():
            return raw.date().isoformat()
        case date() | time() | Path() | UUID():
            return str(raw)
        case _:
            raise InvalidValue(f"is a {type(raw).__name__}, where one plain value is needed.")
