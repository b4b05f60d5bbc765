"""Outputs: from the screen's text to typed values, and their `equals`."""

from decimal import Decimal
from typing import cast

from pydantic import JsonValue

from ....capabilities.model.base import Values
from ....capabilities.model.capability import Capability
from ....capabilities.model.fields import FieldSpec
from ....capabilities.model.steps import Step
from ....capabilities.runs.result import Fault
from ....capabilities.values import templates
from ....capabilities.values.convert import read_value, same_value, spell
from ....capabilities.values.messages import quoted
from ....capabilities.values.patterns import first_group
from ..bindings import Bindings, Bound, Unbound

_NUMBERS = ("integer", "decimal")


def from_text(text: str, step: Step, spec: FieldSpec, bindings: Bindings) -> JsonValue:
    """None for an optional output that the screen leaves empty."""
    name = f'Output "{step.output}"'
    if step.pattern is not None:
        part = first_group(bindings.text(step.pattern, "regex"), text)
        if part is None and spec.required:
            raise _unreadable(f"{name} does not match its pattern.", step.pattern, text, spec)
        text = part or ""
    return typed_value(text, spec, name, bindings.locale)


def check(
    capability: Capability, bindings: Bindings, outputs: Values, *, lists: bool = True
) -> None:
    """Raise `output_mismatch` unless each `equals` holds. No `lists` while a table may grow."""
    for name, value in outputs.items():
        spec = capability.outputs[name]
        if spec.type == "list" and not lists:
            continue
        checks = [(name, spec, value)]
        fixed = {key: field for key, field in spec.fields.items() if field.equals is not None}
        for row in cast(list[Values], value) if fixed else ():
            checks += [(f"{name}.{key}", fixed[key], row[key]) for key in row if key in fixed]
        for label, field, shown in checks:
            if fault := _unequal(
                label, Bound(field, shown), capability, bindings, spec.holds_sensitive
            ):
                raise fault


def _unequal(
    name: str, shown: Bound, capability: Capability, bindings: Bindings, sensitive: bool
) -> Fault | None:
    template = shown.spec.equals
    if template is None:
        return None
    try:
        wanted = bindings.only(template) or Bound(FieldSpec(), bindings.text(template))
    except Unbound:
        return None
    if wanted.value is None or _same(shown, wanted, bindings.locale):
        return None
    sensitive = sensitive or bindings.is_sensitive(template)
    source = templates.only_name(template)
    if source is not None:
        source = f'{"the input" if source in capability.inputs else "the value of"} "{source}"'
    if sensitive:
        difference = (
            f"another value than {source or 'it should'}. The values are sensitive, so compare "
            "them in the app"
        )
    else:
        should = f"{source} is" if source else "it should be"
        difference = f"{_in_words(shown, bindings)}, but {should} {_in_words(wanted, bindings)}"
    return Fault(
        "output_mismatch",
        f'For the output "{name}", the app shows {difference}.',
        expected="the sensitive value" if sensitive else str(wanted.value),
        observed="another value" if sensitive else str(shown.value),
    )


def _in_words(bound: Bound, bindings: Bindings) -> str:
    if bound.value is None:
        return "nothing"
    # Redacted first: once it is cut short or escaped, a sensitive value in it could not be found.
    safe = bindings.redactor.json(bound.value)
    return quoted(spell(safe, bound.spec, bindings.locale) if isinstance(safe, list) else str(safe))


def _same(shown: Bound, wanted: Bound, locale: str) -> bool:
    if shown.value is None or wanted.value is None:
        return wanted.value is None or shown.value == wanted.value
    kinds = (shown.spec.type, wanted.spec.type)
    if kinds == ("list", "list"):
        rows, items = cast(list[Values], shown.value), cast(list[Values], wanted.value)
        shared = shown.spec.fields.keys() & wanted.spec.fields.keys()
        return len(rows) == len(items) and all(
            _same(
                Bound(shown.spec.fields[key], row.get(key)),
                Bound(wanted.spec.fields[key], item.get(key)),
                locale,
            )
            for row, item in zip(rows, items, strict=True)
            for key in shared
        )
    if kinds[0] in _NUMBERS and kinds[1] in _NUMBERS:
        return Decimal(str(shown.value)) == Decimal(str(wanted.value))
    if kinds[0] == kinds[1]:
        return same_value(shown.value, wanted.value, shown.spec)
    typed, other = (wanted, shown) if kinds[0] in ("string", "enum") else (shown, wanted)
    try:
        value = read_value(spell(other.value, other.spec, locale), typed.spec, locale)
    except ValueError:
        return False
    return same_value(value, typed.value, typed.spec)


def typed_value(text: str, spec: FieldSpec, name: str, locale: str) -> JsonValue:
    if not spec.required and not text.strip():
        return None
    try:
        return read_value(text, spec, locale)
    except ValueError as error:
        reason = "" if spec.sensitive else f" {error}"
        message = f"{name} can't be read as {spec.type}.{reason}"
        raise _unreadable(message, spec.format or spec.type, text, spec) from None


def _unreadable(message: str, expected: str, text: str, spec: FieldSpec) -> Fault:
    observed = "a sensitive value" if spec.sensitive else text
    return Fault("output_unreadable", message, expected=expected, observed=observed)
