"""Tells a report's totals from its records. The word is not enough: a firm may be called Total."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Literal

from ....capabilities.values.messages import InvalidValue
from ....capabilities.values.numerals import read_number

Kind = Literal["record", "total", "unclear"]

_WORD = r"tota(?:ls?|le|al|ux)|sum|summa|suma|summe|gesamt|合計|合计"
_COMPOUND = (
    r"(?:grand|sub|sous|page)[- ]?tota(?:ls?|le|al|ux)|(?:zwischen|gesamt)summe|gesamtergebnis"
    r"|小計|小计"
)
_MENTION = re.compile(rf"\b(?:{_COMPOUND}|{_WORD})\b", re.IGNORECASE)
_LABEL = re.compile(rf"\W*(?:{_COMPOUND}|{_WORD})\W*(?:\(.*\)\W*)?", re.IGNORECASE)
_NO_NAME = re.compile(rf"\b(?:{_COMPOUND})\b|\b(?:{_WORD})(?:\s*:| for\b| of\b)", re.IGNORECASE)
"""No firm or product is called this."""
_NOTHING = ("", "-", "\u2013", "\u2014")


class ReportTotals:
    """Sees a report's rows in order, over all of its pages. Sums are worked out only for a row
    that looks like a total, since most reports have none."""

    def __init__(self, locale: str) -> None:
        self._locale = locale
        self._unsummed: list[Sequence[str] | None] = []
        """None marks the start of a page or a section."""
        self._sums = defaultdict[int, Decimal](Decimal)
        self._starts = defaultdict[int, set[Decimal]](lambda: {Decimal()})
        """Each column's running sum at each start. A total covers the rows since one of them."""
        self._text_columns: set[int] = set()
        self._above: Sequence[str] | None = None

    def new_page(self, text_columns: Collection[int]) -> None:
        """`text_columns` hold text even where it is made of digits."""
        self._unsummed.append(None)
        self._text_columns.update(text_columns)

    def judge(self, cells: Sequence[str]) -> Kind:
        kind = self._kind(cells, self._above) if self._above else "record"
        if kind == "total":
            self._unsummed.append(None)
            return kind
        self._unsummed.append(cells)
        if self._above is None:
            self._catch_up()
        self._above = cells
        return kind

    def _kind(self, cells: Sequence[str], above: Sequence[str]) -> Kind:
        first = min(self._text_columns, default=len(cells))
        is_unnamed = first < len(cells) and cells[first] in _NOTHING
        if not is_unnamed and not _MENTION.search("\n".join(cells)):
            return "record"
        label = next((cell for cell in cells if _MENTION.search(cell)), None)
        numbers: dict[int, Decimal] = {}
        has_gaps = has_own_text = False
        for n, cell in enumerate(cells):
            over = above[n] if n < len(above) else ""
            if cell in _NOTHING:
                has_gaps |= over not in _NOTHING and n in self._text_columns
            elif (number := self._number(cell)) is not None:
                numbers[n] = number
            elif cell is not label:
                # A total may repeat a currency or its group's name, but no record's identity.
                has_own_text |= cell != over
        if has_own_text or not numbers:
            return "record"
        self._catch_up()
        sums = [n for n, number in numbers.items() if self._sums[n] - number in self._starts[n]]
        adds_up = any(numbers[n] for n in sums)
        if label is None:
            nets_to_zero = len(sums) == len(numbers) and self._has_cancelled_out(sums)
            is_sum = (adds_up and 2 * len(sums) >= len(numbers)) or nets_to_zero
            return "total" if is_sum else "record"
        is_label = _LABEL.fullmatch(label) is not None
        is_bare = all(c is label or c in _NOTHING or n in numbers for n, c in enumerate(cells))
        if _NO_NAME.search(label) and (adds_up or has_gaps or is_label):
            return "total"
        if (is_label and has_gaps) or (adds_up and (has_gaps or (is_label and is_bare))):
            return "total"
        return "unclear" if adds_up or (is_label and is_bare) else "record"

    def _has_cancelled_out(self, columns: Sequence[int]) -> bool:
        """Zero is a sum only where the row above brought the column back to it."""
        above = self._above or ()
        return any(n < len(above) and self._number(above[n]) and not self._sums[n] for n in columns)

    def _catch_up(self) -> None:
        for cells in self._unsummed:
            if cells is None:
                for n, amount in self._sums.items():
                    self._starts[n].add(amount)
                continue
            for n, cell in enumerate(cells):
                if cell in _NOTHING or n in self._text_columns:
                    continue
                if (number := self._number(cell)) is not None:
                    self._sums[n] += number
                elif not self._sums.get(n):
                    self._text_columns.add(n)
        self._unsummed.clear()

    def _number(self, cell: str) -> Decimal | None:
        try:
            return read_number(cell, self._locale)
        except InvalidValue:
            return None
