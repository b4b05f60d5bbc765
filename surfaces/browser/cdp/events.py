"""Waiting for a condition that DevTools events make true."""

import asyncio
import time
from collections.abc import Callable


class ChangeNotifier:
    """Wakes waiting tasks after each event in a session, so that they recheck their condition."""

    def __init__(self) -> None:
        self._waiters: set[asyncio.Future[None]] = set()
        self.changes = 0
        """Counts the events that may have changed the screen."""

    def notify(self, _cause: object = None) -> None:
        for waiter in self._waiters:
            _wake(waiter)

    def mark_changed(self) -> None:
        self.changes += 1
        self.notify()

    async def wait(self, timeout_s: float | None = None) -> None:
        loop = asyncio.get_running_loop()
        waiter: asyncio.Future[None] = loop.create_future()
        timer = None if timeout_s is None else loop.call_later(timeout_s, _wake, waiter)
        self._waiters.add(waiter)
        try:
            await waiter
        finally:
            self._waiters.discard(waiter)
            if timer:
                timer.cancel()

    async def until(self, holds: Callable[[], object], timeout_s: float | None = None) -> bool:
        end = None if timeout_s is None else time.monotonic() + timeout_s
        while not holds():
            left = None if end is None else end - time.monotonic()
            if left is not None and left <= 0:
                return False
            await self.wait(left)
        return True


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)
