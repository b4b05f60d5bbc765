"""The digest by which Redis tells whether a key's new inputs are those of its run."""

import json

from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability
from ...capabilities.values.convert import by_values
from ...capabilities.values.text import folded
from ..cipher import Cipher

_SORTED = json.JSONEncoder(sort_keys=True)


def inputs_digest(cipher: Cipher, capability: Capability, inputs: Values) -> str:
    """Values count by their type, and those in the capability's key without case or spacing."""
    values = by_values(inputs, capability.inputs)
    for name in capability.key:
        if isinstance(value := values.get(name), str):
            values[name] = folded(value)
    return cipher.digest(_SORTED.encode(values))
