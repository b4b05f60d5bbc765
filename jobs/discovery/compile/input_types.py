"""The types of a discovery's inputs, inferred from their names and from sample values."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import cast, get_args

from ....capabilities.errors import InputError
from ....capabilities.model.fields import FieldSpec, FieldType
from ....capabilities.values.convert import parse_inputs
from ....capabilities.values.messages import suggestion
from .words import stems

MONEY = stems("amount balance cost deposit fee payment price rate salary sum tax total")
COUNTS = stems("count quantity qty copies units")
PRIVATE = stems("password passcode pin secret token ssn iban card cvv passport birth dob")
_DECLARABLE = tuple(kind for kind in get_args(FieldType) if kind not in ("enum", "list"))
_NUMERAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
DATE = re.compile(r"\d{4}-(0\d|1[0-2])-[0-3]\d")


def typed_samples(
    inputs: Mapping[str, object],
    prove: Mapping[str, object],
    outcomes: Mapping[str, Mapping[str, object]] | None = None,
    *,
    sensitive: Collection[str] = (),
    types: Mapping[str, str] | None = None,
    read_files: bool = True,
) -> dict[str, object]:
    """A request's specs and samples. An input that a sample omits is taken from `inputs`."""
    outcomes = outcomes or {}
    specs = input_specs([inputs, prove, *outcomes.values()], sensitive, types)

    def parsed(sample: Mapping[str, object]) -> object:
        return parse_inputs(specs, {**inputs, **sample}, read_files=read_files)

    return {
        "specs": specs,
        "inputs": parsed({}),
        "prove": parsed(prove),
        "outcomes": {name: parsed(sample) for name, sample in outcomes.items()},
    }


def input_specs(
    samples: Sequence[Mapping[str, object]],
    sensitive: Collection[str] = (),
    types: Mapping[str, str] | None = None,
) -> dict[str, FieldSpec]:
    """The first sample names the inputs. A type is inferred only if all samples agree on it."""
    names, types = list(samples[0]), types or {}
    for name in (*sensitive, *types, *(name for sample in samples for name in sample)):
        if name not in names:
            raise InputError(f'"{name}" is not one of the inputs.{suggestion(name, names)}')
    specs: dict[str, FieldSpec] = {}
    for name in names:
        values = [sample[name] for sample in samples if name in sample]
        if any(isinstance(value, list) for value in values):
            raise InputError(f'"{name}" is a list. Discover with one item, then add an each step.')
        kind = types.get(name) or _input_type(name, values)
        if kind not in _DECLARABLE:
            raise InputError(f'"{kind}" is not a type.{suggestion(kind, _DECLARABLE)}')
        private = name in sensitive or bool(stems(name) & PRIVATE)
        specs[name] = FieldSpec(type=cast(FieldType, kind), sensitive=private)
    return specs


def _input_type(name: str, values: Sequence[object]) -> FieldType:
    texts = [str(value).strip() for value in values]
    if all(isinstance(value, dict) for value in values):
        return "file"
    if all(text.lower() in ("true", "false") for text in texts):
        return "boolean"
    if all(map(DATE.fullmatch, texts)):
        return "date"
    if all(map(_NUMERAL.fullmatch, texts)):
        # Digits alone are as often an identifier, whose leading zeros a number would lose.
        if stems(name) & MONEY or any(re.search(r"\.\d\d$", text) for text in texts):
            return "decimal"
        if stems(name) & COUNTS and not any("." in text for text in texts):
            return "integer"
    return "string"
