"""The values that an action carries: what goes in, its read-back, and a file that comes out."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import cast

from ....capabilities.model.base import Values
from ....capabilities.model.steps import Step
from ....capabilities.model.wheel import wheel_of
from ....capabilities.runs.result import Fault
from ....capabilities.values.convert import file_bytes, file_value, spell
from ....capabilities.values.text import folded
from ....surfaces.protocol import Act, Acted, ActKind, File
from ..attempt import Attempt
from ..policy.subjects import address
from ..screen.comparing import holds_entry
from .entries import FieldEntry, FormField
from .resolved_target import ResolvedTarget


def act_for(attempt: Attempt, step: Step, resolved: ResolvedTarget) -> Act:
    bindings, template = attempt.bindings, step.value or ""
    act = Act(
        cast(ActKind, step.action), resolved.hit and resolved.hit.element, timeout_s=step.timeout_s
    )
    if step.action == "goto":
        return replace(act, text=address(attempt, template))
    if step.action == "drag":
        return replace(act, to=resolved.drop)
    if step.action == "scroll" and template:
        try:
            return replace(act, wheel=wheel_of(bindings.text(template)))
        except ValueError as error:
            raise Fault("value_rejected", f'In "{template}", {error}.') from None
    bound = bindings.only(template)
    if step.action == "upload":
        file = (bound or bindings.get(template)).value
        if file is None:
            message = f'"{template}" was not given. Put "if: [{{given: ...}}]" on the step.'
            raise Fault("value_rejected", message)
        return replace(act, file=File(*file_bytes(file)))
    if step.action == "select" and bound and bound.spec.type == "list":
        name, field = next(iter(bound.spec.fields.items()))
        items = cast(list[Values], bound.value or [])
        options = [spell(item[name], field, bindings.locale) for item in items if name in item]
        return replace(act, options=tuple(options))
    text = bindings.text(template)
    if step.action == "type" and _key_presses(text) > _key_presses(template):
        message = (
            f'A value in "{template}" holds a line break or a tab, which "type" would press as '
            'Enter or Tab. Use "fill" for such text.'
        )
        raise Fault("value_rejected", message)
    return replace(act, text=text)


def _key_presses(text: str) -> int:
    return sum(map(text.count, "\r\n\t"))


async def record_result(
    attempt: Attempt, step: Step, resolved: ResolvedTarget, act: Act, acted: Acted
) -> None:
    if step.spec.enters_text and step is attempt.cursor.main:
        rounds = "".join(f".{r.number}" for r in attempt.cursor.rounds)
        attempt.policy.entered[step.id + rounds] = act.text
    if step.action == "fill":
        await _read_back(attempt, step, resolved, act, acted)
    elif step.action == "select" and acted.value is not None:
        _note(attempt, step, resolved, _entry(attempt, step, resolved, acted.value))
    elif step.action in ("check", "uncheck"):
        state = "true" if step.action == "check" else "false"
        _note(attempt, step, resolved, _entry(attempt, step, resolved, state))
    elif step.action == "type":
        attempt.entries.typed_into(act.element and act.element.ref)
    elif acted.file is not None:
        await _keep(attempt, step.output or "", acted.file)
    if step.commit or step.spec.sends:
        attempt.entries.sent(step, act.element, in_loop=bool(attempt.cursor.rounds))


def _note(
    attempt: Attempt, step: Step, resolved: ResolvedTarget, entry: FieldEntry, typed: str = ""
) -> None:
    assert resolved.hit
    if not attempt.cursor.logging_in:
        toggled = {"check": True, "uncheck": False}.get(step.action)
        completes = partial(_completes, folded(typed)) if typed.strip() else None
        attempt.entries.entered(FormField(entry, resolved.hit.element, completes, toggled))


def _completes(typed: str, shown: str) -> bool:
    """As "acme" becomes "Acme Corp", and not as 25 becomes 125.00."""
    return typed in shown and any(map(str.isalpha, shown))


async def _read_back(
    attempt: Attempt, step: Step, resolved: ResolvedTarget, act: Act, acted: Acted
) -> None:
    entry, shown = _entry(attempt, step, resolved, act.text), acted.value
    if shown is not None and not entry.holds(shown) and not step.commit:
        # A masked field takes keys only.
        by_keys = replace(act, kind="fill_by_keys")
        acted = await attempt.act(by_keys, attempt.deadline(step.timeout_s))
        shown = acted.value
    if acted.read_by is not None:
        attempt.recorder.event("read", step, by=acted.read_by)
    if shown is not None and not entry.holds(shown):
        raise entry.rejected("The field does not hold what was typed into it.", shown)
    if shown and entry.text is None:
        attempt.bindings.redactor.add(shown)
    attempt.cursor.note_effect(seen=shown is not None)
    if shown and not step.expect:
        await attempt.learn(act.element, right=True)
    _note(attempt, step, resolved, entry, act.text)


def _entry(attempt: Attempt, step: Step, resolved: ResolvedTarget, text: str) -> FieldEntry:
    assert resolved.hit and resolved.find
    bindings, template = attempt.bindings, step.value or ""
    bound = bindings.only(template)

    def holds(shown: str) -> bool:
        if step.action == "select":
            return folded(shown) == folded(text)
        if step.action in ("check", "uncheck"):
            return shown == text or shown not in ("true", "false")
        return holds_entry(shown, text, bound, bindings.locale)

    public = None if bindings.is_sensitive(template) else text
    return FieldEntry(step.id, resolved.find, resolved.hit.element.ref, public, holds)


async def _keep(attempt: Attempt, name: str, file: File) -> None:
    value = cast(Values, await asyncio.to_thread(file_value, file.name, file.data))
    if not attempt.capability.outputs[name].sensitive:
        public = attempt.bindings.redactor.text(file.name)
        value["path"] = await attempt.journal.attach(public, file.data)
    attempt.bindings.store({name: value})
