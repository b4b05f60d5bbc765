"""What templates refer to during an attempt: inputs, outputs, loop items and secrets."""

from collections.abc import Generator, Mapping
from contextlib import contextmanager
from typing import Literal, NamedTuple, cast

from pydantic import JsonValue

from ...capabilities.model.base import Values
from ...capabilities.model.fields import FieldSpec
from ...capabilities.model.steps import ITEM_PLACES, Step
from ...capabilities.model.targets import Locator, RowNumber, Scoped, row_number_of
from ...capabilities.redaction import Redactor
from ...capabilities.runs.result import Fault
from ...capabilities.values import templates
from ...capabilities.values.convert import spell
from ...surfaces.protocol import Find, Scope
from .job import Job

_SECRET = FieldSpec(sensitive=True)
_LANDS_IN: dict[str, templates.Into] = {"css": "css", "xpath": "xpath"}


class Unbound(Fault):
    """A template names an output that has not been read."""

    def __init__(self, name: str) -> None:
        super().__init__("expectation_failed", f'"{name}" is needed, and no step has read it.')


class Bound(NamedTuple):
    """A name's value, with its declared type."""

    spec: FieldSpec
    value: JsonValue
    """None for an optional value that was not given."""


class _Item(NamedTuple):
    of: FieldSpec
    values: Values
    number: int
    """Its place in the list, from 0."""


class Bindings:
    """Fills templates from the run's values, and teaches the redactor the sensitive ones."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._items: dict[str, _Item] = {}
        self.locale = job.profile.locale
        self.outputs: Values = {}
        self.redactor = Redactor()
        self.redactor.add_values(job.capability.inputs, job.inputs, self.locale)
        for secret in job.secrets.known():
            self.redactor.add(secret)

    def store(self, outputs: Values) -> None:
        self.redactor.add_values(self._job.capability.outputs, outputs, self.locale)
        self.outputs.update(outputs)

    def reset_outputs(self, outputs: Values) -> None:
        """Go back to these, forgetting whatever was read since."""
        self.outputs = dict(outputs)

    def get(self, name: str) -> Bound:
        capability = self._job.capability
        head, _, field = name.partition(".")
        if field and head in self._items:
            item = self._items[head]
            if field not in item.of.fields:
                return Bound(FieldSpec(type="integer"), item.number + ITEM_PLACES[field])
            spec = item.of.fields[field]
            if item.of.sensitive:
                spec = spec.model_copy(update={"sensitive": True})
            return Bound(spec, item.values.get(field))
        if field and head == "secrets":
            secret = self._job.secrets.get(field)
            self.redactor.add(secret)
            return Bound(_SECRET, secret)
        if name in capability.inputs:
            return Bound(capability.inputs[name], self._job.inputs.get(name))
        spec = capability.outputs.get(name)
        if spec is None or (spec.required and name not in self.outputs):
            raise Unbound(name)
        return Bound(spec, self.outputs.get(name))

    def only(self, template: str) -> Bound | None:
        """The typed value, if the template is one name and nothing else."""
        name = templates.only_name(template)
        return None if name is None else self.get(name)

    def list_in(self, step: Step) -> tuple[FieldSpec, list[Values]]:
        """The list that an `each` step runs over."""
        template = step.value or ""
        spec, value = self.only(template) or self.get(template)
        return spec, cast(list[Values], value or [])

    @contextmanager
    def item(self, step: Step, index: int) -> Generator[None]:
        spec, items = self.list_in(step)
        before = self._items
        self._items = {**before, step.item_name: _Item(spec, items[index], index)}
        try:
            yield
        finally:
            self._items = before

    def name_item(self, name: str, list_name: str, index: int) -> None:
        """Let templates refer to one item of a list input from now on, outside any loop."""
        spec, items = self.get(list_name)
        self._items[name] = _Item(spec, cast(list[Values], items)[index], index)

    def text(self, template: str, into: templates.Into = "text") -> str:
        def spelled(name: str) -> str:
            spec, value = self.get(name)
            text = spell(value, spec, self.locale)
            if spec.sensitive and into in ("css", "xpath"):
                # An error quotes the selector, where the value is no longer spelled as it was.
                self.redactor.add(templates.as_quoted(text, into))
            return text

        try:
            return templates.render(template, spelled, into)
        except ValueError as error:
            raise Fault("value_rejected", f'In "{template}", {error}.') from None

    def is_sensitive(self, template: str) -> bool:
        return any(self.get(name).spec.holds_sensitive for name in templates.names(template))

    def scope(self, scoped: Scoped) -> Scope:
        return Scope(
            row=scoped.row and self._search_text(scoped.row),
            column=scoped.column and self._search_text(scoped.column),
            frame=scoped.frame and self._search_text(scoped.frame),
            within=scoped.within and tuple(map(self._locator, scoped.within)),
            row_number=self._row_number(scoped.row_number),
        )

    def _row_number(self, given: int | str | None) -> RowNumber | None:
        try:
            return row_number_of(self.text(given)) if isinstance(given, str) else given
        except ValueError as error:
            raise Fault("value_rejected", f'In "{given}", {error}.') from None

    def find(
        self,
        target: tuple[Locator, ...],
        scoped: Scoped,
        purpose: Literal["see", "act", "upload"] = "see",
        selectors: tuple[str, ...] = (),
    ) -> Find:
        return Find(tuple(map(self._locator, target)), self.scope(scoped), purpose, selectors)

    def _locator(self, locator: Locator) -> Locator:
        fields: Mapping[str, object] = vars(locator)
        filled = {
            key: self._search_text(text, _LANDS_IN.get(key, "text"))
            for key, text in fields.items()
            if isinstance(text, str) and ("{" in text or "}" in text)
        }
        return locator.model_copy(update=filled) if filled else locator

    def _search_text(self, template: str, into: templates.Into = "text") -> str:
        """A template that comes out empty would match anything, so it is left unfilled."""
        text = self.text(template, into)
        return text if text.strip() else template
