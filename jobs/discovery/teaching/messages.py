"""What passes between the console and the worker: a request, commands, and the state so far."""

from typing import Annotated, Literal

from pydantic import Field

from ....capabilities.model.base import Model, Name, Slug
from ....capabilities.model.fields import FieldSpec
from ....capabilities.model.steps import Step
from ....capabilities.model.targets import Target
from ..request import PlannerName

Stage = Literal["starting", "doing", "planning", "naming", "finding", "proving", "proven"]
NextClick = Literal["step", "value", "table", "write"]
Sample = Annotated[str, Field(max_length=20_000)]


class ConnectRequest(Model):
    """The login of a published profile is to be found."""

    schema_version: int = 1
    mode: Literal["connect"] = "connect"
    user: str
    entry: str


class TaughtInput(Model):
    """A value that was typed or chosen, and that each run gives anew."""

    name: Name
    label: str = ""
    """Of the field that took it. Empty for a sample that came with the goal."""
    sample: Sample = Field(repr=False)
    other: Sample = Field(default="", repr=False)
    """The value for the proof. The sample, if empty."""
    refused: Sample = Field(default="", repr=False)
    """A value that the app is said to refuse, from which its way of saying no is learned."""
    sensitive: bool = False
    key: bool = False
    is_list: bool = False
    """The sample is a grid's lines, in JSON."""


class TeachingRequest(Model):
    """A task to be taught."""

    schema_version: int = 1
    mode: Literal["teach"] = "teach"
    id: Slug
    goal: str
    entry: str | None = None
    planner: PlannerName | None = None
    """None if the person does the task."""
    inputs: tuple[TaughtInput, ...] = ()
    outputs: tuple[Name, ...] = ()
    """What the planner must read."""
    draft_of: str | None = None
    """An earlier teaching, whose steps up to its write are taken first."""


class Question(Model):
    """A step that is held until the teacher decides on it."""

    id: str
    action: str
    may_be_harmless: bool
    """The teacher may declare that it writes nothing."""
    needs_approver: bool
    """A rule of the profile asks for somebody else's approval too."""


class Readable(Model):
    """A labelled value or a table on the screen."""

    ref: str
    label: str


class TeachingState(Model):
    """How far a teaching has come. It is also the draft that a later one goes on from."""

    schema_version: int = 1
    stage: Stage = "starting"
    steps: tuple[Step, ...] = ()
    search: tuple[Step, ...] = ()
    """The steps with which the teacher showed where the record is found."""
    inputs: tuple[TaughtInput, ...] = ()
    specs: dict[str, FieldSpec] = {}
    """Of the inputs."""
    outputs: dict[str, FieldSpec] = {}
    read: dict[str, str] = {}
    """What each output was read as, in short, and empty if it is sensitive."""
    harmless: tuple[str, ...] = ()
    readable: tuple[Readable, ...] = ()
    has_screen: bool = True
    """False once the session has been closed for a proof."""
    next_click: NextClick = "step"
    question: Question | None = None
    done_text: str | None = None
    """The words on the screen that show that the task is done."""
    refusal: Target | None = None
    """Where the app was seen to show its errors, if its profile does not say so yet."""
    notice: str | None = None
    """Why the last step was not taken, the planner stopped, or the proof failed."""


class InputChoice(Model):
    """What the teacher says of one input."""

    input: Name
    """Its name so far."""
    name: Name
    """Inputs with the same sample become one if they get the same name."""
    other: Sample = ""
    """Its value in the proof; as before if empty."""
    refused: Sample = ""
    """A value that the app refuses. It is sent once, after an approval, to learn the answer."""
    sensitive: bool = False
    key: bool = False
    fixed: bool = False
    """It is no input: every run enters the sample."""


class OutputChoice(Model):
    """What the teacher calls one output."""

    output: Name
    name: Name
    sensitive: bool = False


class Command(Model):
    """Something that the teacher asks of the worker, besides input on the screen."""

    type: Literal[
        "undo", "next_click", "read", "approve", "decline", "harmless", "take_over", "plan",
        "done", "name", "find", "prove",
    ]  # fmt: skip
    next_click: NextClick = "step"
    ref: str = Field(default="", max_length=100)
    """For `read`: one of the state's `readable`."""
    question: str = Field(default="", max_length=100)
    """For `approve`, `decline` and `harmless`: the id of the state's `question`."""
    text: str = Field(default="", max_length=500)
    """For `done`: the words on the screen that show it."""
    inputs: tuple[InputChoice, ...] = Field(default=(), max_length=100)
    outputs: tuple[OutputChoice, ...] = Field(default=(), max_length=100)
    """These two are for `name`, `find` and `prove`."""
