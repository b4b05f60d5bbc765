"""A person's visit to a parked run, from its parking to its giving back."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence

from ....capabilities.model.targets import Condition
from ....capabilities.runs.live_view import Frame, OperatorInput
from ....capabilities.runs.result import Fault, Handoff
from ....surfaces.protocol import View
from ..attempt import Attempt
from ..control_flow import FinishedByHand, NeedsReconcile
from ..journal import HandBack
from ..screen.probes import Probes, describe, glance
from ..steps.entries import Recheck
from .hand_back import ResumeCheck, VerifyCheck
from .operator_writes import OperatorWrites

_PATIENCE_S = 2.0
"""How long a screen gets to come right before giving the run back is refused."""


async def hand_over(
    attempt: Attempt,
    reason: str,
    probes: Probes,
    ready: Callable[[View], bool],
    blocker: Sequence[Condition] = (),
) -> None:
    """Park the run. Returns once `blocker` is gone and `ready`, which judges `probes`, holds."""
    step = attempt.cursor.step
    shot = await attempt.recorder.screenshot("handoff", step)
    reason = attempt.bindings.redactor.text(reason)
    attempt.recorder.event("handoff", step, reason=reason)
    attempt.visited = True
    visit = _Visit(attempt, probes.copy(), ready, blocker)
    with attempt.clock.stopped():
        await visit.begin()
        watching = asyncio.create_task(visit.watch())
        attempt.gate.before_write_by_hand = visit.hand.admits_request
        try:
            handoff = Handoff(reason=reason, step=step and step.id, screenshot=shot.path)
            wish = await attempt.journal.hand_over(handoff, visit)
        finally:
            attempt.gate.before_write_by_hand = None
            watching.cancel()
            await asyncio.gather(watching, return_exceptions=True)
    await visit.end(wish)


class _Visit:
    def __init__(
        self,
        attempt: Attempt,
        probes: Probes,
        ready: Callable[[View], bool],
        blocker: Sequence[Condition],
    ) -> None:
        self._attempt = attempt
        self._blocker = blocker
        # The step's own probes would scroll the page under the person's mouse.
        self._watched = attempt.probes()
        self.hand = OperatorWrites(attempt, self._watched, blocker)
        self._resuming = ResumeCheck(attempt, probes, ready, self.hand)
        self._verifying = VerifyCheck(attempt, self._watched, self.hand)

    async def begin(self) -> None:
        probes = self._watched.copy()
        history = Recheck(self._attempt.entries.history, probes)
        if view := await glance(self._attempt.surface, probes):
            self._resuming.kept += history.intact(view)
        await self.hand.begin(view)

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
        if await self.hand.admits(event):
            self._attempt.journal.prove_ownership()
            await self._attempt.surface.apply(event)

    async def refusal(self, wish: HandBack) -> str | None:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + _PATIENCE_S
        while True:
            reason = await self._refusal_now(wish)
            if reason is None or loop.time() >= deadline:
                return reason and self._attempt.bindings.redactor.text(reason)
            await asyncio.sleep(0.1)

    async def end(self, wish: HandBack) -> None:
        attempt = self._attempt
        if wish == "verify":
            self._verifying.accept()
            raise FinishedByHand
        harmless = "the operator only dealt with the interruption"
        hand = self.hand
        if hand.suspect or (hand.intended and not await attempt.tracker.withdraw(harmless)):
            raise NeedsReconcile("An operator may have made the write.")

    async def _refusal_now(self, wish: HandBack) -> str | None:
        if not await self._look():
            return "The screen can't be read: it is loading, or a dialog is open."
        if self.hand.at_blocker:
            seen = describe(self._blocker, self._attempt.bindings)
            return f"The interruption is still there: {seen}."
        return await (self._resuming if wish == "resume" else self._verifying).refusal()

    async def _look(self) -> bool:
        view = await glance(self._attempt.surface, self._watched)
        if view is not None:
            await self.hand.note(view)
            self._verifying.note(view)
        return view is not None
