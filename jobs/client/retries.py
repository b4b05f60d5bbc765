"""Runs again what wrote nothing: one run, or the rows of a batch."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from ...broker.errors import Conflict, KeyConflict
from ...broker.runs.batches import BatchLabel
from ...broker.runs.records import SPEC, RunRecord
from ...broker.runs.runs import NewRun
from ...capabilities.model.base import Values
from ...capabilities.values.convert import parse_inputs
from .chunks import chunked
from .submission import Options, Submission

if TYPE_CHECKING:
    from ...broker.broker import Broker

RETRIED = ("failure", "aborted", "business_outcome")
"""The statuses of runs that may be run again, provided that they wrote nothing."""
_RUN_BYTES = 1600


def why_not_again(run: RunRecord) -> str | None:
    """The end of a sentence about the run. None if it may be run again."""
    if run.kind != "replay":
        return "follows no published capability"
    if run.finished is None:
        return "is not over"
    if run.written == "unknown":
        return "may have written. Look in the app, and resolve it if it is in doubt"
    if run.written != "none":
        return "wrote, and a new run would write again. Make any change in the app"
    if run.expired:
        return "has passed its retention, and its inputs are gone. Submit them again, with retry"
    return None if run.status in RETRIED else f"ended as {run.status}"


def retry_run(broker: "Broker", run_id: str, changes: Mapping[str, object], by: str | None) -> str:
    """Queue the run again on the current version, and return the id of the run that replaces it.

    If it has been replaced already, by a run that did not fail in turn, that run is the answer.
    """
    run = broker.runs.record(run_id, SPEC)
    if reason := why_not_again(run):
        raise Conflict(f"Run {run_id} is not run again: it {reason}.")
    submission = _submission(broker, run, by)
    inputs = _inputs(submission, run, changes)
    answer = submission.submit_rows([submission.replacement(run, inputs)], [inputs])
    for reason in answer.conflicts.values():
        raise KeyConflict(f"Nothing was queued, as this run's {reason}")
    return answer.ids[0]


def retry_batch(broker: "Broker", batch_id: str, by: str | None) -> str:
    """Make a batch of the same rows, and return its id.

    A row that wrote nothing gets a new run. Every other row keeps the run that it has, so the new
    batch's results are those of the whole file.
    """
    status = broker.batches.status(batch_id)
    if not status.complete:
        raise Conflict("Not all of this batch's rows were queued. Start it again from its file.")
    again = [run.id for run, _ in _rows(broker, batch_id) if why_not_again(run) is None]
    if not again:
        raise Conflict("No row of this batch has ended without success and written nothing.")
    submission = _submission(broker, broker.runs.record(again[0], SPEC), by)
    # Check every row before any is queued: the current version may take other inputs.
    size = 0
    for ids in chunked(again, len):
        for run in broker.runs.records(ids, SPEC):
            _inputs(submission, run, {})
            size += _RUN_BYTES + 2 * len(run.spec or "")
    broker.runs.require_room(size)

    batch = broker.batches.new_batch(
        BatchLabel(name=status.name), broker.batches.stop_after(batch_id)
    )
    for lines in chunked(broker.batches.table(batch_id), len, 5000):
        table = broker.batches.seal_table(batch.id, lines)
        submission.submit_rows([], [], batch._replace(table=table))
    waiting, queued = set(again), 0
    for chunk in chunked(_rows(broker, batch_id, SPEC), lambda row: len(row[0].spec or "")):
        rows = [_keeping(run, number) for run, number in chunk]
        inputs: list[Values] = [{} for _ in chunk]
        for at, (run, number) in enumerate(chunk):
            if run.id in waiting:
                waiting.remove(run.id)
                inputs[at] = _inputs(submission, run, {})
                rows[at] = submission.replacement(run, inputs[at], number)
        queued += len(chunk)
        part = batch._replace(complete=queued == status.total)
        # A row whose key has since gone to a run with other inputs stays as it ended.
        while conflicts := submission.submit_rows(rows, inputs, part).conflicts:
            for at in conflicts:
                rows[at] = _keeping(*chunk[at])
    return batch.id


def _rows(broker: "Broker", batch_id: str, *extra: str) -> Iterator[tuple[RunRecord, int]]:
    """Each row's run, with the row's number in the file."""
    start = 0
    while rows := broker.batches.rows(batch_id, start):
        start += len(rows)
        runs = {run.id: run for run in broker.runs.records([row.run_id for row in rows], *extra)}
        for row in rows:
            if row.run_id not in runs:
                raise Conflict(
                    f"The run of row {row.number} has passed its retention, so this batch can't "
                    "be made again. Run its other rows again one by one."
                )
            yield runs[row.run_id], row.number


def _keeping(run: RunRecord, number: int) -> NewRun:
    return NewRun(run.id, "", number=number, sent_back=run.id, same_as=run.id)


def _submission(broker: "Broker", run: RunRecord, by: str | None) -> Submission:
    priority = broker.runs.info(run.id).priority
    options = Options(app=run.app, priority=priority, retry=True, by=by)
    options.update(Options(**run.read_spec().replay_options()))
    return Submission(broker, run.capability, options)


def _inputs(submission: Submission, run: RunRecord, changes: Mapping[str, object]) -> Values:
    capability, inputs = submission.capability, run.read_spec().inputs
    if not changes and capability.version == run.version:
        return inputs
    kept = {name: value for name, value in inputs.items() if name in capability.inputs}
    return parse_inputs(capability.inputs, {**kept, **changes}, read_files=False)
