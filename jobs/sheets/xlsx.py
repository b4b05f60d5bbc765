"""Excel's .xlsx workbooks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import date
from itertools import islice, repeat
from operator import itemgetter
from typing import IO, Any
from zipfile import ZipFile

import openpyxl

from ...capabilities.errors import InputError
from .archives import checked_blocks
from .delimited import text_cell
from .grid import MAX_ROWS, Cell, Row
from .row_tags import hidden_rows, misplaced_row
from .worksheets import (
    UNCALCULATED,
    GapLimit,
    Worksheet,
    as_input_errors,
    number_cell,
    without_empty_end,
)

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
# A sheet may end with long lists of merged cells and links, and texts are in a part of their own.
_ROW = re.compile(rb"[<:](?:row|si|mergeCell|hyperlink)[ >/]")


def xlsx_sheets(file: IO[bytes], archive: ZipFile, name: str, stack: ExitStack) -> list[Worksheet]:
    # Only a second reading tells a formula with no stored value from an empty cell.
    modes = (True, False) if _has_formulas(archive, name) else (True,)
    books: list[Any] = [
        stack.enter_context(closing(openpyxl.load_workbook(file, read_only=True, data_only=mode)))
        for mode in modes
    ]
    gaps = GapLimit(name)
    sheets: list[Worksheet] = []
    for each in zip(*(book.worksheets for book in books), strict=True):
        with each[0]._get_source() as xml:
            hidden = hidden_rows(xml)
        visible = each[0].sheet_state == "visible"
        sheets.append(Worksheet(each[0].title, visible, _rows(each, name, gaps), hidden))
    return sheets


def _has_formulas(archive: ZipFile, name: str) -> bool:
    """Reads every sheet to its end, so that a row past the limits is refused here."""
    found = False
    for part in archive.namelist():
        if part.endswith(".xml") and ("worksheets/" in part or "sharedStrings" in part):
            tail = b""
            for block in checked_blocks(archive, part, _ROW, name):
                found = found or bool(_FORMULA.search(tail + block))
                tail = block[-20:]
    return found


def _stored_rows(reading: Any, name: str) -> Iterator[tuple[int, Any]]:
    """openpyxl makes up an empty row for each that the file leaves out, however many."""
    reading.reset_dimensions()  # some programs declare a size that cuts rows off
    rows: Iterator[Any] = reading.iter_rows()
    yield from filter(itemgetter(1), enumerate(islice(rows, MAX_ROWS), 1))
    if next(rows, None) is not None:
        raise InputError(f"{name}: has more than {MAX_ROWS:,} rows.")


def _rows(readings: Sequence[Any], name: str, gaps: GapLimit) -> Iterator[Row]:
    with as_input_errors(name), readings[0]._get_source() as xml:
        misplaced = misplaced_row(xml)
    if misplaced is not None:
        raise InputError(
            f"{name}, row {misplaced}: is stored out of order, or twice. Open the file in a "
            "spreadsheet program, and save it again."
        )
    formulas = _stored_rows(readings[1], name) if len(readings) > 1 else repeat((0, ()))
    pairs = zip(_stored_rows(readings[0], name), formulas, strict=False)
    last = 0
    while True:
        with as_input_errors(name):
            (number, values), (_, written) = next(pairs, ((0, ()), (0, ())))
            cells: list[Cell] = ["" if cell.value is None else _cell(cell) for cell in values]
        if not number:
            return
        empty = cells.count("")
        gaps.count(number, gaps=empty + number - last, values=len(cells) - empty)
        last = number
        for index, cell in enumerate(written):
            if cell.data_type == "f" and cells[index] == "" and values[index].data_type == "n":
                cells[index] = UNCALCULATED
        if without_empty_end(cells):
            yield Row(number, cells)


def _cell(cell: Any) -> Cell:
    match value := cell.value:
        case str():
            return text_cell(value.replace("_x000D_", "").replace("\r\n", "\n"))
        case bool() | date():
            return value
        case int() | float():
            return number_cell(value, cell.number_format or "")
        case _:
            return str(value)
