"""One attempt's parts, put together, and its bounded calls to the surface."""

from collections.abc import Coroutine, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from ...capabilities.runs.result import Fault
from ...surfaces.large_pages import ShowsPages
from ...surfaces.protocol import Act, Acted, Element, Learner, Surface, Timer, View
from .bindings import Bindings
from .clock import Clock
from .commits.request_log import RequestLog
from .commits.run_values import RunValues
from .commits.tracker import CommitTracker
from .job import Job
from .journal import Journal
from .policy.request_gate import RunGate
from .policy.step_policy import StepPolicy
from .recorder import Recorder
from .screen.dialogs import Dialogs
from .screen.prefetch import Prefetch
from .screen.probes import Probes
from .screen.refusals import Refusals
from .steps.cursor import Cursor
from .steps.entries import FieldEntries
from .steps.list_collector import ListCollector

T = TypeVar("T")

_LEAST_LOOK_S = 1.0
_LEAST_SLOW_LOOK_S = 20.0
"""Reading a desktop by OCR takes seconds."""
_LARGE_PAGE_S = 60.0
_CANCEL_POLL_S = 0.25


class Attempt:
    """Builds the parts of one attempt, and puts a time limit on each call to the surface."""

    def __init__(self, job: Job, surface: Surface, journal: Journal) -> None:
        self.job = job
        self.capability = job.capability
        self.profile = job.profile
        self.surface = surface
        self.journal = journal
        self.clock = Clock()
        self.cursor = Cursor(job.capability)
        self.entries = FieldEntries()
        self.prefetch = Prefetch(surface)
        self.bindings = bindings = Bindings(job)
        self.lists = ListCollector(job.capability, bindings)
        self.dialogs = Dialogs(job.capability, bindings)
        self.recorder = recorder = Recorder(job, bindings, surface, journal)
        self.refusals = Refusals(job.profile.refusal, bindings)
        values = RunValues(job.capability.inputs, job.inputs, job.profile.locale)
        self.requests = requests = RequestLog(job.profile, values)
        self.tracker = tracker = CommitTracker(
            job.progress,
            job.capability.steps,
            requests,
            bindings,
            journal,
            sees_requests=surface.traits.sees_requests,
        )
        self.policy = policy = StepPolicy(job, self.cursor, bindings, recorder, journal, self.clock)
        self.gate = RunGate(
            job, self.cursor, policy, tracker, requests, self.dialogs, recorder, journal, self.clock
        )
        self.view: View | None = None
        """The screen as the latest look saw it."""

    async def begin(self, *, fresh: bool = False) -> None:
        """Start, or start over, from a session with only its login. `fresh` is for a reconcile."""
        self.view = None
        await self._call(self.surface.begin(self.gate, fresh=fresh), self.clock.now() + 30)

    async def end(self) -> None:
        """Let nothing more leave the session."""
        self.gate.shut()
        with suppress(Fault):
            await self.surface.end()

    async def timers(self) -> Sequence[Timer]:
        return await self._call(self.surface.timers(), self.clock.now() + 10)

    def probes(self) -> Probes:
        return Probes(self.bindings, self.profile.base_url or "", self.dialogs.seen)

    def deadline(self, timeout_s: float) -> float:
        return min(self.clock.now() + timeout_s, self.capability.timeout_s)

    async def look(self, probes: Probes, deadline: float) -> View:
        await self.may_go_on()
        looking = self.prefetch.look(probes)
        slow = self.surface.traits.slow_finds
        least = self.clock.now() + (_LEAST_SLOW_LOOK_S if slow else _LEAST_LOOK_S)
        try:
            self.view = await self._call(looking, max(deadline, least))
        except Fault as fault:
            is_large = isinstance(self.surface, ShowsPages) and self.surface.shows_large_page
            if fault.code != "timeout" or not is_large:
                raise
            # The app has answered, and the browser is still laying the answer out.
            self.view = await self._call(self.prefetch.look(probes), self.deadline(_LARGE_PAGE_S))
        await self.gate.clear()
        return self.view

    async def changed(self, deadline: float) -> None:
        self.prefetch.forget()
        wait_s = min(max(deadline - self.clock.now(), 0), _CANCEL_POLL_S)
        await self._call(self.surface.changed(wait_s), max(deadline, self.clock.now()) + 5)

    async def act(self, act: Act, deadline: float) -> Acted:
        self.journal.prove_ownership()
        self.prefetch.forget()
        if self.surface.traits.slow_finds:
            deadline = max(deadline, self.clock.now() + _LEAST_SLOW_LOOK_S)
        return await self._call(self.surface.act(act), deadline)

    async def learn(self, element: Element | None, *, right: bool) -> None:
        if self.surface.traits.slow_finds and isinstance(self.surface, Learner):
            await self.surface.learn(element, right=right)

    async def may_go_on(self) -> None:
        await self.gate.clear()
        self.journal.prove_ownership()
        if self.clock.now() >= self.capability.timeout_s:
            raise self._timeout()
        # Once a write is under way or complete, the truth about it matters more than stopping.
        if self.is_cancelled and self.tracker.progress.written in ("none", "partial"):
            raise Fault("cancelled", "The run was cancelled.")

    @property
    def is_cancelled(self) -> bool:
        return self.job.cancelled or self.journal.cancelled

    async def _call(self, call: Coroutine[Any, Any, T], deadline: float) -> T:
        try:
            async with self.clock.limit(deadline):
                return await call
        except (TimeoutError, Fault) as error:
            # A page that fails to load because the gate held it back is not the app's fault.
            await self.gate.clear()
            raise (error if isinstance(error, Fault) else self._timeout()) from None

    def _timeout(self) -> Fault:
        limit = self.capability.timeout_s
        if self.clock.now() >= limit:
            message = f"The run did not finish within its {limit:g} s (timeout_s)."
            return Fault("timeout", message, expected=f"the end of the run within {limit:g} s")
        return Fault(
            "timeout",
            "The app did not answer within the step's timeout_s.",
            expected="an answer from the app",
        )
