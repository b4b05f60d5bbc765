"""The Celery app. Celery only delivers a run's id; Redis decides what becomes of it."""

from typing import Any
from urllib.parse import quote

import celery

from ..capabilities.settings import Settings
from .address import RedisAddress, redis_address
from .store import TIMEOUT_S

TASK = "deskhand.attempt"
"""As in `lua/_queue.lua`, which sends the messages."""


def make_app(settings: Settings) -> Any:
    address = redis_address(settings)
    url = _kombu_url(address)
    sentinels = {"master_name": address.primary_name, "sentinel_kwargs": address.sentinel_options}
    app: Any = celery.Celery("deskhand", set_as_current=False)
    app.conf.update(
        # Unlike `broker_url`, these two are not overridden by another project's CELERY_BROKER_URL.
        broker_read_url=url,
        broker_write_url=url,
        broker_url=url,
        broker_use_ssl=address.tls,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            # The keeper sends again what is lost, so kombu need not keep a copy of each message.
            "ack_emulation": False,
            "socket_timeout": TIMEOUT_S,
            "socket_connect_timeout": TIMEOUT_S,
            "socket_keepalive": True,
            **(sentinels if address.primary_name else {}),
        },
        accept_content=["json"],
        task_ignore_result=True,
        task_default_queue="replay.browser",
        worker_send_task_events=True,
        worker_hijack_root_logger=False,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    return app


def _kombu_url(address: RedisAddress) -> str:
    """Built afresh, since kombu spells a socket, a database and Sentinels in its own way."""
    username, password = (quote(each or "", "") for each in (address.username, address.password))
    login = f"{username}:{password}@" if username or password else ""
    if not address.hosts:
        return f"redis+socket://{login}{quote(address.socket_path)}?virtual_host={address.db}"
    scheme = "sentinel" if address.primary_name else "redis"
    return ";".join(
        f"{scheme}://{login}{f'[{host}]' if ':' in host else host}:{port}/{address.db}"
        for host, port in address.hosts
    )
