"""What the fleet shows of itself."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from ..capabilities.model.base import Model, Values
from ..capabilities.runs.result import EXIT_CODES, ErrorCode, Result, Status

T = TypeVar("T")
Priority = Literal["high", "normal", "low"]


class Page(Model, Generic[T]):
    items: tuple[T, ...]
    cursor: str | None = None
    """Gives the next page; None on the last."""


class Published(Model):
    kind: Literal["capability", "profile"]
    name: str
    version: int | None = None
    changed: bool


class RunInfo(Model):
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
    """Rows that an earlier run with the same key stands for."""
    paused: bool
    complete: bool
    """All its rows were queued."""
    abandoned: bool = False
    """Its client stopped before all rows were queued."""

    @property
    def done(self) -> int:
        return sum(count for status, count in self.counts.items() if status in EXIT_CODES)

    @property
    def finished(self) -> bool:
        return (self.complete or self.abandoned) and self.done == self.total


class AppStatus(Model):
    app: str
    paused: bool
    quiet: bool
    breaker: ErrorCode | None = None
    """What opened it."""
    retry_at: datetime | None = None
    active: int
    sessions: int | None = None
    """Open ones, idle or not; counted only for an app that limits them."""


class WorkerInfo(Model):
    id: str
    host: str
    pid: int
    queues: tuple[str, ...]
    slots: int
    running: int
    parked: int
    draining: bool
    started_at: datetime


class KeeperInfo(Model):
    host: str
    pid: int


class QueueStatus(Model):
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
    id: str
    at: datetime
    by: str | None
    """None for the fleet itself, and for whoever holds its key."""
    action: str
    subject: str
    detail: str = ""


class Notice(Model):
    id: str
    at: datetime
    kind: Literal["finished", "needs_person"]
    run_id: str
    status: Status


class Histogram(Model):
    capability: str
    buckets: tuple[tuple[float, int], ...]
    """Each upper bound in seconds, with the runs at or below it. The last is infinity."""
    sum_s: float


class Metrics(Model):
    finished: tuple[tuple[str, str, Status, int], ...]
    """Capability, app, status and count."""
    durations: tuple[Histogram, ...]
    lost_leases: int
