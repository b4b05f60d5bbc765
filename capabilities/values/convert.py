"""Values on their way in from a user, out to an app, and back from its screen."""

import json
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import cast

from pydantic import JsonValue

from ..errors import InputError
from ..model.base import Values
from ..model.fields import FieldSpec
from . import locales
from .dates import read_date, spell_date
from .files import MAX_FILE_BYTES, file_bytes, file_name, file_value
from .messages import InvalidValue, quoted, suggestion
from .numerals import read_number
from .scalars import Conventions, as_number, check_limits, is_blank, parse_scalar, parse_word

__all__ = [
    "MAX_FILE_BYTES", "Conventions", "by_value", "by_values", "file_bytes", "file_value",
    "parse_inputs", "read_value", "same_value", "spell",
]  # fmt: skip

MAX_ITEMS = 100_000
_NO_CONVENTIONS = Conventions()


def parse_inputs(
    specs: Mapping[str, FieldSpec],
    raw: Mapping[str, object],
    *,
    conventions: Conventions = _NO_CONVENTIONS,
    read_files: bool = True,
) -> Values:
    """Check inputs and make them canonical. A blank value counts as not given."""
    parser = InputParser(conventions, Path() if read_files else None)
    values = parser.fields(specs, raw, "input", sensitive=False)
    if parser.faults:
        raise InputError(parser.faults)
    return values


class InputParser:
    """Parses inputs to canonical values, and collects every error in `faults`."""

    def __init__(self, conventions: Conventions, folder: Path | None) -> None:
        self._conventions = conventions
        self._folder = folder
        self.faults: list[str] = []

    def fields(
        self, specs: Mapping[str, FieldSpec], raw: Mapping[str, object], noun: str, sensitive: bool
    ) -> Values:
        for name in map(str, raw):
            if name not in specs:
                self.faults.append(f"{noun} {quoted(name)} is unknown.{suggestion(name, specs)}")
        parsed = {
            name: self.value(raw.get(name), spec, f'{noun} "{name}"', sensitive)
            for name, spec in specs.items()
        }
        return {name: value for name, value in parsed.items() if value is not None}

    def value(self, raw: object, spec: FieldSpec, where: str, sensitive: bool) -> JsonValue:
        """The canonical value, or the default for a blank. None if it is missing or invalid."""
        sensitive = sensitive or spec.sensitive
        if is_blank(raw) and spec.default is None:
            if spec.required:
                self.faults.append(f"{where}: a value is required.")
            return None
        if is_blank(raw):
            # The capability's author wrote the default, so the user's conventions don't apply.
            plain = InputParser(_NO_CONVENTIONS, None)
            plain.faults = self.faults
            return plain.given(spec.default, spec, where, sensitive)
        return self.given(raw, spec, where, sensitive)

    def given(self, raw: object, spec: FieldSpec, where: str, sensitive: bool) -> JsonValue:
        """Parse a value that is not blank. None if it is invalid."""
        try:
            if spec.type != "list":
                return parse_scalar(raw, spec, self._conventions, self._folder)
            return [
                self.fields(spec.fields, item, f"{where}, item {number}, field", sensitive)
                for number, item in enumerate(_items(raw, spec), 1)
            ]
        except InvalidValue as invalid:
            hidden = sensitive or spec.holds_sensitive
            self.faults.append(f"{where}: {invalid.about(raw, sensitive=hidden)}")
            return None


def item_limit(spec: FieldSpec) -> int:
    return MAX_ITEMS if spec.max_length is None else min(spec.max_length, MAX_ITEMS)


def _items(raw: object, spec: FieldSpec) -> Sequence[Mapping[str, object]]:
    shape = ", ".join(f'"{name}": ...' for name in spec.fields)
    not_a_list = InvalidValue(f"is not a list. Give it as [{{{shape}}}].")
    if isinstance(raw, str):
        try:
            raw = json.loads(raw, parse_float=Decimal)
        except (ValueError, RecursionError, InvalidOperation):
            raise not_a_list from None
    if not isinstance(raw, list | tuple):
        raise not_a_list
    items = cast(Sequence[object], raw)
    if len(items) > item_limit(spec):
        raise InvalidValue(f"has more than {item_limit(spec):,} items.")
    if not all(isinstance(item, Mapping) for item in items):
        raise not_a_list
    return cast(Sequence[Mapping[str, object]], items)


def spell(value: JsonValue, spec: FieldSpec, locale: str) -> str:
    """A canonical value as it is typed into the app."""
    if value is None:
        return ""
    match spec.type:
        case "date" if spec.format:
            return spell_date(date.fromisoformat(str(value)), spec.format, locale)
        case "decimal":
            return str(value).replace(".", locales.marks(locale).decimal)
        case "boolean":
            return "true" if value else "false"
        case "file":
            return file_name(value)
        case "list":
            return json.dumps(value, ensure_ascii=False)
        case _:
            return str(value)


def read_value(text: str, spec: FieldSpec, locale: str) -> JsonValue:
    """The canonical form of what an app shows; None for a blank in an optional typed field.

    Raise ValueError if it does not fit the spec. The message shows no sensitive value.
    """
    text = text.replace("\xa0", " ").strip()
    if not text and not spec.required and (spec.type != "string" or spec.pattern):
        return None
    try:
        match spec.type:
            case "integer" | "decimal":
                return check_limits(as_number(read_number(text, locale), spec), spec)
            case "date":
                return check_limits(read_date(text, spec.format, locale).isoformat(), spec)
            case "file" | "list":
                raise InvalidValue(f"is text, where a {spec.type} is needed.")
            case _:
                return check_limits(parse_word(text, spec), spec)
    except InvalidValue as invalid:
        raise ValueError(invalid.about(text, sensitive=spec.sensitive)) from None


def by_values(values: Values, specs: Mapping[str, FieldSpec]) -> Values:
    return {name: by_value(value, specs[name]) for name, value in values.items()}


def by_value(value: JsonValue, spec: FieldSpec) -> JsonValue:
    """A value in the form used to compare inputs, in which 25.00 equals 25."""
    if spec.type == "decimal" and isinstance(value, str) and "." in value:
        return value.rstrip("0").rstrip(".")
    if isinstance(value, list):
        return [by_values(item, spec.fields) for item in value if isinstance(item, dict)]
    return value


def same_value(a: JsonValue, b: JsonValue, spec: FieldSpec) -> bool:
    """Compare canonical values by their type. In text, only white space may differ."""
    if spec.type in ("integer", "decimal") and a is not None and b is not None:
        try:
            return Decimal(str(a)) == Decimal(str(b))
        except InvalidOperation:
            return False
    if isinstance(a, str) and isinstance(b, str):
        return a.split() == b.split()
    if spec.type == "list" and isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(
            same_value(cast(Values, x).get(name), cast(Values, y).get(name), field)
            for x, y in zip(a, b, strict=True)
            for name, field in spec.fields.items()
        )
    return a == b
