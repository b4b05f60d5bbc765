"""The Observer protocol: what discovery needs of a surface beyond `Surface`.

Like a surface, an observer reports facts and judges nothing. It sends no input, and may raise the
same faults.
"""

from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from ..capabilities.model.targets import Locator
from .protocol import DialogAnswer

ItemKind = Literal["field", "control", "value", "text", "table"]
State = Literal["required", "disabled", "readonly", "secret", "multiline", "unusable"]


@dataclass(frozen=True, slots=True)
class Item:
    """One thing on the screen."""

    ref: str
    """Equal to the `Element.ref` that a look gives for it."""
    kind: ItemKind
    """A field holds an entry, a control is pressed, and a value is text that has a label. A
    table is any list of records; one that has no columns has the role `list`."""
    role: str
    """An ARIA role. For text: `heading`, `alert` or empty. A field for a file is `file`."""
    name: str = ""
    """The label or accessible name. Empty for text."""
    value: str = ""
    """As `Element.value`."""
    hint: str = ""
    """A field's name in the program, or its placeholder."""
    options: tuple[str, ...] = ()
    """A select's choices, or a table's headers."""
    states: tuple[State, ...] = ()
    takes: Literal["text", "integer", "decimal", "date"] = "text"
    max_length: int | None = None
    form: str | None = None
    """The same for all fields and controls that are sent together."""
    submits: Literal["query", "change"] | None = None
    """Set on a submit button: `query` for a GET form, `change` for a POST form."""
    destination: str | None = None
    row: tuple[str, ...] = ()
    """The cells of the table row that it stands in."""
    frame: str | None = None
    line: str | None = None
    """The same for all fields and controls in one line of a grid that takes entries."""
    described: bool = False
    """Not from an observer: `name` is a planner's description, for a vision model to find."""


@dataclass(frozen=True, slots=True)
class Screen:
    """Everything that an observer found in the current window."""

    url: str
    title: str
    items: tuple[Item, ...]
    """In reading order, over all frames of the current window."""
    frames: tuple[str, ...] = ()
    """The addresses of its frames."""


@dataclass(frozen=True, slots=True)
class LinePlace:
    """Ways to find an item by the place of its line."""

    grids: tuple[Locator, ...] = ()
    """For `within`."""
    numbers: tuple[int, ...] = ()
    """What its `row_number` may be."""
    in_line: tuple[Locator, ...] = ()
    """Locators that may find it in any line."""
    numbered: tuple[Locator, ...] = ()
    """Locators that hold the line's number, as the name `amount_2` does."""
    anonymous: bool = False
    """The line shows no record, so its place is all that it can be known by."""


@dataclass(frozen=True, slots=True)
class Candidates:
    """Locators that may find an item again. Discovery tests each one with a look."""

    locators: tuple[Locator, ...] = ()
    """Most stable first, in plain text, and none built on position or on a generated id."""
    containers: tuple[Locator, ...] = ()
    """For `within`: the parts of the screen around it, innermost first."""
    place: LinePlace = LinePlace()
    items: tuple[Locator, ...] = ()
    """For a list with no columns: what its records match."""
    parts: tuple[tuple[str, Locator | None], ...] = ()
    """For such a list: each part of a record with its name. None stands for the whole text."""


@dataclass(frozen=True, slots=True)
class SentRequest:
    """A request that the app sent and that may have written something."""

    method: str
    url: str


@dataclass(frozen=True, slots=True)
class Gesture:
    """Something that a person did. All but `fill` and `scroll` was held back from the app."""

    action: Literal[
        "click", "double_click", "hover", "fill", "select", "check", "uncheck", "press", "upload",
        "download", "right_click", "drag", "scroll",
    ]  # fmt: skip
    item: Item
    text: str = ""
    """All that the field holds now, the option, the key, or the wheel's pixels."""
    to: Item | None = None
    """Where a `drag` ended."""


class Observer(Protocol):
    """Lists what is on the screen, and suggests locators for it."""

    async def observe(self) -> Screen: ...

    async def candidates(self, item: Item) -> Candidates: ...

    def sent(self) -> tuple[SentRequest, ...]:
        """Requests other than GET, HEAD and OPTIONS since the last call, if the surface sees
        any."""
        ...


@runtime_checkable
class Observable(Protocol):
    """A surface that discovery can work on."""

    def observer(self) -> Observer: ...


@runtime_checkable
class HasVisionModel(Protocol):
    """A surface with a vision model on its own machine, which is the only one to see its pixels."""

    @property
    def model(self) -> str | None:
        """Its name; None if none is set up."""
        ...

    async def consult(self, prompt: str) -> str:
        """The model's reply to this, with a picture of the screen."""
        ...


@runtime_checkable
class GestureRecorder(Protocol):
    """An observer that can also follow a person. It holds their input back, so that the engine
    can take it as a step, under policy."""

    async def gestures(self) -> tuple[Gesture, ...]:
        """Hold input back from now on, and return what has come since the last call."""
        ...

    async def let_through(self, gesture: Gesture | None) -> None:
        """Let this one gesture reach the app; with None, all input, until `gestures` is called."""
        ...

    def answered(self) -> DialogAnswer | None:
        """How the latest native dialog was answered."""
        ...
