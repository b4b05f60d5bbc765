"""Whether the screen that a person gives back is fit to go on from, or shows the task done."""

from collections.abc import Callable
from contextlib import suppress
from itertools import dropwhile, takewhile
from typing import NamedTuple

from ....capabilities.model.base import Values
from ....capabilities.model.steps import Step, walk
from ....capabilities.model.targets import Condition
from ....capabilities.runs.result import Fault
from ....surfaces.protocol import Found, View
from ..attempt import Attempt
from ..bindings import Unbound
from ..commits.run_values import RunValues
from ..screen.locator_fallback import only_match
from ..screen.probes import Probes, describe, error_page_fault, try_look
from ..steps import outputs
from ..steps.entries import Recheck
from .operator_writes import OperatorWrites
from .typed_values import TypedValues

UNREADABLE = "The screen can't be read: it is loading, or a dialog is open."


class WantedScreen(NamedTuple):
    """The screen that a parked run waits for."""

    probes: Probes
    ready: Callable[[View], bool]
    """Judges a view of `probes`."""
    explain: Callable[[View], Fault]
    """Says what such a view lacks."""
    before_action: bool
    """The step under way has not acted yet."""


class _StepEffect:
    """What shows that an operator has taken the step at which the run stopped."""

    def __init__(self, attempt: Attempt, step: Step, probes: Probes) -> None:
        steps = list(walk(attempt.capability.steps))
        after = next(iter(steps[steps.index(step) + 1 :]), None) if step in steps else None
        conditions = step.expect
        if not conditions and after and after.target and not after.if_:
            scope = {key: getattr(after, key) for key in ("row", "column", "frame", "within")}
            conditions = (Condition.model_validate({"visible": after.target, **scope}),)
        self._check = probes.check(conditions)
        self.in_words = describe(conditions, attempt.bindings)

    def shows(self, view: View) -> bool:
        return bool(self._check.conditions) and view.settled and self._check.holds(view)

    def held_before(self, view: View) -> bool:
        return self._check.holds_for_now(view)


class ResumeCheck:
    """Says why the robot can't go on from the screen that an operator gives back."""

    def __init__(
        self,
        attempt: Attempt,
        wanted: WantedScreen,
        watched: Probes,
        writes: OperatorWrites,
        typed: TypedValues,
    ) -> None:
        """It adds to `watched` what shows that the step under way was taken by hand."""
        self._attempt = attempt
        self._wanted = wanted
        self._writes = writes
        self._typed = typed
        self._effect: _StepEffect | None = None
        step = attempt.cursor.step
        is_own = step is attempt.cursor.main and wanted.before_action
        if step and is_own and step.spec.sends and not (step.commit or step.output or step.value):
            with suppress(Unbound):
                self._effect = _StepEffect(attempt, step, watched)
        self.kept = list(attempt.entries.unsent)
        """The values that must still be as the run left them."""
        self.step_done: View | None = None
        """The latest view, if it shows that the operator has taken the step under way."""

    def begin(self, view: View | None) -> None:
        if self._effect and (view is None or self._effect.held_before(view)):
            self._effect = None

    def note(self, view: View) -> None:
        self.step_done = view if self._effect and self._effect.shows(view) else None

    async def refusal(self) -> str | None:
        writes, pending = self._writes, self._attempt.tracker.progress.pending
        if writes.receipt_seen:
            return "The app has confirmed a write that the run would make again. Use Verify."
        if writes.may_have_written and not (writes.intended and pending and pending.reconcilable):
            return (
                "You may have made the write, and this capability can't find out. Finish the "
                "task by hand and use Verify, or abort."
            )
        if writes.may_have_written:
            return None
        if self.step_done:
            return self._other_record()
        probes = self._wanted.probes.copy()
        kept = Recheck(self.kept, probes)
        view = await try_look(self._attempt.surface, probes)
        try:
            if view is None:
                return UNREADABLE
            if change := kept.change(view):
                raise change
            if not self._wanted.ready(view):
                return f"This is not the screen that the run needs. {self._needs(view)}"
        except Fault as fault:
            return _with_values(fault)
        return self._other_record()

    def _other_record(self) -> str | None:
        attempt = self._attempt
        done = takewhile(lambda step: step is not attempt.cursor.main, attempt.capability.steps)
        mistake = self._typed.mistake(changed_in={step.id for step in done})
        return mistake and f"This may not be this run's record. {mistake} Open the right one."

    def _needs(self, view: View) -> str:
        step, expected = self._attempt.cursor.step, self._wanted.explain(view).expected
        who = f'Step "{step.id}"' if step else "It"
        if self._effect:
            return f"{who} needs {expected}. Or take that step by hand, to {self._effect.in_words}."
        return f"{who} needs {expected}."


class VerifyCheck:
    """Says why a task that an operator finished by hand can't be taken as done."""

    def __init__(
        self, attempt: Attempt, probes: Probes, writes: OperatorWrites, typed: TypedValues
    ) -> None:
        """It adds to `probes` where the outputs stand, to read them as the person passes them."""
        self._attempt = attempt
        self._writes = writes
        self._reads: list[tuple[Step, Callable[[View], Found]]] = []
        self._read: Values = {}
        self._typed = typed
        self._by_ocr: dict[str, Step] = {}
        specs = attempt.capability.outputs
        for step in attempt.capability.steps:
            if step.action == "read" and step.target and specs[step.output or ""].type != "list":
                with suppress(Unbound):
                    find = attempt.bindings.find(step.target, step)
                    self._reads.append((step, probes.find(find)))

    def note(self, view: View) -> None:
        bindings, specs = self._attempt.bindings, self._attempt.capability.outputs
        for step, found in self._reads:
            name, element = step.output or "", only_match(found(view), fall_back=False)
            # What was read before stands, unless it is a value that must be checked again.
            if element and (name not in bindings.outputs or specs[name].equals):
                with suppress(Fault):
                    value = outputs.from_text(element.value, step, specs[name], bindings)
                    if value not in (None, ""):
                        self._read[name] = value
                        self._by_ocr.pop(name, None)
                        if not element.exact:
                            self._by_ocr[name] = step

    def accept(self) -> None:
        """Take what was read as the run's outputs. Nothing is copied while a person has control."""
        self._attempt.bindings.store(self._read)
        for step in self._by_ocr.values():
            self._attempt.recorder.event("read", step, by="ocr")

    async def refusal(self) -> str | None:
        attempt = self._attempt
        capability, bindings = attempt.capability, attempt.bindings
        conditions = capability.success or capability.steps[-1].expect
        if not conditions:
            return "This capability has no success conditions to check. Resume, or abort."
        found = {**bindings.outputs, **self._read}
        if missing := capability.missing_outputs(found):
            return f'Output "{missing[0]}" has not been on the screen.'
        before = bindings.outputs
        bindings.reset_outputs(found)
        try:
            probes = attempt.probes()
            check = probes.check(conditions)
            view = await try_look(attempt.surface, probes)
            if view is None or not view.settled or not check.holds(view):
                unmet = check.unmet(view) if view else conditions
                return f"The task is not finished. Expected: {describe(unmet, bindings)}."
            if refusal := error_page_fault(conditions, view):
                raise refusal
            outputs.check(capability, bindings, found)
        except Fault as fault:
            return _with_values(fault)
        finally:
            bindings.reset_outputs(before)
        # The success conditions may have held all along.
        await self._writes.end()
        if self._writes.commits and (attempt.tracker.untouched or attempt.tracker.is_precaution):
            return "The task is not finished: nothing shows that its write was made."
        if self._writes.commits and (mistake := self._typed.mistake() or self._value_left_out()):
            return f"What was saved may not be this run's record. {mistake} Abort, and check it."
        return None

    def _value_left_out(self) -> str | None:
        """A field that was renamed can't be watched, so its value must show in a request."""
        attempt, sent = self._attempt, self._writes.values_sent
        if not sent:
            return None  # this app's requests tell nothing about what was typed
        steps = walk(attempt.capability.steps)
        ahead = dropwhile(lambda step: step is not attempt.cursor.main, steps)
        last_commit = self._writes.commits[-1]
        by_hand = {step.id for step in takewhile(lambda step: step is not last_commit, ahead)}
        values = RunValues(attempt.capability.inputs, attempt.job.inputs, attempt.bindings.locale)
        for wanted in self._typed.unseen(by_hand):
            if (value := values.sent_as_typed(wanted)) and value not in sent:
                return f'No form that you sent held "{wanted}".'
        return None


def _with_values(fault: Fault) -> str:
    if fault.expected is None or fault.observed is None:
        return str(fault)
    return f'{fault} Expected "{fault.expected}", and it shows "{fault.observed}".'
