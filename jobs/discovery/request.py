"""What a discovery is asked to do."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, ValidationError, model_validator

from ...capabilities.errors import UsageError
from ...capabilities.model.base import Model, Name, Seconds, Slug, Values
from ...capabilities.model.capability import Capability
from ...capabilities.model.fields import FieldSpec
from ...capabilities.model.profile import AppProfile
from ...capabilities.model.steps import Step
from ...capabilities.model.targets import Condition
from ...capabilities.values.convert import parse_inputs
from ...capabilities.values.messages import suggestion
from ...capabilities.values.text import folded
from .compile.samples import Samples

M = TypeVar("M", bound=Model)

PlannerName = Literal["openai", "azure", "rules", "command", "local"]
Mode = Literal["discover", "record", "task", "save", "repair"]


class Limits(Model):
    """How many steps, seconds and tokens a planner may spend."""

    steps: int = Field(default=40, ge=1, le=500)
    seconds: Seconds = 600
    """Time spent waiting for a person is not counted."""
    tokens: int = Field(default=200_000, ge=1)


class ShownSearch(Model):
    """Where the record can be found: a page, and perhaps the steps that search it for the key."""

    entry: str
    steps: tuple[Step, ...] = ()


class DiscoveryRequest(Model):
    """A goal, its sample inputs, and how it is to be explored and proven."""

    schema_version: int = 1
    mode: Mode = "discover"
    id: Slug
    goal: Annotated[str, Field(max_length=4000)]
    entry: str | None = None
    specs: Annotated[dict[Name, FieldSpec], Field(max_length=100)] = {}
    inputs: Values = Field(default={}, repr=False)
    prove: Values = Field(default={}, repr=False)
    outcomes: dict[Slug, Values] = Field(default={}, repr=False)
    """Inputs that provoke each business outcome."""
    outputs: tuple[Name, ...] = ()
    """The names of the values that must be read."""
    key: tuple[Name, ...] = ()
    """The inputs that identify the record, and that its reconcile searches for."""
    search: ShownSearch | None = None
    """Tried first in the search for the record."""
    draft: Capability | None = None
    """What an earlier discovery left, to go on from."""
    harmless: tuple[str, ...] = ()
    """The names of controls that look like a write and make none."""
    writes: tuple[str, ...] = ()
    """The names of controls that make a write, whatever they look like."""
    planner: PlannerName = "rules"
    model: str | None = None
    limits: Limits = Limits()
    capability: Capability | None = None
    """The capability to repair, or a task's draft to prove."""

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        if not self.goal.strip() and self.capability is None:
            raise ValueError("the goal is empty")
        if both := self.specs.keys() & set(self.outputs):
            raise ValueError(f'"{min(both)}" is both an input and an output')
        if both := set(map(folded, self.harmless)) & set(map(folded, self.writes)):
            raise ValueError(f'"{min(both)}" is named by both --harmless and --writes')
        if self.mode in ("discover", "record", "save") and self.inputs == self.prove != {}:
            raise ValueError(
                "the proof needs other inputs than those it was learned with. Give at least one "
                "other value, as in --prove NAME=VALUE"
            )
        self._check_key()
        return self

    def _check_key(self) -> None:
        for name in self.key:
            if name not in self.specs:
                offer = suggestion(name, self.specs)
                raise ValueError(f'--key names no input: "{name}".{offer}'.removesuffix("."))
            if self.specs[name].type in ("list", "file", "boolean"):
                raise ValueError(f'--key can\'t be "{name}", which is a {self.specs[name].type}')
        if self.search and not self.key:
            raise ValueError("--search needs --key INPUT, which is what to search for")
        sample, other = (
            [folded(str(v.get(n))) for n in self.key] for v in (self.inputs, self.prove)
        )
        if self.key and sample == other:
            raise ValueError(
                "the proof needs a record that does not exist. Give another value for the key, as "
                f"in --prove {self.key[0]}=VALUE"
            )

    def samples(self, profile: AppProfile) -> Samples:
        return Samples(self.specs, self.inputs, profile.locale)

    def stand_in(self, profile: AppProfile) -> Capability:
        """A placeholder for the engine until a capability exists: its id, entry and inputs."""
        samples = self.samples(profile)
        drafted = self.draft and self.draft.entry
        entry = (not self.entry and drafted) or samples.template(self.entry or "/")
        return Capability(
            schema_version=1,
            id=self.id,
            version=self.capability.version if self.capability else 1,
            description=samples.mask(self.goal),
            surface=profile.surface,
            app=profile.app,
            entry=entry if profile.traits.addresses else None,
            timeout_s=86_400,
            on_unexpected="fail",
            inputs=self.specs,
            steps=(Step(id=self.mode, action="wait", expect=(Condition(url="*"),)),),
        )


def checked(model: type[M], given: Mapping[str, object]) -> M:
    """Build a model from what a user gave, or say what is wrong with it."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise UsageError(
            [
                f"{'.'.join(map(str, fault['loc'])) or 'The request is not usable'}: "
                f"{fault['msg'].removeprefix('Value error, ')}."
                for fault in error.errors()
            ]
        ) from None


def repair_request(
    old: Capability,
    inputs: Mapping[str, object],
    prove: Mapping[str, object],
    choices: Mapping[str, object],
    *,
    read_files: bool = True,
) -> DiscoveryRequest:
    """`choices` are further fields of the request, such as its planner."""
    given = {
        "mode": "repair",
        "id": old.id,
        "goal": old.description[:4000],
        "specs": old.inputs,
        "inputs": parse_inputs(old.inputs, inputs, read_files=read_files),
        "prove": parse_inputs(old.inputs, {**inputs, **prove}, read_files=read_files),
        "capability": old,
    }
    return checked(DiscoveryRequest, {**choices, **given})
