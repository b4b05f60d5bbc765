"""Adds each read to its list output, and knows whether the list is whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import cast

from pydantic import JsonValue

from ....capabilities.model.capability import Capability
from ....capabilities.model.steps import Step, walk
from ....capabilities.runs.result import Fault
from ....capabilities.values.convert import MAX_ITEMS
from ....surfaces.protocol import Table
from ..bindings import Bindings
from .list_pages import ListPages
from .list_records import RecordReader
from .list_totals import ReportTotals

_MOST_LISTED = 10


@dataclass(slots=True)
class _Tally:
    """What is known of one output, over all the reads into it."""

    totals: ReportTotals
    records: list[JsonValue]
    rows: int = 0
    left_out: list[int] = field(default_factory=list[int])
    unclear: list[int] = field(default_factory=list[int])
    pages: ListPages = field(default_factory=ListPages)
    has_notice: bool = False
    stated: int = 0
    seen: int = 0
    """Rows towards `stated`, whether or not they were kept."""


class ListCollector:
    """The list outputs of one attempt."""

    def __init__(self, capability: Capability, bindings: Bindings) -> None:
        self._capability = capability
        self._bindings = bindings
        self._tallies: dict[str, _Tally] = {}

    def add(self, step: Step, table: Table, *, turned: bool = False) -> None:
        """`turned` says that a pager has led to this table."""
        name, bindings = step.output or "", self._bindings
        before = cast(list[JsonValue], bindings.outputs.get(name, []))
        tally = self._current().get(name) or _Tally(ReportTotals(bindings.locale), before)
        table = tally.pages.new_rows(table, turned=turned)
        reader = RecordReader(table, step, self._capability.outputs[name], bindings)
        tally.totals.new_page(reader.text_columns)
        added = reader.records(_without_totals(table, tally, judge=not step.items))
        if len(before) + len(added) > MAX_ITEMS:
            raise Fault("limit_exceeded", f'Output "{name}" has more than {MAX_ITEMS:,} records.')
        if tally.seen >= tally.stated:  # The list before was whole, so this is another.
            tally.seen = tally.stated = 0
        tally.seen += len(table.rows) if table.seen is None else table.seen
        tally.has_notice |= table.has_notice
        tally.stated = max(tally.stated, table.stated or 0)
        bindings.store({name: added})  # Only the new records need to be learned as sensitive.
        bindings.outputs[name] = tally.records = before + added
        self._tallies[name] = tally

    def check_after(self, step: Step) -> None:
        """Raise `incomplete_read` if no later step can bring a list up to its stated count."""
        for name, tally in self._current().items():
            if tally.seen < tally.stated and any(step is last for last in self._last_reads(name)):
                raise Fault(
                    "incomplete_read",
                    f'The page says that the list has {tally.stated:,} rows, and output "{name}" '
                    f'was read from {tally.seen:,}. If it has pages, read them with "repeat".',
                    expected=f"{tally.stated:,} rows",
                    observed=f"{tally.seen:,} rows",
                )

    def notes(self) -> Iterator[str]:
        for name, tally in self._current().items():
            if tally.has_notice and not tally.records:
                yield (
                    f'"{name}" is empty: "items" matched nothing, and the few words in the target '
                    "were taken for a notice that there are no records."
                )
            if tally.left_out:
                yield f'Left out of "{name}" as a total or subtotal: {_rows(tally.left_out)}.'
            if tally.unclear:
                yield (
                    f'Kept in "{name}", but may be a total: {_rows(tally.unclear)}. '
                    'To leave it out, use "where".'
                )

    def _current(self) -> dict[str, _Tally]:
        """A tally lapses when its output is reset, as when the run starts again."""
        outputs = self._bindings.outputs
        return {name: t for name, t in self._tallies.items() if outputs.get(name) is t.records}

    def _last_reads(self, name: str) -> Iterator[Step]:
        """In each list of steps, the last that reads into the output, or the loop around it."""
        capability = self._capability
        for steps in (
            capability.steps,
            *(outcome.steps for outcome in capability.outcomes.values()),
            *(commit.reconcile.steps for commit in capability.commits if commit.reconcile),
        ):
            yield from [s for s in steps if any(each.output == name for each in walk([s]))][-1:]


def _without_totals(table: Table, tally: _Tally, *, judge: bool) -> Iterator[int]:
    for row, cells in enumerate(table.rows):
        # A row whose cells span the columns is a note or a footer, not a record.
        if judge and (len(cells) < len(table.headers) or not any(map(str.strip, cells))):
            continue
        tally.rows += 1
        kind = tally.totals.judge(cells) if judge else "record"
        if kind == "total":
            tally.left_out.append(tally.rows)
            continue
        if kind == "unclear":
            tally.unclear.append(tally.rows)
        yield row


def _rows(numbers: Sequence[int]) -> str:
    listed = ", ".join(map(str, numbers[:_MOST_LISTED]))
    more = f" and {len(numbers) - _MOST_LISTED:,} more" if len(numbers) > _MOST_LISTED else ""
    return f"{'rows' if len(numbers) > 1 else 'row'} {listed}{more}"
