"""Parameters and parts of bodies that several routes share."""

from datetime import datetime
from typing import Annotated

from fastapi import Path, Query
from pydantic import AfterValidator, AwareDatetime, Field

from ...broker.runs.lists import MAX_PAGE
from ...broker.views import Priority
from ...capabilities.model.base import Model, Slug
from ...jobs.client.submission import MAX_TAG, MAX_TAGS, Options


def _near(at: datetime) -> datetime:
    if not 2000 <= at.year < 2200:
        raise ValueError("the year must be from 2000 to 2199")
    return at


Id = Annotated[str, Path(max_length=100)]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
Cursor = Annotated[str | None, Query(max_length=40, description="From the page before.")]
Wait = Annotated[
    float, Query(ge=0, le=300, description="Hold the reply until it is over, for so many seconds.")
]
Reason = Annotated[str, Field(max_length=2000)]
Moment = Annotated[AwareDatetime, AfterValidator(_near)]


class RunOptions(Model):
    """The options that a single run and a batch share."""

    priority: Priority = "normal"
    app: Slug | None = None
    """Another app profile than the capability's own, such as a test system's."""
    version: int | None = Field(default=None, ge=1, le=2**31)
    """The current one if not given."""
    tags: list[Annotated[str, Field(min_length=1, max_length=MAX_TAG)]] = Field(
        [], max_length=MAX_TAGS
    )
    rehearse: bool = False
    """Stop before the commit."""
    retry: bool = False
    """Supersede a run with the same key that ended without success and wrote nothing."""
    not_before: Moment | None = None
    deadline: Moment | None = None
    screenshot_each_step: bool = False

    def options(self, by: str) -> Options:
        given = {name: getattr(self, name) for name in RunOptions.model_fields}
        return Options(by=by, **given)
