"""What the screen tells of the types of inputs and outputs."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from ....capabilities.model.fields import FieldSpec, FieldType
from ....capabilities.model.targets import Locator
from ....capabilities.values.convert import read_value
from ....surfaces.discovery_protocol import Item
from ...replay.steps.list_columns import without_count
from .input_types import COUNTS, DATE, MONEY, PRIVATE
from .samples import Samples
from .words import slug, stems

Parts = Sequence[tuple[str, Locator | None]]


def refined(spec: FieldSpec, field: Item) -> FieldSpec:
    """An input's spec, with the type, length and secrecy of the field that took it."""
    changes: dict[str, object] = {"sensitive": spec.sensitive or "secret" in field.states}
    if spec.type == "string" and field.takes != "text":
        changes["type"] = field.takes
    elif spec.type == "string":
        changes["max_length"] = field.max_length
    return spec.model_copy(update=changes)


def output_spec(
    item: Item, text: str, samples: Samples, entered: Collection[str], parts: Parts = ()
) -> FieldSpec:
    """The spec of an output read from `item`. One that echoes an input must equal it."""
    if item.kind == "table" and parts:
        return FieldSpec(type="list", fields=_parts(parts))
    if item.kind == "table":
        return FieldSpec(type="list", fields=_columns(item.options))
    name = echoed(item.name, text, samples, entered)
    if name is not None:
        source = samples.specs[name]
        return FieldSpec(type=source.type, sensitive=source.sensitive, equals=f"{{{name}}}")
    hidden = samples.redactor.text(text) != text or bool(stems(item.name) & PRIVATE)
    kind: FieldType = "date" if DATE.fullmatch(text) else "string"
    with suppress(ValueError):
        read_value(text, FieldSpec(type="decimal"), samples.locale)
        if stems(item.name) & MONEY or re.search(r"\d[.,]\d\d(?!\d)", text):
            kind = "decimal"
        elif stems(item.name) & COUNTS and text.isdigit():
            kind = "integer"
    return FieldSpec(type=kind, sensitive=hidden)


def echoed(label: str, text: str, samples: Samples, entered: Collection[str]) -> str | None:
    """The input that a labelled value repeats. A short value may be the same by chance."""
    name = samples.echo(text, label)
    if name is None or name not in entered or samples.specs[name].type == "file":
        return None
    if name in samples.item_fields:
        return None
    by_chance = samples.specs[name].type in ("decimal", "date") or len(text) < 4
    return name if stems(name) & stems(label) or not by_chance else None


def _columns(headers: Sequence[str]) -> dict[str, FieldSpec]:
    fields: dict[str, FieldSpec] = {}
    bare = [without_count(header) for header in headers]
    for number, (whole, short) in enumerate(zip(headers, bare, strict=True), 1):
        header = short if bare.count(short) == 1 else whole
        if header and headers.count(whole) == 1:
            name = _field_name(header, f"column_{number}", fields)
            plain = name.replace("_", " ") == header.casefold()
            fields[name] = FieldSpec(required=False, header=None if plain else header)
    return fields or {"text": FieldSpec(required=False)}


def _parts(parts: Parts) -> dict[str, FieldSpec]:
    fields: dict[str, FieldSpec] = {}
    for number, (label, locator) in enumerate(parts, 1):
        name = _field_name(label, f"part_{number}", fields)
        fields[name] = FieldSpec(required=False, target=locator and (locator,))
    return fields


def _field_name(label: str, fallback: str, taken: Collection[str]) -> str:
    name = slug(label, "_")
    return name if name[:1].isalpha() and name not in taken else fallback
