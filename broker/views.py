"""Read-only views of the fleet, for the client, the command line and the console."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from ..capabilities.model.base import Model, Values
from ..capabilities.runs.alert_kinds import AlertKind
from ..capabilities.runs.result import EXIT_CODES, ErrorCode, Result, Status

T = TypeVar("T")
Priority = Literal["high", "normal", "low"]


class Page(Model, Generic[T]):
    """One page of a list, with the cursor for the next."""

    items: tuple[T, ...]
    cursor: str | None = None
    """Gives the next page; None on the last."""


class Published(Model):
    """What publishing a file did. `changed` is false if the same content was already there."""

    kind: Literal["capability", "profile"]
    name: str
    version: int | None = None
    changed: bool


class RunInfo(Model):
    """A run's result so far, with what was submitted and who has it now."""

    result: Result
    kind: str
    inputs: Values
    """Not masked."""
    tags: tuple[str, ...]
    priority: Priority
    submitter: str | None
    worker: str | None
    epoch: int
    holder: str | None
    """The person who holds the ownership lock."""
    cancelling: bool


class BatchStatus(Model):
    """A batch, and how many of its rows have each status."""

    id: str
    name: str
    capability: str
    version: int
    app: str
    submitter: str | None
    created_at: datetime
    total: int
    counts: dict[Status, int]
    followed: int
    """Rows that were not queued, because an earlier run has the same key."""
    paused: bool
    complete: bool
    """All its rows were queued."""
    abandoned: bool = False
    """Its client stopped before all rows were queued."""
    cancelled: bool = False
    paused_itself: bool = False
    """It is paused because too many rows failed one after another."""
    rehearsal: bool = False
    skipped: int = 0
    """Rows of its file that were left out for their faults. They are not in `total`."""
    left_out: int = 0
    """Rows of its file that are no run, such as a total. They are not in `total`."""
    source_run: str | None = None
    """In a chain, the run whose list output gave the rows."""
    source_batch: str | None = None
    """Or the batch whose runs' list outputs did."""

    @property
    def done(self) -> int:
        return sum(count for status, count in self.counts.items() if status in EXIT_CODES)

    @property
    def finished(self) -> bool:
        return (self.complete or self.abandoned) and self.done == self.total


class AppStatus(Model):
    """Whether an app's runs may start now, and how many are under way."""

    app: str
    paused: bool
    quiet: bool
    breaker: ErrorCode | None = None
    """The error that opened the app's circuit breaker, if it is open."""
    retry_at: datetime | None = None
    active: int
    sessions: int | None = None
    """Open sessions, idle or not. Counted only for an app that limits them."""


class WorkerInfo(Model):
    """A live worker, as its latest heartbeat describes it."""

    id: str
    host: str
    pid: int
    queues: tuple[str, ...]
    slots: int
    running: int
    parked: int
    draining: bool
    held: bool = False
    """It takes no runs, because of a storage fault."""
    started_at: datetime


class LostWorker(Model):
    """A worker that stopped answering without signing off."""

    host: str
    pid: int
    last_seen: datetime
    runs: int
    """How many runs it held then."""


class KeeperInfo(Model):
    """A live keeper process."""

    host: str
    pid: int


class QueueStatus(Model):
    """How many runs wait in a queue, for how long, and how many worker slots serve it."""

    name: str
    depth: int
    oldest_s: float
    slots: int

    @property
    def surface(self) -> str:
        return self.name.partition(".")[2]


class DistrustedReconcile(Model):
    """A reconcile that missed a record which had just been written. It allows no second send."""

    capability: str
    version: int
    step: str
    run_id: str
    """The run whose record it missed."""
    since: datetime


class AuditEntry(Model):
    """One line of the audit log: who did what, to which run, batch, app or user."""

    id: str
    at: datetime
    by: str | None
    """None if the fleet did it by itself, or if the caller gave no name."""
    action: str
    subject: str
    detail: str = ""
    automatic: bool = False
    """The fleet did it by itself."""


class Notice(Model):
    """Says that a run has finished or needs a person. Webhook messages are made from these."""

    id: str
    at: datetime
    kind: Literal["finished", "needs_person"]
    run_id: str
    status: Status


class BatchNotice(Model):
    """Says that a batch has finished, or has paused itself after failures."""

    id: str
    at: datetime
    kind: Literal["batch_finished", "batch_paused"]
    batch_id: str
    capability: str
    version: int
    app: str
    counts: dict[Status, int]
    """As they were at that moment."""
    complete: bool


class RaisedAlert(Model):
    """A line for the next alert."""

    id: str
    kind: AlertKind
    text: str


class Histogram(Model):
    """The durations of one capability's runs, in Prometheus's cumulative buckets."""

    capability: str
    buckets: tuple[tuple[float, int], ...]
    """Each upper bound in seconds, with the runs at or below it. The last is infinity."""
    sum_s: float


class Metrics(Model):
    """The fleet's counters since it was first started."""

    finished: tuple[tuple[str, str, Status, int], ...]
    """Capability, app, status and count."""
    durations: tuple[Histogram, ...]
    lost_leases: int
