"""One row's cells as canonical values."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from ...capabilities.values.convert import InputParser
from ...capabilities.values.messages import InvalidValue
from ...capabilities.values.scalars import Conventions, is_blank
from .attachments import Attachments
from .grid import Cell, Row, UnreadableCell, cell_text
from .layout import WROTE, ColumnLayout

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
        sensitive = any(map(layout.is_sensitive, layout.targets))
        self._columns = [
            (
                index,
                layout.spec(index),
                sensitive,
                InputParser(conventions.get(index, Conventions()), folder),
            )
            for index in sorted({*layout.targets, *layout.keys, *layout.groups})
        ]

    def parse(self, row: Row) -> ParsedRow:
        layout = self._layout
        run_id = _word(row, layout.run_id)[:40]
        # A spreadsheet may turn an id into a number. In a results file it still marks a run.
        if run_id and not self._is_results and not _RUN_ID.fullmatch(run_id):
            run_id = None
        failed = _wrote_nothing(row, layout)
        values: list[JsonValue] = [None] * len(layout.columns)
        line = ParsedRow(row.number, values, [], [], run_id or None, failed)
        for index, spec, sensitive, parser in self._columns:
            cell = row.cells[index] if index < len(row.cells) else None
            if self._is_results:
                cell = _unescape_formula(cell)
            if is_blank(cell):
                continue
            if spec and spec.type == "file":
                cell = self._attached(cell)
            if isinstance(cell, UnreadableCell):
                parser.faults.append(
                    f": {InvalidValue(cell.reason).about(cell, sensitive=sensitive)}"
                )
            elif spec is None:
                line.values[index] = cell_text(cell)
            else:
                line.values[index] = parser.given(cell, spec, "", sensitive)
            if parser.faults:
                line.faulty.append(index)
                line.faults.extend(layout.where(row.number, index) + f for f in parser.faults)
                parser.faults.clear()
        if row.fault:  # its cells are out of place, so their own faults would mislead
            everything = list(range(len(layout.columns)))
            return ParsedRow(
                row.number, line.values, everything, [f"{layout.where(row.number)}: {row.fault}"]
            )
        return line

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
