"""A policy as it is written in an app profile. `policy/decide.py` applies it."""

from decimal import Decimal
from typing import Annotated, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from .actions import Action
from .base import Model, Name, OneOrMany, Slug, Text

T = TypeVar("T")
Some = Annotated[OneOrMany[T], Field(min_length=1)]

Effect = Literal["allow", "deny", "require_approval"]
Method = Annotated[
    Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"],
    BeforeValidator(lambda method: method.upper() if isinstance(method, str) else method),
]


class InputTest(Model):
    """What an input's value must be for a rule to match. All that are given must hold."""

    above: Decimal | None = None
    below: Decimal | None = None
    equals: Some[str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_values_mean_equals(cls, data: object) -> object:
        def spelled(value: object) -> object:
            return str(value).lower() if isinstance(value, bool) else value

        is_test = isinstance(data, dict | InputTest)
        return data if is_test else {"equals": spelled(data)}  # pyright: ignore[reportUnknownVariableType]

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if self.above is None and self.below is None and self.equals is None:
            raise ValueError('an input test needs "above", "below" or "equals"')
        return self


class When(Model):
    """What a rule applies to. Every key that is given must match, by any of its values."""

    action: Some[Action] | None = None
    url: Some[Text] | None = None
    """A glob on the path, with or without the query."""
    control: Some[Text] | None = None
    """A glob on the name of the element that was really found."""
    selector: Some[Text] | None = None
    """A CSS selector that the element found, or one around it, matches."""
    commit: Some[bool] | None = None
    capability: Some[Text] | None = None
    tenant: Some[Text] | None = None
    tags: Some[Text] | None = None
    input: dict[Name, InputTest] | None = None
    method: Some[Method] | None = None
    """Makes this a rule on the requests that the page sends, whatever caused them."""

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        for glob in self.url or ():
            if not glob.startswith(("/", "*", "http://", "https://")):
                raise ValueError(f'url "{glob}" would match nothing. Did you mean "/{glob}"?')
        return self


class Rule(Model):
    """Allows, denies or asks approval for the steps or requests that `when` matches."""

    id: Slug
    when: When = When.model_construct()
    effect: Effect
    roles: OneOrMany[Slug] = ()
    """Who may approve; any operator if not given."""
    ttl_s: Annotated[float, Field(gt=0, le=30 * 86_400)] = 900
    """How long an approval stays good for."""
    reason: str | None = None


class Policy(Model):
    """What may be done in an app. The first rule that matches decides."""

    origins: OneOrMany[Text] = ()
    """Allowed besides the origin of `base_url`."""
    max_actions: int = Field(default=500, ge=1)
    rules: tuple[Rule, ...] = ()
    """The first that matches decides; a step that matches none is denied."""
