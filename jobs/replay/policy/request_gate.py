"""The engine's answers to a surface that asks whether something may happen."""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

from ....capabilities.errors import DeskhandError
from ....capabilities.policy.decide import PolicyDecision, decide, watched_methods
from ....capabilities.policy.urls import url_matches
from ....capabilities.runs.live_view import Dialog
from ....capabilities.runs.result import Fault
from ....surfaces.protocol import DialogAnswer, Request, SocketEvent
from ..clock import Clock
from ..commits.exchanges import SAFE_METHODS, in_words
from ..commits.request_log import RequestLog
from ..commits.tracker import CommitTracker
from ..control_flow import ControlFlow, OutcomeShown, Rehearsed
from ..job import Job
from ..journal import Claimed, Journal
from ..recorder import Recorder
from ..screen.dialogs import Dialogs
from ..steps.cursor import Cursor
from .input_guard import RunInputGuard
from .request_screen import Outgoing, Screening
from .step_policy import StepPolicy


class RunGate:
    """Answers a surface's questions about requests and dialogs, by policy and the lease.

    It is called from the surface's own tasks, so what goes wrong here is kept in `trouble`,
    which the engine raises at its next move. No request leaves while there is any.
    """

    def __init__(
        self,
        job: Job,
        cursor: Cursor,
        policy: StepPolicy,
        tracker: CommitTracker,
        requests: RequestLog,
        dialogs: Dialogs,
        recorder: Recorder,
        journal: Journal,
        clock: Clock,
    ) -> None:
        self._job = job
        self._cursor = cursor
        self._policy = policy
        self._tracker = tracker
        self._requests = requests
        self._watched = watched_methods(job.profile)
        self._dialogs = dialogs
        self._recorder = recorder
        self._journal = journal
        self._clock = clock
        self._judging = asyncio.Lock()
        self._shut = False
        self.screen = job.request_screen
        self.trouble: Exception | None = None
        self._interruption: str | None = None
        self._operator_check: Callable[[Request], Awaitable[bool]] | None = None
        self.was_attended = False
        """An operator has held the screen during this attempt."""
        self.input_guard = RunInputGuard(
            cursor, recorder, journal, clock, lambda: self._operator_check is not None
        )

    def dialog(self, dialog: Dialog) -> DialogAnswer | None:
        if self._shut:
            return DialogAnswer(accept=dialog.kind == "beforeunload")
        if self._operator_check is not None:
            return None
        try:
            answer, trouble, interruption = self._dialogs.reply(dialog)
        except Fault as fault:
            answer, trouble, interruption = DialogAnswer(accept=False), fault, None
        self.trouble = self.trouble or trouble
        self._interruption = interruption or self._interruption
        self._recorder.event("dialog", self._cursor.step, type=dialog.kind, accepted=answer.accept)
        return answer

    async def admit(self, request: Request) -> bool:
        screening = self._screening(request)
        if screening == "block":
            self._recorder.event("request_blocked", self._cursor.step, what=in_words(request))
            return False
        if request.method in SAFE_METHODS and request.method not in self._watched:
            return not self._stops_requests()
        subject = self._policy.request(request.method, request.url, commit=self._tracker.in_flight)
        decision = decide(self._job.profile, subject)
        async with self._judging:
            try:
                if self._stops_requests():
                    return False
                if screening == "hold" and decision.effect != "deny":
                    await self._hold(request)
                    return True
                return await self._permits(decision, request)
            except (DeskhandError, ControlFlow) as trouble:
                self._note(trouble)
                return False

    def tracks(self, request: Request) -> bool:
        cursor = self._cursor
        asked_for = cursor.acted and cursor.main is not None and cursor.main.spec.sends
        if self._tracker.is_precaution and request.redirect_of is None:
            return False
        return self._requests.add(request, asked_for=asked_for, logging_in=cursor.logging_in)

    def release(self, request: Request) -> bool:
        if self._stops_requests():
            return False
        try:
            # Nothing is awaited from here on: a worker that was frozen finds out now.
            self._journal.prove_ownership()
        except DeskhandError as trouble:
            self._note(trouble)
            return False
        if self._requests.may_leave(request):
            return True
        self._recorder.event("repeat_held", self._cursor.step, what=in_words(request))
        return False

    def answered(self, request: Request, status: int | None) -> None:
        self._requests.answered(request, status)

    def socket(self, event: SocketEvent) -> None:
        self._requests.on_socket(event)

    async def clear(self) -> None:
        """Wait for any request that is being judged, and raise what went wrong meanwhile."""
        if self._judging.locked():
            async with self._judging:
                pass
        if trouble := self.trouble:
            if isinstance(trouble, OutcomeShown):
                self.trouble = None
            raise trouble

    def take_interruption(self) -> str | None:
        """The name of one that a dialog raised since the last call."""
        name, self._interruption = self._interruption, None
        return name

    @contextmanager
    def attended(self, check: Callable[[Request], Awaitable[bool]]) -> Generator[None]:
        """While an operator holds the screen, `check` says whether a request that writes may go."""
        self._operator_check, self.was_attended = check, True
        try:
            yield
        finally:
            self._operator_check = None

    def shut(self) -> None:
        """Let nothing more leave."""
        self._shut = True

    def _note(self, trouble: Exception) -> None:
        self.trouble = self.trouble or trouble
        self._clock.cut_short()

    def _stops_requests(self) -> bool:
        return self._shut or not isinstance(self.trouble, OutcomeShown | None)

    def _screening(self, request: Request) -> Screening:
        job, is_safe = self._job, request.method in SAFE_METHODS
        if self._cursor.logging_in or request.redirect_of or (is_safe and request.kind != "page"):
            return "pass"
        if not is_safe and request.kind not in ("page", "frame") and job.capability.block_requests:
            url = urlsplit(request.url)._replace(query="").geturl()
            base_url = job.profile.base_url or ""
            if any(url_matches(glob, url, base_url) for glob in job.capability.block_requests):
                return "block"
        if self.screen is None or self._requests.ignores(request):
            return "pass"
        carries_values = bool(self._requests.values_in(request))
        step, login = self._cursor.last_acted, job.profile.login
        if login and any(step is own for own in login.steps):
            step = None
        return self.screen(Outgoing(request, step, self._policy.under_way, carries_values))

    async def _hold(self, request: Request) -> None:
        """Make a commit of the step under way, whose request has turned out to be a write."""
        step, action = self._cursor.last_acted, self._policy.under_way
        assert step is not None
        control = f' "{action.controls[0]}"' if action.controls else ""
        what = f"{action.action}{control}, which sends {in_words(request)}"
        if self._job.rehearse:
            message = (
                f"A step that is no commit was stopped, as its request may be a write: {what}. "
                "If it writes nothing, name its control with --harmless NAME."
            )
            raise Fault("policy_denied", message, expected="no write")
        decision = decide(self._job.profile, replace(action, commit=True))
        self._policy.refuse_if_denied(decision, what)
        if self._tracker.progress.pending is not None:
            # The caller has seen the reply to the previous commit, and chose to go on from it.
            self._tracker.saw_proof()
            await self._tracker.judge()
        if self._tracker.progress.pending is not None:
            raise Fault("expectation_failed", "The previous write can't be taken as made.")
        await self._policy.get_approval(decision, step, what)
        await self._tracker.intend(self._cursor.intent(step))

    async def _permits(self, decision: PolicyDecision, request: Request) -> bool:
        what = f"{request.method} {request.url}"
        if self._operator_check is not None:
            if decision.effect != "allow":
                self._recorder.event("denied", what=what, by="operator")
                return False
            return request.method in SAFE_METHODS or await self._operator_check(request)
        if decision.effect == "deny" and decision.rule is None:
            # A forbidden origin. The surface knows whether that matters to the run.
            return False
        self._policy.refuse_if_denied(decision, what)
        if decision.effect == "require_approval":
            await self._approve_write(decision, what)
        return True

    async def _approve_write(self, decision: PolicyDecision, what: str) -> None:
        """A request that needs approval is a write, whether or not its step says `commit`."""
        tracker, step = self._tracker, self._cursor.main
        if self._cursor.logging_in or step is None:
            await self._policy.get_approval(decision, self._cursor.step, what)
            return
        if self._job.rehearse:
            raise Rehearsed
        intent = tracker.progress.pending or self._cursor.intent(step)
        if tracker.in_flight:
            await tracker.withdraw("its request waits for approval")
        await self._policy.get_approval(decision, step, what)
        if tracker.progress.pending is None:
            try:
                await tracker.intend(intent)
            except Claimed:
                message = "The run was claimed while a request of its own was about to leave."
                raise Fault("needs_operator", message) from None
            if not (step.commit or step.expect):
                # The run's success rests on it no more than on any other step without a check.
                tracker.saw_proof()
