"""The teacher's gestures as steps: typing makes inputs, and a click may pick what to read."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from ....capabilities.model.steps import Step
from ....capabilities.runs.live_view import OperatorInput
from ....capabilities.values import templates
from ....surfaces.discovery_protocol import Gesture, GestureRecorder, Item
from ..compile.trail import SETS_FIELD, Move, signature
from ..explore.explorer import Explorer
from ..explore.journal import StepRefused
from ..explore.recording import Recording
from ..explore.write_detection import WriteDetector
from ..planners.protocol import Decision
from .inputs import TaughtInputs, free_name, outputs_of
from .messages import NextClick
from .teacher import Teacher


class TaughtSteps(Recording):
    """Records the teacher, takes a step back, and takes a draft's steps again."""

    def __init__(
        self, explorer: Explorer, gestures: GestureRecorder, inputs: TaughtInputs, teacher: Teacher
    ) -> None:
        super().__init__(explorer, gestures)
        self._inputs = inputs
        self._teacher = teacher
        self._entered = ""
        """The template for the text or option of the gesture under way."""
        self.next_click: NextClick = "step"
        self.harmless: tuple[str, ...] = ()
        self.notice: str | None = None
        self.retaking = False

    @property
    def has_written(self) -> bool:
        return any(move.step.commit for move in self._explorer.moves)

    def declare_harmless(self, names: Sequence[str]) -> None:
        self.harmless = (*self.harmless, *names)
        self._explorer.drafter.write_detector = WriteDetector(self.harmless)

    async def read(self, item: Item) -> None:
        """A table with the columns of one that was read already is its next page."""
        explorer = self._explorer
        self._inputs.protect()
        pages = (
            move.step.output
            for move in explorer.moves
            if item.kind == "table" and move.item and move.item.options == item.options
        )
        label = "rows" if item.kind == "table" else item.name if item.kind != "control" else ""
        taken = {*self._inputs.all, *explorer.runner.capability.outputs}
        name = next(filter(None, pages), None) or free_name(label, taken)
        await explorer.take(Decision(action="read", ref=0, output=name), item)

    async def undo(self) -> None:
        explorer, moves = self._explorer, self._explorer.moves
        if not moves:
            raise StepRefused("There is no step to undo.")
        last = moves[-1]
        if last.step.commit:
            raise StepRefused("The write has been made, and can't be undone here.")
        if not self.has_written:
            await self.retake(moves[:-1])
            return
        if last.step.action != "read":
            await self._go_back(last)
        moves.pop()
        if (name := last.step.output) and name not in outputs_of(moves):
            explorer.runner.capability.outputs.pop(name, None)
            explorer.runner.bindings.outputs.pop(name, None)
        self._inputs.drop_unused()

    async def retake(self, moves: Sequence[Move]) -> None:
        """Open the entry, and take these steps again. None of them is a write."""
        explorer, runner = self._explorer, self._explorer.runner
        await self.open_entry()
        runner.bindings.reset_outputs({})
        runner.capability.outputs.clear()
        explorer.moves, explorer.first, self.retaking = [], explorer.screen, True
        try:
            for old in moves:
                screen, item = explorer.screen, await self._item_of(old.step)
                move = replace(old, item=item or old.item, before=screen, after=screen, echoes=[])
                await explorer.perform_move(move, None, needed=True)
        except StepRefused as refusal:
            self.notice = f"Step {len(explorer.moves) + 1} could not be taken again. {refusal}"
        self.retaking = False
        self._inputs.drop_unused()

    async def open_entry(self) -> None:
        explorer = self._explorer
        await self.pause()
        explorer.write_hold.resume()
        await explorer.runner.open(explorer.runner.capability.entry or "/")
        await explorer.look()
        explorer.observer.sent()

    async def _go_back(self, last: Move) -> None:
        """The steps can't be taken again past a write, so the browser's history must do."""
        explorer = self._explorer
        posted_to = {request.url for move in explorer.moves for request in move.requests}
        if last.before.url == last.after.url or last.before.url in posted_to:
            raise StepRefused("After the write, only a read or a link can be undone.")
        await self.pause()
        await explorer.runner.surface.apply(OperatorInput(epoch=0, type="back"))
        await explorer.look()

    async def _item_of(self, step: Step) -> Item | None:
        runner = self._explorer.runner
        if step.target is None:
            return None
        (found,) = await runner.find([runner.bindings.find(step.target, step)])
        refs = {element.ref for matches in found.matches for element in matches}
        return next((item for item in self._explorer.screen.items if item.ref in refs), None)

    async def _typed(self, gesture: Gesture) -> None:
        self.notice = None
        self._enter(gesture)
        await super()._typed(gesture)
        self._inputs.drop_unused()

    async def _take(self, gesture: Gesture) -> None:
        self.notice = None
        if self.next_click in ("value", "table"):
            if gesture.action != "hover":
                await self._pick(gesture.item)
            return
        if gesture.action == "upload":
            raise StepRefused("A file can't be attached here. Use `deskhand record` for this task.")
        if gesture.action == "select":
            self._enter(gesture)
        self._inputs.protect()
        try:
            await self._take_or_declare(gesture)
        finally:
            self._teacher.may_be_harmless = False
            if gesture.action != "hover":
                self.next_click = "step"
            self._inputs.drop_unused()

    async def _take_or_declare(self, gesture: Gesture) -> None:
        explorer, teacher = self._explorer, self._teacher
        named_click = gesture.action == "click" and bool(gesture.item.name)
        teacher.may_be_harmless = named_click and self.next_click != "write"
        teacher.last_answer = None
        before = await explorer.look()
        try:
            await super()._take(gesture)
        except StepRefused:
            # A form that was stopped on its way leaves the browser's error page.
            left = signature(explorer.screen) != signature(before)
            answer = self._teacher.last_answer
            if answer and left and not self.has_written:
                await self.retake(list(explorer.moves))
            if answer != "harmless":
                raise
            self.declare_harmless([gesture.item.name])
            teacher.may_be_harmless = False
            alike = (i for i in explorer.screen.items if left and _bare(i) == _bare(gesture.item))
            await super()._take(replace(gesture, item=next(alike, gesture.item)))

    async def _pick(self, item: Item) -> None:
        wanted, self.next_click = self.next_click, "step"
        screen = await self._explorer.look()
        if wanted == "table":
            places = (
                index
                for index, other in enumerate(screen.items)
                if other.ref == item.ref or (item.row and other.row == item.row)
            )
            tables = [other for other in screen.items[: next(places, 0)] if other.kind == "table"]
            if not tables or (tables[-1].role == "table" and not item.row):
                raise StepRefused("That is not in a table with a header row, nor in a list.")
            item = tables[-1]
        await self.read(item)

    def _enter(self, gesture: Gesture) -> None:
        if self._teacher.stage == "finding":
            self._entered = super()._template(gesture)
            return
        form = takewhile(lambda m: m.step.action in SETS_FIELD, reversed(self._explorer.moves))
        earlier = next((m for m in form if m.item and m.item.ref == gesture.item.ref), None)
        held = earlier and templates.only_name(earlier.step.value or "")
        self._entered = self._inputs.entered(gesture.item, gesture.text, held)

    def _template(self, gesture: Gesture) -> str:
        return self._entered

    def _details(self, gesture: Gesture) -> dict[str, str | int]:
        marked = self.next_click == "write" and gesture.action != "hover"
        return super()._details(gesture) | ({"commit": True} if marked else {})

    async def _refused(self, gesture: Gesture, refusal: StepRefused) -> None:
        self._explorer.runner.recorder.event("refused", reason=str(refusal))
        if gesture.action == "fill":
            # The text is in the field, so a replay without it would do another task.
            if self.has_written:
                return await super()._refused(gesture, refusal)
            await self.retake(list(self._explorer.moves))
        self.notice = str(refusal)
        return None


def _bare(item: Item) -> Item:
    """Without what differs each time that its page is loaded."""
    return replace(item, ref="", form="")
