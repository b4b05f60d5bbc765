"""The part of a teaching that happens on the screen, and the commands that steer it."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import cast

from ....capabilities.errors import UsageError
from ....capabilities.model.base import Values
from ....capabilities.model.steps import Step
from ....capabilities.runs.result import Fault
from ....capabilities.values import templates
from ....surfaces.discovery_protocol import GestureRecorder, Item, Screen
from ..compile.landmarks import Landmarks
from ..compile.trail import SETS_FIELD, Move, Trail
from ..compile.words import final_phrase
from ..explore.explorer import Explorer
from ..explore.journal import DiscoveryJournal, StepRefused
from ..explore.loop import Goal, PlannerLoop
from ..planners.protocol import Decision, Planner
from ..request import Limits, ShownSearch
from .inputs import OpenRequest, TaughtInputs, outputs_of, substitute
from .messages import Command, Readable, TeachingRequest, TeachingState
from .steps import TaughtSteps
from .teacher import Teacher

_POLL_S = 0.04
_PLANNER_PAUSE_S = 0.5
"""Before each of a planner's steps, so that a person can follow them and take over."""
_PLANNER_STOPS = ("discovery_failed", "limit_exceeded", "needs_operator")
_MOST_READABLE = 200
_WHILE_DOING = ("undo", "next_click", "read", "plan", "done")


class TeachingSession:
    """Follows the teacher or a planner through the task, until the teacher asks for the proof."""

    def __init__(
        self,
        explorer: Explorer,
        request: TeachingRequest,
        open_request: OpenRequest,
        teacher: Teacher,
        draft: TeachingState | None,
        planner: Callable[[], Planner],
    ) -> None:
        if not isinstance(explorer.observer, GestureRecorder):
            raise Fault("discovery_failed", "This surface can't record a person's steps.")
        self._explorer = explorer
        self._request = request
        self._teacher = teacher
        self._start_planner = planner
        self._loop: PlannerLoop | None = None
        self.inputs = TaughtInputs(explorer, open_request, (draft or request).inputs)
        self.steps = TaughtSteps(explorer, explorer.observer, self.inputs, teacher)
        self.steps.declare_harmless(draft.harmless if draft else ())
        self._plans_first = request.planner is not None and draft is None
        self._kept = _moves_of(draft) if draft else []
        """The steps to take again if the app's entry is opened anew, as after a login."""
        self._task_length: int | None = None
        """How many of the moves are the task's, once it is done. The others show the search."""
        self._done_text: str | None = None
        self._text_for: tuple[Screen | None, int] = (None, 0)
        self._readable: tuple[Readable, ...] = ()
        self.proof_inputs: Values = {}
        self.outcomes: dict[str, Values] = {}

    def state(self) -> TeachingState:
        explorer, teacher, steps = self._explorer, self._teacher, self.steps
        task = self._kept if teacher.stage == "starting" or steps.retaking else self._task
        outputs = outputs_of(task)
        values = explorer.runner.bindings.outputs
        return TeachingState(
            stage=teacher.stage,
            steps=tuple(move.step for move in task),
            search=tuple(move.step for move in self._search),
            inputs=tuple(self.inputs.all.values()),
            specs=dict(explorer.samples.declared),
            outputs=outputs,
            read={
                name: "" if spec.holds_sensitive else _in_short(values.get(name, ""))
                for name, spec in outputs.items()
            },
            harmless=steps.harmless,
            readable=self._readable if teacher.stage == "doing" else (),
            has_screen=teacher.has_screen,
            next_click=steps.next_click,
            question=teacher.question,
            done_text=self._done_text,
            notice=steps.notice,
        )

    def trail(self) -> Trail:
        explorer = self._explorer
        return Trail(explorer.first, self._task, self._done_text, explorer.samples)

    def search(self) -> ShownSearch | None:
        """The page on which the teacher began to fill a search in, and the steps from there."""
        if not (moves := self._search):
            return None
        links = len(list(takewhile(lambda move: move.step.action not in SETS_FIELD, moves)))
        page = moves[links].before if moves[links:] else moves[-1].after
        base_url = (self._explorer.runner.profile.base_url or "").rstrip("/")
        entry = self._explorer.samples.template(page.url.removeprefix(base_url) or "/")
        steps = (m.step.model_copy(update={"id": f"find-{m.step.id}"}) for m in moves[links:])
        return ShownSearch(entry=entry, steps=tuple(steps))

    @property
    def _task(self) -> list[Move]:
        return self._explorer.moves[: self._task_length]

    @property
    def _search(self) -> list[Move]:
        return [] if self._task_length is None else self._explorer.moves[self._task_length :]

    async def run(self) -> None:
        """Called on the entry page, and again there after each login."""
        teacher, steps = self._teacher, self.steps
        if self._task_length is not None:
            self._explorer.moves, teacher.stage = list(self._kept), "naming"
        else:
            teacher.stage = "starting"
            if self._kept:
                await steps.retake(list(takewhile(lambda m: not m.step.commit, self._kept)))
            teacher.stage = "planning" if self._plans_first else "doing"
        teacher.show(steps)
        while self._teacher.stage != "proving":
            self._kept = self._task
            if teacher.stage == "planning":
                await self._plan()
            elif teacher.stage == "naming" or not await steps.catch_up():
                self._note_screen()
                await self.obey()

    async def obey(self) -> None:
        """Carry out the teacher's next command, if there is one; else wait a moment."""
        teacher = self._teacher
        if (sent := teacher.pending) is None or not self.steps.is_quiet:
            await asyncio.sleep(_POLL_S)
            return
        refusal = "The step was cut short. Look at the screen."
        try:
            await self._carry_out(sent.command)
            refusal = None
            self._note_screen()
        except (StepRefused, UsageError) as error:
            refusal = str(error)
        finally:
            await teacher.answer(sent, self.state, refusal)

    async def _carry_out(self, command: Command) -> None:
        teacher, steps, kind = self._teacher, self.steps, command.type
        if kind in _WHILE_DOING and teacher.stage != "doing":
            raise StepRefused("The task has been marked as done.")
        if kind in ("find", "prove") and teacher.stage == "doing":
            raise StepRefused("First mark the task as done.")
        steps.notice = None
        if kind == "undo":
            await steps.undo()
        elif kind == "next_click":
            steps.next_click = command.next_click
        elif kind == "read":
            await steps.read(await self._item(command.ref))
        elif kind == "plan":
            if self._request.planner is None:
                raise StepRefused("This teaching was started with no planner.")
            teacher.stage = "planning"
        elif kind == "done":
            await self._finish_task(command.text)
        else:
            changes = self.inputs.name(command.inputs, command.outputs)
            self._done_text = self._done_text and substitute(self._done_text, changes)
            if kind == "find":
                await self._begin_search()
            elif kind == "prove":
                self._begin_proof()

    async def _item(self, ref: str) -> Item:
        screen = await self._explorer.look()
        if item := next((item for item in screen.items if item.ref == ref), None):
            return item
        raise StepRefused("That is no longer on the screen.")

    async def _finish_task(self, text: str) -> None:
        explorer = self._explorer
        if not explorer.moves:
            raise StepRefused("No step has been taken yet.")
        self.inputs.protect()
        await explorer.look()
        self._note_screen()
        phrase = self._done_text
        if text.strip() and text != phrase:
            phrase = explorer.drafter.text(templates.literal(text.strip()))
        self._done_text = await explorer.verify_end(phrase, ())
        self._task_length, self._teacher.stage = len(explorer.moves), "naming"

    async def _begin_search(self) -> None:
        if not self._teacher.has_screen:
            raise StepRefused("The screen was closed for the proof.")
        del self._explorer.moves[self._task_length :]
        await self.steps.open_entry()
        self._teacher.stage = "finding"

    def _begin_proof(self) -> None:
        self.proof_inputs, self.outcomes = self.inputs.for_proof(), self.inputs.outcomes()
        keys = {name for name, each in self.inputs.all.items() if each.key}
        typed = [move for move in self._search if move.step.action == "fill"]
        if self._search and not keys:
            raise StepRefused("Tick the input that identifies the record, so it can be looked for.")
        if typed and not any(move.inputs & keys for move in typed):
            raise StepRefused(f'Search for the record by the value of "{min(keys)}".')
        self._teacher.stage, self._teacher.proof_may_write = "proving", bool(self.outcomes)

    async def _plan(self) -> None:
        """Whatever stops the planner, the teacher goes on from its last step."""
        explorer, teacher, request = self._explorer, self._teacher, self._request

        async def take(decision: Decision, item: Item | None) -> str:
            await asyncio.sleep(_PLANNER_PAUSE_S)
            if teacher.claimed:
                raise Fault("needs_operator", "The teacher took over.")
            return await explorer.take(decision, item)

        await self.steps.pause()
        text = explorer.samples.mask(request.goal)
        try:
            journal = DiscoveryJournal(teacher)
            loop = self._loop or PlannerLoop(explorer, self._start_planner(), Limits(), journal)
            self._loop = loop
            phrase = await loop.run(Goal(text, final_phrase(text), request.outputs, take=take))
            self._note_screen()
            self._done_text = phrase or self._done_text
        except UsageError as error:
            self.steps.notice = str(error)
        except Fault as fault:
            if fault.code not in _PLANNER_STOPS or explorer.runner.progress.pending:
                raise
            self.steps.notice = None if teacher.claimed else f"The planner stopped. {fault}"
        teacher.claimed, teacher.stage, self._plans_first = False, "doing", False

    def _note_screen(self) -> None:
        explorer = self._explorer
        screen, count = explorer.screen, len(explorer.moves)
        if self._teacher.stage not in ("doing", "planning") or (screen, count) == self._text_for:
            return
        self._text_for = screen, count
        self._done_text = _longest_new_alert(explorer) or explorer.confirmation_text()
        readable = (
            Readable(ref=item.ref, label=explorer.samples.redactor.text(_label(item))[:80])
            for item in screen.items
            if item.kind == "table" or (item.kind != "field" and item.value and len(item.row) < 3)
        )
        self._readable = tuple(readable)[:_MOST_READABLE]


def _moves_of(draft: TeachingState) -> list[Move]:
    unseen = Screen("", "", ())

    def move(step: Step) -> Move:
        output = draft.outputs.get(step.output or "")
        return Move(step, None, unseen, unseen, name=step.id, output=output)

    return [move(step) for step in draft.steps]


def _longest_new_alert(explorer: Explorer) -> str | None:
    """A link splits a message into parts, of which the longest says most."""
    before = [move.before for move in explorer.moves if move.step.commit][-1:]
    items = sorted(explorer.screen.items, key=lambda item: -len(item.value))
    screen = replace(explorer.screen, items=tuple(items))
    return Landmarks(explorer.samples, [screen]).new(screen, before, "alert") if before else None


def _label(item: Item) -> str:
    if item.kind == "table":
        return f"The {item.role} of {', '.join(filter(None, item.options)) or item.value}"
    return ": ".join(filter(None, (item.name, item.value)))


def _in_short(value: object) -> str:
    if isinstance(value, list):
        return f"{len(cast(Sequence[object], value))} on this page"
    return "a file" if isinstance(value, dict) else str(value)[:80]
