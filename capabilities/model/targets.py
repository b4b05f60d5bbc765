"""Locators, targets and conditions: how a capability speaks of the screen."""

import zlib
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from .base import Model, OneOrMany, Text

LocatorKind = Literal[
    "role", "label", "text", "placeholder", "test_id", "css", "xpath", "image", "describe", "at",
    "pager",
]  # fmt: skip
LOCATOR_KINDS: tuple[LocatorKind, ...] = get_args(LocatorKind)
CONDITION_KINDS = (
    "text", "url", "title", "visible", "hidden", "value", "given", "dialog", "not_", "any",
)  # fmt: skip

Fraction = Annotated[float, Field(ge=0, le=1)]


def _only_kind(model: Model, kinds: tuple[str, ...], noun: str) -> None:
    given = [kind.rstrip("_") for kind in kinds if getattr(model, kind) is not None]
    if not given:
        raise ValueError(f"a {noun} needs one of {', '.join(k.rstrip('_') for k in kinds)}")
    if len(given) > 1:
        raise ValueError(f"a {noun} has both {' and '.join(given)}; make each an item of the list")


class Locator(Model):
    """One way to find an element."""

    role: Text | None = None
    """An ARIA role, with the accessible `name`."""
    name: str | None = None
    label: Text | None = None
    """The control or value with this label, also by the table cell before it."""
    text: Text | None = None
    placeholder: Text | None = None
    test_id: Text | None = None
    css: Text | None = None
    xpath: Text | None = None
    image: Text | None = None
    """Desktop: a saved crop, a PNG file beside this one. Loading puts its content here."""
    describe: Text | None = None
    """Desktop: words for the vision model."""
    at: tuple[Fraction, Fraction] | None = None
    """Desktop: fractions of the screen's width and height."""
    pager: Text | None = None
    """The enabled control that shows more of the list in `within`: `next`, or else its name."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        _only_kind(self, LOCATOR_KINDS, "locator")
        if self.name is not None and self.role is None:
            raise ValueError('"name" goes with "role", as in {role: button, name: Save}')
        return self

    @property
    def kind(self) -> LocatorKind:
        return next(kind for kind in LOCATOR_KINDS if getattr(self, kind) is not None)

    def __str__(self) -> str:
        if self.image is not None and self.image.startswith("data:"):
            return f"image {zlib.crc32(self.image.encode()):08x}"
        if self.name is not None:
            return f'{self.role} "{self.name}"'
        return f'{self.kind} "{getattr(self, self.kind)}"'


Target = Annotated[OneOrMany[Locator], Field(min_length=1, max_length=20)]
"""Ordered locators for one element."""


RowNumber = int | Literal["last"]


def row_number_of(text: str) -> RowNumber:
    text = text.strip().casefold()
    if text == "last":
        return "last"
    if text.isdecimal() and len(text) < 10 and int(text) > 0:
        return int(text)
    raise ValueError('"row_number" is a number from 1, or "last"')


class Scoped(Model):
    """Narrows a search to one part of the screen."""

    row: Text | None = None
    """The table row that has a cell with this text."""
    row_number: int | str | None = None
    """A line of a grid by its place below the header: a number from 1, `last` or a template."""
    column: Text | None = None
    """The header of the column in which `row`'s text stands, or with no `row`, the target."""
    frame: Text | None = None
    """The frame with this name or id."""
    within: Target | None = None

    @field_validator("row_number", mode="before")
    @classmethod
    def _number_or_template(cls, given: object) -> object:
        is_template = isinstance(given, str) and "{" in given
        return given if given is None or is_template else row_number_of(str(given))


class Condition(Scoped):
    """Something that is true or false of the screen."""

    text: Text | None = None
    """The visible text contains this."""
    url: Text | None = None
    """A glob on the path and query; `*` stands for anything."""
    title: Text | None = None
    visible: Target | None = None
    hidden: Target | None = None
    value: Target | None = None
    """The target's whole text or value, with `equals` or `matches`."""
    equals: str | None = None
    matches: str | None = None
    given: Text | None = None
    """This optional input, or field of a loop's item, was supplied; with `equals` or `matches`,
    it has that value."""
    dialog: Text | None = None
    """A native dialog's text contains this."""
    not_: "Condition | None" = Field(default=None, alias="not")
    any: "Annotated[tuple[Condition, ...], Field(min_length=1, max_length=20)] | None" = None
    """At least one of these holds."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        _only_kind(self, CONDITION_KINDS, "condition")
        comparisons = (self.equals is not None) + (self.matches is not None)
        if self.value is not None and comparisons != 1:
            raise ValueError('"value" needs either "equals" or "matches"')
        if comparisons > (self.value is not None or self.given is not None):
            raise ValueError('one of "equals" and "matches" goes with "value" or "given"')
        return self

    @property
    def rests_on_absence(self) -> bool:
        """It may hold only because something is not there, as on a page that is still loading."""
        return bool(self.hidden or self.not_) or any(c.rests_on_absence for c in self.any or ())


Conditions = OneOrMany[Condition]
"""All must hold."""

SomeConditions = Annotated[Conditions, Field(min_length=1)]
