"""Carries one attempt from a delivered id to its recorded end, for any kind of job."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

import structlog

from ...broker.broker import Broker
from ...broker.errors import LeaseLost, Unavailable
from ...broker.fleet.worker_registration import Assignment, WorkerRegistration
from ...broker.runs.lease import AttemptOutcome
from ...capabilities.errors import UsageError, kind_and_place
from ...capabilities.runs.result import ErrorInfo, Fault
from ...capabilities.secrets import Secrets
from ...surfaces.protocol import Surface
from ..replay.engine import replay
from ..replay.job import Again, AttemptResult, Finished, Job
from ..replay.journal import Journal, Released
from .drift import DriftMonitor
from .endings import close_runs, seal_evidence
from .journal import RedisJournal
from .lease_guard import WorkerSlot
from .storage_guard import StorageGuard

RenewSession = Callable[[], Awaitable[Surface]]
"""Closes the attempt's session, and opens a fresh one in its place."""
JobFunction = Callable[[Secrets, Surface, Journal, RenewSession], Awaitable[AttemptResult]]
JobFactory = Callable[[Broker, Assignment], JobFunction]
"""A kind of job. It is called off the event loop, and may read what it needs from Redis."""

_log = structlog.get_logger()


class PooledSession(Protocol):
    """An open session on an app, lent to one attempt at a time."""

    @property
    def surface(self) -> Surface: ...

    @property
    def secrets(self) -> Secrets: ...

    @property
    def alive(self) -> bool: ...


class SessionProvider(Protocol):
    """Lends sessions to attempts. The worker's `SessionPool` implements it."""

    async def check_out(self, assignment: Assignment, *, fresh: bool = False) -> PooledSession: ...

    async def check_in(self, session: PooledSession, *, keep: bool) -> None:
        """Return a session. Unless `keep`, it is closed and can send no further request."""
        ...

    async def discard(self, session: PooledSession) -> None:
        """Close a session that was kept, if its session slot has turned out to be lost."""
        ...


def replay_kind(broker: Broker, assignment: Assignment) -> JobFunction:
    run, spec = assignment.lease.run, assignment.spec
    capability = broker.registry.capability(run.capability, run.version)

    async def perform(
        secrets: Secrets, surface: Surface, journal: Journal, _: RenewSession
    ) -> AttemptResult:
        job = Job(
            capability,
            assignment.profile,
            spec.inputs,
            secrets,
            progress=assignment.lease.progress,
            unsettled_s=assignment.unsettled_s,
            cancelled=run.cancel,
            **spec.replay_options(),
        )
        return await replay(job, surface, journal)

    return perform


@dataclass(frozen=True, slots=True)
class _Execution:
    verdict: AttemptResult | None
    session: PooledSession | None


class AttemptRunner:
    """Takes a run's lease, runs its job in a session, and records the outcome."""

    def __init__(
        self,
        broker: Broker,
        registration: WorkerRegistration,
        sessions: SessionProvider,
        kinds: Mapping[str, JobFactory],
        loop: asyncio.AbstractEventLoop,
        storage: StorageGuard,
    ) -> None:
        self._storage = storage
        self._broker = broker
        self._registration = registration
        self._sessions = sessions
        self._kinds = kinds
        self._loop = loop
        self._drift = DriftMonitor(broker)
        self.journals: dict[str, RedisJournal] = {}
        """The journals of the attempts under way, by lease token."""

    def run(self, run_id: str, slot: WorkerSlot) -> str:
        """Run one attempt, blocking this thread. Returns the run's status, or why there is none."""
        try:
            assignment = self._registration.take(run_id)
            if assignment is None:
                return "not_taken"
            return self._run_attempt(assignment, slot)
        except (LeaseLost, Unavailable):
            _log.warning("run left to the keeper", run=run_id)
            return "lease_lost"
        except Exception as error:
            _log.error("attempt failed", run=run_id, error=kind_and_place(error))
            return "internal_error"

    def _run_attempt(self, assignment: Assignment, slot: WorkerSlot) -> str:
        lease, run = assignment.lease, assignment.lease.run
        journal = RedisJournal(self._broker, assignment, slot, self._storage)
        self.journals[lease.token] = journal
        execution, recorded = None, False
        try:
            perform = self._kinds[run.kind](self._broker, assignment)
            running = self._execute(assignment, perform, journal)
            execution = asyncio.run_coroutine_threadsafe(running, self._loop).result()
            if run.session_slot is None:
                # The next run need not wait for this one's evidence. But where sessions are
                # limited, the worker stays free for the run that will be routed to this session.
                slot.free()
            outcome = self._record(assignment, journal, execution.verdict)
            recorded = True
        finally:
            del self.journals[lease.token]
            if not recorded and execution and execution.session and run.session_slot is not None:
                asyncio.run_coroutine_threadsafe(
                    self._sessions.discard(execution.session), self._loop
                )
        slot.free()
        status = outcome.status
        if outcome.closing:
            close_runs(self._broker, [run.id])
            status = self._broker.runs.result(run.id).status
        _log.info("attempt", run=run.id, capability=run.capability, n=run.attempts, status=status)
        return status

    async def _execute(
        self, assignment: Assignment, perform: JobFunction, journal: RedisJournal
    ) -> _Execution:
        lease_guard, lease = journal.lease_guard, assignment.lease
        session: PooledSession | None = None
        verdict: AttemptResult | None = None

        async def renew() -> Surface:
            nonlocal session
            if session is not None:
                await self._sessions.check_in(session, keep=False)
            session = None
            session = await self._sessions.check_out(assignment, fresh=True)
            return session.surface

        async def run_job() -> AttemptResult:
            nonlocal session
            session = await self._sessions.check_out(assignment)
            return await perform(session.secrets, session.surface, journal, renew)

        running, stopped = (
            asyncio.create_task(run_job()),
            asyncio.create_task(lease_guard.stopped.wait()),
        )
        try:
            while not running.done():
                lease_guard.require_lease()
                if session and journal.parking.depth and not session.alive:
                    raise Fault("surface_lost", "The screen was lost while the run was parked.")
                await asyncio.wait(
                    (running, stopped), timeout=min(lease.left_s, 1), return_when="FIRST_COMPLETED"
                )
            verdict = running.result()
        except Released:
            lease_guard.stop("lost")
        except Exception as error:
            verdict = _result_after_error(error, assignment)
        if lease_guard.stop_reason and not isinstance(verdict, Finished):
            verdict = None
        stopped.cancel()
        running.cancel()
        if session is None:
            await asyncio.gather(running, return_exceptions=True)
        keep = (
            isinstance(verdict, Finished) and verdict.keep_session and not lease_guard.stop_reason
        )
        if session is not None:
            await self._sessions.check_in(session, keep=keep)
        await asyncio.gather(running, return_exceptions=True)
        journal.stop_flushing()
        return _Execution(verdict, session if keep else None)

    def _record(
        self, assignment: Assignment, journal: RedisJournal, verdict: AttemptResult | None
    ) -> AttemptOutcome:
        lease, run, stop_reason = (
            assignment.lease,
            assignment.lease.run,
            journal.lease_guard.stop_reason,
        )
        if stop_reason == "lost" or not lease.left_s:
            raise LeaseLost("The lease has expired.")
        if stop_reason == "suspended":
            return lease.suspend()
        if stop_reason == "storage_fault":
            message = "The commit was held, because its evidence could not be written."
            return lease.retry(ErrorInfo(code="worker_lost", message=message), 0)
        if verdict is None:
            return lease.retry(ErrorInfo(code="worker_lost", message="The worker was stopped."), 0)
        if isinstance(verdict, Again):
            return lease.retry(verdict.error, verdict.wait_s)
        result = run.result_of(verdict.ending, assignment.now_ms())
        events = journal.events
        if run.attempts > 1 or journal.parking.used or journal.cancelled or journal.claimed:
            lease.flush()
            events = None
        # Seal the evidence first, since whoever sees the result may open the evidence at once.
        result = seal_evidence(self._broker, run, result, events, assignment.profile.locale)
        outcome = lease.finish(result, keep_session=verdict.keep_session and not stop_reason)
        if run.kind == "replay":
            self._drift.note(result, journal.locators_used)
        return outcome


def _result_after_error(error: Exception, assignment: Assignment) -> AttemptResult:
    """The attempt's result after an error outside the engine, as when no session could be
    opened."""
    progress = assignment.lease.progress
    if isinstance(error, Fault):
        info = ErrorInfo(code=error.code, message=str(error))
    elif isinstance(error, UsageError):
        info = ErrorInfo(code="surface_lost", message=str(error))
    else:
        info = ErrorInfo(
            code="internal_error", message=f"Deskhand failed with {kind_and_place(error)}."
        )
    if info.code == "surface_lost" or progress.written != "none":
        return Again(progress, info)
    return Finished(progress.give_up(info))
