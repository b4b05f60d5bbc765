"""The keeper: recovers runs whose owner vanished, and does all that is due by the clock."""

import os
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

import structlog

from ..broker.broker import Broker
from ..broker.errors import Unavailable
from ..broker.pubsub import Countdown
from ..broker.views import KeeperInfo
from ..capabilities.settings import Settings
from ..jobs.evidence import Evidence
from ..jobs.fleet.alerts import sending_alerts
from ..jobs.fleet.endings import close_some
from ..jobs.schedules.scheduler import firing_schedules
from .runtime.process import Process

_TICK_S = 0.1
_MAINTENANCE_S = 60
_log = structlog.get_logger()


def serve(settings: Settings) -> None:
    """Work until SIGTERM or SIGINT. A keeper holds no state, and several may run."""
    process = Process()
    with (
        closing(Broker(settings)) as broker,
        sending_alerts(broker),
        firing_schedules(broker),
        ThreadPoolExecutor(2) as executor,
    ):
        if not process.await_redis(broker):
            return
        if settings.key_retention_days is None and "retention_days" in settings.model_fields_set:
            _log.warning(
                "keys are forgotten with their runs; set DESKHAND_KEY_RETENTION_DAYS to keep them",
                days=settings.retention_days,
            )
        _log.info("keeper ready")
        me = KeeperInfo(host=socket.gethostname(), pid=os.getpid())
        # These write evidence, which may be slow, and must not hold up the recovery of a lease.
        closer = _BackgroundTask(executor, lambda: close_some(broker))
        maintenance = _BackgroundTask(
            executor, lambda: _maintenance(broker, lambda: bool(process.signals))
        )
        next_heartbeat = next_maintenance = Countdown(0)
        away = False
        while not process.signals:
            try:
                heartbeat_due = not next_heartbeat.left
                sweep = broker.keeper.sweep(me if heartbeat_due else None)
            except Unavailable as error:
                if not away:
                    _log.warning(error.summary, reason=str(error))
                away = True
                time.sleep(_TICK_S)
                continue
            away, next_heartbeat = False, Countdown(1) if heartbeat_due else next_heartbeat
            for run_id in sweep.lost:
                _log.warning("lease lost", run=run_id)
            for run_id in sweep.resent:
                _log.warning("message lost", run=run_id)
            if sweep.closing:
                closer.start()
            if not next_maintenance.left:
                next_maintenance = Countdown(min(_MAINTENANCE_S, settings.retention_days * 86_400))
                maintenance.start()
            time.sleep(_TICK_S if sweep.wait_ms is None else min(_TICK_S, sweep.wait_ms / 1000))


def forget_some(broker: Broker) -> bool:
    """Remove some runs that have passed their retention. False if there were none."""
    ids = broker.keeper.forget([])
    # Remove evidence first: if the keeper died after removing the run, nothing would point to it.
    for run in broker.runs.records(ids):
        try:
            if run.evidence:
                Evidence(run.evidence).remove()
        except Exception as error:  # an object store's client has exceptions of its own
            _log.warning("evidence not removed", run=run.id, error=type(error).__name__)
    broker.keeper.forget(ids)
    return bool(ids)


def _maintenance(broker: Broker, stopping: Callable[[], bool]) -> None:
    broker.registry.extend_quiet_hours()
    while not stopping() and forget_some(broker):
        pass
    while not stopping() and broker.keeper.forget_keys():
        pass
    while not stopping() and broker.search.index_older():
        pass


class _BackgroundTask:
    """Runs a function in the background, unless its previous run is still going."""

    def __init__(self, executor: ThreadPoolExecutor, work: Callable[[], object]) -> None:
        self._executor = executor
        self._work = work
        self._doing: Future[object] | None = None

    def start(self) -> None:
        if self._doing is not None:
            if not self._doing.done():
                return
            if (error := self._doing.exception()) and not isinstance(error, Unavailable):
                _log.error("a background task failed", error=type(error).__name__)
        self._doing = self._executor.submit(self._work)
