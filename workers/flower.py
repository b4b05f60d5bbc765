"""Flower, behind a password on every route that shows anything."""

# Flower and Celery ship no type annotations.
# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false

import asyncio
import logging
import signal
from typing import Any

from flower.app import Flower
from flower.options import options
from flower.urls import settings as application_settings
from flower.views.monitor import Metrics

from ..broker.celery_app import make_app
from ..capabilities.errors import UsageError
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
    flower.start()


def _discover_workers(flower: Any) -> None:
    """Flower asks who is there only as it starts, so its API would miss every later worker."""
    asyncio.get_running_loop().call_later(_DISCOVER_EVERY_S, _discover_workers, flower)
    workers = list(flower.events.state.workers.items())
    if any(worker.alive and name not in flower.workers for name, worker in workers):
        flower.update_workers()
