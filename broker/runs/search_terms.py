"""The keyed digests by which a run is found. Redis never sees a value that is searched for."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from pydantic import JsonValue

from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability
from ...capabilities.values.keys import record_key_label
from ...capabilities.values.text import folded
from ..cipher import Cipher

MAX_TERMS = 1000
"""Of a run's inputs, and of its outputs. Only a long list has more."""
_DIGITS = 12
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+")


def normalized(text: str) -> str:
    """The form in which case, runs of white space and a decimal's last zeros don't matter."""
    text = folded(text)
    return text.rstrip("0").rstrip(".") if "." in text and _DECIMAL.fullmatch(text) else text


def texts_of(value: JsonValue) -> Iterator[str]:
    """Each whole value: of a list its items' fields, and of a file its name."""
    if isinstance(value, dict):
        is_file = "name" in value and ("base64" in value or "sha256" in value)
        value = [value["name"]] if is_file else list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from texts_of(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def term(cipher: Cipher, kind: str, text: str) -> str:
    """`kind` is "value", "sensitive" or "submitter"."""
    text = text if kind == "submitter" else normalized(text)
    return " " + cipher.digest("search", kind, text)[:_DIGITS]


def output_terms(cipher: Cipher, outputs: Values) -> str:
    values = sorted(outputs.values(), key=lambda value: isinstance(value, list))
    return _joined(term(cipher, "value", text) for text in texts_of(values))


class InputTerms:
    """Makes the terms of one capability's runs.

    Sensitive inputs get terms of their own kind, which a viewer's search never asks for.
    """

    def __init__(self, cipher: Cipher, capability: Capability) -> None:
        @lru_cache(maxsize=1024)  # a batch's rows share many values
        def cached(sensitive: bool, text: str) -> str:
            return " " + digests[sensitive](normalized(text))[:_DIGITS]

        digests = cipher.digester("search", "value"), cipher.digester("search", "sensitive")
        self._term, self._capability = cached, capability
        self._specs = sorted(capability.inputs.items(), key=lambda pair: pair[1].type == "list")
        self._hides_key = any(spec.holds_sensitive for _, spec in self._specs)

    def of(self, inputs: Values, key: str | None) -> str:
        return _joined(self._terms(inputs, key))

    def _terms(self, inputs: Values, key: str | None) -> Iterator[str]:
        if key:
            yield self._term(self._hides_key, key)
        if len(self._capability.key) > 1:
            yield self._term(self._hides_key, record_key_label(self._capability, inputs))
        for name, spec in self._specs:
            value = inputs.get(name)
            if isinstance(value, str):
                yield self._term(spec.sensitive, value)
            elif not isinstance(value, list):
                for text in texts_of(value):
                    yield self._term(spec.sensitive, text)
            else:
                for item in value:
                    for field, inner in spec.fields.items():
                        for text in texts_of(item.get(field) if isinstance(item, dict) else None):
                            yield self._term(spec.sensitive or inner.sensitive, text)


def _joined(terms: Iterable[str]) -> str:
    return "".join(dict.fromkeys(islice(terms, MAX_TERMS)))
