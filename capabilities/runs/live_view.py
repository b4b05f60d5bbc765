"""What passes between a parked run's screen and the person who holds it."""

from typing import Literal

from pydantic import Field

from ..model.base import Model


class Dialog(Model):
    """A native dialog."""

    kind: Literal["alert", "confirm", "prompt", "beforeunload"]
    text: str
    default: str = ""


class Choice(Model):
    """One option of an open select, whose own list a screenshot does not show."""

    label: str
    selected: bool = False
    disabled: bool = False


class Frame(Model):
    """The screen now, with the parts that a picture of it leaves out."""

    jpeg: str
    """In base64."""
    width: int
    height: int
    """In the units that input uses: a page's CSS pixels."""
    url: str = ""
    title: str = ""
    dialog: Dialog | None = None
    """Waits for a `dialog` input."""
    choices: tuple[Choice, ...] = ()
    """The options of the native select that was just clicked; waits for a `choose` input."""


class OperatorInput(Model):
    """One thing that a person did in the live view."""

    epoch: int
    type: Literal[
        "click", "move", "down", "up", "wheel", "text", "key", "choose", "dialog", "back", "reload"
    ]  # fmt: skip
    x: float = Field(default=0, ge=0, le=100_000)
    y: float = Field(default=0, ge=0, le=100_000)
    button: Literal["left", "middle", "right"] = "left"
    count: int = Field(default=1, ge=1, le=3)
    dx: float = Field(default=0, ge=-100_000, le=100_000)
    dy: float = Field(default=0, ge=-100_000, le=100_000)
    text: str = Field(default="", max_length=20_000)
    """For `text`, and for a prompt's answer."""
    key: str = Field(default="", max_length=50)
    """For `key`: a key or a chord, as in `Enter` or `Control+a`."""
    index: int = Field(default=0, ge=0)
    """For `choose`."""
    accept: bool = False
    """For `dialog`."""
