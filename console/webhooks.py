"""Sends webhooks, signed as Standard Webhooks describes. Unsent ones wait in Redis."""

import asyncio
import base64
import hmac
import json
import ssl
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta

import httpx
import structlog

from ..broker.accounts.webhooks import SignedWebhook, Webhook, WebhookDelivery
from ..broker.errors import NotFound
from ..broker.store import new_id
from ..broker.views import BatchNotice, Notice, RaisedAlert
from ..capabilities.errors import DeskhandError
from .services import Backend

RETRY_AFTER_S = (2, 10, 60, 300, 1800, 7200, 18_000, 36_000, 36_000)
TIMEOUT_S = 10
_MAX_IN_FLIGHT = 50
_IDLE_S = 0.25
_log = structlog.get_logger()


class WebhookSender:
    """Turns the broker's notices into webhook deliveries, and sends and retries them."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._name = new_id()
        self._sending: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        """Send webhooks until cancelled."""
        # An address that an admin set is called as it stands: no proxy, and no redirect.
        client = httpx.AsyncClient(verify=ssl.create_default_context(), trust_env=False)
        async with client:
            try:
                await asyncio.gather(
                    _forever(lambda: asyncio.to_thread(self._queue_deliveries)),
                    _forever(lambda: self._send_due(client)),
                )
            finally:
                for task in self._sending:
                    task.cancel()

    def _queue_deliveries(self) -> None:
        broker, webhooks = self._backend.broker, self._backend.webhooks
        notices = broker.notices.read(self._name, block_s=1)
        hooks = [signed.webhook for signed in webhooks.signed()] if notices else []
        for notice in notices:
            if not isinstance(notice, RaisedAlert):
                self._queue(notice, hooks)
            broker.notices.ack(notice.id)

    def _queue(self, notice: Notice | BatchNotice, hooks: list[Webhook]) -> None:
        of_run = isinstance(notice, Notice)
        event = f"run.{notice.kind}" if of_run else notice.kind.replace("_", ".")
        at = notice.at + timedelta(milliseconds=1)  # a notice's time is rounded down
        subscribed = [hook for hook in hooks if event in hook.events and hook.created_at <= at]
        if not subscribed:
            return
        if body := self._message(notice) if of_run else self._batch_message(notice):
            for hook in subscribed:
                delivery = WebhookDelivery(
                    id=f"msg_{notice.id}_{hook.id}", webhook=hook.id, body=body
                )
                self._backend.webhooks.schedule(delivery)

    def _batch_message(self, notice: BatchNotice) -> str:
        base = self._backend.settings.console_url
        data = {
            **notice.model_dump(exclude={"id", "at", "kind"}),
            "total": sum(notice.counts.values()),
            "url": base and f"{base.rstrip('/')}/batches/{notice.batch_id}",
        }
        at = notice.at.isoformat()
        return json.dumps({"type": "batch.finished", "timestamp": at, "data": data})

    def _message(self, notice: Notice) -> str | None:
        """A webhook's body. It holds no input, output or key: those need a token."""
        try:
            result = self._backend.broker.runs.result(notice.run_id)
        except NotFound:
            return None
        base = self._backend.settings.console_url
        is_current = result.status == notice.status
        data = {
            **result.model_dump(
                include={"run_id", "capability", "version", "app", "batch_id", "row"}
            ),
            "status": notice.status,
            "outcome": result.outcome if is_current else None,
            "error": result.error.code if is_current and result.error else None,
            "url": base and f"{base.rstrip('/')}/runs/{result.run_id}",
        }
        at = notice.at.isoformat()
        return json.dumps({"type": f"run.{notice.kind}", "timestamp": at, "data": data})

    async def _send_due(self, client: httpx.AsyncClient) -> None:
        webhooks, room = self._backend.webhooks, _MAX_IN_FLIGHT - len(self._sending)
        due = await asyncio.to_thread(webhooks.take_due, room, TIMEOUT_S + 5) if room else []
        if not due:
            await asyncio.sleep(_IDLE_S)
            return
        hooks = {hook.webhook.id: hook for hook in await asyncio.to_thread(webhooks.signed)}
        for delivery in due:
            if hook := hooks.get(delivery.webhook):
                task = asyncio.create_task(self._send(client, hook, delivery))
                self._sending.add(task)
                task.add_done_callback(self._sending.discard)
            else:
                await asyncio.to_thread(webhooks.remove_delivery, delivery)

    async def _send(
        self, client: httpx.AsyncClient, hook: SignedWebhook, due: WebhookDelivery
    ) -> None:
        headers = signed_headers(hook.secret, due)
        try:
            async with (
                asyncio.timeout(TIMEOUT_S),
                client.stream(
                    "POST", hook.webhook.url, content=due.body, headers=headers, timeout=None
                ) as reply,
            ):
                accepted, answer = reply.is_success, f"HTTP {reply.status_code}"
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, UnicodeError) as error:
            accepted, answer = False, type(error).__name__
        try:
            await asyncio.to_thread(self._record_reply, due, accepted, answer)
        except DeskhandError as error:
            _log.warning("A webhook will be sent again.", reason=str(error))

    def _record_reply(self, delivery: WebhookDelivery, accepted: bool, answer: str) -> None:
        webhooks = self._backend.webhooks
        if not accepted and delivery.failures < len(RETRY_AFTER_S):
            again = delivery.model_copy(update={"failures": delivery.failures + 1})
            webhooks.schedule(again, RETRY_AFTER_S[delivery.failures])
        else:
            if not accepted:
                lists = self._backend.broker.lists
                lists.record("webhook_given_up", delivery.webhook, None, f"{delivery.id}: {answer}")
            webhooks.remove_delivery(delivery, given_up=not accepted)
        webhooks.record_answer(
            delivery.webhook, f"{answer} at {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
        )


async def _forever(work: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await work()
        except Exception as error:  # whatever it is, later messages must still go out
            reason = str(error) if isinstance(error, DeskhandError) else type(error).__name__
            _log.warning("Webhooks are held up.", reason=reason)
            await asyncio.sleep(2)


def signed_headers(secret: str, delivery: WebhookDelivery) -> dict[str, str]:
    """The headers of a delivery, with its HMAC-SHA256 signature."""
    now = str(int(time.time()))
    key = base64.b64decode(secret.removeprefix("whsec_"))
    signature = hmac.digest(key, f"{delivery.id}.{now}.{delivery.body}".encode(), "sha256")
    return {
        "content-type": "application/json",
        "webhook-id": delivery.id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
