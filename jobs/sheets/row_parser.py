"""One row's cells as canonical values."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from ...capabilities.model.fields import FieldSpec
from ...capabilities.values.convert import InputParser
from ...capabilities.values.messages import InvalidValue
from ...capabilities.values.scalars import Conventions, is_blank
from .attachments import Attachments
from .grid import Cell, Row, UnreadableCell, cell_text
from .layout import WROTE, ColumnLayout

_MOST_KNOWN = 500
_LONGEST_KNOWN = 50
_RUN_ID = re.compile("[0-9a-f]{20}")
_CODES_AFTER_A_WRITE = ("partial_write", "output_mismatch", "output_unreadable")
"""All that a file of release 0.1.0 has to go by."""


class ParsedRow(NamedTuple):
    """One row's canonical values, and what is wrong with its cells."""

    row: int
    values: list[JsonValue]
    """By column. None for a cell that is blank, unused or at fault."""
    faulty: list[int]
    """The columns of the cells at fault."""
    faults: list[str]
    run_id: str | None = None
    """The row's earlier run, if the file is the results of an earlier batch."""
    failed: bool = False
    """The results file says that the earlier run did not succeed, and wrote nothing."""


class _Column(NamedTuple):
    position: int
    spec: FieldSpec | None
    parser: InputParser
    known: dict[str, JsonValue]
    """The values of its first texts. A column of dates, names or codes has few others."""


class RowParser:
    """Parses each used cell of a row by its column's input."""

    def __init__(
        self,
        layout: ColumnLayout,
        conventions: Mapping[int, Conventions],
        folder: Path | None,
        attachments: Attachments | None = None,
    ) -> None:
        self._layout, self._attachments = layout, attachments
        self._is_results = layout.user_column_count < len(layout.columns)
        # In a row whose cells have shifted, a sensitive one may be under any header.
        self._sensitive = any(map(layout.is_sensitive, layout.targets))
        self._columns = [
            _Column(
                index,
                layout.spec(index),
                InputParser(conventions.get(index, Conventions()), folder),
                {},
            )
            for index in sorted({*layout.targets, *layout.keys, *layout.groups})
        ]

    def parse(self, row: Row) -> ParsedRow:
        layout, cells = self._layout, row.cells
        values: list[JsonValue] = [None] * len(layout.columns)
        run_id = None if layout.run_id is None else self._run_id(row)
        failed = layout.status is not None and _wrote_nothing(row, layout)
        line = ParsedRow(row.number, values, [], [], run_id, failed)
        for index, spec, parser, known in self._columns:
            cell = cells[index] if index < len(cells) else None
            if isinstance(cell, str) and cell in known:
                values[index] = known[cell]
                continue
            values[index] = value = self._value(cell, spec, parser)
            if parser.faults:
                line.faulty.append(index)
                line.faults.extend(layout.where(row.number, index) + f for f in parser.faults)
                parser.faults.clear()
            elif (
                len(known) < _MOST_KNOWN
                and isinstance(cell, str)
                and len(cell) <= _LONGEST_KNOWN
                and not isinstance(value, list | dict)
            ):
                known[cell] = value
        if row.fault:  # its cells are out of place, so their own faults would mislead
            everything = list(range(len(layout.columns)))
            return ParsedRow(
                row.number, line.values, everything, [f"{layout.where(row.number)}: {row.fault}"]
            )
        return line

    def _run_id(self, row: Row) -> str | None:
        run_id = _word(row, self._layout.run_id)[:40]
        # A spreadsheet may turn an id into a number. In a results file it still marks a run.
        return run_id if run_id and (self._is_results or _RUN_ID.fullmatch(run_id)) else None

    def _value(self, cell: Cell, spec: FieldSpec | None, parser: InputParser) -> JsonValue:
        """None for a blank, or for a fault, which is added to the parser's."""
        if self._is_results:
            cell = _unescape_formula(cell)
        if is_blank(cell):
            return None
        if spec and spec.type == "file":
            cell = self._attached(cell)
        if isinstance(cell, UnreadableCell):
            reason = InvalidValue(cell.reason).about(cell, sensitive=self._sensitive)
            parser.faults.append(f": {reason}")
            return None
        return cell_text(cell) if spec is None else parser.given(cell, spec, "", self._sensitive)

    def _attached(self, cell: Cell) -> Cell:
        if self._attachments is None or not isinstance(cell, str):
            return cell
        try:
            return self._attachments.find(cell)
        except InvalidValue as invalid:
            return UnreadableCell(cell, invalid.args[0])


def _unescape_formula(cell: Cell) -> Cell:
    """In a file of earlier results, take off the mark that kept a cell from being a formula."""
    if isinstance(cell, str) and cell.startswith(("'=", "'+", "'-", "'@")):
        return cell[1:]
    return cell


def _wrote_nothing(row: Row, layout: ColumnLayout) -> bool:
    status = _word(row, layout.status)
    if status not in ("failure", "aborted"):
        return status in ("business_outcome", "rehearsed")
    error = _word(row, layout.error)
    wrote = WROTE.lower() in error or error.startswith(_CODES_AFTER_A_WRITE)
    return layout.error is not None and not wrote


def _word(row: Row, index: int | None) -> str:
    if index is None or index >= len(row.cells):
        return ""
    return cell_text(row.cells[index]).strip().lower()
