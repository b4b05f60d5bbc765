"""Checks steps and conditions against the names that are known where they stand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from ..model.fields import FieldSpec
from ..model.steps import ITEM_PLACES, DialogRule, Step
from ..model.surfaces import SURFACES, SurfaceName
from ..model.targets import Condition, Locator, Scoped
from ..model.wheel import wheel_of
from ..values import templates
from ..values.messages import quoted, suggestion
from ..values.patterns import compiled
from .documents import Location
from .list_checks import list_read_problems
from .problems import LoadProblem


@dataclass
class NameScope:
    """The names that templates may use at one point of a capability or a profile.

    Checking a step adds the output that it reads, for the steps that follow.
    """

    surface: SurfaceName
    inputs: Mapping[str, FieldSpec]
    outputs: Mapping[str, FieldSpec]
    known: dict[str, FieldSpec]
    """What a template may name here."""
    read_only: str | None = None
    """Set where no commit is allowed, to the words for that place, such as "the login"."""
    ids: set[str] = field(default_factory=set[str])
    read: set[str] = field(default_factory=set[str])
    """The outputs that some step reads. Like `ids`, it is shared by the whole file."""

    def branch(self, read_only: str | None, known: Mapping[str, FieldSpec] | None = None) -> Self:
        return replace(
            self, read_only=read_only, known=dict(self.known if known is None else known)
        )

    def steps(self, steps: Sequence[Step], at: Location) -> Iterator[LoadProblem]:
        for index, step in enumerate(steps):
            yield from self._step(step, (*at, index))

    def conditions(self, conditions: Sequence[Condition], at: Location) -> Iterator[LoadProblem]:
        for index, condition in enumerate(conditions):
            yield from self._condition(condition, (*at, index))

    def dialog(self, rule: DialogRule | None, at: Location) -> Iterator[LoadProblem]:
        yield from self._texts(rule, ("text", "value"), at)

    def template(
        self, text: str | None, at: Location, regex: bool = False
    ) -> Iterator[LoadProblem]:
        if text is None:
            return
        try:
            names = templates.names(text, regex=regex)
        except ValueError as error:
            yield LoadProblem(at, f': "{at[-1]}" has {error}.')
            return
        for name in names:
            if name not in self.known:
                yield LoadProblem(at, self._unknown(name), unknown_name=name)
            elif self.known[name].type == "list":
                yield LoadProblem(
                    at, f'uses the list "{{{name}}}" as text. Go through it with "each".'
                )
        if regex:
            yield from pattern_problems(templates.render(text, lambda _: "x", "regex"), at)

    def list_named(self, template: str | None) -> FieldSpec | None:
        """The list, if the template is the name of one and nothing else."""
        lists = {f"{{{name}}}": spec for name, spec in self.known.items() if spec.type == "list"}
        return lists.get(template or "")

    def _unknown(self, name: str) -> str:
        uses = f'uses "{{{name}}}"'
        if name.startswith("secrets."):
            return (
                f"{uses}. A secret must be declared in the app profile, "
                'and only "login" and "browser" there may use it.'
            )
        if name in self.outputs and name in self.inputs:
            return f"{uses}, which by then names both an input and an output. Rename one of them."
        if name in self.outputs:
            return f"{uses}, an output that is not known to have been read at that point."
        return f"{uses}, which names nothing.{suggestion(name, self.known)}"

    def _step(self, step: Step, at: Location) -> Iterator[LoadProblem]:
        if step.id in self.ids:
            yield LoadProblem((*at, "id"), "has a duplicate id. Give each step its own.")
        self.ids.add(step.id)
        if step.commit and self.read_only:
            yield LoadProblem((*at, "commit"), f"may not commit: it is part of {self.read_only}.")
        if not SURFACES[self.surface].has_action(step.action):
            yield LoadProblem((*at, "action"), f": the {self.surface} has no {step.action}.")
        yield from self.conditions(step.if_, (*at, "if"))
        yield from self._scope_keys(step, at)
        yield from self.target(step.target, (*at, "target"))
        yield from self.target(step.to, (*at, "to"))
        if step.action == "scroll" and step.value is not None and "{" not in step.value:
            try:
                wheel_of(step.value)
            except ValueError as error:
                yield LoadProblem((*at, "value"), f": {error}.")
        yield from self.template(step.pattern, (*at, "pattern"), regex=True)
        yield from self.dialog(step.dialog, (*at, "dialog"))
        yield from self._reconcile(step, (*at, "reconcile"))
        if step.action == "each":
            yield from self._each(step, at)
        elif step.action == "upload":
            yield from self._value_type(step, "file", at)
        elif not (step.action == "select" and self.list_named(step.value)):
            yield from self.template(step.value, (*at, "value"))
            yield from self.steps(step.steps, (*at, "steps"))
        yield from self._list_keys(step, at)
        yield from self._output(step, (*at, "output"))
        yield from self.conditions(step.until, (*at, "until"))
        yield from self.conditions(step.expect, (*at, "expect"))

    def _value_type(self, step: Step, kind: str, at: Location) -> Iterator[LoadProblem]:
        name, at = _operand(step), (*at, "value")
        if name in self.known and self.known[name].type != kind:
            actual = self.known[name].type
            yield LoadProblem(
                at, f': {step.action} needs a {kind}, and "{name}" is of type {actual}.'
            )
        elif name not in self.known:
            hint = suggestion(name, [n for n, spec in self.known.items() if spec.type == kind])
            reason = f"{quoted(name)} names none that is known at that point.{hint}"
            yield LoadProblem(at, f": {step.action} needs a {kind}, and {reason}")

    def _each(self, step: Step, at: Location) -> Iterator[LoadProblem]:
        yield from self._value_type(step, "list", at)
        if step.item_name == "secrets":
            yield LoadProblem((*at, "as"), 'may not call its item "secrets".')
        item, prefix = item_fields(step, self.known), f"{step.item_name}."
        outer = {name: each for name, each in self.known.items() if not name.startswith(prefix)}
        body = self.branch(self.read_only, outer | item)
        for problem in body.steps(step.steps, (*at, "steps")):
            # If the list is unknown, so is each field of its item. Report only the list.
            if item or not (problem.unknown_name or "").startswith(prefix):
                yield problem
        self.known |= {name: each for name, each in body.known.items() if name in self.outputs}

    def _list_keys(self, step: Step, at: Location) -> Iterator[LoadProblem]:
        """A read's `items` and `where`, and the targets of its output's fields."""
        spec = self.outputs.get(step.output or "")
        if spec is None or step.action != "read":
            return
        yield from list_read_problems(step, spec, self.surface, at)
        yield from self.target(step.items, (*at, "items"))
        for name, each in spec.fields.items():
            yield from self.target(each.target, ("outputs", step.output or "", "fields", name))
        in_record = replace(self, inputs={**self.inputs, **spec.fields})
        yield from in_record.conditions(step.where, (*at, "where"))

    def _output(self, step: Step, at: Location) -> Iterator[LoadProblem]:
        if step.output is None:
            return
        spec = self.outputs.get(step.output)
        if spec is None:
            hint = suggestion(step.output, self.outputs)
            yield LoadProblem(at, f'stores "{step.output}", which is not a declared output.{hint}')
            return
        if step.action == "download" and spec.type != "file":
            yield LoadProblem(at, f': download needs a file, and "{step.output}" is a {spec.type}.')
        if step.action == "read" and spec.type == "file":
            yield LoadProblem(at, f'can\'t read into the file "{step.output}". Use download.')
        if step.output not in self.inputs:
            self.known[step.output] = spec
        elif spec.equals != f"{{{step.output}}}":
            self.known.pop(step.output, None)
        self.read.add(step.output)

    def _reconcile(self, step: Step, at: Location) -> Iterator[LoadProblem]:
        if (reconcile := step.reconcile) is None:
            return
        scope = self.branch("a reconcile", self.inputs if reconcile.precheck else None)
        if reconcile.entry is not None and not SURFACES[self.surface].addresses:
            yield LoadProblem((*at, "entry"), f': the {self.surface} has no "entry". Use steps.')
        yield from scope.template(reconcile.entry, (*at, "entry"))
        yield from scope.steps(reconcile.steps, (*at, "steps"))
        yield from scope.conditions(reconcile.done, (*at, "done"))
        yield from scope.conditions(reconcile.not_done, (*at, "not_done"))

    def _condition(self, condition: Condition, at: Location) -> Iterator[LoadProblem]:
        yield from self._scope_keys(condition, at)
        yield from self._texts(condition, ("text", "url", "title", "equals", "dialog"), at)
        yield from self.template(condition.matches, (*at, "matches"), regex=True)
        yield from self.target(condition.visible, (*at, "visible"))
        yield from self.target(condition.hidden, (*at, "hidden"))
        yield from self.target(condition.value, (*at, "value"))
        target = condition.visible or condition.hidden or condition.value or ()
        guesses = {each.kind for each in target} & {"describe", "at"}
        if guesses & {*SURFACES[self.surface].locators}:
            yield LoadProblem(
                at, ': "describe" and "at" show nothing for certain, so no condition takes them.'
            )
        if condition.url is not None and not SURFACES[self.surface].addresses:
            yield LoadProblem(
                (*at, "url"), f': "url" needs addresses, and the {self.surface} has none.'
            )
        input_names = [*self.inputs, *(name for name in self.known if "." in name)]
        if (name := condition.given) is not None and name not in input_names:
            hint = suggestion(name, input_names)
            yield LoadProblem((*at, "given"), f': "given" names no input: "{name}".{hint}')
        if condition.not_ is not None:
            yield from self._condition(condition.not_, (*at, "not"))
        for index, choice in enumerate(condition.any or ()):
            yield from self._condition(choice, (*at, "any", index))

    def _scope_keys(self, scoped: Scoped, at: Location) -> Iterator[LoadProblem]:
        yield from self._texts(scoped, ("row", "column", "frame"), at)
        if scoped.column is not None and "column" in SURFACES[self.surface].lacks:
            yield LoadProblem((*at, "column"), f': the {self.surface} has no "column".')
        if isinstance(scoped, Condition) and scoped.column and scoped.text and not scoped.row:
            reason = ': with "text", "column" needs "row". Or use "visible" with a text locator.'
            yield LoadProblem((*at, "column"), reason)
        if scoped.row_number is not None:
            yield from self.template(str(scoped.row_number), (*at, "row_number"))
            if "row_number" in SURFACES[self.surface].lacks:
                reason = f': the {self.surface} has no "row_number".'
                yield LoadProblem((*at, "row_number"), reason)
        yield from self.target(scoped.within, (*at, "within"))

    def target(self, target: Sequence[Locator] | None, at: Location) -> Iterator[LoadProblem]:
        for index, locator in enumerate(target or ()):
            if not SURFACES[self.surface].has_locator(locator.kind):
                surface = next(n for n, each in SURFACES.items() if each.has_locator(locator.kind))
                reason = f'is for the {surface}, and the surface is "{self.surface}".'
                yield LoadProblem((*at, index), f': the locator "{locator.kind}" {reason}')
            keys = ("name", "label", "text", "placeholder", "test_id", "css", "xpath", "describe")
            yield from self._texts(locator, (*keys, "pager"), (*at, index))

    def _texts(self, model: object, keys: Sequence[str], at: Location) -> Iterator[LoadProblem]:
        for key in keys:
            yield from self.template(getattr(model, key, None), (*at, key))


def item_fields(loop: Step, known: Mapping[str, FieldSpec]) -> dict[str, FieldSpec]:
    """The names that an `each` step adds."""
    spec = known.get(_operand(loop))
    places = dict.fromkeys(ITEM_PLACES, FieldSpec(type="integer"))
    fields = places | spec.fields if spec and spec.fields else {}
    return {f"{loop.item_name}.{name}": each for name, each in fields.items()}


def pattern_problems(pattern: str, at: Location) -> Iterator[LoadProblem]:
    try:
        compiled(pattern)
    except ValueError as error:
        yield LoadProblem(at, f': "{at[-1]}" is not a usable regular expression: {error}.')


def _operand(step: Step) -> str:
    """The name in the `value` of `each` or `upload`, with or without its braces."""
    value = step.value or ""
    return value[1:-1] if value.startswith("{") and value.endswith("}") else value
