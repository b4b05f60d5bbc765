"""The console's process."""

import os
import socket
import warnings
from contextlib import suppress

import structlog
import uvicorn
from pydantic.warnings import UnsupportedFieldAttributeWarning

from ..broker.errors import Unavailable
from ..capabilities.errors import UsageError
from ..capabilities.settings import Settings
from .api.live import MAX_MESSAGE
from .app import create_app
from .services import Backend

_SHORTEST_TOKEN = 20


def serve(settings: Settings, host: str, port: int) -> None:
    """Blocks until SIGINT or SIGTERM."""
    if settings.token and len(settings.token.get_secret_value().strip()) < _SHORTEST_TOKEN:
        raise UsageError(
            f"DESKHAND_TOKEN is an admin's password, and needs at least {_SHORTEST_TOKEN} "
            "characters. Make one with: openssl rand -base64 32"
        )
    # FastAPI silences this warning while it builds routes, but our models are built on first use.
    warnings.simplefilter("ignore", UnsupportedFieldAttributeWarning)
    backend = Backend(settings)
    with backend.client, _listener(host, port) as listener:
        # Exit on a wrong DESKHAND_KEY. If Redis is down, start and answer 503 until it is back.
        with suppress(Unavailable):
            backend.broker.ping()
        config = uvicorn.Config(
            create_app(backend),
            log_level="warning",
            server_header=False,
            ws_max_size=MAX_MESSAGE,
            ws_per_message_deflate=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=3,
        )
        structlog.get_logger().info("The console listens.", host=host, port=port)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise UsageError(
            f"The console can't listen on {host}:{port}: {cause}. Pass another --host or --port."
        ) from None
    # Accepted sockets inherit it. Without it, a small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
