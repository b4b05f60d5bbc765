"""The keeper's round of the schedules: start what is due, and move on what was started."""

import threading
from collections.abc import Generator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import structlog

from ...broker.broker import Broker
from ...broker.errors import Unavailable
from ...broker.fleet.schedules import Firing, Schedule, Schedules, ScheduleState, StoredSchedule
from ...capabilities.errors import kind_and_place
from .cron import next_time
from .drop_folder import Arrival, DropFolder
from .firings import FiringFlow

_ROUND_S = 1
_KEPT = 20
_log = structlog.get_logger()


@contextmanager
def firing_schedules(broker: Broker) -> Generator[None]:
    """Make a round each second, in a thread: a large file must not hold up a lease's recovery."""
    stopping, scheduler = threading.Event(), Scheduler(broker)

    def work() -> None:
        while not stopping.wait(_ROUND_S):
            try:
                with suppress(Unavailable):
                    scheduler.round(datetime.now(UTC))
            except Exception as error:
                _log.error("schedules can't be read", error=kind_and_place(error))

    threading.Thread(target=work, name="schedules", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


class Scheduler:
    """Holds nothing but how long it has seen each file unchanged, so any number may run."""

    def __init__(self, broker: Broker) -> None:
        self._broker, self._schedules = broker, Schedules(broker.store)
        self._folders: dict[str, DropFolder] = {}

    def round(self, now: datetime) -> None:
        schedules = self._schedules.all()
        watched = {each.spec.folder for each in schedules}
        self._folders = {at: folder for at, folder in self._folders.items() if at in watched}
        for schedule in schedules:
            try:
                self._visit(schedule, now)
            except Unavailable:
                raise
            except Exception as error:  # an object store's client has exceptions of its own
                self._report(schedule, error)

    def _visit(self, stored: StoredSchedule, now: datetime) -> None:
        spec, state = stored.spec, stored.state
        folder = self._folder(spec)
        flow = FiringFlow(self._broker, spec, folder)
        is_due = state.next_at is not None and state.next_at <= now
        arrivals: list[Arrival] = []
        untracked = False
        if folder is not None:
            settled = folder.settled(spec.settle_s)
            is_due = is_due and settled is not None
            arrivals = (settled or []) if is_due or spec.cron is None else []
            untracked = bool(_new_files(folder, state, now))
        ready = {firing.id for firing in state.started if not flow.is_waiting(firing)}
        has_work = is_due or arrivals or untracked or ready or state.problem
        if not (has_work and self._schedules.lock(stored)):
            return

        firings = [flow.advance(each) if each.id in ready else each for each in state.started]
        if folder is not None:
            folder.take(arrivals)
            firings += _new_files(folder, state, now)
        elif is_due and state.next_at is not None:
            firings.append(_at_time(state.next_at, firings))
        ended = [firing for firing in firings if firing.state != "started"]
        # The times that were missed are not made up one by one: this firing stands for them all.
        next_at = next_time(spec.cron, spec.timezone, now) if is_due and spec.cron else None
        moved_on = ScheduleState(
            next_at=next_at or state.next_at,
            started=tuple(firing for firing in firings if firing.state == "started"),
            ended=(*state.ended, *ended)[-_KEPT:],
        )
        if self._schedules.save(stored, moved_on):
            for firing in ended:
                self._tell(spec, firing)

    def _folder(self, spec: Schedule) -> DropFolder | None:
        if spec.folder is not None and spec.folder not in self._folders:
            self._folders[spec.folder] = DropFolder(spec.folder)
        return self._folders.get(spec.folder or "")

    def _tell(self, spec: Schedule, firing: Firing) -> None:
        _log.info(f"firing {firing.state}", schedule=spec.name, firing=firing.id)
        if firing.state == "skipped":
            self._alert(f'A time of "{spec.name}" was skipped: the one before is not finished')
        elif firing.state == "refused":
            self._alert(f'A {"file" if firing.file else "time"} of "{spec.name}" was refused')
        elif firing.summary.endswith(" invalid"):
            self._alert(f'"{spec.name}" left out some rows as invalid')

    def _report(self, stored: StoredSchedule, error: Exception) -> None:
        """Say once what stops the schedule. It is tried again in each round."""
        problem = f"The keeper failed: {kind_and_place(error)}."
        if isinstance(error, OSError):
            problem = f"A keeper can't use the folder: {error.strerror or type(error).__name__}."
        is_new = problem != stored.state.problem
        state = stored.state.model_copy(update={"problem": problem})
        if is_new and self._schedules.save(stored, state):
            _log.error("schedule stopped", schedule=stored.spec.name, problem=problem)
            self._alert(f'The schedule "{stored.spec.name}" is stopped. {problem}')

    def _alert(self, text: str) -> None:
        self._broker.notices.raise_alert("schedule", text)


def _new_files(folder: DropFolder, state: ScheduleState, now: datetime) -> list[Firing]:
    """A firing for each file in working/ that has none."""
    known = {firing.id for firing in state.started}
    files = {file.id: file.name for file in folder.taken() if file.id not in known}
    return [Firing(id=file_id, at=now, file=name) for file_id, name in files.items()]


def _at_time(due: datetime, others: list[Firing]) -> Firing:
    firing = Firing(id=f"{due:%Y%m%d-%H%M%S}", at=due)
    if all(other.state != "started" for other in others):
        return firing
    changes = {"state": "skipped", "summary": "The time before was not finished."}
    return firing.model_copy(update=changes)
