"""Webhook addresses, and the messages that are still to be delivered to them.

dh1:console:webhooks     hash   id -> sealed webhook, with its secret
dh1:console:answers      hash   id -> how its last delivery went
dh1:console:deliveries   hash   id -> sealed delivery, until it is made or given up
dh1:console:due          zset   a delivery's id, by when it is next tried
dh1:console:failing:ID   set    a webhook's deliveries that have failed, and will be tried again
dh1:console:given_up     hash   id -> how many of its deliveries were given up
"""

import base64
import re
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Literal

from ...capabilities.errors import UsageError
from ...capabilities.model.base import Model
from ...capabilities.policy.urls import origin
from ..errors import NotFound
from ..runs.lists import Lists
from ..store import PREFIX, Store, checked_id, new_id

EventType = Literal["run.finished", "run.needs_person", "batch.finished"]
_DEFAULT_EVENTS: tuple[EventType, ...] = ("run.finished", "run.needs_person")
MAX_WEBHOOKS = 20
_PASSWORD = re.compile(r"^(\w+://)[^/?#]*@")
_FAILING, _GIVEN_UP = f"{PREFIX}console:failing:", f"{PREFIX}console:given_up"

_HOOKS, _ANSWERS, _DELIVERIES, _DUE = (
    f"{PREFIX}console:{name}" for name in ("webhooks", "answers", "deliveries", "due")
)


class Webhook(Model):
    """An address that is told of events, without its signing secret."""

    id: str
    url: str
    events: tuple[EventType, ...]
    created_at: datetime
    last_answer: str | None = None
    failing: int = 0
    """Messages that have failed, and will be tried again."""
    given_up: int = 0


class SignedWebhook(Model):
    """A webhook with the secret that signs its messages."""

    schema_version: int = 1
    webhook: Webhook
    secret: str
    """`whsec_` and the signing key in base64."""


class WebhookDelivery(Model):
    """One message for one webhook, kept until it is delivered or given up."""

    schema_version: int = 1
    id: str
    webhook: str
    body: str
    failures: int = 0


class Webhooks:
    """Stores webhooks and their pending deliveries. The console sends and signs them."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(
        self, url: str, events: Iterable[EventType] = (), by: str | None = None
    ) -> SignedWebhook:
        """Register a webhook. With no `events`, it gets those of runs."""
        if origin(url) is None or len(url) > 2000 or not url.isprintable() or " " in url:
            raise UsageError("A webhook's address is a URL that begins with https:// or http://.")
        if len(self.signed()) >= MAX_WEBHOOKS:
            raise UsageError(f"There may be {MAX_WEBHOOKS} webhooks at most. Remove one first.")
        wanted: tuple[EventType, ...] = tuple(dict.fromkeys(events)) or _DEFAULT_EVENTS
        created_at = datetime.fromtimestamp(self._now(), UTC)
        hook = SignedWebhook(
            webhook=Webhook(id=new_id(), url=url, events=wanted, created_at=created_at),
            secret="whsec_" + base64.b64encode(secrets.token_bytes(32)).decode(),
        )
        # Audit first, since that call also refuses a wrong key. Only the origin is logged, because
        # a URL's path may hold a secret.
        Lists(self._store).record("webhook_added", hook.webhook.id, by, origin(url) or "")
        with self._store.translated():
            self._store.redis.hset(_HOOKS, hook.webhook.id, self._sealed(hook))
        return hook

    def remove(self, webhook_id: str, by: str | None = None) -> None:
        with self._store.translated():
            if not self._store.redis.hdel(_HOOKS, checked_id(webhook_id, "webhook")):
                raise NotFound(f"There is no webhook {webhook_id}.")
            self._store.redis.hdel(_ANSWERS, webhook_id)
            self._store.redis.hdel(_GIVEN_UP, webhook_id)
        Lists(self._store).record("webhook_removed", webhook_id, by)

    def all(self) -> list[Webhook]:
        """Each with how its deliveries go, and with no password in its address."""
        hooks = sorted((hook.webhook for hook in self.signed()), key=lambda hook: hook.created_at)
        redis = self._store.redis
        with self._store.translated():
            return [
                hook.model_copy(
                    update={
                        "url": _PASSWORD.sub(r"\1***@", hook.url),
                        "last_answer": redis.hget(_ANSWERS, hook.id),
                        "failing": redis.scard(_FAILING + hook.id),
                        "given_up": int(redis.hget(_GIVEN_UP, hook.id) or 0),
                    }
                )
                for hook in hooks
            ]

    def signed(self) -> list[SignedWebhook]:
        with self._store.translated():
            found: list[str] = self._store.redis.hvals(_HOOKS)
        return [SignedWebhook.model_validate_json(self._opened(sealed)) for sealed in found]

    def schedule(self, delivery: WebhookDelivery, in_s: float = 0) -> None:
        """Schedule a delivery, or its next try, for `in_s` seconds from now."""
        due = {delivery.id: self._now() + in_s}
        with self._store.translated():
            both = self._store.redis.pipeline()
            if delivery.failures:
                both.sadd(_FAILING + delivery.webhook, delivery.id)
            both.hset(_DELIVERIES, delivery.id, self._sealed(delivery)).zadd(_DUE, due).execute()

    def take_due(self, limit: int, for_s: float) -> list[WebhookDelivery]:
        """Take the deliveries that are due. Each is due again after `for_s`, in case this
        console dies."""
        now = self._now()

        def take(both: Any) -> None:
            ids: list[str] = both.zrangebyscore(_DUE, "-inf", now, 0, limit)
            both.multi()
            if ids:
                both.zadd(_DUE, dict.fromkeys(ids, now + for_s)).hmget(_DELIVERIES, ids)

        with self._store.translated():
            replies: list[Any] = self._store.redis.transaction(take, _DUE)
        found: list[str | None] = replies[-1] if replies else []
        return [
            WebhookDelivery.model_validate_json(self._opened(sealed)) for sealed in found if sealed
        ]

    def remove_delivery(self, delivery: WebhookDelivery, *, given_up: bool = False) -> None:
        """Remove a delivery that has been made or given up."""
        with self._store.translated():
            both = self._store.redis.pipeline()
            if given_up:
                both.hincrby(_GIVEN_UP, delivery.webhook)
            both.srem(_FAILING + delivery.webhook, delivery.id)
            both.hdel(_DELIVERIES, delivery.id).zrem(_DUE, delivery.id).execute()

    def record_answer(self, webhook_id: str, answer: str) -> None:
        with self._store.translated():
            self._store.redis.hset(_ANSWERS, webhook_id, answer)

    def _now(self) -> float:
        with self._store.translated():
            seconds, microseconds = self._store.redis.time()
        return seconds + microseconds / 1e6

    def _sealed(self, model: Model) -> str:
        return self._store.cipher.seal(model.model_dump_json(), "webhooks")

    def _opened(self, sealed: str) -> str:
        return self._store.cipher.open(sealed, "webhooks")
