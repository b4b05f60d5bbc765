"""The digest by which Redis tells whether a key's new inputs are those of its run."""

import json
from collections.abc import Callable
from json.encoder import encode_basestring_ascii as quoted

from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability
from ...capabilities.values.convert import by_value
from ...capabilities.values.text import folded
from ..cipher import Cipher

_SORTED = json.JSONEncoder(sort_keys=True)


def inputs_digester(cipher: Cipher, capability: Capability) -> Callable[[Values], str]:
    """Values count by their type, and those in the capability's key without case or spacing."""
    digest = cipher.digester()
    fields = [
        (name, f"{quoted(name)}: ", capability.inputs[name], name in capability.key)
        for name in sorted(capability.inputs)
    ]

    def of(inputs: Values) -> str:
        parts: list[str] = []  # of JSON with sorted keys, at a fraction of an encoder's cost
        for name, start, spec, in_key in fields:
            if name in inputs:
                value = by_value(inputs[name], spec)
                if isinstance(value, str):
                    parts.append(start + quoted(folded(value) if in_key else value))
                else:
                    parts.append(start + _SORTED.encode(value))
        return digest(f"{{{', '.join(parts)}}}")

    return of
