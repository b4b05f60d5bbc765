"""Checks of a whole capability or a whole app profile, after each part has passed its model.

`capability_problems` covers fields, names, the entry, the key and commits. `profile_problems`
covers addresses, the locale, time zones, templates and policy rules.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from ..model.capability import Capability
from ..model.fields import FieldSpec
from ..model.profile import AppProfile
from ..model.steps import Step, walk
from ..policy.urls import origin
from ..values import dates, locales
from ..values.convert import InputParser
from ..values.messages import quoted, suggestion
from ..values.patterns import PatternTooSlow
from ..values.scalars import Conventions
from .documents import Location
from .name_checks import NameScope, item_fields, pattern_problems
from .problems import LoadProblem


def capability_problems(capability: Capability) -> Iterator[LoadProblem]:
    yield from _fields(capability.inputs, ("inputs",))
    yield from _fields(capability.outputs, ("outputs",))
    yield from _names(capability)
    yield from _entry(capability)
    yield from _key(capability)
    yield from _commits(capability, capability.steps, ("steps",), ())
    if (name := capability.serialize_by) is not None and name not in capability.inputs:
        hint = suggestion(name, capability.inputs)
        yield LoadProblem(("serialize_by",), f': "serialize_by" names no input: "{name}".{hint}')


def _fields(specs: Mapping[str, FieldSpec], at: Location) -> Iterator[LoadProblem]:
    for name, spec in specs.items():
        here = (*at, name)
        unusable = [*_pattern_and_format(spec, here), *_fields(spec.fields, (*here, "fields"))]
        yield from unusable
        if spec.equals is not None and at != ("outputs",):
            yield LoadProblem((*here, "equals"), 'may not have "equals", which is for an output.')
        if spec.target is not None and (at[0] != "outputs" or len(at) == 1):
            reason = 'may not have "target", which is for a field of a list output.'
            yield LoadProblem((*here, "target"), reason)
        if spec.default is not None and not unusable:
            parser = InputParser(Conventions(), None)
            try:
                parser.given(spec.default, spec, "its default does not fit", spec.sensitive)
            except PatternTooSlow as error:
                parser.faults.append(str(error))
            yield from (LoadProblem((*here, "default"), f": {fault}") for fault in parser.faults)


def _pattern_and_format(spec: FieldSpec, at: Location) -> Iterator[LoadProblem]:
    if spec.pattern is not None:
        yield from pattern_problems(spec.pattern, (*at, "pattern"))
    if spec.format is not None:
        try:
            dates.expression(spec.format)
        except ValueError as error:
            yield LoadProblem((*at, "format"), f': "format" is not a date format: {error}.')


def _names(capability: Capability) -> Iterator[LoadProblem]:
    inputs, outputs = capability.inputs, capability.outputs
    scope = NameScope(capability.surface, inputs, outputs, dict(inputs))
    yield from scope.template(capability.entry, ("entry",))
    yield from scope.conditions(capability.fingerprint, ("fingerprint",))
    yield from scope.steps(capability.steps, ("steps",))
    yield from scope.conditions(capability.success, ("success",))
    # Outcomes and interruptions may appear at any step, so they may use any loop's item.
    in_loops = dict(scope.known)
    for loop in (step for step in walk(capability.steps) if step.action == "each"):
        in_loops |= item_fields(loop, in_loops)
    for name, outcome in capability.outcomes.items():
        at = ("outcomes", name)
        yield from scope.branch(None, in_loops).conditions(outcome.when, (*at, "when"))
        yield from scope.branch("an outcome").steps(outcome.steps, (*at, "steps"))
    for name, interruption in capability.interruptions.items():
        branch_scope, at = scope.branch("an interruption", in_loops), ("interruptions", name)
        yield from branch_scope.conditions(interruption.when, (*at, "when"))
        yield from branch_scope.steps(interruption.do, (*at, "do"))
        yield from branch_scope.dialog(interruption.dialog, (*at, "dialog"))
    for name, spec in outputs.items():
        if name not in scope.read:
            yield LoadProblem(
                ("outputs", name), "is read by no step. Add a read step, or remove it."
            )
        others = {other: each for other, each in outputs.items() if other != name}
        branch_scope, at = scope.branch(None, others | inputs), ("outputs", name, "equals")
        if spec.type != "list" or spec.equals is None:
            yield from branch_scope.template(spec.equals, at)
        elif (
            not (other := branch_scope.list_named(spec.equals))
            or not other.fields.keys() & spec.fields
        ):
            yield LoadProblem(
                at, "is a list, and can equal only a list that shares a field with it."
            )


def _key(capability: Capability) -> Iterator[LoadProblem]:
    specs = [capability.inputs.get(name) for name in capability.key]
    for index, (name, spec) in enumerate(zip(capability.key, specs, strict=True)):
        if spec is None:
            hint = suggestion(name, capability.inputs)
            yield LoadProblem(("key",), f': "key" names no input: "{name}".{hint}')
        elif spec.type in ("file", "list"):
            yield LoadProblem(("key",), f': "key" can\'t use "{name}", which is a {spec.type}.')
        elif name in capability.key[:index]:
            yield LoadProblem(("key",), f': "key" names "{name}" twice.')
    if specs and all(spec and not spec.required and spec.default is None for spec in specs):
        yield LoadProblem(("key",), ': "key" needs a required input, or it could be empty.')


def _entry(capability: Capability) -> Iterator[LoadProblem]:
    if not capability.traits.addresses:
        if capability.entry is not None:
            yield LoadProblem(("entry",), 'is for a desktop app, which has no "entry".')
    elif capability.entry is None and capability.steps[0].action != "goto":
        yield LoadProblem(("steps",), 'needs "entry", or a goto as its first step.')


def _commits(
    capability: Capability, steps: Sequence[Step], at: Location, loops: tuple[Step, ...]
) -> Iterator[LoadProblem]:
    for index, step in enumerate(steps):
        here = (*at, index)
        yield from _commits(capability, step.steps, (*here, "steps"), (*loops, step))
        if not step.commit:
            continue
        checked_later = capability.success or any(s.expect and not s.if_ for s in steps[index:])
        if not step.expect and not checked_later:
            yield LoadProblem(here, 'is a commit, and needs "expect" to tell that it landed.')
        if step.reconcile is None:
            continue
        if step.reconcile.precheck and loops:
            reason = 'can\'t have "precheck" inside a loop: that look is taken before the run.'
            yield LoadProblem((*here, "reconcile", "precheck"), reason)
        more_to_come = loops or step is not capability.commits[-1]
        if step.reconcile.confirm and more_to_come and not step.reconcile.resume_at:
            reason = ': "confirm" leaves the page, so with commits to come it needs "resume_at".'
            yield LoadProblem((*here, "reconcile", "confirm"), reason)
        if (name := step.reconcile.resume_at) and (fault := _resume(capability, step, name, loops)):
            yield LoadProblem((*here, "reconcile", "resume_at"), f': "resume_at" {fault}')


def _resume(capability: Capability, commit: Step, name: str, loops: tuple[Step, ...]) -> str | None:
    if len(loops) > 1:
        return "can't be used inside a nested loop."
    if loops:
        if name != loops[0].id:
            return (
                f'inside a loop must name the loop, "{loops[0].id}", to go on with its next round.'
            )
        last = [step for step in walk(loops[0].steps) if step.commit][-1]
        return None if last is commit else f'would skip the commit "{last.id}".'
    position = next(index for index, step in enumerate(capability.steps) if step is commit)
    later = capability.steps[position + 1 :]
    ids = [step.id for step in later]
    if name not in ids:
        return f'must name a later step outside any loop, not "{name}".{suggestion(name, ids)}'
    skipped = [step.id for step in walk(later[: ids.index(name)]) if step.commit]
    return f'would skip the commit "{skipped[0]}".' if skipped else None


def profile_problems(profile: AppProfile) -> Iterator[LoadProblem]:
    yield from _addresses(profile)
    yield from _locale_and_time_zones(profile)
    yield from _templates(profile)
    seen: set[str] = set()
    for index, rule in enumerate(profile.policy.rules):
        if rule.id in seen:
            at = ("policy", "rules", index, "id")
            yield LoadProblem(at, "has a duplicate id. Give each rule its own.")
        seen.add(rule.id)
        for key in ("url", "selector", "method") if not profile.traits.addresses else ():
            if getattr(rule.when, key) is not None:
                reason = f': "{key}" is for the browser, and would match nothing on a desktop.'
                yield LoadProblem(("policy", "rules", index, "when", key), reason)


def _addresses(profile: AppProfile) -> Iterator[LoadProblem]:
    if profile.base_url is not None:
        yield from _address(profile.base_url, ("base_url",), '"base_url"')
    for index, url in enumerate(profile.policy.origins):
        at = ("policy", "origins", index)
        faults = list(_address(url, at, "an origin"))
        yield from faults
        if not faults and (parts := urlsplit(url))[2:] not in (("", "", ""), ("/", "", "")):
            bare = f"{parts.scheme}://{parts.netloc}"
            yield LoadProblem(
                at, f': an origin has no path. Write "{bare}", and limit paths by rules.'
            )
    if profile.browser.proxy is not None and "@" in profile.browser.proxy:
        yield LoadProblem(("browser", "proxy"), ': "proxy" may hold no password. Use "proxy_auth".')


def _address(url: str, at: Location, noun: str) -> Iterator[LoadProblem]:
    if re.match(r"(?:\w+://)?[^/?#]*@", url):
        yield LoadProblem(
            at, f': {noun} may hold no user name or password. Use "browser.http_auth".'
        )
    elif origin(url) is None or re.search(r"[\s\\*{}$]", urlsplit(url).netloc):
        reason = f"must be an http or https address such as https://host:8443, not {quoted(url)}."
        yield LoadProblem(at, f": {noun} {reason}")


def _locale_and_time_zones(profile: AppProfile) -> Iterator[LoadProblem]:
    try:
        locales.marks(profile.locale)
    except ValueError:
        reason = f"{quoted(profile.locale)} is not a locale. Write one such as en_GB or de_DE."
        yield LoadProblem(("locale",), f": {reason}")
    for index, hours in enumerate(profile.quiet_hours):
        try:
            ZoneInfo(hours.timezone)
        except (KeyError, ValueError, OSError):
            reason = f"{quoted(hours.timezone)} is not a time zone. Write one such as Europe/Paris."
            yield LoadProblem(("quiet_hours", index, "timezone"), f": {reason}")


def _templates(profile: AppProfile) -> Iterator[LoadProblem]:
    accounts = profile.accounts
    in_all = [name for name in accounts[0] if all(name in a for a in accounts)] if accounts else []
    secrets = {f"secrets.{name}": FieldSpec() for name in (*profile.secrets, *in_all)}
    scope = NameScope(profile.surface, {}, {}, secrets, read_only="the login")
    if profile.login is not None:
        yield from scope.conditions(profile.login.when, ("login", "when"))
        yield from scope.steps(profile.login.steps, ("login", "steps"))
    browser = profile.browser
    for key, credentials in (("http_auth", browser.http_auth), ("proxy_auth", browser.proxy_auth)):
        if credentials is not None:
            yield from scope.template(credentials.username, ("browser", key, "username"))
            yield from scope.template(credentials.password, ("browser", key, "password"))
    yield from scope.template(browser.client_key_password, ("browser", "client_key_password"))
    yield from scope.branch(None, {}).target(profile.refusal, ("refusal",))
    yield from scope.branch("the logout", {}).steps(profile.logout, ("logout",))
    yield from scope.branch("the reset", {}).steps(profile.reset, ("reset",))
