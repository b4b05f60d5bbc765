"""The query parameters that search runs and the audit record."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Depends, Query

from ...broker.accounts.users import User
from ...broker.runs.search import RunQuery
from ...broker.views import Page
from ...capabilities.errors import UsageError
from ...capabilities.runs.result import Result
from ...jobs.client.submission import MAX_KEY
from ..services import Backend

SearchText = Annotated[
    str,
    Query(
        max_length=MAX_KEY,
        description="A run's id or its first 8 digits, a key, or a whole input or output.",
    ),
]
Name = Annotated[str, Query(max_length=100)]
_Bound = Annotated[
    str, Query(max_length=40, description="A day or a time in ISO 8601, itself included.")
]


@dataclass(frozen=True, slots=True)
class _Period:
    since: datetime | None
    before: datetime | None


def _period(
    since: _Bound = "",
    until: _Bound = "",
    zone: Annotated[str, Query(max_length=60, description="Of a day; UTC if not given.")] = "",
) -> _Period:
    try:
        local = ZoneInfo(zone) if zone else UTC
    except (KeyError, ValueError, OSError):
        raise UsageError('"zone" is not a time zone, such as Europe/Paris.') from None
    return _Period(
        _span(since, "since", local)[0] if since else None,
        _span(until, "until", local)[1] if until else None,
    )


def _span(text: str, name: str, local: tzinfo) -> tuple[datetime, datetime]:
    """When a day or a moment begins, and the first moment after it."""
    with suppress(ValueError, OverflowError):
        start = datetime.combine(date.fromisoformat(text), time(), local)
        return start, start + timedelta(days=1)
    with suppress(ValueError, OverflowError):
        # The + of an offset that was not escaped arrives as a space.
        start = datetime.fromisoformat(text[:16] + text[16:].replace(" ", "+"))
        start = start if start.tzinfo else start.replace(tzinfo=local)
        return start, start + timedelta(milliseconds=1)
    raise UsageError(f'"{name}" is a day or a time, such as 2026-04-03 or 2026-04-03T09:30:00Z.')


Period = Annotated[_Period, Depends(_period)]


def search_runs(
    backend: Backend, user: User, query: RunQuery, limit: int, cursor: str | None
) -> Page[Result]:
    """Runs that fit by what this user may see of them. The results are not masked yet."""
    masked_for = None if user.ranks_as("operator") else user
    return backend.broker.search.runs(query, limit, cursor, masked_for)
