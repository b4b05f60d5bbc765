"""The parts of `Broker` that handles and queueing commands use, answered by a console."""

from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import count
from typing import Any, NoReturn

from ...broker.runs.batches import Batches, FinishedRow, StoredRow
from ...broker.store import checked_id
from ...broker.views import (
    AppStatus,
    BatchStatus,
    DistrustedReconcile,
    Page,
    Published,
    QueueStatus,
    RunInfo,
    WorkerInfo,
)
from ...capabilities.errors import UsageError
from ...capabilities.model.capability import Capability
from ...capabilities.model.profile import AppProfile
from ...capabilities.runs.result import Event, Result, Status
from .connection import Connection, segment
from .messages import Publication


class _Part:
    def __init__(self, http: Connection) -> None:
        self._http = http

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise UsageError(
            "This is not done through the console. Set DESKHAND_REDIS_URL and DESKHAND_KEY."
        )


class RemoteBroker(_Part):
    """Stands in for a `Broker`. What it lacks raises an error that asks for the Redis URL.

    The console records the token's user, so each `by` is ignored.
    """

    def __init__(self, http: Connection) -> None:
        super().__init__(http)
        self.registry, self.runs, self.batches = _Registry(http), _Runs(http), _Batches(http)
        self.lists, self.fleet, self.reconciles = _Lists(http), _Fleet(http), _Reconciles(http)

    def close(self) -> None:
        self._http.close()


class _Registry(_Part):
    def __init__(self, http: Connection) -> None:
        super().__init__(http)
        self._version = lru_cache(maxsize=256)(self._fetch)

    def capability(self, capability: str, version: int | None = None) -> Capability:
        return (self._fetch if version is None else self._version)(capability, version)

    def capabilities(self) -> list[Capability]:
        listed = self._http.get("capabilities")
        return [self.capability(each["id"], each["version"]) for each in listed]

    def profiles(self) -> list[AppProfile]:
        """None: the console does not hand them out."""
        return []

    def publish(self, model: Capability | AppProfile, by: str | None = None) -> Published:
        body = Publication(
            kind="capability" if isinstance(model, Capability) else "profile",
            content=model.model_dump_json(exclude_defaults=True),
        )
        return Published.model_validate(self._http.post("client/publish", body))

    def _fetch(self, capability: str, version: int | None) -> Capability:
        path = f"client/capabilities/{segment(capability)}"
        return Capability.model_validate_json(self._http.get(path, version=version))


class _Runs(_Part):
    def result(self, run_id: str) -> Result:
        return Result.model_validate(self._http.get(f"runs/{checked_id(run_id, 'run')}"))

    def info(self, run_id: str) -> RunInfo:
        return RunInfo.model_validate(self._http.get(f"client/runs/{run_id}"))

    def events(self, run_id: str) -> list[Event]:
        return [Event.model_validate(each) for each in self._http.get(f"runs/{run_id}/events")]


class _Batches(_Part):
    page_size = Batches.page_size

    def status(self, batch_id: str) -> BatchStatus:
        fields: Mapping[str, Any] = self._http.get(f"batches/{checked_id(batch_id, 'batch')}")
        return BatchStatus(**{n: fields[n] for n in BatchStatus.model_fields if n in fields})

    def rows(self, batch_id: str, start: int) -> list[StoredRow]:
        rows = self._http.get(f"client/batches/{batch_id}/rows", start=start)
        return [StoredRow(**row) for row in rows]

    def table(self, batch_id: str) -> Iterator[str]:
        for index in count():
            if not (lines := self._http.get(f"client/batches/{batch_id}/table", index=index)):
                return
            yield from lines

    def position(self, batch_id: str) -> str:
        return self._http.get(f"client/batches/{batch_id}/position")

    def finished_after(self, batch_id: str, position: str, wait_s: float) -> list[FinishedRow]:
        path = f"client/batches/{batch_id}/finished"
        rows = self._http.get(path, after=position, wait=round(min(wait_s, 2), 3))
        return [FinishedRow(**row) for row in rows]

    def pause(self, batch_id: str, by: str | None) -> None:
        self._http.post(f"batches/{batch_id}/pause")

    def resume(self, batch_id: str, by: str | None) -> None:
        self._http.post(f"batches/{batch_id}/resume")


class _Lists(_Part):
    def runs(
        self,
        status: Status | Collection[Status] | None = (),
        capability: str | None = None,
        app: str | None = None,
        batch: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
    ) -> Page[Result]:
        statuses = [status] if isinstance(status, str) else list(status or ())
        filters = {"status": statuses, "capability": capability, "app": app, "batch": batch}
        page = self._http.get("runs", limit=limit, cursor=cursor, **filters)
        return Page[Result].model_validate(page)


class _Fleet(_Part):
    def workers(self) -> list[WorkerInfo]:
        return [WorkerInfo.model_validate(each) for each in self._http.get("fleet")["workers"]]

    def queues(self) -> list[QueueStatus]:
        return [QueueStatus.model_validate(each) for each in self._http.get("fleet")["queues"]]

    def apps(self) -> list[AppStatus]:
        return [AppStatus.model_validate(each) for each in self._http.get("fleet")["apps"]]

    def keeper_alive(self) -> bool:
        return self._http.get("fleet")["keeper_alive"]

    def storage_faults(self) -> list[str]:
        return self._http.get("fleet")["storage_faults"]

    def pause(self, app: str, by: str | None = None) -> None:
        self._http.post(f"apps/{segment(app)}/pause")

    def resume(self, app: str, by: str | None = None) -> None:
        self._http.post(f"apps/{segment(app)}/resume")


class _Reconciles(_Part):
    def distrusted(self) -> list[DistrustedReconcile]:
        found = self._http.get("fleet")["distrusted_reconciles"]
        return [DistrustedReconcile.model_validate(each) for each in found]
