"""Rows of cells, as every format's reader yields them, and the limits on them."""

import json
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from json.encoder import encode_basestring_ascii
from numbers import Integral
from pathlib import PurePath
from typing import NamedTuple, TextIO, cast
from uuid import UUID

from ...capabilities.errors import InputError

MAX_BYTES = 256 * 2**20
"""Of a file, and of a workbook once it is unpacked."""
MAX_ROWS = 1_048_576
MAX_COLUMNS = 1_000

_INVISIBLE = "\ufeff\u200b\u200e\u200f\u202a\u202c\u202d\u2060\x1a"

Cell = object
"""Text, or a value whose type the format knows: a number, a date, a boolean, a list."""


@dataclass(frozen=True)
class UnreadableCell:
    """A cell whose value is lost. It is a fault only in a column that is used."""

    shown: str
    reason: str

    def __str__(self) -> str:
        return self.shown


class Row(NamedTuple):
    """One row of cells, and the reason if it could not be read."""

    number: int
    """The row's number as a spreadsheet shows it."""
    cells: list[Cell]
    fault: str | None = None


@dataclass
class Grid:
    """A source's column headers and rows, whatever its format."""

    columns: list[str]
    """May grow until `rows` is used up."""
    rows: Iterator[Row]
    is_spreadsheet: bool
    """CSV or a workbook, which may have totals and local formats; not JSON or Python rows."""
    from_excel: bool = False
    """Its results should carry the byte order mark that Excel needs."""
    delimiter: str = ","
    hidden: Container[int] = ()
    """The numbers of the rows that a workbook does not show."""


def too_wide(name: str, row: int) -> InputError:
    return InputError(
        f"{name}, row {row}: has a cell past the limit of {MAX_COLUMNS:,} columns. Delete it."
    )


def check_line_count(text: TextIO, name: str) -> None:
    """Counting line ends refuses a long file far sooner than reading its rows would."""
    text.seek(0)
    lines = 0
    while block := text.read(2**20):
        lines += block.count("\n")
        if lines > MAX_ROWS + 1:  # and a header
            raise InputError(f"{name}: passes the limit of {MAX_ROWS:,} lines. Split it.")
    text.seek(0)


def trimmed(text: str) -> str:
    """Strip white space and the invisible characters that copying and pasting adds."""
    return text.replace("\xa0", " ").strip().strip(_INVISIBLE).strip()


def cell_text(cell: Cell) -> str:
    match cell:
        case str():
            return str(cell)
        case None:
            return ""
        case bool():
            return str(cell).lower()
        case datetime() if cell.time() == time():
            return cell.date().isoformat()
        case list() | dict():
            return json.dumps(cell, ensure_ascii=False, default=str)
        case _:
            return str(cell)


def pack(value: object) -> str:
    """One line of JSON that keeps the types of cells."""
    return _ENCODER.encode(value)


def pack_row(row: Row) -> str:
    """As `pack` of its fault and its cells. A row of text, as in CSV, is far quicker."""
    if row.fault is None and row.cells:
        try:
            return f"[null,{','.join(map(encode_basestring_ascii, cast(list[str], row.cells)))}]"
        except TypeError:
            pass
    return pack([row.fault, *row.cells])


def unpack(line: str) -> list[Cell]:
    return _DECODER.raw_decode(line)[0]


def unpack_all(lines: list[str]) -> list[list[Cell]]:
    return _DECODER.raw_decode(f"[{','.join(lines)}]")[0]


def _tagged(value: object) -> object:
    match value:
        case Decimal():
            return {"\0": ["number", str(value)]}
        case date():
            return {"\0": ["moment" if isinstance(value, datetime) else "date", value.isoformat()]}
        case UnreadableCell():
            return {"\0": ["unreadable", value.shown, value.reason]}
        case Integral():
            return int(value)
        case Mapping():
            return dict(cast(Mapping[object, object], value))
        case PurePath() | UUID() | time():
            return str(value)
        case _:
            return UnreadableCell(type(value).__name__, "is a type that no input takes.")


def _untagged(mapping: dict[str, object]) -> object:
    with suppress(ArithmeticError, ValueError):  # a user's own mapping that looks like a tag
        match mapping.get("\0"):
            case ["number", str(text)]:
                return Decimal(text)
            case ["date", str(text)]:
                return date.fromisoformat(text)
            case ["moment", str(text)]:
                return datetime.fromisoformat(text)
            case ["unreadable", str(shown), str(reason)]:
                return UnreadableCell(shown, reason)
            case _:
                pass
    return mapping


_ENCODER = json.JSONEncoder(default=_tagged, separators=(",", ":"))
_DECODER = json.JSONDecoder(object_hook=_untagged)
