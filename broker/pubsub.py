"""Redis pub/sub. A message only prompts a fresh read, so a lost one costs nothing but time."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from contextlib import asynccontextmanager, contextmanager

from .store import BLOCK_S, PREFIX, TIMEOUT_S, Store

Message = tuple[str, str]
"""A channel, without the prefix, and the text sent on it."""
_POLL_S = 0.25
"""How soon a reader looks again if its Redis user may not subscribe."""


@contextmanager
def listening(store: Store, channel: str) -> Generator[Callable[[float], str | None]]:
    """Gives a function that waits up to some seconds for a message."""
    from redis.exceptions import NoPermissionError

    def receive(timeout_s: float) -> str | None:
        message = subscription.get_message(timeout=max(0, min(timeout_s, BLOCK_S)))
        return message["data"] if message and message["type"] == "message" else None

    with store.translated(), store.redis.pubsub() as subscription:
        try:
            subscription.subscribe(PREFIX + channel)
            # Wait for Redis to confirm the subscription, or a change just after the caller's read
            # could be missed.
            subscription.get_message(timeout=TIMEOUT_S)
            allowed = True
        except NoPermissionError:
            allowed = False
        yield receive if allowed else lambda timeout_s: time.sleep(max(0, min(timeout_s, _POLL_S)))


@asynccontextmanager
async def listening_async(
    store: Store, *channels: str
) -> AsyncGenerator[Callable[[float], Awaitable[Message | None]]]:
    async def receive(timeout_s: float) -> Message | None:
        message = await subscription.get_message(timeout=max(0, min(timeout_s, BLOCK_S)))
        if message and message["type"] == "message":
            return message["channel"].removeprefix(PREFIX), message["data"]
        return None

    client = store.address.client(asynchronous=True, **store.options)
    with store.translated():
        async with client as own, own.pubsub() as subscription:
            await subscription.subscribe(*(PREFIX + channel for channel in channels))
            for _ in channels:
                await subscription.get_message(timeout=TIMEOUT_S)
            yield receive


class Countdown:
    """The seconds left of a time-out. With None it never runs out."""

    def __init__(self, seconds: float | None) -> None:
        self._end = float("inf") if seconds is None else time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(0, self._end - time.monotonic())
