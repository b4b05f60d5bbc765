"""What is wrong with a document, told by file, line and the name that its author gave."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ..errors import LoadError
from ..values.messages import nearest, quoted, suggestion
from .documents import Location, SourceDocument

MAX_LISTED = 50

_NAMED = {
    "inputs": "input", "outputs": "output", "fields": "field", "outcomes": "outcome",
    "interruptions": "interruption", "secrets": "secret",
}  # fmt: skip
_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "decimal": "a plain number, such as 1234.50",
    "string": "text",
    "tuple": "a list",
    "dict": "a mapping of keys to values",
    "model": "a mapping of keys to values",
    "time": "a time of day, such as 22:30",
}


class LoadProblem(NamedTuple):
    """One thing that is wrong with a capability or a profile, and where it is."""

    at: Location
    text: str
    """Follows the name of the step, input or rule: either `has no id.` or `: "x" is empty.`"""
    unknown_name: str | None = None
    """The name that a template uses, if the problem is that nothing has that name."""


def load_error(document: SourceDocument, problems: Iterable[LoadProblem]) -> LoadError:
    found = dict.fromkeys(
        (document.line(at), _sentence(_subject(document, at), text)) for at, text, _ in problems
    )
    ordered = sorted(found, key=lambda problem: problem[0])
    lines = [f"{document.source}:{line}: {text}" for line, text in ordered[:MAX_LISTED]]
    if len(ordered) > MAX_LISTED:
        lines.append(f"{document.source}: and {len(ordered) - MAX_LISTED:,} more.")
    return LoadError(lines)


def reading_problems(document: SourceDocument) -> Iterator[LoadProblem]:
    for at, text in document.problems.items():
        yield LoadProblem(at, f": {_key(at)} {text}")


def validation_problems(
    document: SourceDocument, model: type[BaseModel], error: ValidationError
) -> Iterator[LoadProblem]:
    """Pydantic's errors, without those that only follow from another."""
    details = error.errors(include_url=False)[: 10 * MAX_LISTED]
    parents = {detail["loc"][:end] for detail in details for end in range(len(detail["loc"]))}
    misspelled = {
        (*detail["loc"][:-1], nearest(str(detail["loc"][-1]), _keys(model, detail["loc"][:-1])))
        for detail in details
        if detail["type"] == "extra_forbidden"
    }
    for detail in details:
        at = detail["loc"]
        is_consequence = (
            (detail["type"] == "too_short" and at in parents)
            or (detail["type"] == "missing" and at in misspelled)
            or any(here in document.problems for here, _ in document.trail(at))
        )
        if not is_consequence:
            yield LoadProblem(at, _describe(detail, model))


def _describe(detail: ErrorDetails, model: type[BaseModel]) -> str:
    at, kind, given = detail["loc"], detail["type"], detail["input"]
    key, context = _key(at), detail.get("ctx", {})
    shown = quoted(given) if isinstance(given, str) else None
    if kind == "extra_forbidden":
        return f"has an unknown key {key}.{suggestion(str(at[-1]), _keys(model, at[:-1]))}"
    if kind == "missing":
        return f"needs {key}." if isinstance(at[-1], str) else f": {key} has too few items."
    if kind == "value_error":
        reason = str(context["error"])
        return f": {reason}{'' if reason.endswith(('?', '.')) else '.'}"
    if kind == "literal_error":
        choices = str(context["expected"]).replace(" or ", ", ").replace("'", "").split(", ")
        return f": {key} can't be {shown or 'this'}.{suggestion(str(given), choices)}"
    if kind == "string_pattern_mismatch":
        return f": {shown} can't be used as a name. Use letters, digits, - and _, a letter first."
    if kind in ("too_short", "string_too_short"):
        return f": {key} is empty."
    if kind.endswith(("_type", "_parsing")) and (expected := _EXPECTED.get(kind.split("_")[0])):
        what = key if isinstance(at[-1], str) else f"an item of {key}"
        return f": {what} must be {expected}{f', not {shown}' if shown else ''}."
    return f": {key} {detail['msg'].split(' ', 1)[1].replace('should', 'must')}."


def _key(at: Location) -> str:
    keys = [part for part in at if isinstance(part, str) and part != "[key]"]
    return quoted(keys[-1]) if keys else "the document"


def _sentence(subject: str | None, text: str) -> str:
    if text.startswith(": "):
        return subject + text if subject else text[2:]
    return f"{subject or 'the file'} {text}"


def _subject(document: SourceDocument, at: Location) -> str | None:
    subject = None
    for here, node in document.trail(at):
        if len(here) == 1 and isinstance(node, dict) and len(at) > 1 and here[0] not in _NAMED:
            subject = quoted(str(here[0]))
        elif len(here) > 1 and isinstance(here[-1], str) and here[-2] in _NAMED:
            subject = f"{_NAMED[str(here[-2])]} {quoted(here[-1])}"
        elif len(here) > 1 and isinstance(here[-1], int):
            name = node.get("id") if isinstance(node, dict) else None
            called = quoted(name) if isinstance(name, str) else here[-1] + 1
            if here[-2] in ("steps", "do", "logout", "reset", "rules"):
                subject = f"{'rule' if here[-2] == 'rules' else 'step'} {called}"
    return subject


def _keys(model: type[BaseModel], at: Location) -> list[str]:
    """The keys of the model at a location."""
    parts = iter(part for part in at if isinstance(part, str))
    for part in parts:
        model.model_rebuild()
        field = next((f for n, f in model.model_fields.items() if part in (n, f.alias)), None)
        kinds = list(_nested_types(field.annotation)) if field else []
        if any(get_origin(kind) is dict for kind in kinds):
            next(parts, None)  # a name of the author's choosing
        inner = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]
        if not inner:
            return []
        model = inner[0]
    return [field.alias or name for name, field in model.model_fields.items()]


def _nested_types(annotation: object) -> Iterator[object]:
    yield annotation
    for argument in get_args(annotation):
        yield from _nested_types(argument)
