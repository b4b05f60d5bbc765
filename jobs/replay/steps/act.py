"""One step, from its look to its check. Policy, approval and intent come in between."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import JsonValue

from ....capabilities.model.steps import Step
from ....capabilities.policy.decide import PolicySubject, decide_entry
from ....capabilities.runs.result import Fault
from ....surfaces.protocol import Act, Acted, Element, NotActed
from ..attempt import Attempt
from ..control_flow import Rehearsed, StepDoneByHand
from ..journal import Claimed, LocatorUsed, PastLogin
from ..policy.subjects import address, decide_drop, decide_step, in_words, permit, subject_of
from ..screen.probes import NO_VIEW
from ..screen.waiting import Waiter
from . import outputs
from .fill import act_for, record_result
from .locate import locate, look_ahead
from .one_time_codes import await_codes
from .read import read
from .resolved_target import ResolvedTarget
from .verify import await_answers, conclude, confirm, verify

_ENTRY_S = 30


class Actor:
    """Takes one step: locates its target, applies policy, sends the input and verifies it."""

    def __init__(self, attempt: Attempt, waiter: Waiter) -> None:
        self._attempt = attempt
        self._waiter = waiter

    async def open(self, entry: str) -> None:
        attempt = self._attempt
        await attempt.may_go_on()
        url = address(attempt, entry)
        subject = replace(attempt.policy.blank, action="goto", url=url)
        decision = decide_entry(attempt.profile, subject)
        attempt.policy.refuse_if_denied(decision, in_words(subject))
        if decision.effect == "require_approval":
            await attempt.policy.get_approval(decision, None, in_words(subject))
        attempt.policy.begin_action(subject)
        attempt.dialogs.before_action(None, leaving=True)
        attempt.entries.forget_unsent()
        attempt.refusals.expect_none()
        attempt.recorder.event("open", url=url)
        await attempt.act(Act("goto", text=url, timeout_s=_ENTRY_S), attempt.deadline(_ENTRY_S))

    async def perform(self, step: Step, later: Sequence[Step] = ()) -> ResolvedTarget:
        """Take one step that is not a loop, and verify it. Returns what it was taken on."""
        attempt, waiter = self._attempt, self._waiter
        began = attempt.clock.now()
        if step.value and "{secrets." in step.value:
            await await_codes(attempt, step.value)
        if step.action == "wait":
            resolved = await self._wait(step)
        else:
            try:
                resolved = await (
                    read(attempt, waiter, step) if step.action == "read" else self._act(step)
                )
            except StepDoneByHand as done:
                return ResolvedTarget(done.view)
            if step.expect and not step.commit:
                look_ahead(attempt, later)
            await verify(attempt, waiter, step, resolved)
        hit = resolved.hit
        reply = hit and hit.element.reply
        attempt.recorder.event(
            "login_step" if attempt.cursor.logging_in else "step_done",
            step,
            action=step.action,
            locator=hit and hit.locator,
            by=str(step.target[hit.locator]) if hit and step.target else None,
            found_by=hit and hit.element.found_by,
            at=_centre(hit.element) if hit and hit.element.found_by else None,
            reply=reply,
            ms=round((attempt.clock.now() - began) * 1000),
        )
        if not attempt.cursor.logging_in:
            attempt.recorder.report(PastLogin())
            if hit is not None:
                attempt.recorder.report(LocatorUsed(step.id, hit.locator))
        if step.commit or reply or attempt.job.screenshot_each_step:
            await attempt.recorder.screenshot("after", step)
        if step.commit and step.expect:
            look_ahead(attempt, later)
        return resolved

    async def _wait(self, step: Step) -> ResolvedTarget:
        if step.dialog:
            self._attempt.dialogs.before_action(step.dialog)
        unmet = f"What the step waits for did not come within {step.timeout_s:g} s."
        view = await confirm(
            self._attempt, self._waiter, step.expect, step.timeout_s, unmet, settled=False
        )
        resolved = ResolvedTarget(view)
        await permit(self._attempt, step, resolved)
        return resolved

    async def _act(self, step: Step) -> ResolvedTarget:
        attempt = self._attempt
        approved = False
        give_up: float | None = None
        while True:
            if step.commit and attempt.tracker.in_flight:
                await conclude(attempt, self._waiter)
            resolved = await self._locate(step)
            subject = subject_of(attempt, step, resolved)
            decision = decide_step(attempt, subject)
            what = in_words(subject)
            if resolved.drop is not None:
                decision, what = decide_drop(attempt, step, resolved, decision)
            if step.commit:
                outputs.check(attempt.capability, attempt.bindings, attempt.bindings.outputs)
                if attempt.job.rehearse:
                    raise Rehearsed
            if decision.effect == "require_approval" and not approved:
                await attempt.policy.get_approval(decision, step, what)
                # The screen may have changed while the approver looked at it.
                approved = True
                continue
            if give_up is None:
                attempt.policy.count_action()
                if step.commit and not approved:
                    await attempt.recorder.screenshot("before", step)
                give_up = attempt.deadline(step.timeout_s)
            try:
                await self._send(step, resolved, subject)
            except Claimed:
                give_up = attempt.deadline(step.timeout_s)
            except NotActed as reason:
                if attempt.clock.now() >= give_up:
                    code = "value_rejected" if step.action == "select" else "target_blocked"
                    expected = step.value and attempt.bindings.text(step.value)
                    raise Fault(code, str(reason), expected=expected) from None
                await attempt.changed(give_up)
            else:
                return resolved

    async def _locate(self, step: Step) -> ResolvedTarget:
        if step.action == "goto" and self._attempt.view is None:
            # What the session shows now is not this run's.
            return ResolvedTarget(NO_VIEW)
        return await self._waiter.until(locate(self._attempt, step))

    async def _send(self, step: Step, resolved: ResolvedTarget, subject: PolicySubject) -> None:
        attempt, cursor = self._attempt, self._attempt.cursor
        act = replace(act_for(attempt, step, resolved), commit=step.commit)
        await attempt.may_go_on()
        if step is cursor.main:
            attempt.tracker.note_next_action()
            attempt.refusals.expect_reply()
        if step.commit:
            await attempt.tracker.intend(cursor.intent(step))
        if step.action == "fill":
            attempt.requests.note_typed(act.text)
        if step.value and attempt.bindings.is_sensitive(step.value):
            attempt.recorder.note_sensitive_entry(resolved.find, act.element)
        cursor.note_action(step, attempt.clock.now())
        attempt.policy.begin_action(subject)
        attempt.dialogs.before_action(step.dialog)
        try:
            acted = await attempt.act(act, attempt.deadline(step.timeout_s))
        except NotActed:
            # Part of a gesture, such as a button going down, can be enough to send a request.
            if step.commit and attempt.surface.traits.sees_requests:
                await await_answers(attempt, self._waiter, step.timeout_s)
            if not step.commit or await attempt.tracker.withdraw("no input was sent"):
                cursor.note_not_acted(step)
                raise
            acted = Acted()
        cursor.note_acted(step)
        if step.spec.sends:
            attempt.entries.forget_unsent()
        await record_result(attempt, step, resolved, act, acted)


def _centre(element: Element) -> JsonValue:
    left, top, width, height = element.box
    return [round(left + width / 2), round(top + height / 2)]
