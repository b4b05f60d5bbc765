"""A step's `expect`, which must show the step's own effect and not the page before it."""

from collections.abc import Sequence

from ....capabilities.model.steps import Step
from ....capabilities.model.targets import Condition
from ....capabilities.runs.result import Fault
from ....surfaces.protocol import Timer, View
from ..attempt import Attempt
from ..control_flow import NeedsReconcile
from ..screen.probes import NO_VIEW, describe, error_page_fault
from ..screen.waiting import GRACE_S, Waiter, WaitSpec, unsettled
from .cursor import ScreenBefore
from .resolved_target import ResolvedTarget

ANSWER_S = 10
"""How long the requests of a commit that nothing is awaited of get to be answered."""
_TIMER_POLL_S = 0.25


async def verify(attempt: Attempt, waiter: Waiter, step: Step, resolved: ResolvedTarget) -> None:
    before = ScreenBefore(
        step, resolved.view.document, resolved.expect_held, attempt.cursor.acted_at
    )
    if step.expect:
        unmet = f"What the step expects did not come within {step.timeout_s:g} s."
        try:
            await _effect(attempt, waiter, before, step.expect, step.timeout_s, unmet)
        except Fault as fault:
            if resolved.hit and fault.code == "expectation_failed":
                await attempt.learn(resolved.hit.element, right=False)
            raise
        if resolved.hit and not resolved.expect_held:
            await attempt.learn(resolved.hit.element, right=True)
    elif step.commit:
        attempt.cursor.note_unproven(before)
        if not attempt.cursor.proof_of(step):
            await await_answers(attempt, waiter, step.timeout_s)
            waiter.refuse_blocked_form(attempt.view or NO_VIEW)
            _refuse_failed_write(attempt)


async def confirm(
    attempt: Attempt,
    waiter: Waiter,
    conditions: Sequence[Condition],
    timeout_s: float,
    unmet: str,
    *,
    settled: bool,
) -> View:
    """Wait for conditions that follow no action of their own, and may have to verify a commit."""
    before, tracker = attempt.cursor.unproven, attempt.tracker
    is_proof = before and conditions and conditions is attempt.cursor.proof_of(before.step)
    if before and is_proof and tracker.awaits(before.step):
        return await _effect(attempt, waiter, before, conditions, timeout_s, unmet)
    return await waiter.holding(conditions, timeout_s, unmet, settled=settled or tracker.in_flight)


async def await_answers(
    attempt: Attempt, waiter: Waiter, timeout_s: float, proof: Sequence[Condition] = ()
) -> bool:
    """Wait until the commit's requests are over, or time is. Returns whether `proof` holds then."""
    probes = attempt.probes()
    check = probes.check(proof)

    def judge(view: View, waited: float) -> list[bool] | None:
        sent = attempt.requests.commit
        over = view.settled and not (sent and sent.is_waiting)
        return [bool(proof) and check.holds(view)] if over or waited > timeout_s else None

    return (await waiter.until(WaitSpec(probes, judge, lambda _: unsettled(), timeout_s)))[0]


async def await_input_timers(attempt: Attempt, waiter: Waiter) -> None:
    """A person's click may have put the write off, behind a banner that came at once."""
    timers = (timer for timer in await attempt.timers() if timer.by_input and not timer.repeats)
    if due := [timer.due_s for timer in timers if timer.due_s <= attempt.profile.settle_s]:
        wait_s = max(due) + _TIMER_POLL_S
        over = WaitSpec(
            attempt.probes(),
            lambda _, waited: waited > wait_s or None,
            lambda _: unsettled(),
            wait_s,
        )
        await waiter.until(over)
        await await_answers(attempt, waiter, ANSWER_S)


async def conclude(attempt: Attempt, waiter: Waiter) -> None:
    """Have the commit under way judged, before another one or the run's end. Raises unless it is
    written, or proven and left for its reconcile to confirm at the end."""
    tracker, sent = attempt.tracker, attempt.requests.commit
    if sent and sent.is_waiting:
        await await_answers(attempt, waiter, ANSWER_S)
    pending, rule, facts = tracker.progress.pending, tracker.preview(), tracker.facts
    if pending is None or not tracker.in_flight:
        return
    confirms_later = rule.name == "confirm" and pending.last
    if rule.verdict == "written" or confirms_later:
        await tracker.judge()
        attempt.refusals.expect_reply()
        return
    _refuse_failed_write(attempt)
    if rule.verdict == "ask":
        raise NeedsReconcile(rule.reason)
    reason = facts.failed_request or "it has no proof of its own"
    if facts.proof and not facts.failed_request:
        reason = "the page sent one of its requests twice, and the second was held back"
    message = f'The write of step "{pending.step}" can\'t be taken as made: {reason}.'
    raise Fault("expectation_failed", message, expected="a commit that is proven and accepted")


def _refuse_failed_write(attempt: Attempt) -> None:
    sent, facts = attempt.requests.commit, attempt.tracker.facts
    failure = sent and sent.first_failure
    if not failure or facts.delivery not in ("lost", "rejected", "split", "none"):
        return
    message, expected = f"The write failed: {facts.failed_request}.", "an answer below 400"
    if failure.open:
        raise Fault("timeout", message, expected="an answer within the step's timeout_s")
    if failure.status in (None, 502, 503, 504):
        raise Fault("app_unreachable", message, expected=expected)
    code = "app_error" if failure.result == "lost" else "expectation_failed"
    raise Fault(code, message, expected=expected)


async def _effect(
    attempt: Attempt,
    waiter: Waiter,
    before: ScreenBefore,
    conditions: Sequence[Condition],
    timeout_s: float,
    unmet: str,
) -> View:
    tracker, step, deadline = attempt.tracker, before.step, attempt.deadline(timeout_s)
    while True:
        view = await _until_shown(attempt, waiter, before, conditions, timeout_s, unmet)
        attempt.cursor.note_effect(seen=True)
        if not tracker.awaits(step):
            return view
        sent = attempt.requests.commit
        activity = sent and sent.activity
        if not await _more_is_sent(attempt, waiter, before, deadline):
            # A proof says nothing of a request that left after it.
            tracker.saw_proof(activity == (sent and sent.activity))
            await conclude(attempt, waiter)
            return view


async def _until_shown(
    attempt: Attempt,
    waiter: Waiter,
    before: ScreenBefore,
    conditions: Sequence[Condition],
    timeout_s: float,
    unmet: str,
) -> View:
    probes, step, tracker = attempt.probes(), before.step, attempt.tracker
    check = probes.check(conditions)
    stale = before.proof_held

    def judge(view: View, waited: float) -> View | None:
        nonlocal stale
        replaced = view.document != before.document
        stale = stale and check.holds_for_now(view) and not replaced
        # A page may say "Saved" before the app has answered, and take it back afterwards.
        sent = attempt.requests.commit
        if sent and sent.is_waiting:
            return None
        # What held on the last page too says nothing of this one.
        refusal = replaced and error_page_fault(() if before.proof_held else conditions, view)
        patient = before.proof_held or tracker.in_flight or refusal
        if patient and not view.settled:
            return None
        if not check.holds(view):
            # While typed values are still to be sent, what failed was a call beside the write.
            if waited > GRACE_S and tracker.awaits(step) and not attempt.requests.has_unsent_values:
                _refuse_failed_write(attempt)
            return None
        if refusal:
            raise refusal
        if stale and (step.commit or (step.spec.sends and waited <= GRACE_S)):
            return None
        return view

    def explain(view: View) -> Fault:
        sent = attempt.requests.commit
        if sent and sent.is_waiting:
            message = f"A request of the commit is still open: {tracker.facts.failed_request}."
            return Fault("timeout", message, expected="an answer within the step's timeout_s")
        if stale and view.settled:
            message = (
                f'The "expect" of step "{step.id}" was already true before it ran. '
                "Choose something that appears only afterwards."
            )
            expected = f"a change to {describe(conditions, attempt.bindings)}"
            return Fault("expectation_failed", message, expected=expected)
        return waiter.failed(check, view, unmet)

    return await waiter.until(WaitSpec(probes, judge, explain, timeout_s))


async def _more_is_sent(
    attempt: Attempt, waiter: Waiter, before: ScreenBefore, deadline: float
) -> bool:
    """The proof is there, but the page may have put the write off. Wait for it while it may."""
    sent, clock = attempt.requests.commit, attempt.clock
    if sent is None or sent.replied or not attempt.surface.traits.sees_requests:
        return False
    activity, latest = sent.activity, deadline + attempt.profile.settle_s

    def may_send(timer: Timer) -> bool:
        since_s = clock.now() - before.acted_at
        is_the_commits = timer.age_s <= since_s < timer.page_age_s and not timer.repeats
        # One that the input set, with values still to send, is waited for past the step's time.
        is_likely = timer.by_input and (requests.has_unsent_values or not sent.carries_values)
        is_in_time = clock.now() + timer.due_s <= (latest if is_likely else deadline)
        return is_the_commits and is_in_time and (timer.by_input or requests.has_unsent_values)

    def went_on(_: View, waited: float) -> bool | None:
        return sent.activity != activity or waited >= _TIMER_POLL_S or None

    requests, waited = attempt.requests, False
    while sent.activity == activity:
        may_end = sent.has_begun or clock.now() >= deadline
        if may_end and not any(map(may_send, await attempt.timers())):
            break
        waited = await waiter.until(WaitSpec(attempt.probes(), went_on, lambda _: unsettled(), 10))
    if waited:
        await await_answers(attempt, waiter, max(deadline - clock.now(), GRACE_S))
    return sent.activity != activity and clock.now() < latest
