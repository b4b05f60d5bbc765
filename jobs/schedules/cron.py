"""When a cron expression is next due."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from ...capabilities.errors import UsageError
from ...capabilities.values.messages import quoted

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"{quoted(name)} is not a time zone, such as Europe/Paris.") from None


def next_time(expression: str, zone: str, after: datetime) -> datetime:
    """The first time later than `after`, in UTC."""
    fields = _SHORTHANDS.get(expression.strip().lower(), expression)
    try:
        for local in CronSim(fields, after.astimezone(time_zone(zone))):
            # In the hour that comes twice, the next time on the wall clock may have passed.
            if (at := local.astimezone(UTC)) > after:
                return at
        reason = "It names no time that will come"
    except (CronSimError, ValueError) as error:
        reason = str(error)
    raise UsageError(
        f"--cron {quoted(expression)}: {reason}. Write minute, hour, day, month and weekday, as "
        'in "30 2 * * mon-fri".'
    )
