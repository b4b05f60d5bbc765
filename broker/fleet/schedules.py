"""Schedules and their state, as Redis holds them. `jobs/schedules/` fires them.

dh1:schedules       set    names
dh1:schedule:NAME   hash   sealed spec and state; its capability and app; a revision and a lock
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ...capabilities.model.base import Model
from ...capabilities.values.locales import DateOrder
from ...capabilities.values.numerals import DecimalMark
from ..store import Store
from ..views import Priority


class Schedule(Model):
    """What to queue, and when: the options of `deskhand schedule add`."""

    schema_version: Literal[1] = 1
    name: str
    capability: str
    cron: str | None = None
    timezone: str = "UTC"
    folder: str | None = None
    """An absolute path, or an object store's URL."""
    settle_s: float = 8
    """How long a file must stay unchanged before it is taken."""
    source: str | None = None
    """In a chain, the capability whose list output gives the rows."""
    source_output: str | None = None
    source_inputs: dict[str, str] = {}
    constants: dict[str, str] = {}
    rename: dict[str, str] = {}
    key_columns: tuple[str, ...] = ()
    group_by: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    skip_invalid: bool = False
    stop_after: int | None = None
    priority: Priority = "normal"
    app: str | None = None
    version: int | None = None
    tags: tuple[str, ...] = ()
    rehearse: bool = False
    retry: bool = False
    screenshot_each_step: bool = False
    not_before_s: float | None = None
    deadline_s: float | None = None
    """Both count from when the rows are queued."""


class Firing(Model):
    """One time or one file of a schedule, and how far it has got."""

    id: str
    """Made from the time or the file, so that every keeper gives it the same."""
    at: datetime
    file: str | None = None
    source_run: str | None = None
    source_batch: str | None = None
    run: str | None = None
    batch: str | None = None
    state: Literal["started", "finished", "refused", "skipped"] = "started"
    summary: str = ""
    """Holds no input and no output."""
    succeeded: bool = False


class ScheduleState(Model):
    """When a schedule is next due, what it is doing, and what it did last."""

    schema_version: Literal[1] = 1
    next_at: datetime | None = None
    started: tuple[Firing, ...] = ()
    ended: tuple[Firing, ...] = ()
    """The latest few, oldest first."""
    problem: str | None = None
    """Why the keeper can't go on, such as a folder that it can't read."""


@dataclass(frozen=True, slots=True)
class StoredSchedule:
    """A schedule with its state, as of one revision."""

    spec: Schedule
    state: ScheduleState
    revision: str


class Schedules:
    """Stores schedules, and lets one keeper at a time move each on."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, spec: Schedule, state: ScheduleState, app: str, by: str | None = None) -> None:
        self._store.call(
            "schedule",
            action="add",
            name=spec.name,
            spec=self._seal(spec.name, spec),
            state=self._seal(spec.name, state),
            capability=spec.capability,
            app=app,
            by=by,
        )

    def remove(self, name: str, by: str | None = None) -> None:
        self._store.call("schedule", action="remove", name=name, by=by)

    def all(self) -> list[StoredSchedule]:
        stored = self._store.call("read_schedules")["schedules"]
        return [
            StoredSchedule(
                Schedule.model_validate_json(self._open(each["id"], each["spec"])),
                ScheduleState.model_validate_json(self._open(each["id"], each["state"])),
                each["revision"],
            )
            for each in sorted(stored, key=lambda each: each["id"])
        ]

    def lock(self, schedule: StoredSchedule) -> bool:
        """False if another keeper has it, or has moved it on since it was read."""
        return self._change(schedule, action="lock")

    def save(self, schedule: StoredSchedule, state: ScheduleState) -> bool:
        """Also unlocks it. False, and nothing saved, if it has changed since it was read."""
        return self._change(schedule, action="save", state=self._seal(schedule.spec.name, state))

    def _change(self, schedule: StoredSchedule, **arguments: str) -> bool:
        name, revision = schedule.spec.name, schedule.revision
        return "done" in self._store.call("schedule", name=name, revision=revision, **arguments)

    def _seal(self, name: str, model: Model) -> str:
        return self._store.cipher.seal(model.model_dump_json(), f"schedule {name}")

    def _open(self, name: str, sealed: str) -> str:
        return self._store.cipher.open(sealed, f"schedule {name}")
