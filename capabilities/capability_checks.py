"""What a capability must get right as a whole, beyond the shape of each part."""

from collections.abc import Iterator, Mapping, Sequence

from . import dates
from .capability import Capability
from .documents import Location
from .fields import FieldSpec
from .patterns import PatternTooSlow
from .problems import Problem
from .scalars import Conventions
from .scope import Scope, item_fields, pattern_problems
from .steps import Step, walk
from .values import InputParser
from .wording import suggestion


def capability_problems(capability: Capability) -> Iterator[Problem]:
    yield from _fields(capability.inputs, ("inputs",))
    yield from _fields(capability.outputs, ("outputs",))
    yield from _names(capability)
    yield from _entry(capability)
    yield from _key(capability)
    yield from _commits(capability, capability.steps, ("steps",), ())
    if (name := capability.serialize_by) is not None and name not in capability.inputs:
        offer = suggestion(name, capability.inputs)
        yield Problem(("serialize_by",), f': "serialize_by" names no input: "{name}".{offer}')


def _fields(specs: Mapping[str, FieldSpec], at: Location) -> Iterator[Problem]:
    for name, spec in specs.items():
        here = (*at, name)
        unusable = [*_usable(spec, here), *_fields(spec.fields, (*here, "fields"))]
        yield from unusable
        if spec.equals is not None and at != ("outputs",):
            yield Problem((*here, "equals"), 'may not have "equals", which is for an output.')
        if spec.default is not None and not unusable:
            parser = InputParser(Conventions(), None)
            try:
                parser.given(spec.default, spec, "its default does not fit", spec.sensitive)
            except PatternTooSlow as error:
                parser.faults.append(str(error))
            yield from (Problem((*here, "default"), f": {fault}") for fault in parser.faults)


def _usable(spec: FieldSpec, at: Location) -> Iterator[Problem]:
    if spec.pattern is not None:
        yield from pattern_problems(spec.pattern, (*at, "pattern"))
    if spec.format is not None:
        try:
            dates.expression(spec.format)
        except ValueError as error:
            yield Problem((*at, "format"), f': "format" is not a date format: {error}.')


def _names(capability: Capability) -> Iterator[Problem]:
    inputs, outputs = capability.inputs, capability.outputs
    scope = Scope(capability.surface, inputs, outputs, dict(inputs))
    yield from scope.template(capability.entry, ("entry",))
    yield from scope.conditions(capability.fingerprint, ("fingerprint",))
    yield from scope.steps(capability.steps, ("steps",))
    yield from scope.conditions(capability.success, ("success",))
    # These may appear at any step, and are looked for wherever their names have values.
    in_loops = dict(scope.known)
    for loop in (step for step in walk(capability.steps) if step.action == "each"):
        in_loops |= item_fields(loop, in_loops)
    for name, outcome in capability.outcomes.items():
        at = ("outcomes", name)
        yield from scope.branch(None, in_loops).conditions(outcome.when, (*at, "when"))
        yield from scope.branch("an outcome").steps(outcome.steps, (*at, "steps"))
    for name, interruption in capability.interruptions.items():
        aside, at = scope.branch("an interruption", in_loops), ("interruptions", name)
        yield from aside.conditions(interruption.when, (*at, "when"))
        yield from aside.steps(interruption.do, (*at, "do"))
        yield from aside.dialog(interruption.dialog, (*at, "dialog"))
    for name, spec in outputs.items():
        if name not in scope.read:
            yield Problem(("outputs", name), "is read by no step. Add a read step, or remove it.")
        others = {other: each for other, each in outputs.items() if other != name}
        aside, at = scope.branch(None, others | inputs), ("outputs", name, "equals")
        if spec.type != "list" or spec.equals is None:
            yield from aside.template(spec.equals, at)
        elif not (other := aside.list_named(spec.equals)) or not other.fields.keys() & spec.fields:
            yield Problem(at, "is a list, and can equal only a list that shares a field with it.")


def _key(capability: Capability) -> Iterator[Problem]:
    specs = [capability.inputs.get(name) for name in capability.key]
    for index, (name, spec) in enumerate(zip(capability.key, specs, strict=True)):
        if spec is None:
            offer = suggestion(name, capability.inputs)
            yield Problem(("key",), f': "key" names no input: "{name}".{offer}')
        elif spec.type in ("file", "list"):
            yield Problem(("key",), f': "key" can\'t use "{name}", which is a {spec.type}.')
        elif name in capability.key[:index]:
            yield Problem(("key",), f': "key" names "{name}" twice.')
    if specs and all(spec and not spec.required and spec.default is None for spec in specs):
        yield Problem(("key",), ': "key" needs a required input, or it could be empty.')


def _entry(capability: Capability) -> Iterator[Problem]:
    if capability.surface == "desktop":
        if capability.entry is not None:
            yield Problem(("entry",), 'is for a desktop app, which has no "entry".')
    elif capability.entry is None and capability.steps[0].action != "goto":
        yield Problem(("steps",), 'needs "entry", or a goto as its first step.')


def _commits(
    capability: Capability, steps: Sequence[Step], at: Location, loops: tuple[Step, ...]
) -> Iterator[Problem]:
    for index, step in enumerate(steps):
        here = (*at, index)
        yield from _commits(capability, step.steps, (*here, "steps"), (*loops, step))
        if not step.commit:
            continue
        checked_later = capability.success or any(s.expect and not s.if_ for s in steps[index:])
        if not step.expect and not checked_later:
            yield Problem(here, 'is a commit, and needs "expect" to tell that it landed.')
        if step.reconcile is None:
            continue
        if step.reconcile.precheck and loops:
            reason = 'can\'t have "precheck" inside a loop: that look is taken before the run.'
            yield Problem((*here, "reconcile", "precheck"), reason)
        more_to_come = loops or step is not capability.commits[-1]
        if step.reconcile.confirm and more_to_come and not step.reconcile.resume_at:
            reason = ': "confirm" leaves the page, so with commits to come it needs "resume_at".'
            yield Problem((*here, "reconcile", "confirm"), reason)
        if (name := step.reconcile.resume_at) and (fault := _resume(capability, step, name, loops)):
            yield Problem((*here, "reconcile", "resume_at"), f': "resume_at" {fault}')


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
