"""The worker's tie to the person who teaches: their screen, their commands and their approvals.

The run stays parked for the whole teaching, so that the teacher also sees a planner at work.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from typing import Any, NamedTuple

from ....broker.errors import Unavailable
from ....broker.fleet.teachings import TeachingStore
from ....broker.store import new_id
from ....capabilities.model.profile import AppProfile
from ....capabilities.runs.live_view import Frame, OperatorInput
from ....capabilities.runs.progress import Progress
from ....capabilities.runs.result import Approval, Fault, Handoff
from ...replay.journal import HandBack, Journal, OperatorScreen
from ..explore.journal import DiscoveryJournal
from ..explore.recording import Recording
from .messages import Command, Question, Stage, TeachingState

_POLL_S = 0.1
_ANSWERS = ("approve", "decline", "harmless")
_RECORDING: tuple[Stage, ...] = ("doing", "finding")


class PendingCommand(NamedTuple):
    """A command whose sender waits for `Teacher.answer`."""

    id: str
    command: Command


class Teacher(DiscoveryJournal):
    """The journal of a teaching, and the `OperatorScreen` that its teacher works on."""

    def __init__(self, journal: Journal, profile: AppProfile, store: TeachingStore, run_id: str):
        super().__init__(journal)
        self._store = store
        self._run_id = run_id
        rules = profile.policy.rules
        self._approver_rules = {rule.id for rule in rules if rule.effect == "require_approval"}
        self.stage: Stage = "starting"
        self.question: Question | None = None
        self.may_be_harmless = False
        """Set while a step is taken that the teacher could declare harmless."""
        self.proof_may_write = False
        """The proof sends a value that the app is said to refuse, once the teacher approves."""
        self.last_answer: str | None = None
        self.pending: PendingCommand | None = None
        self._answered = asyncio.Event()
        self._awaits_approver = False
        self._recording: Recording | None = None
        self._screen_open = asyncio.Event()
        self._screen_closed = asyncio.Event()
        self._saved: TeachingState | None = None
        self._saving = asyncio.Lock()

    @property
    def has_screen(self) -> bool:
        return not self._screen_closed.is_set()

    def show(self, recording: Recording) -> None:
        self._recording = recording
        self._screen_open.set()

    def close_screen(self) -> None:
        self._screen_closed.set()

    async def attend(self) -> None:
        """Keep the run parked. Ends only by raising, as when the teacher aborts or stays away."""
        await self._screen_open.wait()
        await self.inner.hand_over(Handoff(reason="A task is being taught."), self)

    async def listen(self, state: Callable[[], TeachingState]) -> None:
        """Keep the stored state up to date, and take the teacher's commands."""
        while True:
            with suppress(Unavailable):
                await self.store_state(state)
                if sent := await asyncio.to_thread(self._store.take, self._run_id):
                    command = Command.model_validate_json(sent.text)
                    await self._receive(PendingCommand(sent.id, command), sent.by, state)
            await asyncio.sleep(_POLL_S)

    async def store_state(self, state: Callable[[], TeachingState]) -> None:
        async with self._saving:
            if (now := state()) != self._saved:
                self.prove_ownership()
                text = now.model_dump_json(exclude_defaults=True)
                await asyncio.to_thread(self._store.save_state, self._run_id, text)
                self._saved = now

    async def answer(
        self, sent: PendingCommand, state: Callable[[], TeachingState], refusal: str | None = None
    ) -> None:
        """The state is stored first, so that the sender sees what the command did."""
        if self.pending is sent:
            self.pending = None
        with suppress(Unavailable):
            await self.store_state(state)
            await asyncio.to_thread(self._store.answer, self._run_id, sent.id, refusal)

    async def _receive(
        self, sent: PendingCommand, by: str, state: Callable[[], TeachingState]
    ) -> None:
        kind, question = sent.command.type, self.question
        if kind in _ANSWERS:
            if question is None or question.id != sent.command.question:
                return await self.answer(sent, state, "That step is no longer held.")
            if kind == "harmless" and not question.may_be_harmless:
                return await self.answer(sent, state, "This step can't be declared harmless.")
            self.event("teacher_decided", None, {"by": by, "decision": kind})
            self._decide(kind)
        elif kind == "take_over":
            self.claimed = self.stage == "planning"
            if question and self.claimed:
                self._decide("decline")
        elif question:
            return await self.answer(sent, state, "First decide on the step that is held.")
        elif self.stage in ("planning", "proving") or self.pending:
            return await self.answer(sent, state, "Wait: the worker is still busy.")
        else:
            self.pending = sent
            return None
        return await self.answer(sent, state)

    def _decide(self, answer: str) -> None:
        self.last_answer, self.question = answer, None
        self._answered.set()

    async def approve(self, approval: Approval) -> None:
        """The teacher's word is enough unless a rule of the profile asks for an approver."""
        needs_approver = approval.rule in self._approver_rules
        if self.stage in ("doing", "planning", "finding") or self.proof_may_write:
            self._answered.clear()
            self.question = Question(
                id=new_id(),
                action=approval.action,
                may_be_harmless=self.may_be_harmless and not needs_approver,
                needs_approver=needs_approver,
            )
            await self._answered.wait()
            if self.last_answer != "approve" or (self.stage == "finding" and not needs_approver):
                self.claimed = self.stage == "planning"
                raise Fault("policy_denied", "The step was held back, and nothing was written.")
        elif not needs_approver:
            raise Fault("policy_denied", "Nothing is written outside the task itself.")
        if needs_approver:
            self._awaits_approver = True
            try:
                await self.inner.approve(approval)
            finally:
                self._awaits_approver = False

    async def intend(self, progress: Progress) -> None:
        """Saved as an operator's write is: Redis refuses a robot's intent while a person holds
        the run."""
        if self.stage == "finding":
            raise Fault("policy_denied", "The search for the record may not write.")
        if self.cancelled:
            raise Fault("cancelled", "The run was cancelled.")
        await self.inner.save(progress)

    async def hand_over(self, handoff: Handoff, visit: OperatorScreen) -> HandBack:
        """Stop the planner. The teacher has the screen already."""
        raise Fault("needs_operator", handoff.reason)

    async def frames(self) -> AsyncGenerator[Frame]:
        assert self._recording is not None
        closed = asyncio.ensure_future(self._screen_closed.wait())
        following: asyncio.Future[Frame] | None = None
        async with aclosing(self._recording.frames()) as frames:
            try:
                while self.has_screen:
                    following = asyncio.ensure_future(anext(frames))
                    await asyncio.wait((following, closed), return_when=asyncio.FIRST_COMPLETED)
                    if self.has_screen:
                        yield following.result()
            finally:
                waits: list[asyncio.Future[Any]] = [each for each in (following, closed) if each]
                for each in waits:
                    each.cancel()
                await asyncio.gather(*waits, return_exceptions=True)

    async def apply(self, event: OperatorInput) -> None:
        """Input waits for a step to end, and is dropped while the screen is not the teacher's."""
        recording = self._recording
        assert recording is not None
        if event.type == "dialog" and self.has_screen:
            return await recording.apply(event)
        while self.stage in _RECORDING and not (self.question or self.cancelled):
            if await recording.is_watching_within(_POLL_S):
                return await recording.apply(event)
            if event.type == "move" or self._awaits_approver:
                break
        return None

    async def refusal(self, hand_back: HandBack, /) -> str | None:
        return "This run is a teaching. Finish it on its own page, under Teach."
