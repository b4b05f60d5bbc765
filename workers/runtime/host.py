"""A worker of any surface: Celery's threads, one event loop, and a pool of sessions."""

import asyncio
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import structlog

from ...broker.broker import Broker
from ...broker.checkup import require_channels
from ...broker.fleet.worker_registration import WorkerRegistration
from ...broker.pubsub import Countdown
from ...capabilities.errors import DeskhandError, UsageError, kind_and_place
from ...capabilities.model.surfaces import SurfaceName
from ...capabilities.settings import Settings
from ...jobs.evidence import Evidence
from ...jobs.fleet.runner import AttemptRunner, JobFactory, replay_kind
from ...jobs.fleet.storage_guard import StorageGuard
from .consumer import Consumer
from .heartbeat import Heartbeat
from .process import Process
from .session_pool import SessionPool, SessionSource
from .slots import Slots

_TICK_S = 0.1
_CHECK_S = 5
_LAST_FETCH_S = 1.1
"""Celery's last request for a message stays open this long, and its answer must be handed back."""
_GIVE_BACK_S = 20
_log = structlog.get_logger()


def kinds_of_job(*, discovery: bool) -> dict[str, JobFactory]:
    kinds: dict[str, JobFactory] = {"replay": replay_kind}
    if discovery:
        from ...jobs.discovery.fleet.worker import discovery_kind

        kinds["discover"] = discovery_kind
    return kinds


def serve(
    settings: Settings,
    surface: SurfaceName,
    source: SessionSource,
    kinds: Mapping[str, JobFactory],
    concurrency: int,
) -> None:
    """Work until SIGTERM or SIGINT, then drain. A second signal gives the runs back at once."""
    if concurrency < 1:
        raise UsageError("A worker needs a concurrency of 1 or more.")
    process = Process()
    Evidence(settings.evidence)  # refuses a place that no run's evidence could go to
    with closing(Broker(settings)) as broker:
        if process.await_redis(broker):
            require_channels(broker.store)
            registration = WorkerRegistration(broker.store, [f"{kind}.{surface}" for kind in kinds])
            _Host(process, broker, registration, source, kinds, concurrency).serve()


class _Host:
    def __init__(
        self,
        process: Process,
        broker: Broker,
        registration: WorkerRegistration,
        source: SessionSource,
        kinds: Mapping[str, JobFactory],
        concurrency: int,
    ) -> None:
        settings = self._settings = broker.store.settings
        self._process = process
        self._registration = registration
        self._source = source
        self._loop = loop = asyncio.new_event_loop()
        loop.set_default_executor(ThreadPoolExecutor(3 * (concurrency + settings.max_parked)))
        self._slots = slots = Slots(concurrency, settings.max_parked)
        self._pool = pool = SessionPool(
            source, registration, 2 * concurrency, settings.idle_session_s
        )
        self._storage = storage = StorageGuard(broker, self._storage_changed)
        self._attempts = attempts = AttemptRunner(broker, registration, pool, kinds, loop, storage)
        self._heartbeat = Heartbeat(registration, slots, attempts, pool, loop, settings.lease_s)
        queues = (registration.own_queue, *registration.queues)
        self._consumer = Consumer(settings, registration.id, queues, slots, attempts.run)

    def serve(self) -> None:
        threading.Thread(target=self._loop.run_forever, name="loop", daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._source.start(), self._loop).result()
        checking = asyncio.run_coroutine_threadsafe(self._check_source(), self._loop)
        try:
            self._storage.check_evidence()
            self._storage.watch()
            self._consumer.start()
            while self._working and not self._consumer.ready.wait(_TICK_S):
                pass
            self._heartbeat.start()
            _log.info("worker ready", id=self._registration.id, slots=self._slots.count)
            while self._working:
                time.sleep(_TICK_S)
            self._drain()
        finally:
            checking.cancel()
            asyncio.run_coroutine_threadsafe(self._pool.close(), self._loop).result()
            self._heartbeat.stop()
            self._consumer.stop()
            with suppress(DeskhandError):
                self._registration.sign_off()
        if not self._process.signals:
            raise self._heartbeat.refusal or DeskhandError("The worker's Celery consumer stopped.")
        _log.info("worker stopped")

    @property
    def _working(self) -> bool:
        return not (self._process.signals or self._heartbeat.refusal) and self._consumer.alive

    def _storage_changed(self) -> None:
        self._slots.fault = self._storage.fault
        self._heartbeat.beat_now()
        self._slots.on_room()

    def _drain(self) -> None:
        journals = self._attempts.journals
        _log.info("draining", runs=len(journals))
        self._slots.draining = True
        self._heartbeat.beat_now()
        fetching, countdown = Countdown(_LAST_FETCH_S), Countdown(self._settings.drain_s)
        while fetching.left or (journals and countdown.left and self._process.signals < 2):
            time.sleep(_TICK_S)
        for journal in list(journals.values()):
            self._loop.call_soon_threadsafe(journal.lease_guard.stop, "worker_stopping")
        countdown = Countdown(_GIVE_BACK_S)
        while journals and countdown.left:
            time.sleep(_TICK_S)

    async def _check_source(self) -> None:
        while True:
            await asyncio.sleep(min(_CHECK_S, self._settings.lease_s))
            try:
                await self._source.check()
            except Exception as error:
                reason = str(error) if isinstance(error, DeskhandError) else kind_and_place(error)
                _log.warning("the surface is not ready", reason=reason)
