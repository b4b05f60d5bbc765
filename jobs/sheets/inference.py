"""How each column spells its dates and numbers, told from all its cells."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache
from typing import Generic, TypeVar

from ...capabilities.errors import InputError
from ...capabilities.values import dates, numerals
from ...capabilities.values.locales import DateOrder
from ...capabilities.values.messages import InvalidValue, quoted
from ...capabilities.values.scalars import Conventions
from .grid import Row
from .layout import ColumnLayout

K = TypeVar("K")
_SHAPE = str.maketrans("23456789", "1" * 8)
_MOST_SHAPES = 1000


@dataclass
class _ConventionEvidence(Generic[K]):
    possible: set[K] | None = None
    """The conventions that every cell so far fits."""
    row: int = 0
    """The last row that ruled one out."""
    needed: bool = False
    """Some cell could be read in two ways."""

    def add(self, readings: Mapping[K, object], row: int) -> None:
        if readings:  # a cell that fits none says nothing, and is refused by itself
            narrowed = set(readings) if self.possible is None else self.possible & set(readings)
            if narrowed != self.possible:
                self.possible, self.row = narrowed, row
            self.needed |= len(set(readings.values())) > 1

    @property
    def verdict(self) -> K | None:
        return next(iter(self.possible)) if self.possible and len(self.possible) == 1 else None


@dataclass
class _MarkEvidence(_ConventionEvidence[numerals.DecimalMark]):
    shapes: set[str] = field(default_factory=set[str])
    """Numbers that differ only in digits other than 0 say the same, so each shape is read once."""

    def add_number(self, cell: str, row: int) -> None:
        shape = cell.translate(_SHAPE)
        if shape in self.shapes:
            return
        with suppress(InvalidValue):
            self.add(numerals.readings(cell), row)
            if len(self.shapes) < _MOST_SHAPES:
                self.shapes.add(shape)


@dataclass
class _DateEvidence(_ConventionEvidence[DateOrder | None]):
    deciding: int = 0
    """How many cells can be read in one way only, though they don't name their month."""
    open_cells: int = 0
    spans: dict[DateOrder | None, tuple[date, date]] = field(
        default_factory=dict[DateOrder | None, tuple[date, date]]
    )
    """In each order, the first and last of the dates that can be read in several."""

    def add_date(self, readings: Mapping[DateOrder | None, date], row: int) -> None:
        self.add(readings, row)
        self.deciding += len(readings) == 1
        if len(set(readings.values())) > 1:
            self.open_cells += 1
            for order, day in readings.items():
                first, last = self.spans.get(order, (day, day))
                self.spans[order] = min(first, day), max(last, day)

    def rests_on_one_cell(self, strict: bool) -> bool:
        """One cell, which may be mistyped, decides the order of several others. Unless `strict`,
        that counts only if the others lie closer together in another order."""
        if self.verdict is None or self.deciding != 1 or self.open_cells < 2:
            return False
        lengths = {order: last - first for order, (first, last) in self.spans.items()}
        rivals = (length for order, length in lengths.items() if order != "ymd")
        return strict or min(rivals) < lengths[self.verdict]


def infer_conventions(
    rows: Iterable[Row],
    layout: ColumnLayout,
    given: Conventions,
    notes: list[str],
    strict: bool = False,
) -> dict[int, Conventions]:
    """Each column's date order and decimal mark. None where its cells disagree."""
    types = {index: spec.type for index in layout.targets if (spec := layout.spec(index))}
    orders = {
        index: _DateEvidence()
        for index, kind in types.items()
        if kind == "date" and given.date_order is None
    }
    marks = {
        index: _MarkEvidence()
        for index, kind in types.items()
        if kind in ("integer", "decimal") and given.decimal is None
    }
    date_readings = lru_cache(maxsize=1024)(dates.readings)  # many rows share a day
    watched = [*orders, *marks]
    for number, cells, fault in rows if watched else ():
        for index in () if fault else watched:
            if index >= len(cells) or not isinstance(cell := cells[index], str):
                continue
            if index in orders:
                with suppress(InvalidValue):
                    if None not in (found := date_readings(cell.strip())):
                        orders[index].add_date(found, number)
            elif "." in cell or "," in cell:
                marks[index].add_number(cell, number)
    conventions = dict.fromkeys(layout.targets, given)
    for index, order in orders.items():
        if order.rests_on_one_cell(strict):
            raise InputError(
                f"{layout.where(order.row, index)}: this cell alone says that the column's dates "
                f"are in the order {order.verdict}, which decides the month of "
                f"{order.open_cells:,} others. Mend it if it is mistyped. "
                f"If it is right, pass --date-order {order.verdict}."
            )
        conventions[index] = replace(given, date_order=order.verdict)
    for index, mark in marks.items():
        is_mixed = mark.possible == set()
        conventions[index] = Conventions(None, mark.verdict, given.canonical and not is_mixed)
    for index, evidence in (orders | marks).items():
        if evidence.needed and evidence.verdict:
            how = "in the order" if index in orders else "with a decimal"
            notes.append(
                f"{layout.name}: column {quoted(layout.columns[index])} was read "
                f"{how} {evidence.verdict}, as row {evidence.row} shows."
            )
    return conventions
