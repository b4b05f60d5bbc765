"""What all workbook formats share: choosing a sheet, reading a number, and the limit on gaps."""

import re
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import NamedTuple

from ...capabilities.errors import InputError
from ...capabilities.values.messages import quoted, suggestion
from .grid import Cell, Row, UnreadableCell
from .headers import Header, InputNames, find_header, same_header

MAX_GAPS = 2_000_000
GAPS_PER_VALUE = 50

UNCALCULATED = UnreadableCell(
    "=", "is a formula that was never calculated. Open the file in a spreadsheet and save it."
)
_PADDED = re.compile(r"0[0 -]*0")
_PLACES = re.compile(r"0\.(0+)")
_NOT_DIGITS = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].')


class Worksheet(NamedTuple):
    """One sheet of a workbook."""

    title: str
    visible: bool
    rows: Iterator[Row]
    """Those that are not empty. They are read only when asked for."""
    hidden: set[int]
    """The numbers of the rows that it hides or filters out. Complete once `rows` is used up."""


class GapLimit:
    """Counts the cells that a workbook implies without storing them, as before a far-off cell.

    They cost the file nothing, so its size does not bound the time that they take.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._left = MAX_GAPS

    def count(self, row: int, *, gaps: int, values: int) -> None:
        self._left += values * GAPS_PER_VALUE - gaps
        if self._left < 0:
            raise InputError(
                f"{self._name}, row {row}: passes the limit of {MAX_GAPS:,} empty or repeated "
                f"cells, plus {GAPS_PER_VALUE} for each value. Delete the cells that lie far "
                "from the data, or save it as CSV."
            )


def sheet_header(
    sheets: Sequence[Worksheet], name: str, wanted: str | None, names: InputNames
) -> Header | None:
    """The header of the chosen sheet, or else of the only one that has the right columns."""
    if wanted is None:
        sheets = [sheet for sheet in sheets if sheet.visible]
    else:
        sheets = [sheets[_position([sheet.title for sheet in sheets], wanted, name)]]
    headers = [
        (each.title, found._replace(hidden=each.hidden))
        for each in sheets
        if (found := find_header(each.rows, names))
    ]
    best = max((header.score for _, header in headers), default=0)
    fitting = [(title, header) for title, header in headers if header.score == best]
    if len(fitting) > 1 and best:
        listed = " and ".join(quoted(title) for title, _ in fitting)
        raise InputError(f"{name}: the sheets {listed} have the right columns. Pass --sheet.")
    return fitting[0][1] if fitting else None


def _position(titles: list[str], sheet: str, name: str) -> int:
    if sheet in titles:
        return titles.index(sheet)
    if alike := [index for index, title in enumerate(titles) if same_header(title, sheet)]:
        return alike[0]
    if sheet in map(str, range(1, len(titles) + 1)):
        return int(sheet) - 1
    raise InputError(f"{name}: has no sheet {quoted(sheet)}.{suggestion(sheet, titles)}")


@contextmanager
def as_input_errors(name: str) -> Generator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # of styles, which don't matter
            yield
    except InputError:
        raise
    except Exception:  # the libraries let through whatever their parsers raise
        raise InputError(f"{name}: is a damaged workbook. Save it again as .xlsx.") from None


def without_empty_end(cells: list[Cell]) -> list[Cell]:
    while cells and cells[-1] == "":
        cells.pop()
    return cells


def number_cell(value: int | float, form: str) -> Cell:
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
