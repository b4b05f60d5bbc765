"""JSON, JSON Lines, and mappings from Python: rows that name their own columns."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import TextIO, cast

from ...capabilities.errors import InputError
from ...capabilities.values.messages import quoted
from .grid import MAX_COLUMNS, Cell, Grid, Row, check_line_count, trimmed
from .headers import InputNames

MAX_RECORD_CHARACTERS = 36 * 2**20
"""Room for the largest file input, as base64."""
MAX_RECORD_COMMAS = 500_000
"""Bounds the values in a record, each of which takes far more memory than its text."""

_TOO_LARGE = (
    f"passes the limit of {MAX_RECORD_CHARACTERS:,} characters or {MAX_RECORD_COMMAS:,} commas "
    "for one JSON object"
)
_BLOCK = 2**16
_SPACE = re.compile(r"\s*")
_BAD_JSON = (ValueError, RecursionError, ArithmeticError)

Record = tuple[int, object]
"""A row's number, and its mapping or the error that reading it raised."""


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping: dict[str, object] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {quoted(key)} is there twice")
        mapping[key] = trimmed(value) if isinstance(value, str) else value
    return mapping


_DECODER = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=_object, strict=False)


def record_grid(records: Iterable[Record], name: str) -> Grid:
    columns: list[str] = []
    positions: dict[str, int] = {}

    def row(number: int, record: object) -> Row:
        if isinstance(record, Exception):
            return Row(number, [], _not_json(record))
        if not isinstance(record, Mapping):
            return Row(number, [], f"is a {type(record).__name__}, not a mapping of inputs.")
        named = {str(k): cell for k, cell in cast(Mapping[object, Cell], record).items()}
        for key in named:
            if positions.setdefault(key, len(columns)) == len(columns):
                columns.append(key)
        if len(columns) > MAX_COLUMNS:
            raise InputError(f"{name}: has more than {MAX_COLUMNS:,} different keys.")
        return Row(number, [named.get(column) for column in columns])

    return Grid(columns, (row(*record) for record in records), is_spreadsheet=False)


def json_records(text: TextIO, name: str, names: InputNames) -> Iterator[Record]:
    """An array of objects, an object on each line, or one object that may hold the array."""
    first = next((line for line in iter(lambda: text.readline(_BLOCK), "") if line.strip()), "")
    if first.lstrip().startswith("["):
        text.seek(0)
        return enumerate(_array(text, name), 1)
    for _ in range(MAX_RECORD_CHARACTERS // _BLOCK):  # to the end of a long first line
        if first.endswith("\n") or not (rest := text.readline(_BLOCK)):
            break
        first = first[-100:] + rest
    several = text.read(_BLOCK).lstrip().startswith("{")
    text.seek(0)
    if not several or first.rstrip().endswith("["):
        content = text.read(MAX_RECORD_CHARACTERS + 1)
        if _is_too_large(content):
            raise InputError(f"{name}: {_TOO_LARGE}. Save its rows as an array, or as JSON Lines.")
        whole = _decoded(content)
        if isinstance(whole, dict):
            return enumerate(_unwrapped(cast(dict[str, object], whole), names), 1)
        if not first.rstrip().endswith("}") and name.lower().endswith(".json"):
            raise InputError(f"{name}, line {getattr(whole, 'lineno', 1)}: {_not_json(whole)}")
    check_line_count(text, name)
    return _lines(text, name)


def _lines(text: TextIO, name: str) -> Iterator[Record]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD_CHARACTERS + 1), ""), 1):
        if _is_too_large(line):
            raise InputError(f"{name}, row {number}: {_TOO_LARGE}.")
        if not line.isspace():
            yield number, _decoded(line)


def _is_too_large(record: str) -> bool:
    return len(record) > MAX_RECORD_CHARACTERS or record.count(",") > MAX_RECORD_COMMAS


def _decoded(text: str) -> object:
    try:
        return _DECODER.decode(text.strip("\ufeff\x1a"))
    except _BAD_JSON as error:
        return error


def _not_json(error: object) -> str:
    if isinstance(error, RecursionError):
        return "is nested too deeply."
    if isinstance(error, ArithmeticError):
        return "has a number that is too large."
    return f"is not valid JSON: {getattr(error, 'msg', error)}."


def _unwrapped(whole: dict[str, object], names: InputNames) -> list[object]:
    lists = [cast(list[object], value) for value in whole.values() if isinstance(value, list)]
    return lists[0] if len(lists) == 1 and not names.score(whole) else [whole]


def _array(text: TextIO, name: str) -> Iterator[object]:
    """One item at a time, so that memory stays flat."""
    buffer, position, number = "", 0, 0

    def more() -> bool:
        nonlocal buffer, position
        held = len(buffer) - position
        # Doubling keeps the time linear.
        block = text.read(max(_BLOCK, min(held, MAX_RECORD_CHARACTERS - held)))
        buffer, position = buffer[position:] + block, 0
        return bool(block)

    def peek() -> str:
        nonlocal position
        while True:
            position = cast(re.Match[str], _SPACE.match(buffer, position)).end()
            if position < len(buffer) or not more():
                return buffer[position : position + 1]

    while peek() == ("," if number else "["):
        position += 1
        if peek() == "]":
            break
        number += 1
        while True:
            try:
                item, position = _DECODER.raw_decode(buffer, position)
                break
            except _BAD_JSON as error:
                if _is_too_large(buffer[position:]):
                    reason = f"{_not_json(error).removesuffix('.')}, or it {_TOO_LARGE}"
                    raise InputError(f"{name}, row {number}: {reason}.") from None
                if not isinstance(error, json.JSONDecodeError) or not more():
                    raise InputError(f"{name}, row {number}: {_not_json(error)}") from None
        yield item
    closed = peek() == "]"
    position += 1
    if not closed or peek() not in ("", "\x1a"):
        raise InputError(
            f"{name}, after row {number}: is not valid JSON: a comma or the end is due."
        )
