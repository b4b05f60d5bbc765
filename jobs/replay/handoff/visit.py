"""A handoff: parks the run, serves the operator's input, and checks the hand-back."""

import asyncio
from collections.abc import AsyncGenerator, Sequence

from ....capabilities.model.targets import Condition
from ....capabilities.runs.live_view import Frame, OperatorInput
from ....capabilities.runs.result import Fault, Handoff
from ..attempt import Attempt
from ..control_flow import FinishedByHand, NeedsReconcile, StepDoneByHand
from ..journal import HandBack
from ..screen.probes import describe, try_look
from ..steps.entries import Recheck
from .hand_back import UNREADABLE, ResumeCheck, VerifyCheck, WantedScreen
from .operator_writes import OperatorWrites, is_activation
from .typed_values import TypedValues

_PATIENCE_S = 2.0
"""How long a screen gets to come right before giving the run back is refused."""


async def hand_over(
    attempt: Attempt, reason: str, wanted: WantedScreen, blocker: Sequence[Condition] = ()
) -> None:
    """Park the run. Returns once `blocker` is gone and the wanted screen is there."""
    step = attempt.cursor.step
    shot = await attempt.recorder.screenshot("handoff", step)
    reason = attempt.bindings.redactor.text(reason)
    attempt.recorder.event("handoff", step, reason=reason)
    visit = _OperatorVisit(attempt, wanted, blocker)
    with attempt.clock.stopped():
        await visit.begin()
        watching = asyncio.create_task(visit.watch())
        try:
            handoff = Handoff(reason=reason, step=step and step.id, screenshot=shot.path)
            with attempt.gate.attended(visit.writes.admits_request):
                hand_back = await attempt.journal.hand_over(handoff, visit)
        except Fault:
            await visit.writes.end()
            raise
        finally:
            watching.cancel()
            await asyncio.gather(watching, return_exceptions=True)
    await visit.end(hand_back)


class _OperatorVisit:
    def __init__(
        self, attempt: Attempt, wanted: WantedScreen, blocker: Sequence[Condition]
    ) -> None:
        self._attempt = attempt
        self._blocker = blocker
        # The step's own probes would scroll the page under the person's mouse.
        self._watched = attempt.probes()
        self.writes = OperatorWrites(attempt, self._watched, blocker)
        self._typed = typed = TypedValues(attempt.capability.steps, attempt.bindings, self._watched)
        self._resume_check = ResumeCheck(attempt, wanted, self._watched, self.writes, typed)
        self._verify_check = VerifyCheck(attempt, self._watched, self.writes, typed)

    async def begin(self) -> None:
        probes = self._watched.copy()
        history = Recheck(self._attempt.entries.history, probes)
        if view := await try_look(self._attempt.surface, probes):
            self._resume_check.kept += history.intact(view)
            self._typed.note(view)
        self._resume_check.begin(view)
        await self.writes.begin(view)

    async def watch(self) -> None:
        while True:
            await self._look()
            try:
                await self._attempt.surface.changed(1)
            except Fault:
                await asyncio.sleep(1)

    def frames(self) -> AsyncGenerator[Frame]:
        return self._attempt.surface.frames()

    async def apply(self, event: OperatorInput) -> None:
        may_leave_page = is_activation(event) or event.type in ("back", "reload")
        if may_leave_page and self._attempt.surface.traits.sees_requests:
            await self._look()  # this input may take the screen away before the watcher has seen it
        if await self.writes.admits(event):
            self._attempt.journal.prove_ownership()
            await self._attempt.surface.apply(event)

    async def refusal(self, hand_back: HandBack) -> str | None:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + _PATIENCE_S
        while True:
            reason = await self._refusal_now(hand_back)
            if reason is None or loop.time() >= deadline:
                return reason and self._attempt.bindings.redactor.text(reason)
            await asyncio.sleep(0.1)

    async def end(self, hand_back: HandBack) -> None:
        attempt = self._attempt
        if hand_back == "verify":
            self._verify_check.accept()
            raise FinishedByHand
        harmless = "the operator only dealt with the interruption"
        writes = self.writes
        await writes.end()
        if writes.may_have_written or (
            writes.intended and not await attempt.tracker.withdraw(harmless)
        ):
            raise NeedsReconcile("An operator may have made the write.")
        if view := self._resume_check.step_done:
            attempt.entries.forget_unsent()
            attempt.recorder.event("done_by_hand", attempt.cursor.step)
            raise StepDoneByHand(view)

    async def _refusal_now(self, hand_back: HandBack) -> str | None:
        if not await self._look():
            return UNREADABLE
        if self.writes.at_blocker:
            seen = describe(self._blocker, self._attempt.bindings)
            return f"The interruption is still there: {seen}."
        return await (self._resume_check if hand_back == "resume" else self._verify_check).refusal()

    async def _look(self) -> bool:
        view = await try_look(self._attempt.surface, self._watched)
        if view is not None:
            await self.writes.note(view)
            if not self.writes.receipt_seen:
                self._typed.note(view)
            self._resume_check.note(view)
            self._verify_check.note(view)
        return view is not None
