"""A capability's test cases: inputs, and what a run with them must come to."""

from typing import Literal, Self, cast

from pydantic import Field, JsonValue, model_validator

from ..runs.result import ErrorCode
from .base import Model, Name, Slug, Text


class Expected(Model):
    """How a case must end. Outputs that it does not name may be anything."""

    status: Literal["success", "business_outcome", "rehearsed", "failure"] = "success"
    outcome: Slug | None = None
    error: ErrorCode | None = None
    step: Slug | None = None
    """The step at which it must fail."""
    outputs: dict[Name, JsonValue] = {}

    @model_validator(mode="before")
    @classmethod
    def _status_follows(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        given = cast(dict[str, object], data)
        implied = (
            "business_outcome" if "outcome" in given else "failure" if "error" in given else ""
        )
        return {"status": implied, **given} if implied else given

    @model_validator(mode="after")
    def _names_its_failure(self) -> Self:
        # Otherwise an app that is down would pass every case that is meant to fail.
        if (self.status == "failure") != (self.error is not None):
            raise ValueError('"error" and the status "failure" go together')
        if self.outcome is not None and self.status != "business_outcome":
            raise ValueError('"outcome" goes with the status "business_outcome"')
        return self


class Case(Model):
    """One run to try."""

    name: Text
    inputs: dict[str, JsonValue] = {}
    expect: Expected = Expected.model_construct()


class Cases(Model):
    """The file that `deskhand test` runs. Its paths are relative to it."""

    schema_version: int = Field(ge=1, le=1)
    capability: Text
    app: Text | None = None
    """The profile's file; else `--app` or `--base-url` must say where the app is."""
    cases: tuple[Case, ...] = Field(min_length=1, max_length=1000)
