"""When two sets of inputs mean the same record, and when they ask for the same thing."""

import json
from collections.abc import Collection, Mapping
from functools import lru_cache
from json.encoder import encode_basestring_ascii as quoted

from pydantic import JsonValue

from ..model.base import Values
from ..model.capability import Capability
from ..model.fields import FieldSpec
from .convert import InputParser, by_value
from .scalars import Conventions
from .text import folded

_SORTED = json.JSONEncoder(sort_keys=True)


def record_key(capability: Capability, inputs: Values) -> str | None:
    """The capability's own key for these inputs, in the one form that equal keys share."""
    if not capability.key:
        return None
    specs, parts = capability.inputs, list[str]()
    for name, start in _key_names(capability.key):
        if name in inputs:
            parts.append(start + quoted(folded(str(by_value(inputs[name], specs[name])))))
    return f"{{{', '.join(parts)}}}"  # JSON with sorted keys, at a fraction of an encoder's cost


@lru_cache(maxsize=256)
def _key_names(key: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(name, f"{quoted(name)}: ") for name in sorted(set(key))]


def record_key_label(capability: Capability, inputs: Values) -> str:
    """The capability's own key as a person reads it. It may hold sensitive values."""
    return "|".join([str(inputs.get(name, "")) for name in capability.key])


def key_is_sensitive(capability: Capability) -> bool:
    return any(capability.inputs[name].sensitive for name in capability.key)


def fingerprint(values: Values, specs: Mapping[str, FieldSpec]) -> str:
    """Equal for values that differ only in case, white space, or a decimal's trailing zeros."""
    return _SORTED.encode({name: _loose(by_value(v, specs[name])) for name, v in values.items()})


def _loose(value: JsonValue) -> JsonValue:
    match value:
        case str():
            return folded(value)
        case list():
            return [_loose(item) for item in value]
        case dict():
            return {name: v if name == "base64" else _loose(v) for name, v in value.items()}
        case _:
            return value


def carried_over(values: Values, specs: Mapping[str, FieldSpec]) -> Values:
    """Another version's inputs as these specs would have taken them: with the defaults of the
    inputs that they add, and without those that they drop."""
    parser = InputParser(Conventions(), None)
    carried: Values = {}
    for name, spec in specs.items():
        value: JsonValue = values.get(name)
        if isinstance(value, list) and spec.type == "list":
            items = (item for item in value if isinstance(item, dict))
            value = list[JsonValue](carried_over(item, spec.fields) for item in items)
        elif isinstance(value, list):
            value = json.dumps(value)
        elif value is None:
            value = parser.value(None, spec, name, spec.sensitive)
        elif not isinstance(value, dict) and spec.type not in ("file", "list"):
            # The input's type may have changed. A value that no longer fits stays as it was.
            parsed = parser.given(value, spec, name, spec.sensitive)
            value = value if parsed is None else parsed
        if value is not None:
            carried[name] = value
    return carried


def differing_inputs(
    earlier: Values, later: Values, specs: Mapping[str, FieldSpec], loose: Collection[str]
) -> list[str]:
    """The names of the inputs that differ. Those in `loose` ignore case and white space."""
    earlier = carried_over(earlier, specs)

    def comparable(values: Values, name: str) -> JsonValue:
        value = by_value(values.get(name), specs[name])
        return _loose(value) if name in loose else value

    return [name for name in specs if comparable(earlier, name) != comparable(later, name)]
