"""The look before an action: is its target there, alone and ready, and is the form intact?"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from ....capabilities.model.steps import Step
from ....capabilities.model.targets import Locator, Scoped
from ....capabilities.policy.decide import watched_selectors
from ....capabilities.runs.result import Fault
from ....surfaces.protocol import Element, Find, Found, View
from ..attempt import Attempt
from ..bindings import Unbound
from ..screen.locator_fallback import describe_element, only_match, pick, refuse_wrong_fallback
from ..screen.probes import Check, Probes, describe_find
from ..screen.waiting import GRACE_S, WaitSpec, unsettled
from .entries import FormCheck, Recheck
from .resolved_target import ResolvedTarget

_FOCUS = (Locator(css=":focus"),)


def locate(
    attempt: Attempt, step: Step, accept: Callable[[Element, float], bool] | None = None
) -> WaitSpec[ResolvedTarget]:
    """The wait for a step's target. `accept` can refuse an element, so that it goes on."""
    probes = attempt.probes()
    selectors = watched_selectors(attempt.profile)
    only_seen = step.action == "read" or (step.action == "scroll" and not step.value)
    purpose = "see" if only_seen else "upload" if step.action == "upload" else "act"
    find = attempt.bindings.find(step.target, step, purpose, selectors) if step.target else None
    find = replace(find, to_read=True) if find and only_seen else find
    if find and attempt.surface.traits.slow_finds and _judges_key(attempt, step):
        find = replace(find, key=_key(attempt, step))
    found = probes.find(find) if find else None
    # The drop target is only seen: scrolling to it now could take the dragged element out of view.
    to = (
        attempt.bindings.find(step.to, Scoped(frame=step.frame), "see", selectors)
        if step.to
        else None
    )
    to = replace(to, to_read=True) if to else None
    found_to = probes.find(to) if to else None
    focused = (
        probes.find(Find(_FOCUS, selectors=selectors, key=_key(attempt, step)))
        if step.target is None and _judges_key(attempt, step)
        else None
    )
    expect: Check | None = None
    if step.action != "read" and (proof := attempt.cursor.proof_of(step)):
        with suppress(Unbound):
            expect = probes.check(proof)
    sends = step.commit or step.spec.sends
    entered = Recheck(attempt.entries.unsent if sends else (), probes)
    form = FormCheck(attempt.entries.fields if sends else [], probes, commit=step.commit)
    sensitive = step.output and attempt.capability.outputs[step.output].holds_sensitive
    # A grid's last row is known only once the requests for more rows are answered.
    must_settle = step.commit or step.action == "read" or step.row_number == "last"

    def judge(view: View, waited: float) -> ResolvedTarget | None:
        if not view.settled and (
            must_settle or (attempt.cursor.app_may_react and waited < step.timeout_s / 2)
        ):
            return None
        fall_back, sought = view.settled and waited > GRACE_S, find
        try:
            hit = found and pick(found(view), fall_back=fall_back)
            if hit and find:
                refuse_wrong_fallback(hit, find, attempt.capability)
            sought = to
            drop = found_to and pick(found_to(view), fall_back=fall_back)
            if drop and to:
                refuse_wrong_fallback(drop, replace(to, purpose="act"), attempt.capability)
        except Fault as fault:
            # A page in motion may hold the old element and the new one for a moment.
            if not view.settled and waited < step.timeout_s:
                return None
            fault.expected = f"one {describe_find(sought)}" if sought else None
            if sensitive:
                fault.observed = "several elements, whose text is sensitive"
            raise
        if found and (hit is None or (hit.element.blocked and purpose != "see")):
            return None
        if to and drop is None:
            return None
        if change := entered.change(view) or form.change(view):
            if waited > GRACE_S:
                raise change
            return None
        if hit and accept and not accept(hit.element, waited):
            return None
        focus = focused and _merged_focus(focused(view))
        held = expect is not None and expect.holds_for_now(view)
        return ResolvedTarget(view, find, hit, focus, held, drop and drop.element)

    def explain(view: View) -> Fault:
        if not find or not found:
            return unsettled()
        element = only_match(found(view), fall_back=view.settled)
        expected = describe_find(find)
        if element is None:
            message = f"Nothing visible matched the target within {step.timeout_s:g} s."
            return Fault("target_not_found", message, expected=expected, sought=find.locators)
        if to and found_to and not only_match(found_to(view), fall_back=view.settled):
            message = f'Nothing visible matched "to" within {step.timeout_s:g} s.'
            return Fault(
                "target_not_found", message, expected=describe_find(to), sought=to.locators
            )
        if element.blocked is None:
            return unsettled()
        named = "an element whose text is sensitive" if sensitive else describe_element(element)
        observed = f"{named}, {element.blocked}"
        message = f"The target stayed {element.blocked} for {step.timeout_s:g} s."
        return Fault("target_blocked", message, expected=expected, observed=observed)

    return WaitSpec(probes, judge, explain, step.timeout_s, before_action=True)


def look_ahead(attempt: Attempt, steps: Sequence[Step]) -> None:
    """Have the next look answer for these steps too, up to the first that acts."""
    if attempt.surface.traits.slow_finds:
        return  # On a desktop it is each target that costs, and not the round trip.
    looks: list[Probes] = []
    with suppress(Fault):
        for step in steps:
            if step.if_ or step.commit or not step.target:
                break
            looks.append(locate(attempt, step).probes)
            if step.action != "read":
                break
            if step is attempt.capability.steps[-1]:
                looks.append(attempt.probes())
                looks[-1].check(attempt.capability.success)
    attempt.prefetch.expect(looks)


def _merged_focus(focused: Found) -> Element | None:
    """The focus is on a control and on each shadow host around it, and a rule may name any."""
    elements = [element for matches in focused.matches for element in matches]
    if not elements:
        return None
    return replace(
        elements[-1],
        names=tuple(name for element in reversed(elements) for name in element.names),
        selectors=tuple(selector for element in elements for selector in element.selectors),
        destination=next(filter(None, (element.destination for element in elements)), None),
    )


def _key(attempt: Attempt, step: Step) -> str:
    """The step's chord, or the key in its text that can press a control."""
    text = attempt.bindings.text(step.value or "")
    if step.action == "press":
        return text
    return "Enter" if "\n" in text or "\r" in text else "Space" if " " in text else ""


def _judges_key(attempt: Attempt, step: Step) -> bool:
    rules = attempt.profile.policy.rules
    if attempt.surface.traits.slow_finds:
        rules = [rule for rule in rules if rule.when.control]
    return step.action in ("press", "type") and bool(rules)
