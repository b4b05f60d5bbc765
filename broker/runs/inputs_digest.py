"""The digest by which Redis tells whether a key's new inputs are those of its run."""

import json
from collections.abc import Callable

from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability
from ...capabilities.values.convert import by_values
from ...capabilities.values.text import folded
from ..cipher import Cipher

_SORTED = json.JSONEncoder(sort_keys=True)


def inputs_digester(cipher: Cipher, capability: Capability) -> Callable[[Values], str]:
    """Values count by their type, and those in the capability's key without case or spacing."""
    digest, specs, key = cipher.digester(), capability.inputs, capability.key

    def of(inputs: Values) -> str:
        values = by_values(inputs, specs)
        for name in key:
            if isinstance(value := values.get(name), str):
                values[name] = folded(value)
        return digest(_SORTED.encode(values))

    return of
