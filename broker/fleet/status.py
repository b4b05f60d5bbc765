"""The fleet as a whole: its processes, queues, apps and figures."""

from collections import defaultdict
from datetime import datetime
from itertools import accumulate
from typing import Any

from ..runs.records import moment
from ..store import PREFIX, Store
from ..views import AppStatus, Histogram, KeeperInfo, LostWorker, Metrics, QueueStatus, WorkerInfo

DURATION_BOUNDS = (
    "250", "500", "1000", "2500", "5000", "10000", "30000", "60000", "300000", "1800000", "inf",
)  # fmt: skip
"""As in `lua/_attempt.lua`."""


class Fleet:
    """Reports on workers, queues, apps and metrics, and pauses or resumes an app."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def workers(self) -> list[WorkerInfo]:
        workers = map(WorkerInfo.model_validate, self._overview("workers"))
        return sorted(workers, key=lambda worker: worker.id)

    def lost_workers(self) -> list[LostWorker]:
        """The latest first."""
        return [LostWorker.model_validate(each) for each in self._overview("lost_workers")]

    def keepers(self) -> list[KeeperInfo]:
        return [KeeperInfo.model_validate(keeper) for keeper in self._overview("keepers")]

    def keeper_alive(self) -> bool:
        return bool(self.keepers())

    def storage_faults(self) -> list[str]:
        """A sentence on each worker that holds its runs, and each damaged entry in Redis."""
        return sorted(set(map(str, self._overview("faults"))))

    def queues(self) -> list[QueueStatus]:
        queues = map(QueueStatus.model_validate, self._overview("queues"))
        return sorted(queues, key=lambda queue: queue.name)

    def apps(self) -> list[AppStatus]:
        apps = map(AppStatus.model_validate, self._overview("apps"))
        return sorted(apps, key=lambda status: status.app)

    def pause(self, app: str, by: str | None = None) -> None:
        """Start no more of this app's runs. Those under way go on."""
        self._store.call("pause_app", app=app, paused=True, by=by)

    def resume(self, app: str, by: str | None = None) -> None:
        """Also closes the app's breaker."""
        self._store.call("pause_app", app=app, paused=False, by=by)

    def metrics(self) -> Metrics:
        with self._store.translated():
            counters: dict[str, str] = self._store.redis.hgetall(f"{PREFIX}counters")
        finished: list[Any] = []
        durations: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for name, value in sorted(counters.items()):
            kind, *labels = name.split("|")
            if kind == "finished":
                finished.append((*labels, int(value)))
            elif kind == "duration":
                durations[labels[0]][labels[1]] = int(value)
        return Metrics(
            finished=tuple(finished),
            durations=tuple(_histogram(name, counts) for name, counts in durations.items()),
            lost_leases=int(counters.get("lost_leases", 0)),
        )

    def throughput(self, minutes: int = 60) -> list[tuple[datetime, int]]:
        """Runs finished in each minute up to this one, for a day at most."""
        if self._store.limited:  # these are counted only for the whole fleet
            return []
        with self._store.translated():
            last: int = self._store.redis.time()[0] // 60
            span = range(last - max(1, min(minutes, 1440)) + 1, last + 1)
            counts = self._store.redis.mget([f"{PREFIX}minute:{minute}" for minute in span])
        return [(moment(m * 60_000), int(n or 0)) for m, n in zip(span, counts, strict=True)]

    def _overview(self, part: str) -> list[object]:
        return self._store.call("overview", statuses=())[part]


def _histogram(capability: str, counts: dict[str, int]) -> Histogram:
    bounds = (float(bound) / 1000 for bound in DURATION_BOUNDS)
    running = accumulate(counts.get(bound, 0) for bound in DURATION_BOUNDS)
    return Histogram(
        capability=capability,
        buckets=tuple(zip(bounds, running, strict=True)),
        sum_s=counts.get("sum", 0) / 1000,
    )
