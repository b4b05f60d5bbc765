"""Checks the keys that a `read` takes for a list."""

from collections.abc import Iterator

from ..model.fields import FieldSpec
from ..model.steps import Step
from ..model.surfaces import SURFACES, SurfaceName
from ..model.targets import Condition, Scoped
from .documents import Location
from .problems import LoadProblem

_NOT_OF_A_RECORD = ("url", "title", "dialog", "any", *Scoped.model_fields)


def list_read_problems(
    step: Step, spec: FieldSpec, surface: SurfaceName, at: Location
) -> Iterator[LoadProblem]:
    for key in ("items", "where"):
        if getattr(step, key) and spec.type != "list":
            reason = f'"{key}" is for a list, and "{step.output}" is a {spec.type}.'
            yield LoadProblem((*at, key), f": {reason}")
    bare = [name for name, field in spec.fields.items() if field.target is None]
    searches = step.items or len(bare) < len(spec.fields)
    if searches and not SURFACES[surface].has_locator("css"):
        yield LoadProblem(at, f': the {surface} reads a list by its columns, with no "items".')
    if step.items and len(bare) > 1:
        reason = f'only one field may take an item\'s whole text. Give "{bare[1]}" a "target".'
        yield LoadProblem((*at, "items"), f": {reason}")
    for index, condition in enumerate(step.where):
        if key := _screen_key(condition):
            reason = f'"where" is tried on each record, and so takes no "{key}".'
            yield LoadProblem((*at, "where", index), f": {reason}")


def _screen_key(condition: Condition) -> str | None:
    own = next((key for key in _NOT_OF_A_RECORD if getattr(condition, key) is not None), None)
    return own or (_screen_key(condition.not_) if condition.not_ else None)
