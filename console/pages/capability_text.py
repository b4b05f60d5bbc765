"""A capability in plain words, for a reviewer who does not read YAML."""

import re
from collections.abc import Sequence

from markupsafe import Markup, escape

from ...capabilities.model.fields import FieldSpec, FieldType
from ...capabilities.model.steps import Step
from ...capabilities.model.targets import Condition, Locator

_TYPES: dict[FieldType, str] = {
    "string": "Text",
    "integer": "Whole number",
    "decimal": "Number",
    "boolean": "Yes or no",
    "date": "Date",
    "enum": "One of",
    "file": "File",
    "list": "List of",
}


def step_in_words(step: Step) -> str:
    sentence = step.description or step.spec.words.format(
        target=_target(step.target or ()),
        to=_target(step.to or ()),
        value=step.value,
        output=step.output,
        item=step.item_name,
        until=conditions_in_words(step.until),
    )
    if step.row and not step.description:
        sentence += f", in the row “{step.row}”"
    if step.column and not step.description:
        sentence += f", by the column “{step.column}”"
    if step.row_number and not step.description:
        last = step.row_number == "last"
        sentence += ", in the last row" if last else f", in row {step.row_number}"
    return f"{sentence}, if {conditions_in_words(step.if_)}" if step.if_ else sentence


def conditions_in_words(conditions: Sequence[Condition]) -> str:
    return " and ".join(map(_condition, conditions))


def with_names(text: str) -> Markup:
    """Sets off each `{name}` of a template. The text is escaped first."""
    return Markup(re.sub(r"(?<!\{)\{([\w.-]+)\}", r"<var>\1</var>", str(escape(text))))


def field_in_words(spec: FieldSpec) -> str:
    facts = [f"{_TYPES[spec.type]} {', '.join(spec.values or spec.fields)}".strip()]
    if spec.minimum is not None:
        facts.append(f"at least {spec.minimum}")
    if spec.maximum is not None:
        facts.append(f"at most {spec.maximum}")
    if spec.max_length is not None:
        facts.append(f"up to {spec.max_length} {'items' if spec.fields else 'characters'}")
    if spec.pattern is not None:
        facts.append(f"matching {spec.pattern}")
    if spec.equals is not None:
        facts.append(f"checked to equal {spec.equals}")
    if spec.default is not None and spec.type != "list":
        facts.append(f"“{spec.default}” if left empty")
    if spec.sensitive:
        facts.append("sensitive")
    return ", ".join(facts)


def _condition(condition: Condition) -> str:
    if condition.any is not None:
        return " or ".join(map(_condition, condition.any))
    if condition.not_ is not None:
        return f"it is not so that {_condition(condition.not_)}"
    comparison = f"is {condition.equals}" if condition.equals else f"matches {condition.matches}"
    if condition.given is not None:
        compared = condition.equals or condition.matches
        return f"{condition.given} {comparison if compared else 'was given'}"
    if condition.value is not None:
        return f"{_target(condition.value)} {comparison}"
    if target := condition.visible or condition.hidden:
        return f"{_target(target)} is {'shown' if condition.visible else 'gone'}"
    if condition.url is not None:
        return f"the address is {condition.url}"
    if condition.title is not None:
        return f"the title is “{condition.title}”"
    if condition.dialog is not None:
        return f"a dialog says “{condition.dialog}”"
    return f"the screen says “{condition.text}”"


def _target(target: Sequence[Locator]) -> str:
    for locator in target:
        if locator.name:
            return f"the “{locator.name}” {locator.role}"
        if name := locator.label or locator.text or locator.placeholder or locator.describe:
            return f"“{name}”"
        if locator.pager:
            return "the link to the next page"
    return f"the element with {target[0]}" if target else ""
