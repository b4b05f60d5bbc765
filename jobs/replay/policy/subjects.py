"""A step as policy sees it: by the element and the address that were really found."""

from dataclasses import replace

from ....capabilities.model.steps import Step
from ....capabilities.policy.decide import PolicyDecision, PolicySubject, decide
from ....capabilities.policy.urls import absolute, origin
from ..attempt import Attempt
from ..steps.resolved_target import ResolvedTarget


def address(attempt: Attempt, template: str) -> str:
    return absolute(attempt.profile.base_url or "", attempt.bindings.text(template, "url"))


def subject_of(attempt: Attempt, step: Step, resolved: ResolvedTarget) -> PolicySubject:
    subject = replace(attempt.policy.blank, action=step.action, commit=step.commit)
    if step.action == "goto":
        return replace(subject, url=address(attempt, step.value or ""))
    element = resolved.hit.element if resolved.hit else resolved.focus
    if element is None:
        return replace(subject, url=resolved.view.url)
    url = element.url if origin(element.url) else resolved.view.url
    leads = element.destination if step.spec.sends else None
    others = tuple(other for other in (leads, resolved.view.url) if other and other != url)
    return replace(
        subject,
        url=url,
        other_urls=others,
        controls=element.names,
        possible_controls=element.possible_names,
        selectors=element.selectors,
    )


def decide_step(attempt: Attempt, subject: PolicySubject) -> PolicyDecision:
    """Raises `policy_denied`; what it returns is an `allow` or asks for approval."""
    decision = decide(attempt.profile, subject)
    attempt.policy.refuse_if_denied(decision, in_words(subject))
    return decision


def decide_drop(
    attempt: Attempt, step: Step, resolved: ResolvedTarget, picked_up: PolicyDecision
) -> tuple[PolicyDecision, str]:
    """Judge a drag's drop target as well. Returns the stricter decision, and the drag in words."""
    subject = subject_of(attempt, step, replace(resolved, hit=None, focus=resolved.drop))
    onto = f', to "{subject.controls[0]}"' if subject.controls else ""
    what = in_words(subject_of(attempt, step, resolved)) + onto
    decision = decide(attempt.profile, subject)
    attempt.policy.refuse_if_denied(decision, what)
    return (decision if picked_up.effect == "allow" else picked_up), what


async def permit_loop(attempt: Attempt, loop: Step) -> None:
    """A loop does nothing itself, so only a rule that names its action speaks of it."""
    view = attempt.view
    subject = replace(attempt.policy.blank, action=loop.action, url=view and view.url)
    decision = decide(attempt.profile, subject)
    if decision.rule and decision.rule.when.action:
        attempt.policy.refuse_if_denied(decision, in_words(subject))
        if decision.effect == "require_approval":
            await attempt.policy.get_approval(decision, loop, in_words(subject))


async def permit(attempt: Attempt, step: Step, resolved: ResolvedTarget) -> None:
    """For a step that only looks, so that the screen need not be checked again afterwards."""
    subject = subject_of(attempt, step, resolved)
    decision = decide_step(attempt, subject)
    if decision.effect == "require_approval":
        await attempt.policy.get_approval(decision, step, in_words(subject))
    attempt.policy.count_action()


def in_words(subject: PolicySubject) -> str:
    if subject.action == "goto":
        return f"open {subject.url}"
    # The name of what is read may be the very value that is sensitive.
    control = f' "{subject.controls[0]}"' if subject.controls and subject.action != "read" else ""
    if subject.possible_controls:
        return f"{subject.action}{control}, where the key may press another control"
    return f"{subject.action}{control} on {subject.url}"
