"""Recording a person: each gesture becomes a step, under the same policy as a planner's."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import replace

from ....capabilities.model.steps import DialogRule
from ....capabilities.runs.live_view import Frame, OperatorInput
from ....capabilities.runs.result import Fault, Handoff
from ....capabilities.values import templates
from ....capabilities.values.text import folded
from ....surfaces.discovery_protocol import Gesture, GestureRecorder, Item
from ...replay.journal import HandBack
from ..compile.words import stems
from ..planners.protocol import Decision
from .explorer import Explorer
from .journal import DiscoveryJournal, StepRefused

_POLL_S = 0.04
_QUIET_S = 0.5
"""A click is held this long at most before it is reported."""
_DIALOG_S = 600


async def record_person(
    explorer: Explorer, journal: DiscoveryJournal, reason: str, *, approves: bool = False
) -> int:
    """Park until a person gives the screen back. Returns how many steps they took."""
    runner, gesture_recorder = explorer.runner, explorer.observer
    if not isinstance(gesture_recorder, GestureRecorder):
        raise Fault("needs_operator", f"{reason} This surface can't record a person's steps.")
    shot = await runner.recorder.screenshot("handoff", None)
    runner.recorder.event("handoff", reason=reason)
    began, before = runner.clock.now(), len(explorer.moves)
    recording = Recording(explorer, gesture_recorder)
    journal.can_approve = approves
    following = asyncio.create_task(recording.follow())
    handoff = Handoff(reason=reason, screenshot=shot.path)
    parked = asyncio.ensure_future(journal.inner.hand_over(handoff, recording))
    try:
        done, _ = await asyncio.wait((following, parked), return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
        recording.over = True
        await following
    finally:
        for task in (following, parked):
            task.cancel()
        await asyncio.gather(following, parked, return_exceptions=True)
        journal.can_approve = True
        runner.leave_dialogs_open()
        explorer.waited_s += runner.clock.now() - began
    await gesture_recorder.let_through(None)
    await explorer.look()
    return len(explorer.moves) - before


class Recording:
    """The `OperatorScreen` of a recording: it turns the person's gestures into steps."""

    def __init__(self, explorer: Explorer, gesture_recorder: GestureRecorder) -> None:
        self._explorer = explorer
        self._gesture_recorder = gesture_recorder
        self._watching = asyncio.Event()
        self._input_at = 0.0
        self.over = False

    def frames(self) -> AsyncGenerator[Frame]:
        return self._explorer.runner.surface.frames()

    async def apply(self, event: OperatorInput) -> None:
        if event.type in ("back", "reload"):
            return  # no step could stand for it, and it may post a form a second time
        if event.type != "dialog":
            # Input that came while a step is being taken would reach the app unseen.
            await self._watching.wait()
        self._explorer.runner.journal.prove_ownership()
        await self._explorer.runner.surface.apply(event)
        if event.type != "move":
            self._input_at = asyncio.get_running_loop().time()

    @property
    def is_quiet(self) -> bool:
        """Whether the latest input is old enough for its gesture to have been reported."""
        return asyncio.get_running_loop().time() >= self._input_at + _QUIET_S

    async def is_watching_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._watching.wait(), seconds)
        return self._watching.is_set()

    async def pause(self) -> None:
        """Hold the person's input back and let the engine's through, until the next `catch_up`."""
        self._watching.clear()
        self._explorer.runner.leave_dialogs_open()
        await self._gesture_recorder.let_through(None)

    async def refusal(self, hand_back: HandBack) -> str | None:
        """Accept a hand-back on any screen, once every gesture has been recorded."""
        loop = asyncio.get_running_loop()
        await asyncio.sleep(max(0, self._input_at + _QUIET_S - loop.time()))
        await self._watching.wait()
        return None

    async def follow(self) -> None:
        while True:
            last = self.over
            if not await self.catch_up():
                if last:
                    return
                await asyncio.sleep(_POLL_S)

    async def catch_up(self) -> bool:
        """Take the gestures that have come as steps. False if there were none."""
        gestures = await self._gesture_recorder.gestures()
        if any(gesture.action != "fill" for gesture in gestures):
            self._watching.clear()
        for gesture in gestures:
            try:
                passed = {"fill": self._typed, "scroll": self._scrolled}
                await passed.get(gesture.action, self._take)(gesture)
            except StepRefused as refusal:
                await self._refused(gesture, refusal)
        if not gestures:
            self._watching.set()
        return bool(gestures)

    async def _refused(self, gesture: Gesture, refusal: StepRefused) -> None:
        if gesture.action == "fill":
            # The text is in the field, so a replay without it would do another task.
            message = f"What was typed can't be recorded. {refusal}"
            raise Fault("discovery_failed", message) from None
        self._explorer.runner.recorder.event("refused", reason=str(refusal))

    async def _typed(self, gesture: Gesture) -> None:
        explorer, item = self._explorer, gesture.item
        last = explorer.moves[-1] if explorer.moves else None
        if last and last.item and last.item.ref == item.ref and last.step.action == "fill":
            # Merge keystrokes into one step. No new look: the page may be navigating by now.
            move = explorer.moves.pop()
        else:
            move = await explorer.draft(Decision(action="fill", ref=0, value=""), item)
        value = self._template(gesture)
        if "secret" in item.states and not templates.only_name(value):
            raise StepRefused("A password is not recorded. The app profile's login types it.")
        move.step = move.step.model_copy(update={"value": value})
        explorer.record_typing(move, gesture.text)

    async def _scrolled(self, gesture: Gesture) -> None:
        """The wheel has reached the page already, so the step is only noted."""
        explorer = self._explorer
        decision = Decision(action="scroll", ref=0, value=gesture.text)
        move = await explorer.draft(decision, gesture.item)
        move.after = await explorer.look()
        explorer.moves.append(move)

    async def _take(self, gesture: Gesture) -> None:
        explorer, runner = self._explorer, self._explorer.runner
        await explorer.look()
        decision = Decision.model_validate(
            {"action": gesture.action, "ref": 0, **self._details(gesture)}
        )
        runner.leave_dialogs_open("prompt", "beforeunload")
        try:
            await self._perform(gesture, decision)
        except StepRefused:
            if not any(dialog.kind == "confirm" for dialog in runner.dialogs):
                raise
            # Accepting a confirm may write, so retry as a commit and let the person answer it.
            runner.leave_dialogs_open("confirm")
            await self._perform(gesture, decision.model_copy(update={"commit": True}))

    async def _perform(self, gesture: Gesture, decision: Decision) -> None:
        explorer = self._explorer
        explorer.runner.dialogs.clear()
        move = await explorer.draft(decision, gesture.item)
        step = move.step
        move.step = step.model_copy(update={"timeout_s": _DIALOG_S})
        await self._gesture_recorder.let_through(gesture)
        # Keep a hover that changes nothing: the person's pointer has already opened its menu.
        await explorer.perform_move(move, None, needed=gesture.action == "hover")
        dialog, answer = move.step.dialog, self._gesture_recorder.answered()
        if dialog and answer:
            dialog = DialogRule(
                text=dialog.text,
                answer="accept" if answer.accept else "dismiss",
                value=answer.text and explorer.samples.template(answer.text),
            )
        # From the step as it is now: an approved request has made a commit of it.
        move.step = move.step.model_copy(update={"dialog": dialog, "timeout_s": step.timeout_s})
        if dialog and dialog.answer == "dismiss" and not move.requests:
            explorer.moves.remove(move)
            if step.commit:
                await explorer.runner.withdraw_commit("the dialog was dismissed")

    def _details(self, gesture: Gesture) -> dict[str, str | int]:
        if gesture.to is not None:
            # The screen may not list the place, such as an empty column.
            screen = self._explorer.screen
            if all(item.ref != gesture.to.ref for item in screen.items):
                screen = self._explorer.screen = replace(screen, items=(*screen.items, gesture.to))
            return {"to": [item.ref for item in screen.items].index(gesture.to.ref) + 1}
        if gesture.action == "select":
            return {"value": self._template(gesture)}
        if gesture.action == "press":
            return {"value": templates.literal(gesture.text)}
        if gesture.action == "download":
            count = len(self._explorer.runner.bindings.outputs)
            return {"output": f"file_{count + 1}" if count else "file"}
        if gesture.action == "upload":
            name = self._input_for(gesture.item, "file")
            if name is None:
                raise StepRefused("Give the file as an input, with --type NAME=file.")
            return {"value": f"{{{name}}}"}
        if gesture.action in ("check", "uncheck"):
            name = self._input_for(gesture.item, "boolean")
            if name and stems(name) & stems(f"{gesture.item.name} {gesture.item.hint}"):
                return {"value": f"{{{name}}}"}
        return {}

    def _template(self, gesture: Gesture) -> str:
        samples = self._explorer.samples
        name = samples.echo(gesture.text, f"{gesture.item.name} {gesture.item.hint}")
        if name and folded(gesture.text):
            return f"{{{name}}}"
        return samples.template(gesture.text)

    def _input_for(self, item: Item, kind: str) -> str | None:
        explorer, words = self._explorer, stems(f"{item.name} {item.hint}")
        names = [name for name, spec in explorer.samples.specs.items() if spec.type == kind]
        return max(
            names,
            key=lambda name: (len(stems(name) & words), name not in explorer.entered),
            default=None,
        )
