"""One run in this process, with no services: its journal is the evidence folder."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from datetime import UTC, datetime

from pydantic import JsonValue

from ...capabilities.errors import UsageError
from ...capabilities.runs.progress import Ending, Progress
from ...capabilities.runs.result import Approval, ErrorInfo, Event, Fault, Handoff, Result
from ...surfaces.protocol import Surface
from .. import screenshots
from ..evidence import Evidence
from ..replay.engine import as_fault, replay
from ..replay.job import Again, AttemptResult, Job
from ..replay.journal import CodeRequest, Fact, HandBack, OperatorScreen
from ..replay.local_codes import reserve_code
from ..replay.retry import attempts_allowed

SessionFactory = Callable[[], AbstractAsyncContextManager[Surface]]
Operator = Callable[[Handoff, OperatorScreen], Awaitable[HandBack]]


class LocalRun:
    """Runs the attempts, and is their journal."""

    claimed = False

    def __init__(
        self,
        run_id: str,
        job: Job,
        evidence: Evidence,
        *,
        approved: bool = False,
        operator: Operator | None = None,
    ) -> None:
        self._run_id = run_id
        self._job = job
        self._evidence = evidence
        self._approved = approved
        self._operator = operator
        self._events: list[Event] = []
        self._progress = job.progress
        self._attempts = 0
        self._intended = False
        self._work: asyncio.Task[Ending] | None = None
        self._submitted_at = datetime.now(UTC)
        self.cancelled = False

    async def run(self, sessions: SessionFactory) -> Result:
        self._work = asyncio.create_task(self._attempt_until_over(sessions))
        try:
            ending = await self._work
        except asyncio.CancelledError:
            if not self.cancelled:
                raise
            error = ErrorInfo(code="cancelled", message="The run was interrupted.")
            ending = self._progress.give_up(error)
        self.event("finished", None, {"status": ending.status, "written": ending.written})
        try:
            return self._seal(ending)
        except OSError:
            # What was written to the app matters more than its record.
            return self._result(ending).model_copy(update={"evidence": None})

    def interrupt(self) -> bool:
        """Stop at once, or else, the first time, find out what was written: then it says True."""
        looks_first = not self.cancelled and self._progress.written in ("unknown", "all")
        self.cancelled = True
        if self._work is not None and not looks_first:
            self._work.cancel()
        return looks_first

    async def _attempt_until_over(self, sessions: SessionFactory) -> Ending:
        profile, faults, settled_at = self._job.profile, 0, 0.0
        now = asyncio.get_running_loop().time
        while True:
            self._attempts += 1
            self._intended = False
            self.event("attempt", None, {})
            unsettled_s = max(0, settled_at - now())
            job = replace(self._job, progress=self._progress, unsettled_s=unsettled_s)
            verdict = await self._attempt(job, sessions)
            if not isinstance(verdict, Again):
                return verdict.ending
            progress = self._progress = verdict.progress
            if self._intended:
                settled_at = now() + profile.settle_s
            faults += verdict.wait_s is None
            most = attempts_allowed(profile, progress)
            # Whoever is at the terminal would rather hear at once that the app is away.
            if progress.written == "none" or faults >= most:
                return progress.give_up(verdict.error)
            if progress.pending and faults >= profile.max_attempts and not progress.stop:
                self._progress = progress.model_copy(update={"stop": verdict.error})
            if verdict.wait_s is not None:
                await asyncio.sleep(max(0, settled_at - now()) if verdict.wait_s else 0)
            elif not self._intended:
                await asyncio.sleep(min(0.25 * 2 ** (faults - 2), 2))

    async def _attempt(self, job: Job, sessions: SessionFactory) -> AttemptResult:
        verdict: AttemptResult | None = None
        try:
            async with sessions() as surface:
                verdict = await replay(job, surface, self)
        except Exception as error:
            if isinstance(error, UsageError) and self._attempts == 1 and verdict is None:
                raise
            # A session that fails as it closes changes nothing of what was done in it.
            fault = as_fault(error)
            return verdict or Again(self._progress, ErrorInfo(code=fault.code, message=str(fault)))
        return verdict

    def event(self, kind: str, step: str | None, detail: dict[str, JsonValue]) -> None:
        self._events.append(
            Event(at=datetime.now(UTC), attempt=self._attempts, kind=kind, step=step, detail=detail)
        )

    async def attach(self, name: str, data: bytes) -> str:
        return screenshots.attach(self._evidence, self._job.profile, self._run_id, name, data)

    def report(self, fact: Fact) -> None:
        """A local run has no circuit breaker and no drift counts to update."""

    def prove_ownership(self) -> None:
        """No other process can take this run."""

    async def intend(self, progress: Progress) -> None:
        if self.cancelled:
            raise Fault("cancelled", "The run was interrupted.")
        await self.save(progress)

    async def save(self, progress: Progress) -> None:
        intends = progress.pending is not None and self._progress.pending is None
        # Should this process be killed, the folder already says what may have been written.
        message = "The process ended before the run did."
        step = progress.pending and progress.pending.step
        try:
            self._seal(progress.give_up(ErrorInfo(code="worker_lost", step=step, message=message)))
            _flush(self._evidence.location)
        except OSError as error:
            if intends:
                reason = f"The intent to commit can't be recorded in the evidence: {error}."
                raise Fault("limit_exceeded", reason) from None
        self._intended |= intends
        self._progress = progress

    async def hand_over(self, handoff: Handoff, visit: OperatorScreen) -> HandBack:
        if self._operator is None:
            raise Fault(
                "needs_operator",
                f"A person is needed: {handoff.reason} Run it with --headed, or through the queue.",
                expected="an operator",
            )
        try:
            async with asyncio.timeout(self._job.profile.handoff_timeout_s):
                return await self._operator(handoff, visit)
        except TimeoutError:
            raise Fault("needs_operator", f"Nobody came: {handoff.reason}") from None

    async def approve(self, approval: Approval) -> None:
        if not self._approved:
            raise Fault(
                "approval_required",
                f"This needs approval: {approval.action}. {approval.reason} Pass --commit to give "
                "it, or --rehearse to stop before a commit.",
                expected="an approval",
            )

    async def reserve_code(self, request: CodeRequest) -> int:
        return reserve_code(request)

    async def wants_audit(self, step: str) -> bool:
        return False

    async def record_audit(self, step: str, *, found: bool) -> None:
        """Only a fleet remembers one run in the next."""

    async def distrusts(self, step: str) -> bool:
        return False

    def _seal(self, ending: Ending) -> Result:
        job, result = self._job, self._result(ending)
        self._evidence.seal(job.capability, result, self._events, job.inputs, job.profile.locale)
        return result

    def _result(self, ending: Ending) -> Result:
        job, now = self._job, datetime.now(UTC)
        return Result(
            run_id=self._run_id,
            capability=job.capability.id,
            version=job.capability.version,
            app=job.profile.app,
            attempts=self._attempts,
            submitted_at=self._submitted_at,
            finished_at=now,
            duration_ms=round((now - self._submitted_at).total_seconds() * 1000),
            evidence=self._evidence.location,
            **dict(ending),
        )


def _flush(location: str) -> None:
    """An intent must survive a power cut. An object store has it once it has answered."""
    if "://" in location:
        return
    for path in (*(entry.path for entry in os.scandir(location)), location):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
