"""The engine for a caller that chooses steps one at a time, as discovery and repair do."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from ...capabilities.model.steps import DialogRule, Step
from ...capabilities.model.targets import Condition
from ...capabilities.policy.decide import decide
from ...capabilities.runs.live_view import Dialog
from ...capabilities.runs.progress import Delivery, Progress
from ...capabilities.runs.result import ErrorInfo, Fault
from ...surfaces.protocol import (
    DialogAnswer,
    Find,
    Found,
    Request,
    SocketEvent,
    Surface,
    Timer,
    View,
)
from .attempt import Attempt
from .commits.run_values import RunValues
from .job import Job
from .journal import Journal
from .policy.request_screen import RequestScreen
from .recorder import Screenshot
from .screen.waiting import WaitSpec, unsettled
from .steps.flow import Flow
from .steps.verify import await_answers, conclude

T = TypeVar("T")

StepWrapper = Callable[[Step, Callable[[], Awaitable[None]]], Awaitable[None]]
"""Called with a step, and with a function that performs the step as a replay would."""

WAIT_S = 30
"""How long the screen may take to settle, or to be searched."""
_STOPPED_BEFORE_SENDING = ("policy_denied", "unexpected_dialog", "value_rejected")


class StepRunner:
    """Performs steps that are not known in advance, under a replay's policy and commit rules."""

    def __init__(self, job: Job, surface: Surface, journal: Journal) -> None:
        self._attempt = attempt = Attempt(job, surface, journal)
        self._flow = _WrappedFlow(attempt)
        self._gate = _DialogRecordingGate(attempt)
        self.capability = job.capability
        self.profile = job.profile
        self.surface = surface
        self.journal = journal
        self.bindings = attempt.bindings
        self.clock = attempt.clock
        self.recorder = attempt.recorder
        self.dialogs = self._gate.dialogs
        """The dialogs that steps have opened since the caller last cleared this list."""

    @property
    def progress(self) -> Progress:
        return self._attempt.tracker.progress

    @property
    def delivery(self) -> Delivery:
        """What has become of the latest commit's requests."""
        return self._attempt.tracker.facts.delivery

    @property
    def has_acted(self) -> bool:
        """Whether the current step's action has been sent to the app."""
        return self._attempt.cursor.acted

    @property
    def has_logged_in(self) -> bool:
        """Whether the app has asked for the profile's login, and has accepted it."""
        return self._flow.has_logged_in

    @property
    def in_loop(self) -> bool:
        return bool(self._attempt.cursor.rounds)

    def is_current(self, step: Step) -> bool:
        """Whether this step was begun last, not counting a login's or an interruption's."""
        return self._attempt.cursor.main is step

    def note_new_inputs(self) -> None:
        """The caller has changed the job's inputs, which requests are searched for."""
        job = self._attempt.job
        values = RunValues(job.capability.inputs, job.inputs, job.profile.locale)
        self._attempt.requests.look_for(values)

    def wrap_steps(self, wrapper: StepWrapper) -> None:
        """Pass every step through `wrapper` from now on."""
        self._flow.wrapper = wrapper

    def screen_requests(self, screen: RequestScreen) -> None:
        """Ask `screen` about each request that may be a write from now on."""
        self._attempt.gate.screen = screen

    def leave_dialogs_open(self, *kinds: str) -> None:
        """From now on, leave exactly these kinds of dialog for a person to answer."""
        self._gate.left_open = kinds

    async def from_entry(self, work: Callable[[], Awaitable[T]]) -> T:
        """Open the entry page and do `work`. If the app asks for a login, log in and start over."""
        await self.surface.begin(self._gate)
        return await self._flow.logged_in(self.capability.entry, work)

    async def open(self, entry: str) -> None:
        """Go to an address as to an entry page, whatever state the present page is in."""
        await self._flow.actor.open(entry)

    async def replay(self, steps: Sequence[Step]) -> None:
        await self._flow.steps(steps)

    async def perform(self, step: Step) -> None:
        """Perform a step that the capability does not hold, and wait for the screen to settle."""
        if step.commit:
            # The caller has seen the reply to the previous commit, and chose to go on from it.
            self._attempt.tracker.saw_proof()
        self._attempt.cursor.begin_unplanned(step)
        await self._flow.step(step)
        await self.settle()

    def has_intended(self, step: Step) -> bool:
        """Whether the commit under way is this step's."""
        return self._attempt.tracker.awaits(step)

    async def may_have_written(self, step: Step, fault: Fault) -> bool:
        """After `perform` failed. A commit that is known to have sent nothing is withdrawn."""
        if not self._attempt.tracker.awaits(step):
            return False
        stopped = fault.code in _STOPPED_BEFORE_SENDING
        return not (stopped and await self.withdraw_commit("nothing left"))

    def clear_failure(self) -> None:
        """Forget a step that failed without writing, so that another can be tried."""
        self._attempt.gate.trouble = None
        self._attempt.entries.forget_unsent()

    async def withdraw_commit(self, reason: str) -> bool:
        """Take back the pending commit. False if one of its requests has already left."""
        return await self._attempt.tracker.withdraw(reason)

    async def confirm_commit(self) -> None:
        """The caller has seen proof of the last commit. Raises if its requests say otherwise."""
        await self._attempt.gate.clear()
        self._attempt.tracker.saw_proof()
        await conclude(self._attempt, self._flow.waiter)

    async def note_refusal(self, words: str) -> bool:
        """The caller has seen the app refuse the last commit. False if its answers leave doubt."""
        tracker = self._attempt.tracker
        await await_answers(self._attempt, self._flow.waiter, WAIT_S)
        tracker.saw_refusal("refused", words)
        return (await tracker.judge()).verdict == "refused"

    async def await_timers(self, most_s: float) -> None:
        """Let the timers run out that the page has set since the latest action, if they are due
        within `most_s`, and the page settle after them."""
        attempt, until = self._attempt, self.clock.now() + most_s

        def is_due(timer: Timer) -> bool:
            now = self.clock.now()
            is_new = timer.age_s <= now - attempt.cursor.acted_at < timer.page_age_s
            return is_new and not timer.repeats and now + max(timer.due_s, 0) < until

        if self.profile.traits.sees_requests:
            while any(map(is_due, await attempt.timers())):
                await attempt.changed(self.clock.now() + 0.1)
            await self.settle()

    def allows_request(self, method: str, url: str) -> bool:
        """Whether the policy lets this request leave outside a commit, with no approval."""
        subject = self._attempt.policy.request(method, url, commit=False)
        return decide(self.profile, subject).effect == "allow"

    async def settle(self) -> None:
        await self._flow.waiter.decide([], WAIT_S)

    async def within_time_limit(self, call: Awaitable[T]) -> T:
        """Raises `TimeoutError` after `WAIT_S`, or when the run's own time is up."""
        async with self.clock.limit(self._attempt.deadline(WAIT_S)):
            return await call

    async def holds(self, conditions: Sequence[Condition]) -> bool:
        """Whether the conditions hold once the screen has settled."""
        return (await self._flow.waiter.decide([conditions], WAIT_S))[0]

    async def comes_to_hold(self, condition: Condition, patience_s: float) -> bool:
        """Like `holds`, but a condition that is false is given `patience_s` to become true."""
        probes = self._attempt.probes()
        check = probes.check([condition])

        def judge(view: View, waited: float) -> list[bool] | None:
            holds = check.holds(view)
            return [holds] if view.settled and (holds or waited >= patience_s) else None

        spec = WaitSpec(probes, judge, lambda _: unsettled(), WAIT_S)
        return (await self._flow.waiter.until(spec))[0]

    async def find(self, finds: Sequence[Find], timeout_s: float = WAIT_S) -> list[Found]:
        """What each search matches, in one look at the screen."""
        probes = self._attempt.probes()
        answers = [probes.find(find) for find in finds]
        view = await self._attempt.look(probes, self._attempt.deadline(timeout_s))
        return [answer(view) for answer in answers]

    async def wait_for_change(self, deadline: float) -> None:
        await self._attempt.changed(deadline)

    async def raise_if_stopped(self) -> None:
        """Raises if the run was cancelled, is out of time, or is no longer this worker's."""
        await self._attempt.may_go_on()

    async def describe_failure(self, fault: Fault) -> ErrorInfo:
        """The error to report, with the step that was under way and a screenshot."""
        step, shot = self._attempt.cursor.step, Screenshot(None, "")
        if fault.code != "surface_lost" and self._attempt.view is not None:
            shot = await self.recorder.screenshot("failure", step)
        return self.recorder.error(fault, step, shot, None)

    def close(self) -> None:
        """Let no more requests leave the session."""
        self._attempt.gate.shut()


class _WrappedFlow(Flow):
    wrapper: StepWrapper | None = None

    async def step(self, step: Step, first_round: int = 0, later: Sequence[Step] = ()) -> None:
        perform = super().step
        if self.wrapper is None:
            await perform(step, first_round, later)
        else:
            # The targets of `later` steps are not prefetched, as the wrapper may replace them.
            await self.wrapper(step, lambda: perform(step, first_round))


class _DialogRecordingGate:
    """The run's gate, which also records dialogs: an unplanned step can't declare them ahead."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self.input_guard = attempt.gate.input_guard
        self.dialogs: list[Dialog] = []
        self.left_open: tuple[str, ...] = ()

    def dialog(self, dialog: Dialog) -> DialogAnswer | None:
        attempt, step = self._attempt, self._attempt.cursor.step
        if step is not None and step is attempt.cursor.main:
            self.dialogs.append(dialog)
            if dialog.kind in self.left_open:
                return None
            if dialog.kind == "alert" and step.dialog is None and len(self.dialogs) == 1:
                # An alert has only one answer, and the action behind it has already been taken.
                attempt.dialogs.before_action(DialogRule(answer="accept"))
        return attempt.gate.dialog(dialog)

    async def admit(self, request: Request) -> bool:
        return await self._attempt.gate.admit(request)

    def tracks(self, request: Request) -> bool:
        return self._attempt.gate.tracks(request)

    def release(self, request: Request) -> bool:
        return self._attempt.gate.release(request)

    def answered(self, request: Request, status: int | None) -> None:
        self._attempt.gate.answered(request, status)

    def socket(self, event: SocketEvent) -> None:
        self._attempt.gate.socket(event)
