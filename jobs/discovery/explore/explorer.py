"""Performs each decision as an engine step, and records its effect on the screen."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from ....capabilities.model.steps import DialogRule, Step
from ....capabilities.model.targets import Condition
from ....capabilities.runs.error_groups import TARGET_PROBLEMS
from ....capabilities.runs.result import Fault
from ....capabilities.values import templates
from ....surfaces.discovery_protocol import Item, Observable, Screen
from ...replay.screen.waiting import GRACE_S
from ...replay.step_runner import StepRunner
from ..compile.landmarks import Landmarks
from ..compile.screen_types import echoed
from ..compile.trail import NAVIGATES, Echo, Move, shows, signature
from ..compile.words import similarity, stable_text
from ..planners.protocol import Decision
from ..request import DiscoveryRequest
from .drafting import Drafter
from .journal import StepRefused

T = TypeVar("T")

_RECOVERABLE = (
    *TARGET_PROBLEMS, "value_rejected", "output_unreadable", "unexpected_dialog", "policy_denied",
)  # fmt: skip
_MUST_CHANGE_SCREEN = (*NAVIGATES, "wait")
"""Actions that are pointless unless they change the screen."""


class Explorer:
    """Performs decisions on the app, and keeps the moves that a capability is compiled from."""

    def __init__(self, runner: StepRunner, request: DiscoveryRequest) -> None:
        if not isinstance(runner.surface, Observable):
            raise Fault("discovery_failed", "Discovery does not work on this surface.")
        self.runner = runner
        self.observer = runner.surface.observer()
        self.samples = request.samples(runner.profile)
        # One redactor, so that it also knows the secrets and what the engine reads.
        self.samples.redactor = runner.bindings.redactor
        self.drafter = Drafter(runner, self.observer, self.samples, request)
        self._is_task = request.mode == "task"
        self.moves: list[Move] = []
        self.unmarked_steps: list[str] = []
        """The steps that sent requests without being commits, even if they were dropped."""
        self.screen = self.first = Screen("", "", ())
        self.waited_s = 0.0
        """Time spent waiting for a person, which does not count against the time limit."""

    async def from_entry(self, work: Callable[[], Awaitable[T]]) -> T:
        """Do `work`, and do it again from the start should the app ask for a login."""

        async def from_the_start() -> T:
            self.moves = []
            self.first = await self.look()
            self.observer.sent()
            return await work()

        return await self.runner.from_entry(from_the_start)

    @property
    def entered(self) -> set[str]:
        """The inputs that have been used."""
        names = set(templates.names(self.runner.capability.entry or ""))
        return names.union(*(move.inputs for move in self.moves))

    async def look(self) -> Screen:
        await self.runner.settle()
        self.screen = await self.runner.within_time_limit(self.observer.observe())
        return self.screen

    async def shows_text(self, text: str, patience_s: float = 0) -> bool:
        """Whether the screen shows this template, by the test that a replay will apply."""
        return await self.runner.comes_to_hold(Condition(text=text), patience_s)

    async def take(self, decision: Decision, item: Item | None) -> str:
        """Returns what happened, in words. Raises `StepRefused` if the step was not taken."""
        return await self.perform_move(await self.draft(decision, item), decision.expect)

    async def draft(self, decision: Decision, item: Item | None) -> Move:
        return await self.drafter.draft(decision, item, self.screen, self.moves, self.entered)

    async def perform_move(self, move: Move, expected: str | None, *, needed: bool = False) -> str:
        """A step that changes nothing is dropped, unless it is known to be `needed`."""
        runner, step = self.runner, move.step
        expected = self.drafter.text(expected) if expected else None
        held = expected is not None and await self.shows_text(expected)
        self.runner.dialogs.clear()
        if step.output and move.output:
            runner.capability.outputs[step.output] = move.output
        try:
            await self._perform(step)
            came = (
                expected is not None and not held and await self.shows_text(expected, 2 * GRACE_S)
            )
            move.after = await self._after(move)
        finally:
            self._record_requests(move)
        move.expected_text = expected if came else None
        self._declare_dialog(move)
        if signature(move.after) == signature(move.before) and step.action in _MUST_CHANGE_SCREEN:
            if not (needed or step.commit or move.requests or self.runner.dialogs):
                return "nothing on the screen changed, so the step was dropped"
            return self._keep(move, "nothing on the screen changed")
        if step.action in _MUST_CHANGE_SCREEN:
            self.moves.append(move)
            move.echoes = await self.echoes()
            self.moves.pop()
        return self._keep(move, "done" if came or held or not expected else "the text did not come")

    async def echoes(self) -> list[Echo]:
        found: dict[str, Echo] = {}
        entered, screen = self.entered, self.screen
        for item in screen.items:
            # Skip table rows: they come in any order, and may hold the value more than once.
            if item.kind != "value" or len(item.row) > 2:
                continue
            name = echoed(item.name, item.value, self.samples, entered)
            if name and name not in found:
                with suppress(StepRefused):
                    found[name] = Echo(name, item.name, await self.drafter.reading(item, screen))
        return list(found.values())

    def _keep(self, move: Move, result: str) -> str:
        self.moves.append(move)
        said = "".join(
            f'; a dialog said "{self.samples.mask(d.text)}"' for d in self.runner.dialogs
        )
        return result + said

    async def _perform(self, step: Step) -> None:
        runner = self.runner
        try:
            await runner.perform(step)
        except Fault as fault:
            if await runner.may_have_written(step, fault) or fault.code not in _RECOVERABLE:
                raise
            runner.clear_failure()
            runner.capability.outputs.pop(step.output or "", None)
            await self.look()
            seen = f' It said: "{fault.observed}".' if fault.code == "unexpected_dialog" else ""
            raise StepRefused(self.samples.mask(f"{fault}{seen}")) from None

    def _record_requests(self, move: Move) -> None:
        runner, move.requests = self.runner, self.observer.sent()
        if move.step.commit or self.drafter.write_detector.declared(move.item) is False:
            return
        # A request that the policy does not allow outright was blocked, or approved as a write.
        move.unmarked = any(runner.allows_request(r.method, r.url) for r in move.requests)
        if move.unmarked:
            self.unmarked_steps.append(move.step.id)

    async def _after(self, move: Move) -> Screen:
        """A page's timers can't be seen, so a screen that has not changed is given a moment."""
        clock, before = self.runner.clock, signature(move.before)
        until = clock.now() + (GRACE_S if move.step.action in _MUST_CHANGE_SCREEN else 0)
        while signature(await self.look()) == before and clock.now() < until:
            await self.runner.wait_for_change(until)
        return self.screen

    def _declare_dialog(self, move: Move) -> None:
        if self.runner.dialogs:
            rule = move.step.dialog or DialogRule(answer="accept")
            text = stable_text(self.samples.mask(self.runner.dialogs[0].text))
            dialog = rule.model_copy(update={"text": text})
            move.step = move.step.model_copy(update={"dialog": dialog})
        elif move.step.dialog:
            move.step = move.step.model_copy(update={"dialog": None})

    async def verify_end(self, phrase: str | None, wanted: tuple[str, ...]) -> str | None:
        """Raises `StepRefused` unless the screen shows the task done, and returns that text."""
        if unused := [name for name in self.samples.values if name not in self.entered]:
            raise StepRefused(f"No step has used the input {', '.join(unused)}.")
        if unread := [name for name in wanted if name not in self.runner.bindings.outputs]:
            raise StepRefused(f"No step has read the output {', '.join(unread)}.")
        if phrase is not None and not await self.shows_text(phrase, GRACE_S):
            raise StepRefused(f'The screen does not show "{phrase}".')
        # A task is never replayed as a proof, so the planner's claim alone is not enough.
        if self._is_task and phrase is None and not self.runner.bindings.outputs:
            raise StepRefused('In "expect", name a text here that shows the goal is reached.')
        commit = next((move for move in reversed(self.moves) if move.step.commit), None)
        if commit is not None:
            if phrase is None or shows(commit.before, self.runner.bindings.text(phrase)):
                raise StepRefused(
                    "Nothing shows that the write landed. Name a text that is on the screen now, "
                    "and was not before the write."
                )
            await self.runner.confirm_commit()
        return phrase

    def record_typing(self, move: Move, text: str) -> None:
        """Record a field that a person has filled. The step is not performed again."""
        assert move.item is not None
        typed = replace(move.item, value=text)
        items = tuple(typed if item.ref == typed.ref else item for item in self.screen.items)
        move.after = self.screen = replace(self.screen, items=items)
        self.moves.append(move)

    async def read_by_label(self, outputs: tuple[str, ...]) -> None:
        """Read each output whose name matches a label on this screen."""
        for name in outputs:
            values = [item for item in self.screen.items if item.kind in ("value", "table")]
            item = max(values, key=lambda item: similarity(name, item.name), default=None)
            if item and similarity(name, item.name) >= 0.5:
                await self.take(Decision(action="read", ref=0, output=name), item)

    def confirmation_text(self) -> str | None:
        """What the screen says now that it did not before the last write."""
        before = [move.before for move in self.moves if move.step.commit][-1:]
        landmarks = Landmarks(self.samples, [self.screen])
        return landmarks.new(self.screen, before, "alert", "heading", "") if before else None
