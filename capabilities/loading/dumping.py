"""A capability or a profile as YAML that is easy to review."""

import io
import re

from pydantic import JsonValue
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, SingleQuotedScalarString

from ..model.capability import Capability
from ..model.profile import AppProfile

_BLOCKS = {
    "inputs", "outputs", "fields", "steps", "do", "reconcile", "outcomes", "interruptions",
    "secrets", "accounts", "login", "logout", "reset", "policy", "rules", "browser",
}  # fmt: skip
_FIRST = ("schema_version", "id", "action", "app", "version", "description", "surface", "type")
_LINE = 76
# Readers of YAML 1.1 would take these words for booleans, and the digits for a time.
_UNQUOTED = re.compile(r"(?!(?:y|n|yes|no|on|off)$)(?:[^\W\d]|/)[\w ./()-]*", re.IGNORECASE)


def dump_yaml(model: Capability | AppProfile) -> str:
    """Defaults are left out, but for a capability's version and surface and each field's type."""
    data: dict[str, JsonValue] = model.model_dump(mode="json", exclude_defaults=True)
    if isinstance(model, Capability):
        data |= {"version": model.version, "surface": model.surface}
        _name_types(data.get("inputs"))
        _name_types(data.get("outputs"))
    yaml = YAML()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 2**30  # folding a line can change its white space
    yaml.brace_single_entry_mapping_in_flow_sequence = True
    stream = io.StringIO()
    yaml.dump(_styled(data, block=True), stream)  # pyright: ignore[reportUnknownMemberType]
    return stream.getvalue()


def _name_types(specs: JsonValue) -> None:
    for spec in specs.values() if isinstance(specs, dict) else ():
        if isinstance(spec, dict):
            spec.setdefault("type", "string")
            _name_types(spec.get("fields"))


def _styled(value: JsonValue, block: bool = False) -> object:
    """The value as YAML nodes, with short mappings and lists on one line."""
    if isinstance(value, dict):
        node = CommentedMap(
            (_styled(key), _styled(value[key], key in _BLOCKS)) for key in _in_order(value)
        )
    elif isinstance(value, list):
        node = CommentedSeq(_styled(item) for item in value)
    elif isinstance(value, str) and not _UNQUOTED.fullmatch(value):
        return (SingleQuotedScalarString if value.isprintable() else DoubleQuotedScalarString)(
            value
        )
    else:
        return int(value) if isinstance(value, float) and value.is_integer() else value
    if not block and len(str(value)) <= _LINE:
        node.fa.set_flow_style()  # pyright: ignore[reportUnknownMemberType]
    return node


def _in_order(mapping: dict[str, JsonValue]) -> list[str]:
    """Identifying keys such as `id` come first. The others keep their order."""
    first = [key for key in _FIRST if isinstance(mapping.get(key), str | int)]
    return first + [key for key in mapping if key not in first]
