"""Whether capabilities fit the app profile that they run under."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from ..errors import UsageError
from ..model.capability import Capability
from ..model.profile import AppProfile
from ..model.rules import Rule
from ..policy.urls import glob_matches
from ..values.messages import suggestion
from ..values.text import folded


def check_pair(capability: Capability, profile: AppProfile) -> None:
    """Raise UsageError unless the capability can run under the profile, whatever its `app`."""
    faults: list[str] = []
    if capability.provenance and capability.provenance.draft:
        faults.append(
            f'"{capability.id}" is an {capability.provenance.draft} draft. Go on from it with '
            '"deskhand discover --continue FILE", or finish it and remove "provenance.draft".'
        )
    if capability.surface != profile.surface:
        faults.append(
            f'Capability "{capability.id}" is for a {capability.surface} app, '
            f'and the profile "{profile.app}" is for a {profile.surface} app.'
        )
    for rule in (rule for rule in profile.policy.rules if _covers(rule, capability)):
        is_named = folded(capability.id) in map(folded, rule.when.capability or ())
        for name in _absent(rule, [capability]):
            if is_named:
                faults.append(_never_matches(profile, rule, name, [capability]))
            # A rule may be for another capability's input, but a typo must not lift a guard.
            elif rule.effect != "allow" and any(_is_typo(name, own) for own in capability.inputs):
                advice = 'If it is for other capabilities, name them in its "capability".'
                faults.append(f"{_never_matches(profile, rule, name, [capability])} {advice}")
    if faults:
        raise UsageError(faults)


def unmatched_rule_inputs(profile: AppProfile, capabilities: Sequence[Capability]) -> list[str]:
    """A message for each input that a rule tests and none of the capabilities under it has."""
    return [
        _never_matches(profile, rule, name, under)
        for rule in profile.policy.rules
        if (under := [capability for capability in capabilities if _covers(rule, capability)])
        for name in _absent(rule, under)
    ]


def _covers(rule: Rule, capability: Capability) -> bool:
    globs = rule.when.capability or ("*",)
    return any(glob_matches(folded(glob), folded(capability.id)) for glob in globs)


def _absent(rule: Rule, capabilities: Sequence[Capability]) -> list[str]:
    return [
        name for name in rule.when.input or {} if all(name not in c.inputs for c in capabilities)
    ]


def _is_typo(name: str, other: str) -> bool:
    """Whether they differ by about one letter, besides case and separators."""
    a, b = ("".join(filter(str.isalnum, each.casefold())) for each in (name, other))
    return abs(len(a) - len(b)) <= 1 and SequenceMatcher(None, a, b).ratio() >= 0.8


def _never_matches(
    profile: AppProfile, rule: Rule, name: str, capabilities: Sequence[Capability]
) -> str:
    inputs = sorted({name for capability in capabilities for name in capability.inputs})
    owners = " or ".join(f'"{capability.id}"' for capability in capabilities)
    return (
        f'Rule "{rule.id}" of the profile "{profile.app}" tests "{name}", which is no '
        f"input of {owners}, so it would never match.{suggestion(name, inputs)}"
    )
