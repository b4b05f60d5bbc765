"""Takes one decision as a step of the engine, and notes what came of it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from ....capabilities.runs.error_groups import TARGET_PROBLEMS
from ....capabilities.model.steps import DialogRule, Step
from ....capabilities.model.targets import Condition
from ....capabilities.policy.decide import decide
from ....capabilities.runs.result import Fault
from ....capabilities.values import templates
from ....surfaces.discovery_protocol import Item, Observable, Screen
from ....surfaces.protocol import View
from ...replay.step_runner import StepRunner
from ...replay.screen.waiting import GRACE_S, WaitSpec, unsettled
from ...replay.steps.flow import Flow
from ...replay.steps.verify import conclude
from ..compile.landmarks import Landmarks
from ..compile.screen_types import echoed
from ..compile.trail import LEADS_ON, Echo, Move, shows, signature
from ..compile.words import likeness, steady_part
from ..planners.protocol import Decision
from ..request import DiscoveryRequest
from .drafting import Drafter
from .journal import StepRefused

T = TypeVar("T")

_CAN_TRY_ANOTHER_WAY = (
    *TARGET_PROBLEMS, "value_rejected", "output_unreadable", "unexpected_dialog", "policy_denied",
)  # fmt: skip
_MUST_SHOW = (*LEADS_ON, "wait")
"""Actions that are pointless unless they change the screen."""


class Explorer:
    def __init__(self, attempt: StepRunner, brief: DiscoveryRequest) -> None:
        if not isinstance(attempt.surface, Observable):
            raise Fault("discovery_failed", "Discovery does not work on this surface.")
        self.attempt = attempt
        self.observer = attempt.surface.observer()
        self.samples = brief.samples(attempt.profile)
        # One redactor, so that it also knows the secrets and what the engine reads.
        self.samples.redactor = attempt.bindings.redactor
        self.drafter = Drafter(attempt, self.observer, self.samples, brief)
        self._is_task = brief.mode == "task"
        self.moves: list[Move] = []
        self.senders: list[str] = []
        """The steps with unmarked requests, also those that failed or were dropped."""
        self.screen = self.first = Screen("", "", ())
        self.waited_s = 0.0
        """For a person."""

    async def from_the_entry(self, work: Callable[[], Awaitable[T]]) -> T:
        """Do `work`, and do it again from the start should the app ask for a login."""

        async def afresh() -> T:
            self.moves = []
            self.first = await self.look()
            self.observer.sent()
            return await work()

        return await self.attempt.from_entry(afresh)

    @property
    def entered(self) -> set[str]:
        """The inputs that have been used."""
        names = set(templates.names(self.attempt.capability.entry or ""))
        return names.union(*(move.inputs for move in self.moves))

    async def look(self) -> Screen:
        await self.attempt.settle()
        self.screen = await self.attempt.within_time_limit(self.observer.observe())
        return self.screen

    async def sees(self, text: str, patience_s: float = 0) -> bool:
        """Whether the screen shows this template, by the test that a replay will apply."""
        return await self.attempt.comes_to_hold(Condition(text=text), patience_s)

    async def take(self, decision: Decision, item: Item | None) -> str:
        """Returns what happened, in words. Raises `StepRefused` if the step was not taken."""
        return await self.carry_out(await self.draft(decision, item), decision.expect)

    async def draft(self, decision: Decision, item: Item | None) -> Move:
        return await self.drafter.draft(decision, item, self.screen, self.moves, self.entered)

    async def carry_out(self, move: Move, expected: str | None, *, needed: bool = False) -> str:
        """A step that changes nothing is dropped, unless it is known to be `needed`."""
        attempt, step = self.attempt, move.step
        expected = self.drafter.text(expected) if expected else None
        held = expected is not None and await self.sees(expected)
        self.attempt.dialogs.clear()
        if step.output and move.output:
            attempt.capability.outputs[step.output] = move.output
        try:
            await self._perform(step)
            came = expected is not None and not held and await self.sees(expected, 2 * GRACE_S)
            move.after = await self._after(move)
        finally:
            self._note_requests(move)
        move.said = expected if came else None
        self._declare_dialog(move)
        if signature(move.after) == signature(move.before) and step.action in _MUST_SHOW:
            if not (needed or step.commit or move.requests or self.attempt.dialogs):
                return "nothing on the screen changed, so the step was dropped"
            return self._keep(move, "nothing on the screen changed")
        if step.action in _MUST_SHOW:
            self.moves.append(move)
            move.echoes = await self.echoes()
            self.moves.pop()
        return self._keep(move, "done" if came or held or not expected else "the text did not come")

    async def echoes(self) -> list[Echo]:
        found: dict[str, Echo] = {}
        entered, screen = self.entered, self.screen
        for item in screen.items:
            # A list's rows come in any order, and may hold the value more than once.
            if item.kind != "value" or len(item.row) > 2:
                continue
            name = echoed(item.name, item.value, self.samples, entered)
            if name and name not in found:
                with suppress(StepRefused):
                    found[name] = Echo(name, item.name, await self.drafter.reading(item, screen))
        return list(found.values())

    def _keep(self, move: Move, result: str) -> str:
        self.moves.append(move)
        said = "".join(f'; a dialog said "{self.samples.mask(d.text)}"' for d in self.attempt.dialogs)
        return result + said

    async def _perform(self, step: Step) -> None:
        attempt = self.attempt
        try:
            await attempt.perform(step)
        except Fault as fault:
            if await attempt.may_have_written(step, fault) or fault.code not in _CAN_TRY_ANOTHER_WAY:
                raise
            attempt.clear_failure()
            attempt.capability.outputs.pop(step.output or "", None)
            await self.look()
            seen = f' It said: "{fault.observed}".' if fault.code == "unexpected_dialog" else ""
            raise StepRefused(self.samples.mask(f"{fault}{seen}")) from None

    def _note_requests(self, move: Move) -> None:
        attempt, move.requests = self.attempt, self.observer.sent()
        if move.step.commit or self.drafter.judge.told(move.item) is False:
            return
        # Any other request was held back, or was approved as a write.
        move.unmarked = any(attempt.allows_request(r.method, r.url) for r in move.requests)
        if move.unmarked:
            self.senders.append(move.step.id)

    async def _after(self, move: Move) -> Screen:
        """A page's timers can't be seen, so a screen that has not changed is given a moment."""
        clock, before = self.attempt.clock, signature(move.before)
        until = clock.now() + (GRACE_S if move.step.action in _MUST_SHOW else 0)
        while signature(await self.look()) == before and clock.now() < until:
            await self.attempt.wait_for_change(until)
        return self.screen

    def _declare_dialog(self, move: Move) -> None:
        if self.attempt.dialogs:
            rule = move.step.dialog or DialogRule(answer="accept")
            text = steady_part(self.samples.mask(self.attempt.dialogs[0].text))
            dialog = rule.model_copy(update={"text": text})
            move.step = move.step.model_copy(update={"dialog": dialog})
        elif move.step.dialog:
            move.step = move.step.model_copy(update={"dialog": None})

    async def verify_end(self, phrase: str | None, wanted: tuple[str, ...]) -> str | None:
        """Raises `StepRefused` unless the screen shows the task done, and returns that text."""
        if unused := [name for name in self.samples.values if name not in self.entered]:
            raise StepRefused(f"No step has used the input {', '.join(unused)}.")
        if unread := [name for name in wanted if name not in self.attempt.bindings.outputs]:
            raise StepRefused(f"No step has read the output {', '.join(unread)}.")
        if phrase is not None and not await self.sees(phrase, GRACE_S):
            raise StepRefused(f'The screen does not show "{phrase}".')
        # No proof follows a task, so the planner's word alone would be its success.
        if self._is_task and phrase is None and not self.attempt.bindings.outputs:
            raise StepRefused('In "expect", name a text here that shows the goal is reached.')
        commit = next((move for move in reversed(self.moves) if move.step.commit), None)
        if commit is not None:
            if phrase is None or shows(commit.before, self.attempt.bindings.text(phrase)):
                raise StepRefused(
                    "Nothing shows that the write landed. Name a text that is on the screen now, "
                    "and was not before the write."
                )
            await self.attempt.confirm_commit()
        return phrase

    def note_typing(self, move: Move, text: str) -> None:
        """A person has filled a field, so there is nothing left to perform."""
        assert move.item is not None
        typed = replace(move.item, value=text)
        items = tuple(typed if item.ref == typed.ref else item for item in self.screen.items)
        move.after = self.screen = replace(self.screen, items=items)
        self.moves.append(move)

    async def read_by_label(self, outputs: tuple[str, ...]) -> None:
        """Read those of these outputs that a label on this screen names."""
        for name in outputs:
            values = [item for item in self.screen.items if item.kind in ("value", "table")]
            item = max(values, key=lambda item: likeness(name, item.name), default=None)
            if item and likeness(name, item.name) >= 0.5:
                await self.take(Decision(action="read", ref=0, output=name), item)

    def receipt(self) -> str | None:
        """What the screen says now that it did not before the last write."""
        before = [move.before for move in self.moves if move.step.commit][-1:]
        landmarks = Landmarks(self.samples, [self.screen])
        return landmarks.new(self.screen, before, "alert", "heading", "") if before else None
