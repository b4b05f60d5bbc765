"""The loop: observe, decide, take the step and verify it, within the request's limits."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass

from ....capabilities.runs.result import Fault
from ....surfaces.discovery_protocol import Item
from ..compile.trail import signature
from ..compile.words import stable_text
from ..planners.local import LocalPlanner
from ..planners.protocol import BadDecision, Decision, Planner, Prompt, PromptField
from ..request import Limits
from . import observation
from .explorer import Explorer
from .journal import DiscoveryJournal, StepRefused
from .recording import record_person

_MAX_BAD_IN_A_ROW = 3
_MAX_REPEATS = 3
"""How often the same decision may be made on the same screen."""


@dataclass(frozen=True, slots=True)
class Goal:
    """What one run of the planner loop is to achieve."""

    text: str
    until: str | None
    outputs: tuple[str, ...] = ()
    settled: Collection[str] = ()
    """Inputs that need no step for this goal."""
    reached: Callable[[], Awaitable[bool]] | None = None
    """If given, this decides when the goal is reached, and the planner's "done" is refused."""
    take: Callable[[Decision, Item | None], Awaitable[str]] | None = None
    """If given, this performs each decision in place of the explorer."""
    history: tuple[str, ...] = ()
    """What was done towards it before the planner began."""


class PlannerLoop:
    """Asks a planner for one decision after another, until the goal or a limit is reached."""

    def __init__(
        self, explorer: Explorer, planner: Planner, limits: Limits, journal: DiscoveryJournal
    ):
        self._explorer = explorer
        self._planner = planner
        self._limits = limits
        self._journal = journal
        self._decisions = 0
        self._history: list[str] = []
        self._part = 0
        if isinstance(planner, LocalPlanner):
            planner.look_at(explorer.runner.surface)

    async def run(self, goal: Goal) -> str | None:
        """Returns the text that shows that the goal is reached."""
        explorer = self._explorer
        self._history, self._part = list(goal.history), 0
        made: Counter[tuple[object, ...]] = Counter()
        bad, feedback = 0, None
        while not (goal.reached and await goal.reached()):
            if self._journal.inner.claimed:
                await self._hand_over("An operator claimed the run.")
            try:
                decision = await self._ask(goal, feedback)
                same = (
                    decision.action,
                    decision.ref or decision.describe,
                    decision.value,
                    decision.dialog,
                )
                here = (signature(explorer.screen), self._part, *same)
                made[here] += 1
                if made[here] > _MAX_REPEATS:
                    raise _failed(
                        f"The planner goes round in circles, at {self._page_description()}."
                    )
                if decision.action == "done" and goal.reached is None:
                    return await explorer.verify_end(self._evidence(goal, decision), goal.outputs)
                await self._apply(goal, decision)
                bad, feedback = 0, None
            except (BadDecision, StepRefused) as refusal:
                bad, feedback = bad + 1, str(refusal)
                explorer.runner.recorder.event("refused", reason=feedback)
                if bad > _MAX_BAD_IN_A_ROW:
                    message = f"The planner made {bad} bad decisions in a row. The last: {feedback}"
                    raise _failed(message) from None
        return None

    async def _ask(self, goal: Goal, feedback: str | None) -> Decision:
        explorer, limits, usage = self._explorer, self._limits, self._planner.usage
        await explorer.runner.raise_if_stopped()
        left_s = limits.seconds - (explorer.runner.clock.now() - explorer.waited_s)
        if self._decisions >= limits.steps:
            raise _limit_exceeded(f"{limits.steps} steps (--max-steps)")
        if usage.total >= limits.tokens:
            raise _limit_exceeded(f"{limits.tokens:,} tokens (--max-tokens)")
        self._decisions += 1
        await explorer.mark_unusable_fields()
        before = usage.total
        try:
            async with asyncio.timeout(left_s):
                if left_s <= 0:
                    raise TimeoutError
                decision = await self._planner.decide(self._prompt(goal, feedback))
        except TimeoutError:
            raise _limit_exceeded(f"{limits.seconds:g} s (--max-seconds)") from None
        explorer.runner.recorder.event(
            "decision",
            action=decision.action,
            reason=decision.reason[:300] or None,
            tokens=usage.total - before or None,
        )
        return decision

    def _prompt(self, goal: Goal, feedback: str | None) -> Prompt:
        explorer, samples = self._explorer, self._explorer.samples
        items = observation.shown(explorer.screen, samples, explorer.drafter.write_detector)
        url, title = observation.address(explorer.screen.url, samples), self._title()
        used = {*explorer.entered, *goal.settled}
        types = {name: spec.type for name, spec in samples.specs.items()}
        read = explorer.runner.bindings.outputs
        return Prompt(
            goal=goal.text,
            until=goal.until,
            mending=goal.reached is not None,
            inputs=tuple(
                PromptField(name=name, type=types.get(name, "string"), done=name in used)
                for name in explorer.drafter.names
            ),
            outputs=tuple(PromptField(name=name, done=name in read) for name in goal.outputs),
            outputs_read=tuple(read),
            history=tuple(self._history),
            feedback=feedback,
            url=url,
            title=title,
            observation=observation.observation(url, title, items, self._part),
            items=items,
        )

    async def _apply(self, goal: Goal, decision: Decision) -> None:
        explorer, items = self._explorer, self._explorer.screen.items
        reason = explorer.samples.redactor.text(decision.reason[:1000])
        if decision.action == "more":
            self._part += 1
            return
        if decision.action == "give_up":
            blocked = [request for move in explorer.moves for request in move.blocked]
            if calls := observation.requests_in_words(blocked, explorer.samples):
                reason += (
                    f" A field's own call was kept from the app ({calls}). Name the field with "
                    "--writes if that is the write, or with --harmless if it writes nothing."
                )
            raise _failed(f"The planner gave up at {self._page_description()}. {reason}")
        if decision.action == "done":
            raise StepRefused("This is not yet the screen that the task goes on from.")
        if decision.action == "ask_person":
            await self._hand_over(reason or "The planner is stuck.")
            return
        item = None
        if decision.ref is not None and decision.action not in ("goto", "wait"):
            if not 1 <= decision.ref <= len(items):
                raise StepRefused(f"There is no item {decision.ref} on this screen.")
            item = items[decision.ref - 1]
        elif decision.describe and decision.action not in ("goto", "wait"):
            if not isinstance(self._planner, LocalPlanner):
                raise StepRefused('Name the item by its "ref".')
            kind = "field" if decision.action in ("fill", "type", "select") else "control"
            item = Item("", kind, "", explorer.drafter.text(decision.describe), described=True)
        title = self._title()
        result = await (goal.take or explorer.take)(decision, item)
        name = item and f'"{explorer.samples.mask(item.name or item.value)[:80]}"'
        what = " ".join(filter(None, (decision.action, name, decision.value, decision.output)))
        if explorer.moves and explorer.moves[-1].blocked and decision.action in ("fill", "type"):
            result += "; what the page then posted by itself was kept from the app"
        self._history.append(f"{what}: {result}")
        if self._title() != title or decision.action in ("click", "goto", "press"):
            self._part = 0

    async def _hand_over(self, reason: str) -> None:
        taken = await record_person(self._explorer, self._journal, reason)
        self._history.append(f"a person took {taken} steps, and gave the screen back")
        self._part = 0

    def _evidence(self, goal: Goal, decision: Decision) -> str | None:
        """The text that shows success: the goal's own, or else the planner's without run data."""
        if goal.until is not None or not decision.expect:
            return goal.until
        return stable_text(self._explorer.drafter.text(decision.expect))

    def _title(self) -> str:
        return self._explorer.samples.mask(self._explorer.screen.title)

    def _page_description(self) -> str:
        url = observation.address(self._explorer.screen.url, self._explorer.samples)
        return " ".join(filter(None, ("the page", self._title() and f'"{self._title()}"', url)))


def _failed(message: str) -> Fault:
    return Fault("discovery_failed", message)


def _limit_exceeded(limit: str) -> Fault:
    return Fault("limit_exceeded", f"The goal was not reached within {limit}.")
