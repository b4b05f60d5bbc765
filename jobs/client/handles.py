"""A client's handles on a run and on a batch."""

import time
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

from ...broker.errors import BatchPaused, Unavailable, WaitTimeout
from ...broker.pubsub import Countdown, listening, listening_async
from ...broker.runs.batches import FinishedRow, StoredRow
from ...broker.views import BatchStatus, RunInfo
from ...capabilities.runs.result import Event, Result, Status
from ..fleet import endings

if TYPE_CHECKING:
    from ...broker.broker import Broker
    from ..sheets import OutputFormat

_OUTAGE_S = 120


class Wait(Countdown):
    """A wait that outlasts a restart of Redis, or of the console."""

    def __init__(self, timeout: float | None) -> None:
        super().__init__(timeout)
        self._failed_at = self._failing_since = float("-inf")

    @contextmanager
    def tolerating_outage(self) -> Generator[None]:
        try:
            yield
        except Unavailable:
            now = time.monotonic()
            if now - self._failed_at > 30:
                self._failing_since = now
            self._failed_at = now
            if not self.left or now - self._failing_since > _OUTAGE_S:
                raise
            time.sleep(min(0.2, self.left))

    def check(self, state: str) -> None:
        if not self.left:
            raise WaitTimeout(f"{state} It goes on, and can be waited for again.")


class Run:
    """A queued run: wait for it, read its result and events, cancel it or resolve it."""

    def __init__(self, broker: "Broker", run_id: str, *, created: bool = False) -> None:
        self._broker = broker
        self.id = run_id
        self.created = created
        """False if the run already existed, as when a key is used again."""

    def __repr__(self) -> str:
        return f"Run({self.id!r})"

    def result(self) -> Result:
        """The run's final result, or its state so far."""
        return self._broker.runs.result(self.id)

    def wait(self, timeout: float | None = None, *, until: Collection[Status] = ()) -> Result:
        """Block until the run is finished, or has a status in `until`."""
        wait = Wait(timeout)
        while True:
            with (
                wait.tolerating_outage(),
                listening(self._broker.store, f"changed:{self.id}") as receive,
            ):
                while not ((result := self.result()).finished or result.status in until):
                    wait.check(f"Run {self.id} is still {result.status}.")
                    receive(wait.left)
                return result

    async def wait_async(
        self, timeout: float | None = None, *, until: Collection[Status] = ()
    ) -> Result:
        """As `wait`, holding no thread. Raises Unavailable as soon as Redis is away."""
        import asyncio

        wait = Wait(timeout)
        async with listening_async(self._broker.store, f"changed:{self.id}") as receive:
            while True:
                result = await asyncio.to_thread(self.result)
                if result.finished or result.status in until:
                    return result
                wait.check(f"Run {self.id} is still {result.status}.")
                await receive(wait.left)

    def events(self) -> list[Event]:
        return self._broker.runs.events(self.id)

    def info(self) -> RunInfo:
        return self._broker.runs.info(self.id)

    def cancel(self, by: str | None = None) -> Result:
        """A running run stops before its next action; one that may have written finds out first."""
        if self._broker.runs.cancel(self.id, by):
            endings.close_runs(self._broker, [self.id])
        return self.result()

    def resolve(
        self,
        done: bool,
        by: str | None = None,
        *,
        reason: str = "",
        attempt: int | None = None,
        outputs: Mapping[str, object] | None = None,
    ) -> Result:
        """Say whether the write of an `in_doubt` run landed. What is left to do is queued.

        `attempt` is the result's `attempts` from before you looked in the app: if the run has been
        tried again since, this raises `Conflict`. `outputs` are those that you found there.
        """
        if not isinstance(done, bool):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise TypeError("done must be True or False")  # "not-done" would count as true
        return self._resolve(done, by, reason, attempt, outputs)

    def _resolve(
        self,
        done: bool,
        by: str | None,
        reason: str,
        attempt: int | None,
        outputs: Mapping[str, object] | None,
    ) -> Result:
        return endings.resolve(
            self._broker, self.id, done=done, by=by, reason=reason, attempt=attempt, outputs=outputs
        )


class Batch:
    """A queued batch: follow its results, write them to a file, pause or cancel it."""

    def __init__(self, broker: "Broker", batch_id: str) -> None:
        self._broker = broker
        self.id = batch_id

    def __repr__(self) -> str:
        return f"Batch({self.id!r})"

    def status(self) -> BatchStatus:
        return self._broker.batches.status(self.id)

    def results(self, timeout: float | None = None) -> Iterator[Result]:
        """Each row's result, once, as they finish. `timeout` is for them all."""
        wait, position, seen = Wait(timeout), "0", bytearray()
        status = self.status()
        expected, given, blocking = status.total if status.complete else None, 0, False
        while given != expected:
            with wait.tolerating_outage():
                rows = self._broker.batches.finished_after(
                    self.id, position, wait.left if blocking else 0
                )
                for row, result in zip(rows, self._results(rows), strict=True):
                    seen.extend(bytes(max(0, row.index + 1 - len(seen))))
                    # A run that was in doubt, and has been resolved, finishes a second time.
                    if not seen[row.index] and (result is None or result.finished):
                        seen[row.index], given = 1, given + 1
                        yield from [result] if result else []
                if rows:
                    position, blocking = rows[-1].position, False
                    continue
                status, blocking = self.status(), True
                if status.complete or status.abandoned:
                    expected = status.total
                if given >= status.done and given != expected:
                    if _stopped(status):
                        raise BatchPaused(
                            f"Batch {self.id} is paused with {status.total - status.done} runs "
                            "to go. Resume it, or cancel it."
                        )
                    wait.check(_progress(status))

    def wait(self, timeout: float | None = None) -> BatchStatus:
        """Block until every row is finished, or the batch is paused and nothing of it runs."""
        wait = Wait(timeout)
        while True:
            with wait.tolerating_outage():
                position = self._broker.batches.position(self.id)
                status = self.status()
                if status.finished or _stopped(status):
                    return status
                wait.check(_progress(status))
                self._broker.batches.finished_after(self.id, position, wait.left)

    def rows(self) -> Iterator[Result]:
        """Each row's result as it stands now, in the rows' order."""
        start = 0
        while rows := self._broker.batches.rows(self.id, start):
            start += len(rows)
            yield from filter(None, self._results(rows))

    def write(
        self,
        destination: str | Path | IO[bytes],
        format: "OutputFormat | None" = None,
        *,
        records: str | None = None,
    ) -> None:
        """Write the rows as they were given, each with its result so far. With `records`, write a
        row for each record of that list output."""
        from ..sheets import write_results
        from ..sheets.record_rows import batch_records, list_output
        from ..sheets.writing import write_rows

        pages: dict[int, list[Result | str]] = {}
        size = self._broker.batches.page_size

        def result_of(index: int) -> Result | str | None:
            start = index - index % size
            if start not in pages:
                if len(pages) >= 16:  # the rows of one group may lie far apart
                    del pages[next(iter(pages))]
                rows = self._broker.batches.rows(self.id, start)
                pairs = zip(rows, self._results(rows), strict=True)
                pages[start] = [result or row.run_id for row, result in pairs]
            return pages[start][index - start] if index - start < len(pages[start]) else None

        target = Path(destination) if isinstance(destination, str) else destination
        table = self._broker.batches.table(self.id)
        if records is None:
            write_results(target, table, result_of, format)
            return
        status = self.status()
        capability = self._broker.registry.capability(status.capability, status.version)
        spec = list_output(capability, records)
        write_rows(target, *batch_records(table, result_of, records, spec), format)

    def pause(self, by: str | None = None) -> None:
        self._broker.batches.pause(self.id, by)

    def resume(self, by: str | None = None) -> None:
        self._broker.batches.resume(self.id, by)

    def cancel(self, by: str | None = None) -> int:
        """Returns how many of its runs were not finished."""
        count = self._broker.batches.cancel(self.id, by)
        while endings.close_some(self._broker):
            pass
        return count

    def _results(self, rows: Sequence[StoredRow | FinishedRow]) -> list[Result | None]:
        """None for a run of which nothing is kept, as release 0.1.0 left expired ones."""
        kept = self._kept_results([row.run_id for row in rows]) if rows else []
        results = {result.run_id: result for result in kept}
        # A run that an earlier batch made is shown in its place in this one.
        return [
            result.model_copy(update={"batch_id": self.id, "row": row.number})
            if (result := results.get(row.run_id))
            else None
            for row in rows
        ]

    def _kept_results(self, ids: Sequence[str]) -> list[Result]:
        return [record.result() for record in self._broker.runs.records(ids)]


def _stopped(status: BatchStatus) -> bool:
    return status.paused and status.done + status.counts.get("queued", 0) == status.total


def _progress(status: BatchStatus) -> str:
    return f"Batch {status.id} has finished {status.done} of its {status.total} runs."
