"""The `read` action."""

import math
from typing import cast

from pydantic import JsonValue

from ....capabilities.model.base import Values
from ....capabilities.model.steps import Step
from ....capabilities.runs.result import Fault
from ....surfaces.protocol import Act, Element, NotActed
from ..attempt import Attempt
from ..policy.subjects import permit
from ..screen.waiting import GRACE_S, Waiter
from . import outputs
from .entries import FieldEntry
from .locate import locate
from .resolved_target import ResolvedTarget


async def read(attempt: Attempt, waiter: Waiter, step: Step) -> ResolvedTarget:
    name = step.output or ""
    is_table = attempt.capability.outputs[name].type == "list"
    return await (_read_table if is_table else _read_value)(attempt, waiter, step, name)


async def _read_value(attempt: Attempt, waiter: Waiter, step: Step, name: str) -> ResolvedTarget:
    bindings, spec = attempt.bindings, attempt.capability.outputs[name]
    taken: Values = {}

    def accept(element: Element, waited: float) -> bool:
        return not element.exact or take(element.value, waited)

    def take(text: str, waited: float) -> bool:
        try:
            value = outputs.from_text(text, step, spec, bindings)
            taken.clear()
            taken.update({} if value is None else {name: value})
            outputs.check(attempt.capability, bindings, {**bindings.outputs, **taken}, lists=False)
        except Fault:
            # A script may still be about to fill it in.
            if waited > GRACE_S:
                raise
            return False
        return value != "" or waited > GRACE_S

    resolved = await waiter.until(locate(attempt, step, accept))
    await permit(attempt, step, resolved)
    assert resolved.hit and resolved.find
    shown = resolved.hit.element.value
    if not resolved.hit.element.exact:
        acted = await attempt.act(
            Act("read", resolved.hit.element), attempt.deadline(step.timeout_s)
        )
        attempt.recorder.event("read", step, by=acted.read_by)
        take(shown := acted.value or "", math.inf)
    public = None if spec.sensitive else shown
    attempt.entries.remember(
        FieldEntry(step.id, resolved.find, resolved.hit.element.ref, public, shown.__eq__)
    )
    if spec.sensitive and step.pattern is None:
        bindings.redactor.add(shown)
    bindings.store(taken)
    return resolved


async def _read_table(attempt: Attempt, waiter: Waiter, step: Step, name: str) -> ResolvedTarget:
    bindings, spec = attempt.bindings, attempt.capability.outputs[name]
    give_up = attempt.deadline(step.timeout_s)
    while True:
        resolved = await waiter.until(locate(attempt, step))
        await permit(attempt, step, resolved)
        act = Act("read_table", resolved.hit and resolved.hit.element)
        try:
            table = (await attempt.act(act, attempt.deadline(step.timeout_s))).table
        except NotActed:
            if attempt.clock.now() >= give_up:
                raise
            await attempt.changed(give_up)
            continue
        assert table is not None
        before = cast(list[JsonValue], bindings.outputs.get(name, []))
        bindings.store({name: before + outputs.from_table(table, step, spec, bindings.locale)})
        return resolved
