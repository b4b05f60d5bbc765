"""The Planner protocol: given the goal and the screen, decide one step."""

from dataclasses import dataclass
from typing import Literal, Protocol, Self

from pydantic import ValidationError, ValidationInfo, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from ....capabilities.errors import DeskhandError
from ....capabilities.model.actions import ACTIONS
from ....capabilities.model.base import Model
from .replies import answers_in

Verb = Literal[
    "click", "double_click", "hover", "fill", "select", "check", "uncheck", "press", "type",
    "upload", "download", "read", "goto", "wait", "more", "done", "ask_person", "give_up",
    "right_click", "drag", "scroll",
]  # fmt: skip

_CHARACTERS_A_TOKEN = 4
_TAKES_NO_REF = ("goto", "wait", "more", "done", "ask_person", "give_up")
_NEEDS = {
    key: tuple(action for action, spec in ACTIONS.items() if key in spec.needs)
    for key in ("value", "output", "expect", "to")
}


class Decision(Model):
    """The next step."""

    reason: str = ""
    """One short sentence: why this step."""
    action: Verb
    ref: int | None = None
    """The number of the item to act on."""
    to: int | None = None
    """For drag: the number of the item to drop it on."""
    describe: SkipJsonSchema[str | None] = None
    """In place of `ref`, from a planner that sees the screen: words for a vision model."""
    value: str | None = None
    """The text, option, key or address. An input is written as {name}."""
    output: str | None = None
    """For read and download: a snake_case name for the result."""
    pattern: str | None = None
    """For read: a regular expression whose first group is the part to keep."""
    expect: str | None = None
    """A text that the screen will show afterwards. For done: one that shows the goal is reached."""
    commit: bool = False
    """True if this step saves, sends, pays, deletes or otherwise changes the app's data."""
    dialog: Literal["accept", "dismiss"] | None = None
    """How to answer the dialog that this step opens."""
    dialog_value: str | None = None
    """What to enter, if that dialog asks for text."""

    @field_validator("reason", "commit", mode="before")
    @classmethod
    def _null_is_the_default(cls, value: object, info: ValidationInfo) -> object:
        """A model that is held to no schema writes null for every key that it does not use."""
        return cls.model_fields[info.field_name or ""].default if value is None else value

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.ref is None and not self.describe and self.action not in _TAKES_NO_REF:
            raise ValueError(f'{self.action} needs "ref"')
        for key, actions in _NEEDS.items():
            if self.action in actions and getattr(self, key) is None:
                raise ValueError(f'{self.action} needs "{key}"')
        return self


class ShownItem(Model):
    """An item as a planner sees it: each input's value is replaced by {name}."""

    ref: int
    kind: str
    role: str = ""
    name: str = ""
    value: str = ""
    hint: str = ""
    options: tuple[str, ...] = ()
    states: tuple[str, ...] = ()
    form: int | None = None
    submits: bool = False
    commit: bool = False
    """Pressing it looks like a write, and needs approval."""
    row: tuple[str, ...] = ()
    frame: str | None = None
    line: int | None = None
    """The same for all items in one line of a grid that takes entries."""


class PromptField(Model):
    """An input to use or an output to read, as a planner is told of it."""

    name: str
    type: str = "string"
    done: bool = False
    """The input has been used, or the output read."""


class Prompt(Model):
    """All that a planner is given for one decision."""

    schema_version: int = 1
    goal: str
    until: str | None = None
    """The text at which the goal ends."""
    mending: bool = False
    """True in a repair, which ends by itself once the old steps fit the screen again."""
    inputs: tuple[PromptField, ...] = ()
    outputs: tuple[PromptField, ...] = ()
    outputs_read: tuple[str, ...] = ()
    """Every output that has been read so far, whether or not it was asked for."""
    history: tuple[str, ...] = ()
    feedback: str | None = None
    """Why the last decision was not carried out."""
    url: str = ""
    title: str = ""
    observation: str = ""
    """One part of the screen, as compact text."""
    items: tuple[ShownItem, ...] = ()
    """The whole screen."""


@dataclass(slots=True)
class Usage:
    """The tokens that a planner has used."""

    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens

    def estimate(self, asked: str, reply: str) -> None:
        """For a planner that does not say what it used."""
        self.input_tokens += len(asked) // _CHARACTERS_A_TOKEN
        self.output_tokens += len(reply) // _CHARACTERS_A_TOKEN


class BadDecision(DeskhandError):
    """The planner answered with something that is not a decision. It may be asked again."""


class Planner(Protocol):
    """Chooses each next step of a discovery."""

    name: str
    model: str | None
    usage: Usage

    async def decide(self, prompt: Prompt) -> Decision:
        """Raises `BadDecision`, or a `discovery_failed` fault if asking again can't help."""
        ...

    async def close(self) -> None: ...


def parse_decision(text: str) -> Decision:
    """From JSON, which may be in a code fence, between sentences or after the model's thinking."""
    answers = answers_in(text)
    if len(answers) != 1:
        raise BadDecision("That was not a valid decision: answer with exactly one JSON object.")
    try:
        return Decision.model_validate_json(answers[0])
    except ValidationError as error:
        faults = (
            f"{'.'.join(str(part)[:40] for part in fault['loc'])} {fault['msg']}".strip()
            for fault in error.errors()[:5]
        )
        raise BadDecision(f"That was not a valid decision: {'; '.join(faults)}.") from None
