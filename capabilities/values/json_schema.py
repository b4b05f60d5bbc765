"""A capability's inputs and outputs as JSON Schema, for those who call it."""

from collections.abc import Mapping
from typing import Any

from ..model.fields import FieldSpec
from ..redaction import REDACTED, without_sensitive_defaults

Schema = dict[str, Any]

_DECIMAL = r"^-?[0-9]+(\.[0-9]+)?$"
_FILE: Schema = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "base64": {"type": "string", "contentEncoding": "base64"},
    },
    "required": ["name", "base64"],
    "additionalProperties": False,
}


def inputs_schema(specs: Mapping[str, FieldSpec]) -> Schema:
    return _object(public_fields(specs), given=True)


def outputs_schema(specs: Mapping[str, FieldSpec]) -> Schema:
    """No output is required: an unfinished or failed run has only some."""
    return _object(specs, given=False) | {"required": []}


def public_fields(specs: Mapping[str, FieldSpec]) -> dict[str, FieldSpec]:
    """The specs as a caller sees them: optional if defaulted, and no sensitive default."""
    return without_sensitive_defaults(
        {name: _optional_if_defaulted(spec) for name, spec in specs.items()}
    )


def _optional_if_defaulted(spec: FieldSpec) -> FieldSpec:
    """A caller need not give what has a default."""
    fields = {name: _optional_if_defaulted(field) for name, field in spec.fields.items()}
    required = spec.required and spec.default is None
    return spec.model_copy(update={"fields": fields, "required": required})


def _object(specs: Mapping[str, FieldSpec], *, given: bool) -> Schema:
    return {
        "type": "object",
        "properties": {name: _field(spec, given=given) for name, spec in specs.items()},
        "required": [name for name, spec in specs.items() if spec.required],
        "additionalProperties": False,
    }


def _field(spec: FieldSpec, *, given: bool) -> Schema:
    """`given` is for a value from the caller. One in a result has a single, canonical form."""
    schema: Schema
    match spec.type:
        case "string":
            whole = spec.pattern and _anchored(spec.pattern)
            schema = {"type": "string", "pattern": whole, "maxLength": spec.max_length}
        case "decimal":
            schema = {"type": ["string", "number"] if given else "string", "pattern": _DECIMAL}
            if spec.places is not None:
                schema["pattern"] = rf"^-?[0-9]+(\.[0-9]{{0,{spec.places}}}0*)?$"
        case "date":
            schema = {"type": "string", "format": "date"}
        case "enum":
            schema = {"type": "string", "enum": list(spec.values)}
        case "file":
            schema = dict(_FILE) if given else {"type": "object"}
        case "list":
            items = _object(spec.fields, given=given)
            schema = {"type": "array", "items": items, "maxItems": spec.max_length}
        case "integer" | "boolean":
            schema = {"type": spec.type}
    for key, bound in (("minimum", spec.minimum), ("maximum", spec.maximum)):
        if bound is not None:
            schema[key] = int(bound) if bound == int(bound) else float(bound)
    schema["description"] = spec.description
    if given and spec.default is not None and spec.type in ("string", "enum"):
        schema["default"] = str(spec.default)
    schema = {key: value for key, value in schema.items() if value is not None}
    if spec.sensitive and not given:
        schema = {"anyOf": [schema, {"const": REDACTED}]}
    return schema | {"x-sensitive": True} if spec.sensitive else schema


def _anchored(pattern: str) -> str:
    """JSON Schema searches for a pattern, where a capability matches it whole."""
    is_whole = pattern.startswith("^") and pattern.endswith("$") and "|" not in pattern
    return pattern if is_whole else f"^(?:{pattern})$"
