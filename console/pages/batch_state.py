"""What a batch is doing or has come to, in the words of its badge."""

from typing import NamedTuple

from ...broker.views import BatchStatus
from ..api.fleet import FleetStatus
from ..services import Backend
from . import formatting


class BatchState(NamedTuple):
    """A badge's label and tone, and a sentence that explains it."""

    label: str
    tone: str
    reason: str = ""


def batch_state(backend: Backend, fleet: FleetStatus, batch: BatchStatus) -> BatchState:
    if batch.abandoned:
        return BatchState("Not all queued", "bad", "Its sender stopped part-way. Send it again.")
    if batch.finished:
        return _ending(batch)
    if batch.paused_itself:
        reason = "It paused itself, because too many rows failed one after another."
        return BatchState("Paused after failures", "bad", reason)
    if batch.paused:
        return BatchState("Paused", "wait")
    if batch.counts.get("queued") and (hold := _hold(backend, fleet, batch)):
        return hold
    if batch.complete and not (batch.counts.get("queued") or batch.counts.get("running")):
        return BatchState("Needs a person", "wait", "Its unfinished rows wait in the Inbox.")
    if batch.cancelled:
        reason = "Rows that have begun to write, and other users' runs, go on to their end."
        return BatchState("Cancelling", "wait", reason)
    return BatchState("Rehearsing" if batch.rehearsal else "Under way", "running")


def _ending(batch: BatchStatus) -> BatchState:
    def rows(count: int) -> str:
        return formatting.counted(count, "row")

    counts = batch.counts
    if doubts := counts.get("in_doubt"):
        reason = f"Somebody must look in the app for {rows(doubts)}."
        return BatchState(f"{doubts:,} in doubt", "doubt", reason)
    if batch.cancelled and (stopped := counts.get("aborted")):
        return BatchState("Cancelled", "wait", f"It was cancelled with {rows(stopped)} not done.")
    kind, note = ("Rehearsal", "Nothing was written.") if batch.rehearsal else ("Finished", "")
    shortfalls = {
        "failed": counts.get("failure"),
        "aborted": counts.get("aborted"),
        "skipped": batch.skipped,
    }
    for words, count in shortfalls.items():
        if count:
            tone = "bad" if words == "failed" else "wait"
            return BatchState(f"{kind}, {count:,} {words}", tone, note)
    if refused := counts.get("business_outcome"):
        return BatchState(kind, "wait", f"The app said no to {rows(refused)}. {note}".strip())
    return BatchState(kind, "rehearsed" if batch.rehearsal else "good", note)


def _hold(backend: Backend, fleet: FleetStatus, batch: BatchStatus) -> BatchState | None:
    """Why none of its queued rows can start."""
    for app in (each for each in fleet.apps if each.app == batch.app):
        if app.paused:
            return BatchState("Held: app paused", "wait", f"An operator has paused {app.app}.")
        if app.breaker:
            what = "login fails" if app.breaker == "login_failed" else "app down"
            reason = f"One run at a time tries {app.app} again, and the rest follow when it works."
            return BatchState(f"Held: {what}", "bad", reason)
        if app.quiet:
            return BatchState("Held: quiet hours", "wait", f"{app.app} takes no work just now.")
    broker = backend.broker
    first = broker.lists.runs("queued", batch=batch.id, limit=1).items
    for run in broker.runs.records([each.run_id for each in first]):
        if not any(queue.slots for queue in fleet.queues if queue.name == run.queue):
            return BatchState("Held: no worker", "wait", f"No worker serves {run.queue}.")
        if run.place == "held" and not batch.counts.get("running"):
            reason = f"Its next row is also in batch {run.control}, which is paused."
            return BatchState("Held by another batch", "wait", reason)
    return None
