"""A batch's rows, every one of them checked before any is queued."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Self

from ...capabilities.errors import InputError
from ...capabilities.model.capability import Capability
from ...capabilities.values.keys import fingerprint, key_is_sensitive, record_key, record_key_label
from ...capabilities.values.messages import quoted
from ...capabilities.values.scalars import Conventions
from ...capabilities.values.text import folded
from .attachments import Attachments
from .grid import MAX_COLUMNS, MAX_ROWS, Grid, Row
from .headers import InputNames
from .inference import infer_conventions
from .layout import ColumnLayout
from .options import SheetOptions, Source
from .preview import Preview, preview_rows
from .row_parser import ParsedRow, RowParser
from .run_builder import RunBuilder, SheetRun
from .sources import open_grid, source_folder, source_name
from .spool import Spool, SpooledRun
from .table import TableHead
from .totals import TotalsDetector

MAX_LISTED = 200
_NO_OPTIONS = SheetOptions()


class Sheet:
    """The runs that a source asks for. Close it, or use it in a `with`."""

    def __init__(
        self,
        spool: Spool,
        head: TableHead,
        checker: "_RowChecker",
        layout: ColumnLayout,
        parser: RowParser,
        skips: bool,
    ) -> None:
        self._spool, self._head, self._checker, self._layout = spool, head, checker, layout
        self._parser = parser
        self._repeated: dict[int, str] = {}
        self.has_keys = bool(layout.keys or checker.capability.key)
        self.has_run_ids = checker.has_run_ids
        self.key_is_sensitive = layout.key_is_sensitive
        self.fed_by = layout.fed_by
        self.skips_invalid = skips
        self.checked_under: object = None
        """The run options with which its rows were compared to earlier runs, to do that once."""

    @property
    def notes(self) -> list[str]:
        """What the user should know, though nothing is wrong."""
        return self._checker.listed_notes()

    @property
    def faults(self) -> list[str]:
        """Why rows were left out under `skip_invalid`."""
        return self._checker.listed()

    @property
    def skipped(self) -> int:
        return self._checker.skipped

    @property
    def left_out(self) -> int:
        """Rows that are no run though nothing is wrong with them, such as a total."""
        return self._checker.left_out

    @property
    def size(self) -> int:
        """The size of all the runs' inputs as JSON, in bytes."""
        return self._spool.entry_bytes

    def note(self, row: int, text: str) -> None:
        self._checker.note(row, text)

    def mark_repeated(self, entry: SpooledRun, remark: str) -> None:
        """Record for `preview` that an earlier run stands for this one."""
        self._repeated[entry.index] = remark if len(self._repeated) < MAX_LISTED else ""

    def preview(self) -> Preview:
        spool, remarks = self._spool, self._checker.remarks
        repeated = dict(zip(spool.index_of(self._repeated), self._repeated.values(), strict=True))
        lines = spool.rows_with_verdicts()
        return preview_rows(lines, self._layout, self._parser, remarks, repeated)

    def refuse(self, entry: SpooledRun, reason: str) -> None:
        """Leave a run out as invalid."""
        self._checker.count_faults(entry.row_count, [f"{self._layout.where(entry.row)}: {reason}"])
        self._spool.drop_entry(entry, "invalid", f"row {entry.row}: {reason}")

    def pass_over(self, entry: SpooledRun, reason: str) -> None:
        """Leave a run out with a note, since nothing is wrong with it."""
        self.note(entry.row, reason)
        self._checker.left_out += entry.row_count
        self._spool.drop_entry(entry, "skipped", f"row {entry.row}: {reason}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._spool.close()

    def __len__(self) -> int:
        return self._spool.entry_count

    def __iter__(self) -> Iterator[SpooledRun]:
        return self._spool.entries()

    def table(self) -> Iterator[str]:
        """What `write_results` needs later. It holds every cell, sensitive or not."""
        yield self._head.model_dump_json()
        yield from (line for _, line in self._spool.rows_with_verdicts())


def read_sheet(
    source: Source,
    capability: Capability,
    options: SheetOptions = _NO_OPTIONS,
    *,
    to_preview: bool = False,
) -> Sheet:
    """Read and check all rows. Raise InputError with their faults, unless told to skip them.

    A sheet that is read `to_preview` keeps its faults to show them, and must not be queued.
    """
    spool = Spool()
    try:
        return _read(source, capability, options, spool, to_preview)
    except BaseException as error:
        spool.close()
        if isinstance(error, OSError | sqlite3.OperationalError):
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"{source_name(source)}: can't be read: {reason}.") from error
        raise


def _read(
    source: Source, capability: Capability, options: SheetOptions, spool: Spool, to_preview: bool
) -> Sheet:
    name, names = source_name(source), InputNames(capability.inputs, options)
    notes: list[str] = []
    with ExitStack() as stack:
        grid = open_grid(source, names, options, stack, notes)
        last_row = _store(grid, name, spool)
    layout = ColumnLayout(name, grid.columns, names, options)
    notes += layout.notes()
    given = Conventions(options.date_order, options.decimal, canonical=not grid.is_spreadsheet)
    conventions = infer_conventions(spool.rows(), layout, given, notes, options.confirm_date_order)
    folder = source_folder(source) if options.read_files else None
    attachments = None if options.attachments is None else Attachments(options.attachments)
    parser = RowParser(layout, conventions, folder, attachments)
    totals = TotalsDetector(layout, last_row) if grid.is_spreadsheet else None
    checker = _RowChecker(layout, capability, totals, spool, notes)
    for row in spool.rows():
        if row.number in grid.hidden:
            checker.note(row.number, "is hidden in the workbook, and is read like any other row.")
        checker.row(row, parser.parse(row))
    for lines in spool.groups():
        checker.run(lines)
    checker.note_repeats()
    can_skip = options.skip_invalid and spool.entry_count and not checker.fatal
    if checker.skipped and not (can_skip or to_preview):
        raise InputError(checker.listed())
    head = TableHead.of(layout, conventions, capability, grid)
    return Sheet(spool, head, checker, layout, parser, options.skip_invalid or to_preview)


def _store(grid: Grid, name: str, spool: Spool) -> int:
    """Copy the rows to the spool, and return the number of the last one."""
    last, first_fault = 0, None
    for count, row in enumerate(grid.rows, 1):
        if count > MAX_ROWS or len(grid.columns) > MAX_COLUMNS:
            raise InputError(
                f"{name}: passes the limit of {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns."
            )
        try:
            spool.add_row(row)
        except (TypeError, ValueError, RecursionError):
            spool.add_row(
                Row(row.number, [], "holds a value that is too large, or not plain data.")
            )
        last = row.number
        first_fault = first_fault or (row.fault and f"{name}, row {last}: {row.fault}")
    if not last:
        raise InputError(
            f"{name}: has no rows{' below its header' if grid.is_spreadsheet else ''}."
        )
    if first_fault and not grid.columns:
        raise InputError(first_fault)
    return last


class _RowChecker:
    """Gives each row its verdict: part of a run, invalid, or no run at all."""

    def __init__(
        self,
        layout: ColumnLayout,
        capability: Capability,
        totals: TotalsDetector | None,
        spool: Spool,
        notes: list[str],
    ) -> None:
        self._layout, self._totals, self._spool = layout, totals, spool
        self.capability = capability
        self._builder = RunBuilder(layout, capability.inputs)
        self._faults: list[str] = []
        self._unlisted = 0
        self._notes = notes
        self._unlisted_notes = 0
        self.remarks: dict[int, str] = {}
        """The listed notes, by row."""
        self.has_run_ids = False
        self.skipped = self.left_out = 0
        self.fatal = False
        """Leaving the faulty rows out would leave a group incomplete."""

    def listed(self) -> list[str]:
        more = f"{self._layout.name}: and {self._unlisted:,} more faults."
        return [*self._faults, more] if self._unlisted else self._faults

    def listed_notes(self) -> list[str]:
        more = f"{self._layout.name}: and {self._unlisted_notes:,} more notes."
        return [*self._notes, more] if self._unlisted_notes else list(self._notes)

    def note(self, row: int, text: str) -> None:
        if len(self._notes) < MAX_LISTED:
            self._notes.append(f"{self._layout.where(row)}: {text}")
            self.remarks[row] = f"{self.remarks.get(row, '')} It {text}".strip()
        else:
            self._unlisted_notes += 1

    def count_faults(self, rows: int, faults: list[str]) -> None:
        self.skipped += rows
        room = MAX_LISTED - len(self._faults)
        self._faults += faults[:room]
        self._unlisted += len(faults[room:])

    def row(self, row: Row, line: ParsedRow) -> None:
        verdict = self._totals.judge(row, line) if self._totals else "run"
        if verdict == "totals":
            self._spool.leave_out([row.number], "skipped", "a totals row")
            self.left_out += 1
            self.note(row.number, "is a totals row, not a run.")
        elif verdict == "unclear":
            fix = "Remove it if it is one; if not, move it up to be the first row."
            self._refuse([line], [f"{self._layout.where(row.number)}: may be a totals row. {fix}"])
        elif not self._layout.groups:
            self.run([line])
        elif group := self._builder.group_of(row, line):
            self._spool.add_line(group, line)
        else:
            self.fatal = True
            reason = "Its group can't be told, so it can't be skipped."
            blank = f"{self._layout.where(row.number)}: a --group-by column is empty."
            self._refuse([line], [f"{line.faults[0] if row.fault else blank} {reason}"])

    def run(self, lines: Sequence[ParsedRow]) -> None:
        run = self._builder.build(lines)
        if faults := run.faults or self._add(lines, run):
            self._refuse(lines, faults)
            return
        self.has_run_ids |= run.run_id is not None
        for row, first in self._builder.repeated_items(lines) if len(lines) > 1 else ():
            self.note(row, f"repeats row {first} of its group. Both are entered.")

    def note_repeats(self) -> None:
        """Once all runs are added: note those that repeat an earlier one, and that no key stops."""
        for entry in self._spool.alike_entries():
            signature = fingerprint(entry.inputs, self.capability.inputs)
            signature += ascii(folded(entry.key or ""))
            if (first := self._spool.first_with_signature(entry.row, signature)) != entry.row:
                self.note(
                    entry.row, f"repeats row {first}. No key ties them together, so both run."
                )

    def _likeness(self, run: SheetRun) -> int:
        """Equal for runs that may repeat each other, so that only those few are compared."""
        if self.capability.key or run.run_id is not None:
            return 0
        return hash(folded(run.key or "") or fingerprint(run.inputs, self.capability.inputs)) or 1

    def _add(self, lines: Sequence[ParsedRow], run: SheetRun) -> list[str]:
        """Returns the fault, if an earlier row has one of its keys."""
        layout, capability = self._layout, self.capability
        own_key = record_key(capability, run.inputs)
        taken = self._spool.add_entry(lines, run, own_key, self._likeness(run))
        if taken is None:
            return []
        earlier, by_column = taken
        if by_column:
            where = layout.where(lines[0].row, layout.keys[0])
            shown = "" if layout.key_is_sensitive else f" {quoted(run.key or '')}"
        else:
            where, shown = layout.where(lines[0].row), f" ({', '.join(capability.key)})"
            if not key_is_sensitive(capability):
                shown += f" {quoted(record_key_label(capability, run.inputs))}"
        return [f"{where}: the key{shown} is repeated from row {earlier}."]

    def _refuse(self, lines: Sequence[ParsedRow], faults: list[str]) -> None:
        self.count_faults(len(lines), faults)
        reason = " ".join(fault.removeprefix(f"{self._layout.name}, ") for fault in faults[:10])
        self._spool.leave_out((line.row for line in lines), "invalid", reason)
