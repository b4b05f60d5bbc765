"""The pages of a list that a `pager` leads through: which rows of each are new."""

from dataclasses import replace

from ....capabilities.model.steps import Step
from ....capabilities.runs.result import Fault
from ....surfaces.protocol import Table


def follows_pager(loop: Step) -> bool:
    """Whether each round of this loop begins by turning the page."""
    return any(locator.pager for locator in loop.steps[0].target or ())


class ListPages:
    """Remembers the pages that were read into one output, so that no row is taken twice."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._last: tuple[tuple[str, ...], ...] = ()

    def new_rows(self, table: Table, *, turned: bool) -> Table:
        """`turned` says that a pager was pressed since the last read. If not, a list begins."""
        last, self._last = self._last, table.rows
        if not turned:
            self._seen = {hash(table.rows)}
            return table
        if hash(table.rows) in self._seen:
            raise Fault(
                "incomplete_read",
                "The pager led to rows that were read already, so the list's end is not known.",
                expected="the next page",
            )
        self._seen.add(hash(table.rows))
        # No page is longer than the one before it. After "Load more" the earlier rows are still
        # there, though a closing total may have moved.
        pairs = enumerate(zip(last, table.rows, strict=False))
        kept = next((n for n, (old, new) in pairs if old != new), len(last))
        if len(table.rows) <= len(last) or kept < len(last) - 1:
            return table
        return replace(
            table,
            rows=table.rows[kept:],
            parts=table.parts[kept:],
            seen=None if table.seen is None else table.seen - kept,
        )
