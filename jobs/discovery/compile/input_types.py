"""The types of a discovery's inputs, inferred from their names and from sample values."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import cast, get_args

from ....capabilities.errors import InputError
from ....capabilities.model.base import Values
from ....capabilities.model.fields import FieldSpec, FieldType
from ....capabilities.values.convert import parse_inputs
from ....capabilities.values.messages import suggestion
from .words import stems

MONEY = stems("amount balance cost deposit fee payment price rate salary sum tax total")
COUNTS = stems("count quantity qty copies units")
PRIVATE = stems("password passcode pin secret token ssn iban card cvv passport birth dob")
_DECLARABLE = tuple(kind for kind in get_args(FieldType) if kind not in ("enum", "list"))
_NUMERAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_FIELD_NAME = re.compile(r"[^\W\d][\w-]{0,99}")
_MOST_SAMPLE_ITEMS = 20
_USUAL_PLACES = 2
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

    def parsed(sample: Mapping[str, object]) -> Values:
        return parse_inputs(specs, {**inputs, **sample}, read_files=read_files)

    first, other = parsed({}), parsed(prove)
    for name, items in other.items():
        # Only another number of items shows that the steps for a list make a loop.
        if isinstance(items, list) and len(items) == len(cast(list[object], first[name])):
            other[name] = items[:-1] or items * 2
    return {
        "specs": specs,
        "inputs": first,
        "prove": other,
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
        if name not in names and name.partition(".")[0] not in names:
            raise InputError(f'"{name}" is not one of the inputs.{suggestion(name, names)}')
    specs: dict[str, FieldSpec] = {}
    for name in names:
        values = [sample[name] for sample in samples if name in sample]
        if types.get(name, "list") == "list" and (lists := _lists(name, values)):
            specs[name] = _list_spec(name, lists, sensitive, types)
            continue
        kind = types.get(name) or _input_type(name, values)
        if kind not in _DECLARABLE:
            raise InputError(f'"{kind}" is not a type.{suggestion(kind, _DECLARABLE)}')
        private = name in sensitive or bool(stems(name) & PRIVATE)
        specs[name] = FieldSpec(type=cast(FieldType, kind), sensitive=private)
    for name in (*sensitive, *types):
        head, _, field = name.partition(".")
        if name not in specs and field not in specs[head].fields:
            raise InputError(f'"{name}" is not one of the inputs.{suggestion(name, names)}')
    return specs


def _lists(name: str, values: Sequence[object]) -> list[list[Mapping[str, object]]]:
    """The samples of an input as lists of items, which may be given as JSON. Else empty."""
    lists: list[list[Mapping[str, object]]] = []
    for value in values:
        items = value
        if isinstance(value, str) and re.match(r"\s*\[\s*\{", value):
            with suppress(ValueError, RecursionError):
                items = json.loads(value, parse_float=str)
        if not isinstance(items, list):
            continue
        items = cast(list[object], items)
        if not items or not all(items) or not all(isinstance(item, Mapping) for item in items):
            raise InputError(f'Give the list "{name}" one item or more, as in [{{"amount": 5}}].')
        lists.append(cast(list[Mapping[str, object]], items))
    return lists


def _list_spec(
    name: str,
    lists: Sequence[Sequence[Mapping[str, object]]],
    sensitive: Collection[str],
    types: Mapping[str, str],
) -> FieldSpec:
    """The first list names the fields. One that some item lacks is optional."""
    items = [
        {k: v for k, v in item.items() if v not in (None, "")} for one in lists for item in one
    ]
    if len(lists[0]) > _MOST_SAMPLE_ITEMS:
        raise InputError(f'Give "{name}" at most {_MOST_SAMPLE_ITEMS} items to learn with.')
    named = {key: value for item in items[: len(lists[0])] for key, value in item.items()}
    prefix = f"{name}."
    if any(isinstance(value, list) for item in items for value in item.values()):
        raise InputError(f'The items of "{name}" hold lists, and such a list can\'t be learned.')
    if not named or not all(_FIELD_NAME.fullmatch(str(key)) for key in named):
        raise InputError(f'Name the fields of "{name}" with letters, digits and underscores.')
    fields = input_specs(
        [named, *items],
        [key.removeprefix(prefix) for key in sensitive if key.startswith(prefix)],
        {key.removeprefix(prefix): kind for key, kind in types.items() if key.startswith(prefix)},
    )
    for key, spec in fields.items():
        # Items are not read back, so a number that the app might round is refused beforehand.
        decimals = (len(str(item.get(key, "")).strip().partition(".")[2]) for item in items)
        places = max(_USUAL_PLACES, *decimals) if spec.type == "decimal" else None
        required = all(key in item for item in items)
        fields[key] = spec.model_copy(update={"required": required, "places": places})
    return FieldSpec(type="list", fields=fields, sensitive=name in sensitive)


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
