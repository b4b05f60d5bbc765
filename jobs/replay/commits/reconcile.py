"""The read-only look that tells whether a commit landed."""

import asyncio
from contextlib import ExitStack, suppress
from itertools import takewhile

from ....capabilities.model.steps import Reconcile, Step, path_to, walk
from ....capabilities.runs.progress import Intent
from ....capabilities.runs.result import Fault
from ....surfaces.protocol import Timer, View
from ..attempt import Attempt
from ..bindings import Unbound
from ..control_flow import ControlFlow
from ..journal import PastLogin
from ..screen.probes import describe, error_page_fault
from ..screen.waiting import GRACE_S, WaitSpec, unsettled
from ..steps import outputs
from ..steps.flow import Flow
from .verdicts import Finding

_TIMEOUT_S = 20
_LATE_TIMER_S = 5
"""A list may be fetched by a timer that is due this soon."""


class RecordDiffers(Fault):
    """A reconcile that confirms and prechecks has found the record, with other values."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.code, str(fault), expected=fault.expected, observed=fault.observed)


async def reconcile(attempt: Attempt, flow: Flow, intent: Intent) -> Finding:
    """Look at the app as it is now: from a clean session, and past every cache."""
    *loops, step = path_to(attempt.capability.steps, intent.step)
    look = step.reconcile
    assert look is not None
    await attempt.begin(fresh=True)
    with ExitStack() as stack:
        attempt.requests.follow_pages(True)
        stack.callback(attempt.requests.follow_pages, False)
        for loop, number in zip(loops, intent.rounds, strict=True):
            if loop.action == "each":
                stack.enter_context(attempt.bindings.item(loop, number))
        stack.enter_context(flow.waiter.ignoring("outcome"))
        entry = attempt.capability.entry if look.entry is None else look.entry
        finding = await flow.logged_in(entry, lambda: _look(attempt, flow, step, look))
    attempt.recorder.event("reconciled", step, finding=finding)
    attempt.recorder.report(PastLogin())
    return finding


async def audit(attempt: Attempt, flow: Flow, intent: Intent) -> bool | None:
    """Whether the reconcile finds a record that was just written. None if it could not be asked."""
    read, pause_s = dict(attempt.bindings.outputs), 1.0
    settled_at = attempt.clock.now() + attempt.profile.settle_s
    try:
        with suppress(Fault, ControlFlow):
            while True:
                settled = attempt.clock.now() >= settled_at
                found = await reconcile(attempt, flow, intent) == "done"
                if found or settled:
                    await attempt.journal.record_audit(intent.step, found=found)
                    return found
                await asyncio.sleep(max(0, min(pause_s, settled_at - attempt.clock.now())))
                pause_s *= 2
        return None
    finally:
        attempt.bindings.reset_outputs(read)


def undecided(attempt: Attempt, step: Step) -> Fault:
    assert step.reconcile is not None
    try:
        done = describe(step.reconcile.done, attempt.bindings)
        expected = f"either {done}, or {describe(step.reconcile.not_done, attempt.bindings)}"
    except Unbound:
        expected = 'either "done" or "not_done"'
    message = f'The reconcile of step "{step.id}" can\'t tell whether the write is in the app.'
    return Fault("expectation_failed", message, expected=expected)


async def _look(attempt: Attempt, flow: Flow, step: Step, look: Reconcile) -> Finding:
    # What the last steps read is only there if the write is, so they wait for the finding.
    reads = list(takewhile(lambda s: s.action == "read", reversed(look.steps)))[::-1]
    for each in walk(look.steps):
        if each.output and attempt.capability.outputs[each.output].type == "list":
            attempt.bindings.outputs.pop(each.output, None)
    await flow.steps(look.steps[: len(look.steps) - len(reads)])
    try:
        attempt.probes().check([*look.done, *look.not_done])
    except Unbound:
        await flow.steps(reads)
        reads = []
    attempt.cursor.return_to(step)
    finding = await _finding(attempt, flow, look, max(_TIMEOUT_S, step.timeout_s))
    if finding == "done":
        try:
            await flow.steps(reads)
            outputs.check(attempt.capability, attempt.bindings, attempt.bindings.outputs)
        except Fault as fault:
            differs = fault.code in ("output_mismatch", "output_unreadable")
            if differs and look.confirm and look.precheck:
                raise RecordDiffers(fault) from None
            raise
    return finding


async def _finding(attempt: Attempt, flow: Flow, look: Reconcile, timeout_s: float) -> Finding:
    """A list that is still to be filled looks just like an empty one, so absence has to last."""
    clock, deadline = attempt.clock, attempt.deadline(timeout_s)
    timers_end = clock.now() + 2 * _LATE_TIMER_S
    # A wrong "not done" writes twice.
    is_recovery = attempt.tracker.progress.pending is not None and attempt.job.unsettled_s <= 0
    # Where requests can't be seen, only time shows that a list has finished loading.
    least_s = GRACE_S if is_recovery or not attempt.surface.traits.sees_requests else 0
    while True:
        finding = await flow.waiter.until(_shown(attempt, look, least_s, deadline - clock.now()))
        if finding == "done" and _rests_on_presence(look):
            return finding
        timers = await attempt.timers() if clock.now() < timers_end else ()
        if attempt.requests.first_loading and clock.now() < deadline:
            continue
        due_s = min(map(_time_to_fill, timers), default=_LATE_TIMER_S)
        if due_s < _LATE_TIMER_S:
            least_s = max(due_s, 0) + 0.05
        elif timers and clock.now() < timers_end - 2 * _LATE_TIMER_S + GRACE_S:
            least_s = GRACE_S  # a clock that counts down shows only its next tick
        else:
            return finding


def _time_to_fill(timer: Timer) -> float:
    return _LATE_TIMER_S if timer.repeats else timer.due_s


def _rests_on_presence(look: Reconcile) -> bool:
    return not any(condition.rests_on_absence for condition in look.done)


def _shown(
    attempt: Attempt, look: Reconcile, least_s: float, timeout_s: float
) -> WaitSpec[Finding]:
    probes, requests = attempt.probes(), attempt.requests
    done, not_done = probes.check(look.done), probes.check(look.not_done)

    def judge(view: View, waited: float) -> Finding | None:
        if not view.settled:
            return None
        is_done, is_not = (
            check.holds(view) and not error_page_fault(check.conditions, view)
            for check in (done, not_done)
        )
        is_late = waited > timeout_s
        if is_done and not is_not and _rests_on_presence(look):
            return "done" if is_late or not requests.first_loading else None
        if requests.first_loading or (requests.socket_is_waiting and waited < _LATE_TIMER_S):
            return None
        if failure := requests.page_failure:
            # The page may try again by itself.
            if waited > GRACE_S:
                raise _not_filled(str(failure))
            return None
        if is_done == is_not:
            return "neither" if waited > max(2 * GRACE_S, least_s) else None
        return None if waited < least_s else "done" if is_done else "not_done"

    def explain(_: View) -> Fault:
        waiting = requests.first_loading
        return _not_filled(str(waiting)) if waiting else unsettled()

    return WaitSpec(probes, judge, explain, max(timeout_s, least_s + 1))


def _not_filled(request: str) -> Fault:
    message = (
        f"The reconcile's page did not load whole: {request}. If that request is a poll or a "
        'counter, name it in the profile\'s "ignore_requests".'
    )
    return Fault("app_unreachable", message, expected="a page whose requests all succeed")
