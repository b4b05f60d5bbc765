"""The steps at which runs have stopped because the app looks different.

dh1:broken   hash   "CAPABILITY VERSION APP STEP" -> "RUN MILLISECONDS" of the latest such run
"""

from collections.abc import Mapping
from datetime import datetime

from ...capabilities.model.base import Model
from ...capabilities.runs.result import Result
from ..runs.records import milliseconds, moment
from ..store import PREFIX, Store

_KEY = f"{PREFIX}broken"
Replayed = tuple[str, int, str]
"""A capability, its version and an app."""


class BrokenStep(Model):
    """A step that broke, and has not been passed by a successful run since."""

    capability: str
    version: int
    app: str
    step: str | None
    """None for the entry page."""
    run_id: str
    at: datetime


class BrokenSteps:
    """Keeps each broken step until a later run succeeds, however many other runs fail."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, run: Result) -> None:
        step = (run.error and run.error.step) or ""
        at = milliseconds(run.finished_at or run.submitted_at)
        keep_s = max(1, round(self._store.settings.retention_days * 86_400))
        field = f"{run.capability} {run.version} {run.app} {step}"
        with self._store.translated(), self._store.redis.pipeline() as both:
            both.hset(_KEY, field, f"{run.run_id} {at}").expire(_KEY, keep_s).execute()

    def clear(self, succeeded: Mapping[Replayed, datetime]) -> None:
        """Forget what broke before these successes."""
        mended = [
            field
            for field, each in self._all().items()
            if each.at <= succeeded.get((each.capability, each.version, each.app), moment(0))
        ]
        if mended:
            with self._store.translated():
                self._store.redis.hdel(_KEY, *mended)

    def of(self, versions: Mapping[str, int]) -> list[BrokenStep]:
        """Those of these versions, by capability. The latest comes first."""
        steps = (s for s in self._all().values() if versions.get(s.capability) == s.version)
        return sorted(steps, key=lambda step: step.at, reverse=True)

    def _all(self) -> dict[str, BrokenStep]:
        with self._store.translated():
            stored: dict[str, str] = self._store.redis.hgetall(_KEY)
        return {field: _parsed(field, value) for field, value in stored.items()}


def _parsed(field: str, value: str) -> BrokenStep:
    (capability, version, app, step), (run_id, at) = field.split(" ", 3), value.split()
    return BrokenStep(
        capability=capability,
        version=int(version),
        app=app,
        step=step or None,
        run_id=run_id,
        at=moment(int(at)),
    )
