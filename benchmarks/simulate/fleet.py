"""Carries one run through its attempts as the fleet does, and crashes them on cue.

The fleet's retry policy is in Lua, so it is restated here: see `again.lua`, `sweep.lua` and
`another_attempt` in `_attempt.lua`.
"""

import asyncio
from collections.abc import Callable
from random import Random

from pydantic import JsonValue

from ...capabilities.runs.progress import Ending, Progress
from ...capabilities.runs.result import Approval, ErrorInfo, Fault, Handoff
from ...capabilities.secrets import Secrets
from ...jobs.replay.engine import replay
from ...jobs.replay.job import AttemptResult, Finished, Job
from ...jobs.replay.journal import CodeRequest, Fact, HandBack, OperatorScreen, Released
from ...jobs.replay.retry import attempts_allowed
from ...surfaces.memory.surface import LIKE_A_BROWSER, LIKE_A_DESKTOP, MemorySurface
from ...surfaces.protocol import Request
from .app import OrderApp
from .operators import ScriptedOperator
from .recipes import capability_for, inputs_for, profile_for
from .scenario import Crash, Scenario

_LEASE_S = 15
_STALL_S = 100
_MOST_ATTEMPTS = 50
_WORKER_LOST = ErrorInfo(code="worker_lost", message="The worker died or hung.")
_CANCELLED = ErrorInfo(code="cancelled", message="The run was cancelled.")


class EndlessRetries(Exception):
    """The run keeps asking for attempts that are not counted."""


class Run:
    """What the broker keeps of a run from one attempt to the next."""

    def __init__(
        self, scenario: Scenario, app: OrderApp, random: Random, log: Callable[[str], None]
    ) -> None:
        self.scenario = scenario
        self.log = log
        self.operator = ScriptedOperator(scenario, log)
        self.progress = Progress()
        self.cancelled = False
        self.distrusted = scenario.distrusted
        self.attempts = 0
        self.internal_errors: list[str] = []
        self._app = app
        self._random = random
        self._profile = profile_for(scenario.shape)
        self._loop = asyncio.get_running_loop()
        self._settled_at = 0.0

    async def finish(self) -> Ending:
        faults = 0
        while self.attempts < _MOST_ATTEMPTS:
            verdict = await self._attempt()
            if isinstance(verdict, Finished):
                return verdict.ending
            wait_s = verdict.wait_s if verdict else 0
            faults += verdict is None or wait_s is None
            if wait_s is None:
                wait_s = min(2**faults, 60) * self._random.uniform(0.5, 1)
            pending = self.progress.pending
            most = attempts_allowed(self._profile, self.progress)
            if (pending and not pending.reconcilable) or faults >= most:
                return self.progress.give_up(verdict.error if verdict else _WORKER_LOST)
            if self.cancelled and not pending:
                return self.progress.give_up(_CANCELLED)
            await asyncio.sleep(wait_s)
        raise EndlessRetries(f"The run has not ended after {_MOST_ATTEMPTS} attempts.")

    async def _attempt(self) -> AttemptResult | None:
        """None if the lease was lost."""
        scenario, crashes = self.scenario, self.scenario.crashes
        crash = crashes[self.attempts] if self.attempts < len(crashes) else None
        self.attempts += 1
        self.log(f"ATTEMPT {self.attempts}")
        traits = LIKE_A_DESKTOP if scenario.transport == "desktop" else LIKE_A_BROWSER
        surface = MemorySurface(self._app, traits, scenario.patience_s)
        for url, response in self._app.stale_lists().items():
            surface.network.remember(url, response)
        job = Job(
            capability_for(scenario.shape),
            self._profile,
            inputs_for(scenario),
            Secrets(self._profile, environ={}),
            rehearse=scenario.rehearse,
            progress=self.progress,
            unsettled_s=max(0, self._settled_at - self._loop.time())
            if self.progress.pending
            else 0,
            cancelled=self.cancelled,
        )
        attempt = _Attempt(self, surface, crash)
        verdict = await attempt.play(job)
        if attempt.killed:
            await asyncio.sleep(self._random.uniform(0, _LEASE_S))
        if attempt.wrote:
            self._settled_at = self._loop.time() + self._profile.settle_s
        return verdict


class _Attempt:
    """One attempt's worker, and its journal."""

    claimed = False

    def __init__(self, run: Run, surface: MemorySurface, crash: Crash | None) -> None:
        self._run = run
        self._surface = surface
        self._loop = asyncio.get_running_loop()
        self._outcome: asyncio.Future[AttemptResult | None] = self._loop.create_future()
        self._work: asyncio.Task[None] | None = None
        self._crash = crash
        self._calls = 0
        self.wrote = False
        self.killed = False
        if crash and crash.kind == "stall":
            self._crash, surface.network.connect_s = None, self._stall

    async def play(self, job: Job) -> AttemptResult | None:
        self._work = self._loop.create_task(self._replay(job))
        return await self._outcome

    async def _replay(self, job: Job) -> None:
        try:
            verdict = await replay(job, self._surface, self)
            self.prove_ownership()
        except Released:
            return
        except Exception as error:
            if self._outcome.done():
                raise
            self._outcome.set_exception(error)
            return
        if not (isinstance(verdict, Finished) and verdict.keep_session):
            self._close_session()
        self._outcome.set_result(verdict)

    def _close_session(self) -> None:
        # A desktop's app outlives the worker that drove it.
        if not self._surface.traits.shared_screen:
            self._surface.close()

    def _count_call(self) -> None:
        crash = self._crash
        if crash is None or (crash.after_intent and not self.wrote):
            return
        self._calls += 1
        if self._calls > crash.call:
            self._crash = None
            if crash.after_s:
                self._loop.call_later(crash.after_s, self._strike, crash.kind)
            else:
                self._strike(crash.kind)

    def _stall(self, request: Request) -> float:
        if self._outcome.done() or b"Reference" not in request.body or not self.wrote:
            return 0
        self._loop.call_later(5, self._strike, "lease")
        return _STALL_S

    def _strike(self, kind: str) -> None:
        if self._outcome.done():
            return
        self._run.log(f"CRASH {kind}")
        if kind == "cancel":
            self._run.cancelled = True
        elif kind == "browser":
            self._loop.call_soon(self._surface.close)
        else:
            self._outcome.set_result(None)
        if kind == "kill" and self._work:
            self.killed = True
            self._loop.call_soon(self._close_session)
            self._loop.call_soon(self._work.cancel)

    @property
    def cancelled(self) -> bool:
        return self._run.cancelled

    def event(self, kind: str, step: str | None, detail: dict[str, JsonValue]) -> None:
        self._count_call()
        if detail.get("code") == "internal_error":
            self._run.internal_errors.append(str(detail.get("message")))
        if kind != "screenshot":
            self._run.log(f"{kind} {step or ''} {detail or ''}")

    async def attach(self, name: str, data: bytes) -> str:
        self.prove_ownership()
        return name

    def report(self, fact: Fact) -> None:
        """The simulation has no circuit breaker and no drift counts to update."""

    def prove_ownership(self) -> None:
        self._count_call()
        if self._outcome.done():
            raise Released("The attempt no longer holds its run.")

    async def intend(self, progress: Progress) -> None:
        if self.cancelled:
            raise Fault("cancelled", "The run was cancelled.")
        await self._record(progress, writes=progress.pending is not None)

    async def save(self, progress: Progress) -> None:
        pending = progress.pending
        await self._record(progress, writes=pending not in (None, self._run.progress.pending))

    async def _record(self, progress: Progress, *, writes: bool) -> None:
        self.prove_ownership()
        self._run.progress = progress
        self.wrote |= writes
        self._run.log(f"progress: written {progress.written}")
        await asyncio.sleep(0.001)
        self.prove_ownership()

    async def hand_over(self, handoff: Handoff, visit: OperatorScreen) -> HandBack:
        try:
            wish = await self._run.operator.attend(visit, self._surface)
        except Fault as fault:
            self._run.cancelled |= fault.code == "cancelled" and not self._outcome.done()
            raise
        self.prove_ownership()
        return wish

    async def approve(self, approval: Approval) -> None:
        raise Fault("approval_required", "The simulated profile allows every commit.")

    async def reserve_code(self, request: CodeRequest) -> int:
        return request.earliest

    async def wants_audit(self, step: str) -> bool:
        return self._run.scenario.audited and not self._run.distrusted

    async def record_audit(self, step: str, *, found: bool) -> None:
        self._run.distrusted |= not found

    async def distrusts(self, step: str) -> bool:
        return self._run.distrusted
