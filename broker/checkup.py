"""Whether a Redis is set up to keep our guarantees."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import redis
from redis.exceptions import NoPermissionError

from ..capabilities.errors import UsageError
from .store import PREFIX, TIMEOUT_S, Store

_SAFE = {
    "appendonly": ("yes", "a restart loses runs and intents"),
    "appendfsync": ("always", "a power cut may lose an intent, and its write be made again"),
    "maxmemory-policy": ("noeviction", "a full Redis drops runs"),
}


@dataclass(frozen=True, slots=True)
class Checkup:
    """What is wrong with a Redis, and what it would not let us check."""

    problems: list[str]
    warnings: list[str]


def check_redis(store: Store) -> Checkup:
    """A managed Redis often disables CONFIG, and an ACL user may lack INFO too."""
    config: dict[str, str] = {}
    info: dict[str, Any] = {}
    with store.translated():
        with suppress(redis.ResponseError):
            info = store.redis.info()
        with suppress(redis.ResponseError):
            config = store.redis.config_get(*_SAFE)
    if "aof_enabled" in info:
        config.setdefault("appendonly", "yes" if info["aof_enabled"] else "no")
    if "maxmemory_policy" in info:
        config.setdefault("maxmemory-policy", info["maxmemory_policy"])
    problems = [
        f"Redis has {name} {config[name]}, so {risk}. Set it to {value}."
        for name, (value, risk) in _SAFE.items()
        if config.get(name, value) != value
    ]
    warnings: list[str] = []
    if hidden := [f"{name} {value}" for name, (value, _) in _SAFE.items() if name not in config]:
        warnings.append(f"Redis does not show all its settings. Make sure of: {', '.join(hidden)}.")
    replicas: int | None = info.get("connected_slaves")
    if replicas and not store.replicas:
        warnings.append(
            "Redis has a replica, and a failover to it may lose an intent. Set "
            "DESKHAND_REDIS_REPLICAS to 1."
        )
    elif replicas is not None and replicas < store.replicas:
        problems.append(
            f"Redis has {replicas} of the {store.replicas} replicas that must confirm each change."
        )
    elif replicas and replicas == store.replicas:
        warnings.append("Redis has no replica to spare, so work stops if any of its servers does.")
    return Checkup(problems, warnings)


def require_channels(store: Store) -> None:
    """Celery and the live view need pub/sub, which a new ACL user has no right to."""
    with store.translated():
        try:
            store.redis.publish(f"{PREFIX}check", "")
            with store.redis.pubsub() as subscription:
                subscription.psubscribe(f"/{store.address.db}.celery.pidbox")
                subscription.get_message(timeout=TIMEOUT_S)
        except NoPermissionError:
            raise UsageError(
                "Redis's user in DESKHAND_REDIS_URL may not use channels, which workers need. "
                f"Run: ACL SETUSER {store.address.username or 'default'} allchannels +@pubsub"
            ) from None
