"""A capability: a typed, versioned, reviewable recipe for one task in one app."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from ..runs.result import ErrorCode
from .base import Model, Name, OneOrMany, Seconds, Slug, Text
from .fields import FieldSpec
from .steps import DialogRule, Step, walk
from .surfaces import SURFACES, SurfaceName, Traits
from .targets import Conditions, SomeConditions

OnUnexpected = Literal["fail", "handoff"]


class Outcome(Model):
    """The app said no: a result, not a fault."""

    description: str | None = None
    when: SomeConditions
    steps: tuple[Step, ...] = ()
    """May read outputs."""
    written: bool | None = None
    """`false` lets the outcome count in reply to a commit: the app wrote nothing."""


class Interruption(Model):
    """Something that may appear at any step, and what to do about it."""

    description: str | None = None
    when: SomeConditions
    do: tuple[Step, ...] = ()
    dialog: DialogRule | None = None
    """The answer, where `when` describes a native dialog."""
    handoff: Text | None = None
    """Ask a person, with these words."""
    fail: ErrorCode | None = None
    max: int = Field(default=3, ge=1, le=100)
    """How often it may be dealt with during one step."""

    @model_validator(mode="after")
    def _one_response(self) -> Self:
        responses = sum(map(bool, (self.do, self.handoff, self.fail)))
        if responses > 1 or not (responses or self.dialog):
            raise ValueError('an interruption needs one of "do", "dialog", "handoff" and "fail"')
        return self


class Provenance(Model):
    """How discovery made a capability and proved it. A replay does not look at this."""

    made_by: Text
    """A planner's name, or `recording`."""
    model: str | None = None
    tokens: int | None = None
    repair_of: int | None = None
    """The version that it mends."""
    proof: Literal["replay", "rehearsal"] | None = None
    """A rehearsal ends before the first commit."""
    proven_at: datetime | None = None
    other_inputs: tuple[str, ...] = ()
    """Those that had other values in the proof."""
    review: tuple[str, ...] = ()
    """What a reviewer should look at."""
    unmarked_steps: tuple[str, ...] | None = None
    """Only in a draft: the steps that sent requests without being commits."""
    draft: Literal["unfinished", "unproven"] | None = None
    """Set on what a failed discovery left: it did not reach its goal, or failed its proof."""


class Capability(Model):
    """A typed, versioned, reviewable recipe for one task in one app."""

    schema_version: int = Field(ge=1, le=1)
    id: Slug
    version: int = Field(default=1, ge=1, lt=10**14)  # Redis's scripts keep 14 digits
    description: str = ""
    surface: SurfaceName = "browser"
    app: Slug
    """The app profile that it runs under."""
    entry: str | None = None
    """Where it starts, relative to the app's `base_url`."""
    timeout_s: Seconds = 180
    """For the whole run; time spent waiting for a person is not counted."""
    key: OneOrMany[Name] = ()
    """The inputs that identify the record. The queue makes one run for each, whatever its case."""
    serialize_by: Name | None = None
    """An input; runs that share its value never overlap."""
    block_requests: OneOrMany[Text] = ()
    """Globs on the path of calls, such as an autosave, that a page's scripts may not post."""
    on_unexpected: OnUnexpected | None = None
    """What to do on a screen that no step expects; the profile's choice if not given."""
    inputs: dict[Name, FieldSpec] = {}
    outputs: dict[Name, FieldSpec] = {}
    fingerprint: Conditions = ()
    """Must hold on the entry page, else the run ends as `app_changed`."""
    steps: tuple[Step, ...] = Field(min_length=1)
    outcomes: dict[Slug, Outcome] = {}
    interruptions: dict[Slug, Interruption] = {}
    success: Conditions = ()
    provenance: Provenance | None = None

    def missing_outputs(self, outputs: Collection[str]) -> list[str]:
        """The required outputs that every success reads, and that are not among these."""
        owed = dict.fromkeys(step.output for step in self.steps if step.output and not step.if_)
        return [name for name in owed if self.outputs[name].required and name not in outputs]

    @property
    def traits(self) -> Traits:
        return SURFACES[self.surface]

    @property
    def commits(self) -> tuple[Step, ...]:
        return tuple(step for step in walk(self.steps) if step.commit)
