"""Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import date
from decimal import Decimal
from itertools import repeat
from typing import IO, Any

import openpyxl

from ...capabilities.errors import InputError
from ...capabilities.values.messages import quoted, suggestion
from .delimited import text_cell
from .grid import MAX_BYTES, MAX_ROWS, Cell, Row, UnreadableCell
from .headers import Header, InputNames, find_header, same_header

MAX_EXPANSION = 200
"""Times the packed size; a real workbook stays under 30."""

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_PADDED = re.compile(r"0[0 -]*0")
_PLACES = re.compile(r"0\.(0+)")
_NOT_DIGITS = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].')
_UNCALCULATED = UnreadableCell(
    "=", "is a formula that was never calculated. Open the file in a spreadsheet and save it."
)


def workbook_header(
    file: IO[bytes], name: str, sheet: str | None, names: InputNames, stack: ExitStack
) -> Header | None:
    """The header of the chosen sheet, or else of the only one that has the right columns."""
    with _as_input_errors(name):
        # Only a second reading tells a formula with no stored value from an empty cell.
        modes = (True, False) if _inspect(file, name) else (True,)
        books: list[Any] = [
            stack.enter_context(closing(openpyxl.load_workbook(file, read_only=True, data_only=m)))
            for m in modes
        ]
    titles: list[str] = [each.title for each in books[0].worksheets]
    if sheet is None:
        titles = [title for title in titles if books[0][title].sheet_state == "visible"]
    else:
        titles = [_chosen(titles, sheet, name)]
    headers = {
        title: header
        for title in titles
        if (header := find_header(_rows([book[title] for book in books], name), names))
    }
    best = max((header.score for header in headers.values()), default=0)
    fitting = [title for title, header in headers.items() if header.score == best]
    if len(fitting) > 1 and best:
        listed = " and ".join(map(quoted, fitting))
        raise InputError(f"{name}: the sheets {listed} have the right columns. Pass --sheet.")
    return headers[fitting[0]] if fitting else None


def _chosen(titles: list[str], sheet: str, name: str) -> str:
    if sheet in titles:
        return sheet
    if alike := [title for title in titles if same_header(title, sheet)]:
        return alike[0]
    if sheet in map(str, range(1, len(titles) + 1)):
        return titles[int(sheet) - 1]
    raise InputError(f"{name}: has no sheet {quoted(sheet)}.{suggestion(sheet, titles)}")


@contextmanager
def _as_input_errors(name: str) -> Generator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # of styles, which don't matter
            yield
    except InputError:
        raise
    except Exception:  # openpyxl lets through whatever its parsers raise
        raise InputError(f"{name}: is a damaged workbook. Save it again as .xlsx.") from None


def _inspect(file: IO[bytes], name: str) -> bool:
    """Refuse what would unpack to too much, and tell whether there is any formula."""
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
        size, packed = sum(p.file_size for p in parts), sum(p.compress_size for p in parts)
        if size > min(MAX_BYTES, max(MAX_EXPANSION * packed, 10 * 2**20)):
            raise InputError(
                f"{name}: unpacks to {size // 2**20:,} MiB. The limit is {MAX_BYTES // 2**20} MiB, "
                f"and {MAX_EXPANSION} times the file's size."
            )
        if not any(part.filename.endswith("workbook.xml") for part in parts):
            raise InputError(f"{name}: is not an .xlsx workbook. Save it as .xlsx or CSV.")
        for part in parts:
            if "worksheets/" in part.filename:
                with archive.open(part) as stream:
                    tail = b""
                    while block := stream.read(2**20):
                        if _FORMULA.search(tail + block):
                            return True
                        tail = block[-20:]
    return False


def _rows(readings: list[Any], name: str) -> Iterator[Row]:
    for reading in readings:
        reading.reset_dimensions()  # some programs declare a size that cuts rows off
    formulas: Iterator[Any] = readings[1].iter_rows() if len(readings) > 1 else repeat(())
    pairs = enumerate(zip(readings[0].iter_rows(), formulas, strict=False), 1)
    while True:
        with _as_input_errors(name):
            number, (values, written) = next(pairs, (0, ((), ())))
            cells = [_cell(cell) for cell in values]
        if number > MAX_ROWS:
            raise InputError(f"{name}: has more than {MAX_ROWS:,} rows.")
        if not number:
            return
        for index, cell in enumerate(written):
            if cell.data_type == "f" and cells[index] == "" and values[index].data_type == "n":
                cells[index] = _UNCALCULATED
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            yield Row(number, cells)


def _cell(cell: Any) -> Cell:
    match value := cell.value:
        case None:
            return ""
        case str():
            return text_cell(value.replace("_x000D_", "").replace("\r\n", "\n"))
        case bool() | date():
            return value
        case int() | float():
            return _number(value, cell.number_format or "")
        case _:
            return str(value)


def _number(value: int | float, form: str) -> Cell:
    """The stored number to Excel's 15 digits, with the zeros that its format shows."""
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    if not number.is_finite() or (
        abs(number) >= 10**15 and not str(value)[15:].strip("0").isdigit()
    ):
        reason = "has more digits than a number cell keeps. Format the column as text."
        return UnreadableCell(str(value), reason)
    digits = _NOT_DIGITS.sub("", form.replace("\\-", "-").replace("\\ ", " ").split(";")[0])
    if "%" in digits:
        return f"{(number * 100).normalize():f}%"
    if _PADDED.fullmatch(digits) and number >= 0 and number == int(number):
        shown = str(int(number)).zfill(digits.count("0"))
        if len(shown) == digits.count("0"):
            return digits.replace("0", "{}").format(*shown)
    if (places := _PLACES.search(digits)) and len(places[1]) <= 10:
        padded = Decimal(f"{number:.{len(places[1])}f}")
        return padded if padded == number else number
    return number
