"""Whether the screen that a person gives back is fit to go on from, or shows the task done."""

from collections.abc import Callable
from contextlib import suppress

from ....capabilities.model.base import Values
from ....capabilities.model.steps import Step
from ....capabilities.runs.result import Fault
from ....surfaces.protocol import Found, View
from ..attempt import Attempt
from ..bindings import Unbound
from ..screen.locator_fallback import only_match
from ..screen.probes import Probes, describe, error_page_fault, try_look
from ..steps import outputs
from ..steps.entries import Recheck
from .operator_writes import OperatorWrites
from .typed_values import TypedValues


class ResumeCheck:
    """Says why the robot can't go on from the screen that an operator gives back."""

    def __init__(
        self,
        attempt: Attempt,
        probes: Probes,
        ready: Callable[[View], bool],
        writes: OperatorWrites,
    ) -> None:
        """`ready` judges a view of `probes`."""
        self._attempt = attempt
        self._probes = probes
        self._ready = ready
        self._writes = writes
        self.kept = list(attempt.entries.unsent)
        """The values that must still be as the run left them."""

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
        probes = self._probes.copy()
        kept = Recheck(self.kept, probes)
        view = await try_look(self._attempt.surface, probes)
        try:
            if view is not None and (change := kept.change(view)):
                raise change
            if view is None or not self._ready(view):
                return "This is not the screen that the run needs in order to go on."
        except Fault as fault:
            return _with_values(fault)
        return None


class VerifyCheck:
    """Says why a task that an operator finished by hand can't be taken as done."""

    def __init__(self, attempt: Attempt, probes: Probes, writes: OperatorWrites) -> None:
        """It adds to `probes` where the outputs stand, to read them as the person passes them."""
        self._attempt = attempt
        self._writes = writes
        self._reads: list[tuple[Step, Callable[[View], Found]]] = []
        self._read: Values = {}
        self._typed = TypedValues(attempt.capability.steps, attempt.bindings, probes)
        self._by_ocr: dict[str, Step] = {}
        specs = attempt.capability.outputs
        for step in attempt.capability.steps:
            if step.action == "read" and step.target and specs[step.output or ""].type != "list":
                with suppress(Unbound):
                    find = attempt.bindings.find(step.target, step)
                    self._reads.append((step, probes.find(find)))

    def note(self, view: View) -> None:
        if not self._writes.receipt_seen:
            self._typed.note(view)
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
        if self._writes.commits and (attempt.tracker.untouched or attempt.tracker.is_precaution):
            return "The task is not finished: nothing shows that its write was made."
        if self._writes.commits and (mistake := self._typed.mistake()):
            return f"What was saved may not be this run's record. {mistake} Abort, and check it."
        return None


def _with_values(fault: Fault) -> str:
    if fault.expected is None or fault.observed is None:
        return str(fault)
    return f'{fault} Expected "{fault.expected}", and it shows "{fault.observed}".'
