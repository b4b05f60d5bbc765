"""Steps, and the look that tells whether an interrupted commit landed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, Self, cast

from pydantic import Field, model_validator

from .actions import ACTIONS, Action, ActionSpec
from .base import Model, Name, Seconds, Slug
from .targets import Conditions, Scoped, SomeConditions, Target

_ACTION_KEYS = sorted({key for spec in ACTIONS.values() for key in spec.needs + spec.takes})

ITEM_PLACES = {"position": 1, "index": 0}
"""What an `each` step's item has besides its fields: its place, counted from these numbers."""


class DialogRule(Model):
    """A native dialog, and how to answer it."""

    text: str | None = None
    """The dialog's text contains this."""
    answer: Literal["accept", "dismiss"]
    value: str | None = None
    """What to enter in a prompt."""


class Reconcile(Model):
    """A read-only look that tells whether an interrupted commit landed."""

    entry: str | None = None
    steps: tuple["Step", ...] = ()
    """May read outputs; may not commit."""
    done: SomeConditions
    not_done: SomeConditions
    precheck: bool = False
    """Look before the run too; a hit is the outcome `already_exists`."""
    confirm: bool = False
    """Look after every verified commit too; a record that is not found is `in_doubt`."""
    resume_at: Slug | None = None
    """The step to go on from once this commit is known to have landed."""


class Step(Scoped):
    """One action, and what must hold after it."""

    id: Slug
    action: Action
    description: str | None = None
    target: Target | None = None
    to: Target | None = None
    """For `drag`: where to drop the target. Of the step's scope, only `frame` narrows it."""
    value: str | None = None
    output: Name | None = None
    pattern: str | None = None
    """For `read`: keep the first group of this regular expression."""
    items: Target | None = None
    """For `read`: each match inside `target` is one record of the list in `output`."""
    where: Conditions = ()
    """For `read`: keep only the records that these hold for."""
    expect: Conditions = ()
    if_: Conditions = Field(default=(), alias="if")
    """The step is skipped unless these hold."""
    timeout_s: Seconds = 10
    dialog: DialogRule | None = None
    commit: bool = False
    """This step makes an irreversible write."""
    reconcile: Reconcile | None = None
    as_: Name | None = Field(default=None, alias="as")
    """For `each`: the item's name in templates; `item` if not given."""
    steps: tuple["Step", ...] = ()
    until: Conditions = ()
    max: int | None = Field(default=None, ge=1, le=10_000)
    """For `repeat`: the most rounds; 100 if not given."""

    @model_validator(mode="before")
    @classmethod
    def _scope_goes_to_what_searches(cls, data: object) -> object:
        """A wait and a loop have no target, so their scope is that of their parts."""
        if not isinstance(data, dict):
            return data
        step = dict(cast(dict[str, object], data))
        if step.get("action") not in ("wait", "each", "repeat"):
            return step
        scope = {key: step.pop(key) for key in Scoped.model_fields if key in step}
        for key in ("steps", "until", "expect") if scope else ():
            if key in step:
                step[key] = _narrowed(step[key], scope)
        return step

    @model_validator(mode="after")
    def _keys_fit_the_action(self) -> Self:
        needed, allowed = self.spec.needs, self.spec.takes
        for key in _ACTION_KEYS:
            given = getattr(self, key) not in (None, ()) and getattr(self, key) is not False
            if key in needed and not given:
                raise ValueError(f'action {self.action} needs "{key}"')
            if given and key not in needed + allowed:
                raise ValueError(f'action {self.action} takes no "{key.rstrip("_")}"')
        if self.reconcile is not None and not self.commit:
            raise ValueError('"reconcile" is for a step with "commit: true"')
        return self

    @property
    def spec(self) -> ActionSpec:
        return ACTIONS[self.action]

    @property
    def item_name(self) -> str:
        return self.as_ or "item"


def _narrowed(part: object, scope: dict[str, object]) -> object:
    if isinstance(part, list | tuple):
        return [_narrowed(each, scope) for each in cast(Iterable[object], part)]
    if isinstance(part, Scoped):
        part = part.model_dump(exclude_defaults=True)
    return scope | cast(dict[str, object], part) if isinstance(part, dict) else part


def walk(steps: Iterable[Step]) -> Iterator[Step]:
    """Yield steps in order, each loop before its own steps. A reconcile's steps are left out."""
    for step in steps:
        yield step
        yield from walk(step.steps)


def path_to(steps: Sequence[Step], step_id: str) -> list[Step]:
    """The loops around a step, outermost first, and then the step. Empty if there is none."""
    for step in steps:
        if step.id == step_id:
            return [step]
        if inner := path_to(step.steps, step_id):
            return [step, *inner]
    return []
