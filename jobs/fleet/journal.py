"""The journal of an attempt on a worker, kept in Redis."""

import asyncio
from contextlib import suppress

from pydantic import JsonValue

from ...broker.broker import Broker
from ...broker.fleet.worker_registration import Assignment, LeaseRenewal
from ...broker.runs.records import moment
from ...capabilities.runs.progress import Progress
from ...capabilities.runs.result import Approval, Event, Fault, Handoff
from .. import screenshots
from ..evidence import Evidence
from ..replay.journal import (
    Claimed,
    CodeRequest,
    Fact,
    HandBack,
    LocatorUsed,
    LoginStarted,
    OperatorScreen,
    PastLogin,
    Released,
)
from .audits import Audits
from .lease_guard import LeaseGuard, WorkerSlot
from .parking import Parking
from .storage_guard import StorageGuard

_FLUSH_S = 0.4


class RedisJournal:
    """The engine's `Journal` on a worker. Use it only from the worker's event loop."""

    def __init__(
        self,
        broker: Broker,
        assignment: Assignment,
        slot: WorkerSlot,
        storage: StorageGuard | None = None,
    ) -> None:
        self._storage = storage
        self._assignment = assignment
        self._lease = assignment.lease
        self.lease_guard = LeaseGuard(assignment.lease, slot)
        park_s = broker.store.settings.park_s
        self.parking = Parking(self.lease_guard, assignment.profile, park_s, self.event)
        self._codes = broker.one_time_codes
        self._audits = Audits(broker, assignment, self.lease_guard)
        self.events: list[Event] = []
        """The events of this attempt, without those of earlier ones."""
        self.locators_used: list[LocatorUsed] = []
        self._flushing: asyncio.Task[None] | None = None
        self._flush_now = asyncio.Event()

    @property
    def cancelled(self) -> bool:
        return self.lease_guard.cancelled

    @property
    def claimed(self) -> bool:
        return self.lease_guard.claimed

    def renewed(self, renewal: LeaseRenewal) -> None:
        if not renewal.held:
            self.lease_guard.stop("lost")
            return
        self.lease_guard.cancelled |= renewal.cancelled
        self.lease_guard.update_lock(renewal.epoch, claimed=renewal.claimed)

    def event(self, kind: str, step: str | None, detail: dict[str, JsonValue]) -> None:
        at, attempt = moment(self._assignment.now_ms()), self._lease.run.attempts
        event = Event(at=at, attempt=attempt, kind=kind, step=step, detail=detail)
        self.events.append(event)
        self._lease.add(event)
        self._flush_soon()

    def report(self, fact: Fact) -> None:
        match fact:
            case LoginStarted():
                self._lease.past_login, self._lease.met_login = False, True
            case PastLogin():
                if self._assignment.probe and not self._lease.past_login:
                    self._flush_now.set()
                    self._flush_soon()
                self._lease.past_login = True
            case LocatorUsed():
                self.locators_used.append(fact)

    def _flush_soon(self) -> None:
        if self._flushing is None or self._flushing.done():
            self._flushing = asyncio.create_task(self._flush())

    def stop_flushing(self) -> None:
        """Events that are still buffered are sent with the call that ends the attempt."""
        if self._flushing is not None:
            self._flushing.cancel()

    async def attach(self, name: str, data: bytes) -> str:
        self.prove_ownership()
        run, profile = self._lease.run, self._assignment.profile
        evidence = Evidence(run.evidence or "")
        return await asyncio.to_thread(screenshots.attach, evidence, profile, run.id, name, data)

    def prove_ownership(self) -> None:
        self.lease_guard.require_lease()

    async def intend(self, progress: Progress) -> None:
        # A run that has begun to write goes on, since half a task is worse than no record of it.
        storage = self._storage if self._lease.progress.written == "none" else None
        if storage and await self.lease_guard.call(storage.check_evidence):
            raise self.lease_guard.stop("storage_fault")
        blocked_by = await self.lease_guard.call(lambda: self._lease.save(progress, intent=True))
        if blocked_by == "cancelled":
            self.lease_guard.cancelled = True
            raise Fault("cancelled", "The run was cancelled.")
        if blocked_by == "claimed":
            self.lease_guard.claimed = True
            raise Claimed("A person has claimed the run.")

    async def save(self, progress: Progress) -> None:
        await self.lease_guard.call(lambda: self._lease.save(progress, intent=False))

    async def hand_over(self, handoff: Handoff, visit: OperatorScreen) -> HandBack:
        return await self.parking.hand_over(handoff, visit)

    async def approve(self, approval: Approval) -> None:
        await self.parking.approve(approval)

    async def reserve_code(self, request: CodeRequest) -> int:
        return await self.lease_guard.call(
            lambda: self._codes.reserve(request.seed_id, request.earliest)
        )

    async def wants_audit(self, step: str) -> bool:
        return await self._audits.wanted(step)

    async def record_audit(self, step: str, *, found: bool) -> None:
        await self._audits.record(step, found=found)

    async def distrusts(self, step: str) -> bool:
        return await self._audits.distrusts(step)

    async def _flush(self) -> None:
        with suppress(Released):
            while self._lease.unsent or self._flush_now.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._flush_now.wait(), _FLUSH_S)
                if self._lease.unsent or self._flush_now.is_set():
                    self._flush_now.clear()
                    await self.lease_guard.call(self._lease.flush)
