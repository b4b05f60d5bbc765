"""Repair: follow the old steps, and let the planner find the way on wherever one breaks."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from ....capabilities.runs.error_groups import UNEXPECTED_SCREEN
from ....capabilities.model.capability import Capability
from ....capabilities.model.steps import Step, walk
from ....capabilities.model.targets import Condition
from ....capabilities.runs.result import Fault
from ....capabilities.values import templates
from ....surfaces.discovery_protocol import Item, Screen
from ...replay.step_runner import StepRunner
from ...replay.control_flow import OutcomeShown, Rehearsed
from ...replay.screen.probes import lone
from ...replay.steps.flow import Flow
from ..compile.compiler import Compiler, loadable
from ..compile.trail import LEADS_ON, Move, Trail, scope_of
from ..explore.explorer import Explorer
from ..explore.journal import DiscoveryJournal, StepRefused
from ..explore.loop import Goal, PlannerLoop
from ..planners.protocol import Decision, Planner
from ..request import DiscoveryRequest


class Repairer:
    def __init__(
        self, attempt: StepRunner, brief: DiscoveryRequest, planner: Planner, journal: DiscoveryJournal
    ) -> None:
        self._attempt = attempt
        attempt.wrap_steps(self._perform_or_repair)
        self._old = attempt.capability
        self._order = list(walk(self._old.steps))
        self._mended: dict[str, list[Step]] = {}
        self._reworded: dict[Condition, Condition] = {}
        self._fingerprint = self._old.fingerprint
        self.explorer = Explorer(attempt, brief)
        self.explorer.drafter.taken_ids = {step.id for step in self._order}
        self._loop = PlannerLoop(self.explorer, planner, brief.limits, journal)
        self.review: list[str] = []

    async def mend(self) -> Capability:
        old = self._old
        try:
            with suppress(Rehearsed):
                await self.explorer.from_the_entry(self._walk)
        except OutcomeShown as outcome:
            message = f'These inputs end in the outcome "{outcome.name}". Repair with others.'
            raise Fault("discovery_failed", message) from None
        changes = {
            "steps": self._rebuilt(old.steps),
            "fingerprint": self._fingerprint,
            "success": tuple(self._reworded.get(condition, condition) for condition in old.success),
        }
        if all(getattr(old, key) == value for key, value in changes.items()):
            reach = "up to its first commit" if old.commits else "as it is"
            raise Fault("discovery_failed", f"Nothing needs repair: it replays {reach}.")
        return loadable(
            old.model_copy(update={**changes, "version": old.version + 1}), self.explorer.samples
        )

    async def _walk(self) -> None:
        self._mended, self.review = {}, []
        if not await self._hold(self._old.fingerprint):
            self._fingerprint = self._compiler([]).fingerprint()
            self.review.append("the entry page has changed, and with it the fingerprint")
        await self._attempt.replay(self._old.steps)

    async def _perform_or_repair(self, step: Step, perform: Callable[[], Awaitable[None]]) -> None:
        if step.steps or not any(step is own for own in self._order):
            return await perform()
        if step.id in self._mended:
            return await self._attempt.replay(self._mended[step.id])
        attempt, explorer = self._attempt, self.explorer
        before = await explorer.look()
        try:
            await self._promote(step)
            await perform()
        except Fault as fault:
            if fault.code not in UNEXPECTED_SCREEN or not attempt.is_current(step):
                raise
            attempt.recorder.event("broken", step, code=fault.code)
            await self._find_the_way(step, before, acted=attempt.has_acted or not step.target)

    async def _promote(self, step: Step) -> None:
        """Where a fallback has taken over, the step gets new locators for the same element."""
        if step.target is None or len(step.target) < 2:
            return
        attempt, explorer = self._attempt, self.explorer
        (answer,) = await attempt.find([attempt.bindings.find(step.target, step)], step.timeout_s)
        element = None if answer.matches[0] else lone(answer, fall_back=True)
        item = element and next((i for i in explorer.screen.items if i.ref == element.ref), None)
        if item and not attempt.in_loop:
            with suppress(StepRefused):
                fresh = await explorer.drafter.aimed(step, item, explorer.screen)
                self._mended[step.id] = [fresh]

    async def _find_the_way(self, step: Step, before: Screen, *, acted: bool) -> None:
        explorer = self.explorer
        explorer.moves = []
        after = await explorer.look()
        explorer.observer.sent()
        if acted:
            explorer.moves = [Move(step.model_copy(update={"expect": ()}), None, before, after)]
        replaced: list[Step] = []

        async def take(decision: Decision, item: Item | None) -> str:
            move = await explorer.draft(decision, item)
            if acted or item is None or not _stands_for(move.step, step):
                if move.step.commit or move.step.output:
                    raise StepRefused("A repair makes no write, and reads nothing new.")
                return await explorer.carry_out(move, decision.expect)
            replaced.append(await explorer.drafter.aimed(step, item, explorer.screen))
            return "this is the old step"

        async def reached() -> bool:
            if replaced or not explorer.moves:
                return bool(replaced)
            if not acted and await self._finds(step):
                replaced.append(step.model_copy())
                return True
            return (acted or _only_leads_on(step)) and await self._arrived(step)

        names = [] if acted else templates.names(step.value or "")
        drafter = explorer.drafter
        drafter.names = list(dict.fromkeys([*explorer.samples.values, *names]))
        until = next((c.text for c in step.expect if c.text), None)
        outputs = (step.output,) if step.output else ()
        settled = [name for name in drafter.names if name not in names]
        await self._loop.pursue(
            Goal(self._goal(step, acted), until, outputs, settled, reached, take)
        )
        await self._splice(step, replaced)

    async def _splice(self, step: Step, replaced: list[Step]) -> None:
        explorer = self.explorer
        for move in explorer.moves:
            move.echoes = []
        compiler = self._compiler(explorer.moves)
        steps = compiler.steps()
        notes = compiler.review(renamed={} if replaced else {steps[0].id: step.id})
        if not replaced:
            steps[0] = steps[0].model_copy(update={"id": step.id, "if_": step.if_})
            steps[-1] = await self._expecting(steps[-1], step)
            steps = [_as_patient_as(step, new) for new in steps]
        self.review += notes
        explorer.drafter.taken_ids |= {new.id for new in steps}
        self._mended[step.id] = [*steps, *replaced]
        explorer.moves = []
        await self._attempt.replay(replaced)

    async def _expecting(self, last: Step, old: Step) -> Step:
        """All that the old step checked is checked still; only its wording may have changed."""
        expect: list[Condition] = []
        for condition in old.expect:
            if await self._hold([condition]):
                expect.append(condition)
            elif last.expect:
                self._reworded[condition] = last.expect[0]
                expect.append(last.expect[0])
        return last.model_copy(update={"expect": tuple(dict.fromkeys(expect)) or last.expect})

    async def _arrived(self, step: Step) -> bool:
        if step.expect and await self._hold(step.expect):
            return True
        # A check of the record, unlike a page's words, must never be given up.
        if not await self._hold([c for c in step.expect if c.value]):
            return False
        moves = self.explorer.moves
        if step.expect and not self._compiler(moves[-1:]).steps()[-1].expect:
            return False
        later = self._order[self._order.index(step) + 1 :]
        following = next((other for other in later if other.target and not other.if_), None)
        return following is not None and await self._finds(following)

    async def _finds(self, step: Step) -> bool:
        return await self._hold([Condition(value=step.target, matches="(?s).*", **scope_of(step))])

    async def _hold(self, conditions: Sequence[Condition]) -> bool:
        try:
            return await self._attempt.holds(conditions)
        except Fault as fault:
            if fault.code != "expectation_failed":
                raise
            return False  # It names an output that is read later.

    def _compiler(self, moves: Sequence[Move]) -> Compiler:
        explorer = self.explorer
        return Compiler(Trail(explorer.first, [replace(m) for m in moves], None, explorer.samples))

    def _goal(self, step: Step, acted: bool) -> str:
        first = step.target[0] if step.target else None
        name = first and (first.name or first.label or first.text or first.placeholder)
        what = " ".join(filter(None, (step.action, name, step.value, step.output)))
        until = next((f' until "{c.text}"' for c in step.expect if c.text), "")
        task = f"({self.explorer.samples.redactor.text(self._old.description)})"
        if acted:
            return f"A step of a task {task} led to another screen than it used to. Go on{until}."
        return f"A step of a task {task} no longer fits the screen. It was: {what}{until}."

    def _rebuilt(self, steps: Sequence[Step]) -> tuple[Step, ...]:
        rebuilt: list[Step] = []
        for step in steps:
            inner = {"steps": self._rebuilt(step.steps)}
            rebuilt += self._mended.get(step.id) or [step.model_copy(update=inner)]
        return tuple(rebuilt)


def _as_patient_as(old: Step, new: Step) -> Step:
    """A step that was given more time may need it on a slower day than this one."""
    longer = old.timeout_s > new.timeout_s
    return new.model_copy(update={"timeout_s": old.timeout_s}) if longer else new


def _only_leads_on(step: Step) -> bool:
    """Other steps may stand in for one that enters, reads and writes nothing."""
    return step.action in LEADS_ON and not step.commit


def _stands_for(new: Step, old: Step) -> bool:
    if old.commit:
        return new.commit and new.action == old.action
    if _only_leads_on(old) or new.commit:
        return False
    return (new.action, new.value, new.output) == (old.action, old.value, old.output)
