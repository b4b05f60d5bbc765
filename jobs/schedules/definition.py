"""Checks a new schedule, and turns its fields into the options of a submission."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ...broker.broker import Broker
from ...broker.errors import Conflict
from ...broker.fleet.schedules import Schedule, Schedules, ScheduleState
from ...capabilities.errors import UsageError
from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability
from ...capabilities.values.convert import Conventions, parse_inputs
from ...capabilities.values.messages import quoted
from ..client import chains
from ..client.submission import Options, Submission
from ..sheets import SheetOptions
from ..sheets.constants import parse_constants
from ..sheets.headers import InputNames
from .cron import next_time, time_zone
from .drop_folder import DropFolder

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,59}")


def add_schedule(broker: Broker, schedule: Schedule, by: str | None = None) -> ScheduleState:
    """Refuse now all that can be known to fail later, when nobody is there."""
    if not _NAME.fullmatch(schedule.name):
        raise UsageError("A schedule's name is one word of up to 60 letters, digits, . - and _")
    if schedule.cron is None and schedule.folder is None:
        raise UsageError("Say when it runs, with --cron, --folder or both.")
    time_zone(schedule.timezone)
    state = ScheduleState()
    if schedule.cron is not None:
        first = next_time(schedule.cron, schedule.timezone, datetime.now(UTC))
        state = ScheduleState(next_at=first)
    capability = Submission(broker, schedule.capability, run_options(schedule)).capability
    _check_inputs(broker, schedule, capability)
    schedules = Schedules(broker.store)
    if schedule.folder is not None:
        schedule = schedule.model_copy(update={"folder": _checked_folder(schedule.folder)})
        for other in (each.spec for each in schedules.all()):
            if other.folder == schedule.folder and other.name != schedule.name:
                raise Conflict(f"The schedule {quoted(other.name)} already watches that folder.")
    schedules.add(schedule, state, schedule.app or capability.app, by)
    return state


def run_options(schedule: Schedule) -> Options:
    def from_now(seconds: float | None) -> datetime | None:
        return None if seconds is None else datetime.now(UTC) + timedelta(seconds=seconds)

    return Options(
        priority=schedule.priority,
        app=schedule.app,
        version=schedule.version,
        tags=schedule.tags,
        rehearse=schedule.rehearse,
        retry=schedule.retry,
        screenshot_each_step=schedule.screenshot_each_step,
        not_before=from_now(schedule.not_before_s),
        deadline=from_now(schedule.deadline_s),
        by=f"schedule:{schedule.name}",  # no user's name has a colon
    )


def sheet_options(schedule: Schedule) -> SheetOptions:
    return SheetOptions(
        key_columns=schedule.key_columns,
        group_by=schedule.group_by,
        rename=schedule.rename,
        constants=schedule.constants,
        sheet=schedule.sheet,
        encoding=schedule.encoding,
        date_order=schedule.date_order,
        decimal=schedule.decimal,
        skip_invalid=schedule.skip_invalid,
        read_files=False,
    )


def lone_inputs(schedule: Schedule, capability: Capability) -> Values:
    """The inputs of the one run that a schedule with no folder starts."""
    given = schedule.source_inputs if schedule.source else schedule.constants
    conventions = Conventions(schedule.date_order, schedule.decimal)
    return parse_inputs(capability.inputs, given, conventions=conventions, read_files=False)


def _check_inputs(broker: Broker, schedule: Schedule, capability: Capability) -> None:
    reading, first = sheet_options(schedule), capability
    parse_constants(InputNames(capability.inputs, reading), reading)
    if schedule.source is not None:
        first = broker.registry.capability(schedule.source)
        chains.list_output(first, schedule.source_output)
        chains.require_key(capability, reading)
    elif schedule.folder is None and (reading.key_columns or reading.group_by or reading.rename):
        raise UsageError("--key-column, --group-by and --map need rows: give --folder or --from.")
    if schedule.folder is None:
        lone_inputs(schedule, first)
        if first.key:
            raise UsageError(
                f"{quoted(first.id)} has a `key`, so with the same inputs each time it would run "
                "only once. Give it files, with --folder."
            )


def _checked_folder(location: str) -> str:
    if "://" in location:
        DropFolder(location)
        return location.rstrip("/")
    folder = Path(location).expanduser().resolve()
    if not location.strip() or not folder.is_dir():
        raise UsageError(f"--folder {quoted(location)} is not a folder. Make it first.")
    return str(folder)
