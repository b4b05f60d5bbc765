"""Flower, behind a password on every route that shows anything."""

# Flower and Celery ship no type annotations.
# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false

import asyncio
import logging
import signal
import time
from contextlib import suppress
from typing import Any

from flower.app import Flower
from flower.options import options
from flower.urls import settings as application_settings
from flower.views.monitor import Metrics

from ..broker.broker import Broker
from ..broker.celery_app import make_app
from ..capabilities.errors import DeskhandError, UsageError
from ..capabilities.settings import Settings

_DISCOVER_EVERY_S = 2


class _GuardedMetrics(Metrics):
    def prepare(self) -> None:
        # Flower's own handler never asks, though its labels name every capability and worker.
        self.get_current_user()


def serve(settings: Settings, host: str, port: int) -> None:
    """Until SIGINT or SIGTERM."""
    auth = settings.flower_auth.get_secret_value() if settings.flower_auth else ""
    user, _, password = auth.partition(":")
    if not (user and password and auth.isascii()):
        raise UsageError("Set DESKHAND_FLOWER_AUTH to user:password, in ASCII, for Flower to ask.")
    options.basic_auth = [auth]
    options.address = host
    options.port = port
    # Revoking or sending a task here would go around the leases. Runs are cancelled elsewhere.
    options.read_only = True
    logging.getLogger("tornado.access").setLevel(logging.ERROR)

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    flower = Flower(capp=make_app(settings), options=options, **application_settings)
    flower.add_handlers(r".*", [(r"/metrics", _GuardedMetrics)])
    try:
        flower.start_http_server()
    except OSError as error:
        raise UsageError(f"Flower can't listen on {host}:{port}: {error.strerror}.") from None
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, flower.stop)
    loop.call_soon(_discover_workers, flower)
    watching = loop.create_task(_fail_lost_tasks(flower.events.state, Broker(settings)))
    flower.start()
    watching.cancel()


def _discover_workers(flower: Any) -> None:
    """Flower asks who is there only as it starts, so its API would miss every later worker."""
    asyncio.get_running_loop().call_later(_DISCOVER_EVERY_S, _discover_workers, flower)
    workers = list(flower.events.state.workers.items())
    if any(worker.alive and name not in flower.workers for name, worker in workers):
        flower.update_workers()


async def _fail_lost_tasks(state: Any, broker: Broker) -> None:
    """A worker that was killed sends no last event, so its tasks would stay STARTED for ever."""
    while True:
        await asyncio.sleep(_DISCOVER_EVERY_S)
        if not _silent_tasks(state):
            continue
        # Celery's heartbeats also stop when a machine is only busy, so Redis has the last word.
        with suppress(DeskhandError):
            alive = {f"deskhand@{w.id}" for w in await asyncio.to_thread(broker.fleet.workers)}
            for task in _silent_tasks(state):
                if task.worker.hostname not in alive:
                    task.worker.active = 0
                    state.event(_worker_lost(task))


def _silent_tasks(state: Any) -> list[Any]:
    unfinished = (t for t in list(state.tasks.values()) if t.state in ("RECEIVED", "STARTED"))
    return [task for task in unfinished if task.worker and not task.worker.alive]


def _worker_lost(task: Any) -> dict[str, object]:
    return {
        "type": "task-failed",
        "uuid": task.uuid,
        "hostname": task.worker.hostname,
        "clock": task.clock,
        "timestamp": time.time(),
        "local_received": None,  # a time here would count as the worker's heartbeat
        "exception": "RunFailed('worker_lost')",
    }
