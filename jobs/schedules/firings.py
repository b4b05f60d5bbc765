"""Takes one firing from its start to its end, a step at a time and without waiting.

Every step may be taken again after a crash or a failover: runs are keyed by the firing, so
queueing them again only follows them.
"""

import io
from dataclasses import replace
from pathlib import PurePosixPath

from ...broker.broker import Broker
from ...broker.errors import Unavailable, WrongKey
from ...broker.fleet.schedules import Firing, Schedule
from ...broker.runs.batches import BatchLabel
from ...capabilities.errors import DeskhandError, UsageError
from ...capabilities.runs.result import EXIT_CODES
from ..client import chains
from ..client.handles import Batch, Run
from ..client.submission import Submission
from ..sheets import OutputFormat, SheetOptions, read_sheet
from ..sheets.options import Source
from .definition import lone_inputs, run_options, sheet_options
from .drop_folder import Arrival, DropFolder

_UNFIT = "The schedule no longer fits its capability. Add it again, to see why."
_RESULT_FORMATS: dict[str, OutputFormat] = {
    ".xlsx": "xlsx", ".xls": "xlsx", ".ods": "xlsx", ".tsv": "tsv", ".json": "json",
    ".jsonl": "jsonl",
}  # fmt: skip


class FiringFlow:
    """The steps of one schedule's firings: queue the source, queue the rows, put the file aside."""

    def __init__(self, broker: Broker, schedule: Schedule, folder: DropFolder | None) -> None:
        self._broker, self._schedule, self._folder = broker, schedule, folder

    def is_waiting(self, firing: Firing) -> bool:
        """Whether its runs are still under way."""
        runs, batches = self._broker.runs, self._broker.batches
        if batch := firing.batch or firing.source_batch:
            return any(not status.finished for status in batches.statuses([batch]))
        run = firing.run or firing.source_run
        return any(each.status not in EXIT_CODES for each in runs.records([run] if run else []))

    def advance(self, firing: Firing) -> Firing:
        """Take the next step of a firing that is not waiting."""
        try:
            if firing.run or firing.batch:
                return self._finish(firing)
            if firing.source_run or firing.source_batch:
                return self._feed(firing)
            return self._start(firing)
        except (Unavailable, WrongKey):
            raise
        except DeskhandError as error:
            return self._refuse(firing, error)

    def _start(self, firing: Firing) -> Firing:
        schedule, reading = self._schedule, sheet_options(self._schedule)
        submission, prefix = self._submission(firing), ""
        if schedule.source is not None:
            source = self._broker.registry.capability(schedule.source)
            options = chains.source_options(source, submission.capability, run_options(schedule))
            request_id = f"{schedule.name} {firing.id} source"
            submission, prefix = Submission(self._broker, source.id, options, request_id), "source_"
            reading = replace(chains.source_reading(reading), constants=schedule.source_inputs)
        if self._folder is None or firing.file is None:
            run_id, _ = submission.queue_run(lone_inputs(schedule, submission.capability), None)
            return firing.model_copy(update={f"{prefix}run": run_id})
        upload = self._folder.read(Arrival(firing.id, firing.file))
        return self._queue(firing, submission, upload, reading, f"{prefix}batch")

    def _feed(self, firing: Firing) -> Firing:
        source: Run | Batch = Run(self._broker, firing.source_run or "")
        if firing.source_batch:
            source = Batch(self._broker, firing.source_batch)
        records = chains.records_of(self._broker, source, self._schedule.source_output)
        if not records:
            self._put_aside(firing, {})
            return _ended(firing, "The list was empty.", succeeded=True)
        reading = chains.records_reading(sheet_options(self._schedule), source)
        return self._queue(firing, self._submission(firing), records, reading, "batch")

    def _queue(
        self, firing: Firing, submission: Submission, rows: Source, how: SheetOptions, field: str
    ) -> Firing:
        with read_sheet(rows, submission.capability, how) as sheet:
            submission.check_batch(sheet)
            label = BatchLabel(name=(firing.file or self._schedule.name)[:200], fed_by=how.fed_by)
            batch_id = submission.queue_batch(sheet, label, self._schedule.stop_after)
            summary = f"{sheet.skipped} invalid" if sheet.skipped else ""
        return firing.model_copy(update={field: batch_id, "summary": summary})

    def _finish(self, firing: Firing) -> Firing:
        if firing.batch is None:
            status = self._broker.runs.result(firing.run or "").status
            return _ended(firing, status, succeeded=not EXIT_CODES[status])
        batch = Batch(self._broker, firing.batch)
        counts = batch.status().counts
        if firing.file is not None:
            kind = _RESULT_FORMATS.get(PurePosixPath(firing.file).suffix.lower(), "csv")
            results = io.BytesIO()
            batch.write(results, kind)
            self._put_aside(firing, {f".results.{kind}": results.getvalue()})
        parts = [*(f"{count} {status}" for status, count in counts.items()), firing.summary]
        clean = not firing.summary and not any(EXIT_CODES.get(status, 1) for status in counts)
        return _ended(firing, ", ".join(filter(None, parts)), succeeded=clean)

    def _refuse(self, firing: Firing, error: DeskhandError) -> Firing:
        """Faults may quote cells, so they go only into the folder that the file came from."""
        if self._folder is not None and firing.file is not None:
            faults = {".faults.txt": f"{error}\n".encode(errors="replace")}
            self._folder.put_aside(Arrival(firing.id, firing.file), "failed", faults)
            summary = f"Its faults are in failed/{firing.id}."
        elif firing.source_run and isinstance(error, UsageError):
            summary = (
                f"The list does not fit. To see why, give deskhand batch --from {firing.source_run}"
                " --check the schedule's options."
            )
        else:
            summary = str(error).partition("\n")[0] if firing.source_run else _UNFIT
        return firing.model_copy(update={"state": "refused", "summary": summary})

    def _put_aside(self, firing: Firing, reports: dict[str, bytes]) -> None:
        if self._folder is not None and firing.file is not None:
            self._folder.put_aside(Arrival(firing.id, firing.file), "done", reports)

    def _submission(self, firing: Firing) -> Submission:
        schedule = self._schedule
        request_id = f"{schedule.name} {firing.id}"
        return Submission(self._broker, schedule.capability, run_options(schedule), request_id)


def _ended(firing: Firing, summary: str, *, succeeded: bool) -> Firing:
    changes = {"state": "finished", "summary": summary, "succeeded": succeeded}
    return firing.model_copy(update=changes)
