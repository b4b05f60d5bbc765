"""What an attempt knows of its lease and its lock, on the worker's event loop."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, Protocol, TypeVar

from ...broker.errors import LeaseLost
from ...broker.runs.lease import Lease
from ..replay.journal import Released

T = TypeVar("T")
StopReason = Literal["lost", "suspended", "worker_stopping", "storage_fault"]
"""Why an attempt ends with no result: its lease is lost, its run waits for approval without a
worker, the worker is stopping, or evidence can't be written."""


class WorkerSlot(Protocol):
    """One of the worker's concurrent slots, as the attempt that holds it sees it."""

    def park(self) -> bool:
        """Let another run have the slot. False if too many are parked already."""
        ...

    def unpark(self) -> None: ...

    def free(self) -> None: ...

    @property
    def draining(self) -> bool: ...


class LeaseGuard:
    """Stops an attempt from acting once its lease is gone, and tracks cancels and claims."""

    def __init__(self, lease: Lease, slot: WorkerSlot) -> None:
        self.lease = lease
        self.slot = slot
        self.cancelled = lease.run.cancel
        self.claimed = False
        self.stop_reason: StopReason | None = None
        self.stopped = asyncio.Event()
        self._epoch = lease.run.epoch
        self._notified = asyncio.Event()

    def update_lock(self, epoch: int, *, claimed: bool) -> None:
        """Note whether an operator holds the lock. Replies can arrive out of order, hence the
        epoch."""
        if epoch >= self._epoch:
            self._epoch, self.claimed = epoch, claimed

    def stop(self, why: StopReason) -> Released:
        """Stop the attempt from acting on the app. Returns the exception for the caller to
        raise."""
        self.stop_reason = self.stop_reason or why
        self.stopped.set()
        return Released("The attempt no longer holds its run.")

    def require_lease(self) -> None:
        if self.stop_reason or not self.lease.left_s:
            raise self.stop("lost")

    async def call(self, blocking: Callable[[], T]) -> T:
        self.require_lease()
        try:
            return await asyncio.to_thread(blocking)
        except LeaseLost:
            raise self.stop("lost") from None

    def notify(self) -> None:
        self._notified.set()
        self._notified = asyncio.Event()

    def next_notification(self) -> asyncio.Event:
        """An event that the next notification sets. Get it before polling, so that none is
        missed."""
        return self._notified


async def pause(until: asyncio.Event, at_most_s: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(at_most_s):
            await until.wait()
