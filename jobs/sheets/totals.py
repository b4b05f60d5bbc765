"""Tells a totals row from a run. The word alone is not enough: a firm may be called Total."""

import re
from decimal import Decimal
from typing import Literal

from ...capabilities.values import numerals
from ...capabilities.values.messages import InvalidValue
from ...capabilities.values.scalars import is_blank
from .grid import Cell, Row
from .layout import ColumnLayout
from .row_parser import ParsedRow

_WORDS = (
    r"(?:grand |sub[- ]?|sous[- ])?tota(?:ls?|le|al|ux)|sum|summa|suma|(?:zwischen|gesamt)?summe"
    r"|gesamt(?:ergebnis)?|合計|合计"
)
_LABEL = re.compile(rf"\W*(?:{_WORDS})\W*(?:\(.*\)\W*)?", re.IGNORECASE)
_MENTION = re.compile(rf"\b(?:{_WORDS})\b", re.IGNORECASE)
_LETTER = re.compile(r"[^ -@]")
"""Far quicker than `_MENTION` at passing over a number or a date."""


class TotalsDetector:
    """Recognizes totals rows. It sees each row in order, and keeps running sums."""

    def __init__(self, layout: ColumnLayout, last_row: int) -> None:
        specs = {index: spec for index in layout.targets if (spec := layout.spec(index))}
        numeric = [index for index, spec in specs.items() if spec.type in ("integer", "decimal")]
        self._required = [i for i, spec in specs.items() if spec.required and spec.default is None]
        self._last_row = last_row
        self._overall = dict.fromkeys(numeric, Decimal())
        self._section = dict(self._overall)
        self._always_filled = set(specs)
        self._count = 0
        self._width = layout.user_column_count
        self._texts = {i for i, spec in specs.items() if spec.type in ("string", "enum")}
        self._unused = set(range(self._width)) - set(specs)

    def judge(self, row: Row, line: ParsedRow) -> Literal["run", "totals", "unclear"]:
        # The columns of earlier results say nothing about the row itself.
        if len(row.cells) > self._width:
            row = row._replace(cells=row.cells[: self._width])
        verdict = self._verdict(row, line)
        if verdict == "totals":
            self._section = dict.fromkeys(self._section, Decimal())
            return verdict
        if not self._count:
            filled = (i for i, cell in enumerate(row.cells) if not is_blank(cell))
            self._texts |= {i for i in filled if i in self._unused and not _numbers(row.cells[i])}
        self._count += 1
        if None in line.values:
            self._always_filled -= {i for i in self._always_filled if line.values[i] is None}
        for index in self._overall:
            if (value := line.values[index]) is not None:
                self._overall[index] += (amount := Decimal(str(value)))
                self._section[index] += amount
        return verdict

    def _amounts(self, line: ParsedRow) -> dict[int, Decimal]:
        return {
            i: Decimal(str(line.values[i])) for i in self._overall if line.values[i] is not None
        }

    def _verdict(self, row: Row, line: ParsedRow) -> Literal["run", "totals", "unclear"]:
        is_last = row.number == self._last_row
        label = _label(row)
        if not self._count or row.fault or (label is None and not is_last):
            return "run"
        rest = [cell for cell in row.cells if cell is not label and not is_blank(cell)]
        if not all(map(_is_number, rest)):
            return "run"
        adds_up = any(
            number and number in (self._overall[index], self._section[index])
            for index in self._overall
            for number in _numbers(row.cells[index] if index < len(row.cells) else None)
        )
        has_gaps = any(line.values[index] is None for index in self._always_filled)
        if label is None:
            is_candidate = adds_up and has_gaps and self._count > 1
            return self._unlabelled(row, line) if is_candidate else "run"
        is_label = _LABEL.fullmatch(label) is not None
        if adds_up:
            return "totals" if is_label or has_gaps else "unclear"
        if not is_label or not is_last:
            return "run"
        is_no_run = line.faults or any(line.values[index] is None for index in self._required)
        return "totals" if is_no_run else "unclear"

    def _unlabelled(self, row: Row, line: ParsedRow) -> Literal["run", "totals", "unclear"]:
        """A last row that adds up by chance, as 100, 100 and 200 do, is still a run."""
        first = min(self._texts, default=len(row.cells))
        if first < len(row.cells) and not is_blank(row.cells[first]):
            return "run"
        if any(line.values[index] is None for index in self._required):
            return "totals"
        amounts = self._amounts(line).items()
        all_add_up = all(amount in (self._overall[i], self._section[i]) for i, amount in amounts)
        return "unclear" if all_add_up else "run"


def _label(row: Row) -> str | None:
    for cell in row.cells:
        if isinstance(cell, str) and _LETTER.search(cell) and _MENTION.search(cell):
            return cell
    return None


def _numbers(cell: Cell) -> list[Decimal]:
    """A sum may pass its column's maximum, so it is read apart from the column's rules."""
    if isinstance(cell, Decimal):
        return [cell]
    try:
        return list(numerals.readings(cell).values()) if isinstance(cell, str) else []
    except InvalidValue:
        return []


def _is_number(cell: Cell) -> bool:
    return bool(_numbers(cell)) or str(cell).startswith("=")
