"""What `submit` and `batch` share: their options, and a warning when no worker is running."""

import re
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from ...capabilities.errors import UsageError
from .terminal import say

if TYPE_CHECKING:
    from ...jobs.client.client import Client

INTERRUPTED = 130
_SPAN = re.compile(r"\+?([0-9]{1,6})([smhd])")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


class Priority(StrEnum):
    """The choices of `--priority`."""

    HIGH = "high"
    NORMAL = "normal"
    LOW = "low"


def parse_span(text: str) -> float:
    """`+90m`, in seconds."""
    if not (span := _SPAN.fullmatch(text.strip())):
        raise UsageError(f'"{text}" is not a length of time. Write one such as +90m or +4h.')
    return timedelta(**{_UNITS[span[2]]: int(span[1])}).total_seconds()


def parse_time(text: str) -> datetime:
    """`+90m`, or ISO 8601, which is local time unless it has an offset."""
    try:
        if _SPAN.fullmatch(text.strip()):
            return datetime.now(UTC) + timedelta(seconds=parse_span(text))
        return datetime.fromisoformat(text.strip()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise UsageError(
            f'"{text}" is not a time. Write one such as 2026-04-03T18:00 (local time), '
            "2026-04-03T18:00Z or +90m."
        ) from None


CapabilityId = Annotated[str, typer.Argument(metavar="ID", help="A published capability.")]
PriorityOption = Annotated[Priority, typer.Option(help="Higher priorities are started first.")]
AppName = Annotated[
    str | None,
    typer.Option("--app", metavar="NAME", help="Another app profile, such as a test system's."),
]
Version = Annotated[
    int | None, typer.Option(min=1, help="The capability's version; else the current.")
]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="For policy rules. Repeatable.")]
Rehearse = Annotated[bool, typer.Option("--rehearse", help="Stop before the first commit.")]
Retry = Annotated[
    bool, typer.Option("--retry", help="Run a key again if its run wrote nothing and failed.")
]
Screenshots = Annotated[
    bool, typer.Option("--screenshots", help="Take a screenshot after every step.")
]
NotBefore = Annotated[
    datetime | None,
    typer.Option(parser=parse_time, metavar="TIME", help="As 2026-04-03T18:00, or +90m."),
]
Deadline = Annotated[
    datetime | None,
    typer.Option(parser=parse_time, metavar="TIME", help="Fail what has not started by then."),
]


def warn_if_no_worker(client: "Client", surface: str) -> None:
    if not any(f"replay.{surface}" in worker.queues for worker in client.broker.fleet.workers()):
        say(f"No {surface} worker is running. Start one: deskhand worker {surface}", err=True)
