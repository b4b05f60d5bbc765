"""The keyed digests by which a run is found. Redis never sees a value that is searched for."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice

from pydantic import JsonValue

from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability
from ...capabilities.model.fields import FieldSpec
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
        plain, sensitive = (_term_maker(cipher, kind) for kind in ("value", "sensitive"))

        def maker(*specs: FieldSpec) -> Callable[[str], str]:
            return sensitive if any(spec.sensitive for spec in specs) else plain

        specs = capability.inputs.items()
        self._capability = capability
        self._key_term = sensitive if any(spec.holds_sensitive for _, spec in specs) else plain
        self._scalars = [(name, maker(spec)) for name, spec in specs if spec.type != "list"]
        self._lists = [
            (name, [(field, maker(spec, inner)) for field, inner in spec.fields.items()])
            for name, spec in specs
            if spec.type == "list"
        ]

    def of(self, inputs: Values, key: str | None) -> str:
        terms = [self._key_term(key)] if key else []
        if len(self._capability.key) > 1:
            terms.append(self._key_term(record_key_label(self._capability, inputs)))
        for name, term_of in self._scalars:
            if isinstance(value := inputs.get(name), str):
                terms.append(term_of(value))
            else:
                terms += map(term_of, texts_of(value))
        if self._lists:
            terms += islice(self._item_terms(inputs), MAX_TERMS)
        return "".join(dict.fromkeys(terms[:MAX_TERMS]))

    def _item_terms(self, inputs: Values) -> Iterator[str]:
        for name, fields in self._lists:
            items = inputs.get(name)
            for item in items if isinstance(items, list) else ():
                if isinstance(item, dict):
                    for field, term_of in fields:
                        yield from map(term_of, texts_of(item.get(field)))


def _term_maker(cipher: Cipher, kind: str) -> Callable[[str], str]:
    digest = cipher.digester("search", kind)

    @lru_cache(maxsize=1024)  # a batch's rows share many values
    def term_of(text: str) -> str:
        return " " + digest(normalized(text))[:_DIGITS]

    return term_of


def _joined(terms: Iterable[str]) -> str:
    return "".join(dict.fromkeys(islice(terms, MAX_TERMS)))
