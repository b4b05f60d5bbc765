"""An attempt's time, which stands still while a person is awaited."""

import asyncio
from collections.abc import AsyncGenerator, Generator
from contextlib import asynccontextmanager, contextmanager


class Clock:
    """Measures an attempt's working time, and enforces its deadlines."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._zero = self._loop.time()
        self._stopped_at = 0.0
        self._stops = 0
        self._limits: dict[asyncio.Timeout, float] = {}

    def now(self) -> float:
        """Seconds of work since the attempt began."""
        return (self._stopped_at if self._stops else self._loop.time()) - self._zero

    @asynccontextmanager
    async def limit(self, deadline: float) -> AsyncGenerator[None]:
        """Raise TimeoutError once `now()` passes the deadline."""
        async with asyncio.timeout_at(self._real(deadline)) as timeout:
            self._limits[timeout] = deadline
            try:
                yield
            finally:
                del self._limits[timeout]

    @contextmanager
    def stopped(self) -> Generator[None]:
        if not self._stops:
            self._stopped_at = self._loop.time()
        self._stops += 1
        self._reschedule()
        try:
            yield
        finally:
            self._stops -= 1
            if not self._stops:
                self._zero += self._loop.time() - self._stopped_at
            self._reschedule()

    def cut_short(self) -> None:
        """End every limit that is running, now."""
        self._limits = dict.fromkeys(self._limits, -1.0)
        self._reschedule()

    def _real(self, deadline: float) -> float | None:
        return None if self._stops and deadline >= 0 else self._zero + deadline

    def _reschedule(self) -> None:
        for timeout, deadline in self._limits.items():
            if not timeout.expired():
                timeout.reschedule(self._real(deadline))
