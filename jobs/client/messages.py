"""What `Client` and the console say to each other under /api/client."""

from typing import Any, Literal

from pydantic import Field

from ...capabilities.model.base import Model
from .submission import MAX_KEY


class QueuedRun(Model):
    """The run that a submit made or found."""

    id: str
    created: bool
    warnings: tuple[str, ...] = ()


class SentRow(Model):
    """One run of a batch, as the client has read it from its file."""

    row: int = Field(ge=0, le=2**31)
    inputs: dict[str, Any]
    key: str | None = Field(default=None, min_length=1, max_length=100 * MAX_KEY)
    run_id: str | None = Field(default=None, min_length=1, max_length=40)
    failed: bool = False


class SentSheet(Model):
    """A batch's rows. The client reads the file, since paths in it are on the client's machine."""

    rows: list[SentRow] = Field(min_length=1)
    key_is_sensitive: bool = False
    skips_invalid: bool = False
    skipped: int = Field(default=0, ge=0)
    left_out: int = Field(default=0, ge=0)
    table: list[str] = []
    """The file's cells, for the results. Not sent with a check."""


class Remark(Model):
    """What comparing a row with earlier runs found: the `Sheet` method to call, and its text."""

    kind: Literal["note", "refuse", "pass_over"]
    row: int
    text: str


class QueuedBatch(Model):
    """The batch that was queued; or with no id, the result of a check."""

    id: str | None = None
    remarks: tuple[Remark, ...] = ()


class Publication(Model):
    """A capability or an app profile to publish."""

    kind: Literal["capability", "profile"]
    content: str
    """As JSON."""


class RunIds(Model):
    """The runs whose results are wanted."""

    ids: list[str] = Field(max_length=500)
