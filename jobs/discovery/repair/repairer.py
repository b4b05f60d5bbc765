"""Repair: follow the old steps, and let the planner replace each one that breaks."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from ....capabilities.model.capability import Capability
from ....capabilities.model.steps import Step, walk
from ....capabilities.model.targets import Condition
from ....capabilities.runs.error_groups import UNEXPECTED_SCREEN
from ....capabilities.runs.result import Fault
from ....capabilities.values import templates
from ....surfaces.discovery_protocol import Item, Screen
from ...replay.control_flow import OutcomeShown, Rehearsed
from ...replay.screen.locator_fallback import only_match
from ...replay.step_runner import StepRunner
from ..compile.compiler import Compiler, loadable
from ..compile.trail import NAVIGATES, Move, Trail, scope_of
from ..explore.explorer import Explorer
from ..explore.journal import DiscoveryJournal, StepRefused
from ..explore.loop import Goal, PlannerLoop
from ..planners.protocol import Decision, Planner
from ..request import DiscoveryRequest


class Repairer:
    """Rehearses a capability, and builds its next version with the broken steps replaced."""

    def __init__(
        self,
        runner: StepRunner,
        request: DiscoveryRequest,
        planner: Planner,
        journal: DiscoveryJournal,
    ) -> None:
        self._runner = runner
        runner.wrap_steps(self._perform_or_repair)
        self._old = runner.capability
        self._order = list(walk(self._old.steps))
        self._replacements: dict[str, list[Step]] = {}
        self._reworded: dict[Condition, Condition] = {}
        self._fingerprint = self._old.fingerprint
        self.explorer = Explorer(runner, request)
        self.explorer.write_hold.cleared = {step.id for step in self._order}
        self.explorer.write_hold.replaces_steps = True
        self.explorer.drafter.taken_ids = {step.id for step in self._order}
        self._loop = PlannerLoop(self.explorer, planner, request.limits, journal)
        self.review: list[str] = []

    async def repair(self) -> Capability:
        old = self._old
        try:
            with suppress(Rehearsed):
                await self.explorer.from_entry(self._walk)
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
        self._replacements, self.review = {}, []
        if not await self._holds(self._old.fingerprint):
            self._fingerprint = self._compiler([]).fingerprint()
            self.review.append("the entry page has changed, and with it the fingerprint")
        await self._runner.replay(self._old.steps)

    async def _perform_or_repair(self, step: Step, perform: Callable[[], Awaitable[None]]) -> None:
        if step.steps or not any(step is own for own in self._order):
            return await perform()
        if step.id in self._replacements:
            return await self._runner.replay(self._replacements[step.id])
        runner, explorer = self._runner, self.explorer
        before = await explorer.look()
        explorer.write_hold.resume()
        try:
            await self._refresh_locators(step)
            await perform()
        except Fault as fault:
            if fault.code not in UNEXPECTED_SCREEN or not runner.is_current(step):
                raise
            runner.recorder.event("broken", step, code=fault.code)
            await self._replace_step(step, before, acted=runner.has_acted or not step.target)

    async def _refresh_locators(self, step: Step) -> None:
        """If only a fallback locator matches, give the step new locators for that element."""
        if step.target is None or len(step.target) < 2:
            return
        runner, explorer = self._runner, self.explorer
        (answer,) = await runner.find([runner.bindings.find(step.target, step)], step.timeout_s)
        element = None if answer.matches[0] else only_match(answer, fall_back=True)
        item = element and next((i for i in explorer.screen.items if i.ref == element.ref), None)
        if item and not runner.in_loop:
            with suppress(StepRefused):
                fresh = await explorer.drafter.retargeted(step, item, explorer.screen)
                self._replacements[step.id] = [fresh]

    async def _replace_step(self, step: Step, before: Screen, *, acted: bool) -> None:
        explorer = self.explorer
        explorer.moves = []
        after = await explorer.look()
        explorer.observer.sent()
        if acted:
            explorer.moves = [Move(step.model_copy(update={"expect": ()}), None, before, after)]
        replaced: list[Step] = []

        async def take(decision: Decision, item: Item | None) -> str:
            move = await explorer.draft(decision, item)
            if acted or item is None or not _can_replace(move.step, step):
                if move.step.commit or move.step.output:
                    raise StepRefused("A repair makes no write, and reads nothing new.")
                return await explorer.perform_move(move, decision.expect)
            replaced.append(await explorer.drafter.retargeted(step, item, explorer.screen))
            return "this is the old step"

        async def reached() -> bool:
            if replaced or not explorer.moves:
                return bool(replaced)
            if not acted and await self._finds(step):
                replaced.append(step.model_copy())
                return True
            return (acted or _only_navigates(step)) and await self._arrived(step)

        names = [] if acted else templates.names(step.value or "")
        drafter = explorer.drafter
        drafter.names = list(dict.fromkeys([*explorer.samples.values, *names]))
        until = next((c.text for c in step.expect if c.text), None)
        outputs = (step.output,) if step.output else ()
        settled = [name for name in drafter.names if name not in names]
        await self._loop.run(Goal(self._goal(step, acted), until, outputs, settled, reached, take))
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
            steps[-1] = await self._with_checks_of(steps[-1], step)
            steps = [_with_timeout_of(step, new) for new in steps]
        self.review += notes
        explorer.drafter.taken_ids |= {new.id for new in steps}
        self._replacements[step.id] = [*steps, *replaced]
        explorer.moves = []
        explorer.write_hold.resume()
        await self._runner.replay(replaced)

    async def _with_checks_of(self, last: Step, old: Step) -> Step:
        """Give `last` the old step's checks, reworded where the app's text has changed."""
        expect: list[Condition] = []
        for condition in old.expect:
            if await self._holds([condition]):
                expect.append(condition)
            elif last.expect:
                self._reworded[condition] = last.expect[0]
                expect.append(last.expect[0])
        return last.model_copy(update={"expect": tuple(dict.fromkeys(expect)) or last.expect})

    async def _arrived(self, step: Step) -> bool:
        if step.expect and await self._holds(step.expect):
            return True
        # A check of the record, unlike a page's words, must never be given up.
        if not await self._holds([c for c in step.expect if c.value]):
            return False
        moves = self.explorer.moves
        if step.expect and not self._compiler(moves[-1:]).steps()[-1].expect:
            return False
        later = self._order[self._order.index(step) + 1 :]
        following = next((other for other in later if other.target and not other.if_), None)
        return following is not None and await self._finds(following)

    async def _finds(self, step: Step) -> bool:
        return await self._holds([Condition(value=step.target, matches="(?s).*", **scope_of(step))])

    async def _holds(self, conditions: Sequence[Condition]) -> bool:
        try:
            return await self._runner.holds(conditions)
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
            rebuilt += self._replacements.get(step.id) or [step.model_copy(update=inner)]
        return tuple(rebuilt)


def _with_timeout_of(old: Step, new: Step) -> Step:
    """Keep the old step's longer timeout: the app may be slower on another day."""
    longer = old.timeout_s > new.timeout_s
    return new.model_copy(update={"timeout_s": old.timeout_s}) if longer else new


def _only_navigates(step: Step) -> bool:
    """Other steps may stand in for one that enters, reads and writes nothing."""
    return step.action in NAVIGATES and not step.commit


def _can_replace(new: Step, old: Step) -> bool:
    if old.commit:
        return new.commit and new.action == old.action
    if _only_navigates(old) or new.commit:
        return False
    return (new.action, new.value, new.output) == (old.action, old.value, old.output)
