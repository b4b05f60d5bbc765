"""A teaching's inputs, which come into being while the teacher types, and are named later."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar, cast

from ....capabilities.errors import InputError
from ....capabilities.model.base import Model, Values
from ....capabilities.model.fields import FieldSpec
from ....capabilities.model.profile import AppProfile
from ....capabilities.values import templates
from ....capabilities.values.convert import parse_inputs, spell
from ....capabilities.values.text import folded
from ....surfaces.discovery_protocol import Item
from ..compile.input_types import PRIVATE, input_specs
from ..compile.samples import Samples
from ..compile.trail import Move
from ..compile.words import slug, stems
from ..explore.explorer import Explorer
from ..explore.journal import StepRefused
from ..request import DiscoveryRequest
from .messages import InputChoice, OutputChoice, TaughtInput

M = TypeVar("M", bound=Model)

_TOKEN = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")


class _ChangingSamples(Samples):
    def reload(self, values: Values) -> None:
        """Take in what has changed in the specs and values."""
        redactor = self.redactor
        super().__init__(self.declared, values, self.locale)
        self.redactor = redactor


class OpenRequest(DiscoveryRequest):
    """A request whose `specs` and `inputs` are changed in place while it is explored."""

    def samples(self, profile: AppProfile) -> Samples:
        return _ChangingSamples(self.specs, self.inputs, profile.locale)


class TaughtInputs:
    """Keeps the inputs, and tells the explorer and its engine of each change to them."""

    def __init__(self, explorer: Explorer, request: OpenRequest, given: Sequence[TaughtInput]):
        self._explorer = explorer
        self._request = request
        self.all: dict[str, TaughtInput] = {}
        self._use({each.name: each for each in given})
        self.protect()

    def entered(self, item: Item, text: str, name: str | None) -> str:
        """The template for a field's text. `name` is the input that the field held until now."""
        inputs = self.all
        if given := self._given(item, text, name):
            return f"{{{given}}}"
        plain = templates.literal(text)
        if not text.strip() or self._explorer.drafter.entry(plain) != plain:
            return plain  # the explorer makes a template of a value that was read
        if name in inputs and inputs[name].label:
            taught = inputs[name].model_copy(update={"sample": text})
        else:
            label = item.name or item.hint or "Value"
            name = free_name(label, {*inputs, *self._explorer.runner.capability.outputs})
            private = "secret" in item.states or bool(stems(name) & PRIVATE)
            taught = TaughtInput(name=name, label=label, sample=text, sensitive=private)
        self._use({**inputs, taught.name: taught})
        return f"{{{taught.name}}}"

    def _given(self, item: Item, text: str, held: str | None) -> str | None:
        """The sample that was given at the start, if this is one. Of several that are alike: one
        that fits the field's name, and has not been entered yet."""
        samples, used = self._explorer.samples, self._explorer.entered - {held}
        typed = {name for name, each in self.all.items() if each.label}
        names = [n for n, spelled in samples.spelled.items() if n not in typed and spelled == text]
        words = stems(f"{item.name} {item.hint}")
        return max(names, key=lambda n: (bool(stems(n) & words), n not in used), default=None)

    def drop_unused(self) -> None:
        used = self._explorer.entered
        self._use({n: each for n, each in self.all.items() if n in used or not each.label})

    def protect(self) -> None:
        """Redact the sensitive samples from now on. Not at each key: "1" would be one of them."""
        request, bindings = self._request, self._explorer.runner.bindings
        bindings.redactor.add_values(request.specs, request.inputs, bindings.locale)

    def for_proof(self) -> Values:
        inputs = self.all.values()
        has_lines = bool(self._explorer.samples.item_fields)
        if inputs and not has_lines and all(each.other in ("", each.sample) for each in inputs):
            raise StepRefused("The proof needs other values. Give at least one.")
        keys = [each for each in inputs if each.key]
        if keys and all(folded(each.other) in ("", folded(each.sample)) for each in keys):
            raise StepRefused(
                "The proof needs a record that does not exist. "
                f'Give "{keys[0].name}" another value.'
            )
        others = {each.name: each.other or each.sample for each in inputs}
        values = parse_inputs(self._request.specs, others, read_files=False)
        # Only another number of lines shows that their steps make a loop.
        return {n: v[:-1] or v * 2 if isinstance(v, list) else v for n, v in values.items()}

    def outcomes(self) -> dict[str, Values]:
        """For each value that the app is said to refuse: the samples, with that one in place."""
        samples = {name: each.sample for name, each in self.all.items()}
        return {
            f"{slug(name, '_') or 'value'}_refused": parse_inputs(
                self._request.specs, {**samples, name: each.refused}, read_files=False
            )
            for name, each in self.all.items()
            if each.refused
        }

    def name(
        self, inputs: Sequence[InputChoice], outputs: Sequence[OutputChoice]
    ) -> dict[str, str]:
        """Apply the teacher's choices to every step. If one is refused, nothing changes.

        Returns the template that has taken each old name's place.
        """
        explorer, runner = self._explorer, self._explorer.runner
        named, changes = self._chosen(inputs)
        read = {name: name for name in runner.capability.outputs}
        if unknown := {each.output for each in outputs} - read.keys():
            raise StepRefused(f'There is no output "{min(unknown)}" any more.')
        read |= {each.output: each.name for each in outputs}
        names = [*named, *read.values()]
        if twice := [name for name in names if names.count(name) > 1]:
            raise StepRefused(f'"{twice[0]}" is used twice. An output needs a name of its own.')
        changes |= {old: f"{{{new}}}" for old, new in read.items()}
        hidden = {each.name for each in outputs if each.sensitive}
        moves = [_renamed(move, changes, read, hidden) for move in explorer.moves]
        self._use(named)
        explorer.moves[:] = moves
        values = {read[name]: value for name, value in runner.bindings.outputs.items()}
        runner.capability.outputs.clear()
        runner.capability.outputs.update(outputs_of(moves))
        runner.bindings.reset_outputs({})
        runner.bindings.store(values)
        self.protect()
        return changes

    def _chosen(
        self, choices: Sequence[InputChoice]
    ) -> tuple[dict[str, TaughtInput], dict[str, str]]:
        """The inputs after these choices, and the template that takes each old name's place."""
        chosen = {each.input: each for each in choices}
        if unknown := chosen.keys() - self.all.keys():
            raise StepRefused(f'There is no input "{min(unknown)}" any more.')
        named: dict[str, TaughtInput] = {}
        changes: dict[str, str] = {}
        for old, taught in self.all.items():
            choice = chosen.get(old)
            if choice and self._request.specs[old].type == "list":
                raise StepRefused(f'"{old}" is a list, which stays as it was given.')
            if choice and choice.fixed:
                if choice.sensitive:
                    raise StepRefused(f'"{old}" is sensitive, so its value is not kept in a step.')
                changes[old] = templates.literal(taught.sample)
                continue
            if choice:
                said = choice.model_dump(include={"name", "sensitive", "key", "refused"})
                taught = taught.model_copy(update={**said, "other": choice.other or taught.other})
            if twin := named.get(taught.name):
                if twin.sample != taught.sample:
                    raise StepRefused(f'Two inputs with different values are named "{twin.name}".')
                both = {"key": twin.key or taught.key, "other": twin.other or taught.other}
                both["sensitive"] = twin.sensitive or taught.sensitive
                taught = twin.model_copy(update=both)
            named[taught.name] = taught
            changes[old] = f"{{{taught.name}}}"
        return named, changes

    def _use(self, inputs: dict[str, TaughtInput]) -> None:
        explorer, request = self._explorer, self._request
        specs = {name: _spec(each, explorer.samples.locale) for name, each in inputs.items()}
        try:
            samples = {name: each.sample for name, each in inputs.items()}
            values = parse_inputs(specs, samples, read_files=False)
        except InputError as error:
            raise StepRefused(str(error)) from None
        self.all = inputs
        for known in (request.specs, explorer.runner.capability.inputs):
            known.clear()
            known.update(specs)
        request.inputs.clear()
        request.inputs.update(values)
        cast(_ChangingSamples, explorer.samples).reload(request.inputs)
        explorer.runner.note_new_inputs()
        explorer.drafter.names = list(explorer.samples.values)
        for one in explorer.samples.item_fields.values():
            explorer.runner.bindings.name_item(one.item, one.list, one.index)


def free_name(label: str, taken: Collection[str]) -> str:
    base = slug(label, "_")
    base = base if base[:1].isalpha() else "value"
    names = (base, *(f"{base}_{number}" for number in range(2, len(taken) + 3)))
    return next(name for name in names if name not in taken)


def outputs_of(moves: Sequence[Move]) -> dict[str, FieldSpec]:
    return {move.step.output: move.output for move in moves if move.step.output and move.output}


def _spec(taught: TaughtInput, locale: str) -> FieldSpec:
    """A number or a date only if a replay would spell it just as it was typed."""
    name, samples = taught.name, filter(None, (taught.sample, taught.other))
    spec = input_specs([{name: text} for text in samples])[name]
    spec = spec.model_copy(update={"sensitive": taught.sensitive})
    with suppress(InputError):
        value = parse_inputs({name: spec}, {name: taught.sample}, read_files=False)[name]
        is_scalar = spec.type not in ("boolean", "list")
        if not taught.label or (is_scalar and spell(value, spec, locale) == taught.sample):
            return spec
    return FieldSpec(sensitive=taught.sensitive)


def _renamed(
    move: Move, changes: Mapping[str, str], outputs: Mapping[str, str], hidden: Collection[str]
) -> Move:
    step, output, name = _substituted(move.step, changes), move.output, move.name
    if step.output and output:
        step = step.model_copy(update={"output": outputs[step.output]})
        name = slug(f"{step.action} {step.output}")
        output = _substituted(output, changes)
        output = output.model_copy(update={"sensitive": step.output in hidden or output.sensitive})
    echoes = [
        replace(echo, input=new, step=_substituted(echo.step, changes))
        for echo in move.echoes
        if (new := templates.only_name(changes.get(echo.input, "")))
    ]
    return replace(
        move,
        step=step,
        name=name,
        output=output,
        echoes=echoes,
        ways={way: _substituted(other, changes) for way, other in move.ways.items()},
        switch=move.switch and templates.only_name(changes[move.switch]),
        expected_text=move.expected_text and substitute(move.expected_text, changes),
    )


def substitute(template: str, changes: Mapping[str, str]) -> str:
    """The template, with the template that `changes` has for each of its names."""
    return _TOKEN.sub(lambda token: changes.get(token[1] or "", token[0]), template)


def _substituted(model: M, changes: Mapping[str, str]) -> M:
    def changed(part: object) -> object:
        if isinstance(part, dict):
            return {key: changed(each) for key, each in cast(dict[str, object], part).items()}
        if isinstance(part, list):
            return [changed(each) for each in cast(list[object], part)]
        return substitute(part, changes) if isinstance(part, str) else part

    return model.model_validate(changed(model.model_dump(mode="json", exclude_defaults=True)))
