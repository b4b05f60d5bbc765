"""Policy: which rule decides an action or a request, and why."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from decimal import Decimal, InvalidOperation

from pydantic import JsonValue

from ..model.actions import Action
from ..model.base import Values
from ..model.profile import AppProfile
from ..model.rules import Effect, InputTest, Rule, When
from ..values.scalars import truth
from ..values.text import folded
from .urls import allowed_origins, glob_matches, origin, route_matches


@dataclass(frozen=True, slots=True)
class PolicySubject:
    """The action or request that policy judges, with the facts found on the screen."""

    action: Action | None = None
    url: str | None = None
    """The page that is acted on, the address of a `goto`, or that of a request."""
    other_urls: tuple[str, ...] = ()
    """Where the control leads, and the page around its frame."""
    controls: tuple[str, ...] = ()
    """The element's names."""
    possible_controls: tuple[str, ...] = ()
    """Other controls that a key may press. They can forbid it, but never allow it."""
    selectors: tuple[str, ...] = ()
    """Those of the rules' selectors that the element matches."""
    commit: bool = False
    method: str | None = None
    """Set for a request. The other keys then describe the step under way."""
    capability: str | None = None
    tags: tuple[str, ...] = ()
    inputs: Values = field(default_factory=Values, repr=False)


@dataclass(frozen=True, slots=True)
class PolicyDecision:
    """Whether to allow, deny or ask for approval, and the rule that says so."""

    effect: Effect
    reason: str
    rule: Rule | None = None


def watched_methods(profile: AppProfile) -> frozenset[str]:
    """The methods of the requests that some rule judges."""
    return frozenset(m for rule in profile.policy.rules for m in rule.when.method or ())


def watched_selectors(profile: AppProfile) -> tuple[str, ...]:
    return tuple(s for rule in profile.policy.rules for s in rule.when.selector or ())


def decide(profile: AppProfile, subject: PolicySubject) -> PolicyDecision:
    if refusal := _origin_refusal(profile, subject):
        return PolicyDecision("deny", refusal)
    rule = _first_match(profile, subject)
    if subject.method is not None:
        return (
            _decision_of(rule)
            if rule
            else PolicyDecision("allow", "No rule speaks of this request.")
        )
    if rule is None and profile.policy.rules:
        return PolicyDecision("deny", "No rule allows it.")
    for url in filter(origin, subject.other_urls):
        # A link or a form that leads to a guarded route is judged before it is followed.
        there = _first_match(profile, replace(subject, url=url))
        if _guards_a_route(there) and not (rule and rule.effect == "deny"):
            rule = there
    if subject.commit and (rule is None or (rule.effect == "allow" and not _names_commits(rule))):
        return PolicyDecision("require_approval", 'No rule with "commit: true" allows this commit.')
    return _decision_of(rule) if rule else PolicyDecision("allow", "The profile has no rules.")


def decide_entry(profile: AppProfile, subject: PolicySubject) -> PolicyDecision:
    """Judge opening a capability's entry. It is refused only if no step is allowed there."""
    decision = decide(profile, subject)
    if (
        decision.effect == "allow"
        or _guards_a_route(decision.rule)
        or _origin_refusal(profile, subject)
    ):
        return decision
    for rule in profile.policy.rules:
        place = rule.model_copy(update={"when": When(url=rule.when.url)})
        if rule.effect != "deny" and not rule.when.method and _matches(place, subject, profile):
            return PolicyDecision("allow", f'Rule "{rule.id}" lets steps be taken there.')
    return decision


def _guards_a_route(rule: Rule | None) -> bool:
    return rule is not None and rule.when.url is not None and rule.effect != "allow"


def _decision_of(rule: Rule) -> PolicyDecision:
    verb = {"allow": "allows", "deny": "denies", "require_approval": "asks approval for"}
    reason = f'Rule "{rule.id}" {verb[rule.effect]} it.'
    return PolicyDecision(rule.effect, f"{reason} {rule.reason}" if rule.reason else reason, rule)


def _names_commits(rule: Rule) -> bool:
    return True in (rule.when.commit or ())


def _origin_refusal(profile: AppProfile, subject: PolicySubject) -> str | None:
    if profile.base_url is None:
        return None
    opens = subject.action == "goto" and subject.method is None
    if opens and subject.url is not None and origin(subject.url) is None:
        return "Only http and https addresses may be opened."
    for url in filter(None, (subject.url, *subject.other_urls)):
        place = origin(url)
        if place is not None and place not in allowed_origins(profile):
            return f"The origin {place} is neither that of base_url nor in policy.origins."
    return None


def _first_match(profile: AppProfile, subject: PolicySubject) -> Rule | None:
    return next((r for r in profile.policy.rules if _matches(r, subject, profile)), None)


def _matches(rule: Rule, subject: PolicySubject, profile: AppProfile) -> bool:
    when = rule.when
    if subject.method not in (when.method or (None,)):
        return False
    possible = () if rule.effect == "allow" else subject.possible_controls
    return (
        (when.action is None or subject.action in when.action)
        and (when.commit is None or subject.commit in when.commit)
        and (when.url is None or _on_route(rule, subject.url, profile))
        and (when.selector is None or any(s in subject.selectors for s in when.selector))
        and _any_named(when.control, (*subject.controls, *possible))
        and _any_named(when.capability, [subject.capability])
        and _any_named(when.tenant, [profile.tenant])
        and _any_named(when.tags, subject.tags)
        and all(
            name in subject.inputs and _passes(test, subject.inputs[name], rule.effect)
            for name, test in (when.input or {}).items()
        )
    )


def _on_route(rule: Rule, url: str | None, profile: AppProfile) -> bool:
    base_url, surely = profile.base_url or "", rule.effect == "allow"
    return any(url and route_matches(g, url, base_url, surely=surely) for g in rule.when.url or ())


def _any_named(globs: tuple[str, ...] | None, names: Iterable[str | None]) -> bool:
    if globs is None:
        return True
    return any(
        glob_matches(_normalized_name(g), _normalized_name(name))
        for name in names
        if name
        for g in globs
    )


def _normalized_name(name: str) -> str:
    """Ignore case, spacing and a label's trailing colon, as locators do."""
    return folded(name).rstrip(": ")


def _passes(test: InputTest, value: JsonValue, effect: Effect) -> bool:
    text = str(value)
    number = _number(text)
    if test.equals is not None and not any(
        folded(choice) == folded(text)
        or (number is not None and _number(choice) == number)
        or (isinstance(value, bool) and truth(choice) == value)
        for choice in test.equals
    ):
        return False
    if test.above is None and test.below is None:
        return True
    if number is None:
        # Fail safe: a value that is no number matches rules that restrict, not those that allow.
        return effect != "allow"
    return (test.above is None or number > test.above) and (
        test.below is None or number < test.below
    )


def _number(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None
