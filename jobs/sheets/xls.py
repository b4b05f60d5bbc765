"""Excel's .xls workbooks, of 1995 to 2003.

xlrd is used because it tells an error from an empty cell, and 00123 from 123. calamine does not.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any

import xlrd
from xlrd.biffh import XLRDError

from ...capabilities.errors import InputError
from .delimited import text_cell
from .grid import Cell, Row, UnreadableCell
from .worksheets import GapLimit, Worksheet, as_input_errors, number_cell, without_empty_end

MAX_XLS_BYTES = 32 * 2**20
"""A sheet is held in memory whole."""

# The records that start with a cell's row and column ([MS-XLS] 2.3): Formula, MulRk, MulBlank,
# RString, LabelSst, Blank, Number, Label, BoolErr and RK.
_CELL_RECORDS = {0x06, 0xBD, 0xBE, 0xD6, 0xFD, 0x201, 0x203, 0x204, 0x205, 0x27E}
_TWO_NUMBERS = struct.Struct("<HH")
_ENCRYPTED_PACKAGE = "EncryptedPackage".encode("utf-16-le")


def xls_sheets(file: IO[bytes], name: str, stack: ExitStack) -> list[Worksheet]:
    file.seek(0)
    data = file.read(MAX_XLS_BYTES + 1)
    if len(data) > MAX_XLS_BYTES:
        raise InputError(
            f"{name}: is larger than the limit of {MAX_XLS_BYTES // 2**20} MiB for .xls. "
            "Save it as .xlsx or CSV."
        )
    try:
        book: Any = xlrd.open_workbook(
            file_contents=data,
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            logfile=io.StringIO(),
        )
    except XLRDError as error:
        # An .xlsx with a password is kept in the same kind of container.
        if "encrypted" in str(error) or _ENCRYPTED_PACKAGE in data:
            raise InputError(f"{name}: has a password. Save it without one.") from None
        raise
    stack.callback(book.release_resources)
    _check_gaps(book.mem, book.base, book.base + book.stream_len, GapLimit(name))
    sheets: list[Worksheet] = []
    for index, title in enumerate(book.sheet_names()):
        hidden: set[int] = set()
        # A sheet's public `visibility` can be had only by loading the sheet.
        visible = not book._sheet_visibility[index]
        sheets.append(Worksheet(title, visible, _rows(book, index, name, hidden), hidden))
    return sheets


def _check_gaps(stream: bytes, position: int, end: int, gaps: GapLimit) -> None:
    """xlrd fills each row up to its last cell as it loads a sheet, so count the gaps first."""
    last_row = last_column = -1
    while position + 8 <= min(end, len(stream)):
        kind, size = _TWO_NUMBERS.unpack_from(stream, position)
        if kind in _CELL_RECORDS:
            row, column = _TWO_NUMBERS.unpack_from(stream, position + 4)
            skipped = column - (last_column if row == last_row else -1) - 1
            gaps.count(row + 1, gaps=max(skipped, 0), values=1)
            last_row, last_column = row, column
        position += 4 + size


def _rows(book: Any, index: int, name: str, hidden: set[int]) -> Iterator[Row]:
    with as_input_errors(name):
        sheet = book.sheet_by_index(index)
        hidden.update(row + 1 for row, info in sheet.rowinfo_map.items() if info.hidden)
    for row in range(sheet.nrows):
        with as_input_errors(name):
            cells = [_cell(book, cell) for cell in sheet.row(row)]
        if without_empty_end(cells):
            yield Row(row + 1, cells)


def _cell(book: Any, cell: Any) -> Cell:
    value = cell.value
    match cell.ctype:
        case xlrd.XL_CELL_TEXT:
            return text_cell(value.replace("\r\n", "\n"))
        case xlrd.XL_CELL_BOOLEAN:
            return bool(value)
        case xlrd.XL_CELL_ERROR:
            return text_cell(xlrd.error_text_from_code.get(value, "#VALUE!"))
        case xlrd.XL_CELL_NUMBER:
            form = book.format_map.get(book.xf_list[cell.xf_index].format_key)
            return number_cell(value, (form and form.format_str) or "")
        case xlrd.XL_CELL_DATE:
            try:
                moment: Any = xlrd.xldate_as_datetime(value, book.datemode)  # pyright: ignore[reportUnknownMemberType]
            except (OverflowError, ValueError):
                return UnreadableCell(str(value), "is formatted as a date, and is none.")
            return str(moment.time()) if 0 <= value < 1 else moment
        case _:
            return ""
