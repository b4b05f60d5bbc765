"""The Celery worker inside one of our workers, and its one task."""

import threading
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, cast

from ...broker.celery_app import TASK, make_app
from ...capabilities.runs.result import EXIT_CODES, Status
from ...capabilities.settings import Settings
from ...jobs.fleet.lease_guard import WorkerSlot
from .slots import Slots, TaskSlot

# Celery has no type annotations.
_bootsteps: Any = import_module("celery.bootsteps")
_signals: Any = import_module("celery.signals")
_state: Any = import_module("celery.worker.state")
_exceptions: Any = import_module("celery.exceptions")
_STOP_S = 5
_GOES_ON = ("queued", "running", "waiting_operator", "waiting_approval", "not_taken")
"""After these the run is left to another attempt."""


class RunFailed(Exception):
    """Makes Celery, and so Flower, show an attempt as failed. It names only the status."""


class Consumer:
    """Runs Celery's worker in a thread, so that signals and shutdown stay with the host."""

    def __init__(
        self,
        settings: Settings,
        name: str,
        queues: Sequence[str],
        slots: Slots,
        attempt: Callable[[str, WorkerSlot], str],
    ) -> None:
        self._slots = slots
        self.ready = threading.Event()
        app = make_app(settings)

        def task(bound: Any, run_id: object) -> str:
            slot = TaskSlot(slots, bound.request.id)
            try:
                status = attempt(str(run_id), slot)
            finally:
                slot.free()
            if status in _GOES_ON:
                raise _exceptions.Retry(status)  # only a report: Redis queues the next attempt
            if EXIT_CODES.get(cast(Status, status)) != 0:
                raise RunFailed(status)
            return status

        class FetchForFreeSlots(_bootsteps.StartStopStep):
            requires = ("celery.worker.consumer.tasks:Tasks",)

            def start(self, parent: Any) -> None:
                # Celery's own limit counts threads, and parked runs have threads but no slots.
                parent.task_consumer.channel.qos.can_consume = slots.has_room
                # Wake Celery's loop when a slot frees up, or it would notice only a second later.
                slots.on_room = lambda: parent.hub.call_soon(lambda: None)

        app.task(task, name=TASK, bind=True, shared=False, lazy=False, throws=(RunFailed,))
        app.steps["consumer"].add(FetchForFreeSlots)
        app.set_default()
        _signals.task_received.connect(self._received)
        _signals.task_revoked.connect(self._revoked)
        self._worker = app.WorkController(
            hostname=f"deskhand@{name}",
            pool_cls="threads",
            # A run that has freed its slot keeps its thread while it writes its evidence.
            concurrency=2 * slots.count + slots.max_parked,
            queues=list(queues),
            without_mingle=True,
            without_gossip=True,
            ready_callback=self._on_ready,
        )
        self._thread = threading.Thread(target=self._worker.start, name="celery", daemon=True)

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        _state.should_stop = 0
        self._slots.on_room()
        self._thread.join(_STOP_S)

    def _on_ready(self, _consumer: object) -> None:
        self.ready.set()

    def _received(self, request: Any, **_: object) -> None:
        self._slots.occupy(request.id)

    def _revoked(self, request: Any, **_: object) -> None:
        self._slots.free(request.id)
