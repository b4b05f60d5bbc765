"""The Celery app. Celery only delivers a run's id; Redis decides what becomes of it."""

from typing import Any

import celery

from ..capabilities.settings import Settings
from .store import TIMEOUT_S, redis_url

TASK = "deskhand.attempt"
"""As in `lua/_queue.lua`, which sends the messages."""


def make_app(settings: Settings) -> Any:
    url = redis_url(settings)
    if url.startswith("unix://"):
        url = url.replace("unix://", "redis+socket://", 1).replace("db=", "virtual_host=")
    if url.startswith("rediss://") and "ssl_cert_reqs" not in url:
        # By default kombu does not check the certificate.
        url += f"{'&' if '?' in url else '?'}ssl_cert_reqs=required"
    app: Any = celery.Celery("deskhand", set_as_current=False)
    app.conf.update(
        # Unlike `broker_url`, these two are not overridden by another project's CELERY_BROKER_URL.
        broker_read_url=url,
        broker_write_url=url,
        broker_url=url,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            # The keeper sends again what is lost, so kombu need not keep a copy of each message.
            "ack_emulation": False,
            "socket_timeout": TIMEOUT_S,
            "socket_connect_timeout": TIMEOUT_S,
            "socket_keepalive": True,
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
