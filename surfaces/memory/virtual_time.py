"""An event loop whose clock jumps to the next timer instead of waiting for it."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

_TURN_S = 1e-5
"""Each turn of the loop takes this long, so code that spins until a deadline does reach it."""


class Deadlock(Exception):
    """Every task waits, and no timer is left that could wake one."""


class _Selector:
    def __init__(self) -> None:
        self.now = 0.0

    def select(self, timeout: float | None) -> tuple[()]:
        if timeout is None:
            raise Deadlock("Every task waits, and no timer is set.")
        self.now += timeout + _TURN_S
        return ()


class VirtualLoop(asyncio.BaseEventLoop):
    """Has no sockets and no threads, so the same program always takes the same course."""

    def __init__(self) -> None:
        super().__init__()
        self._selector = _Selector()

    def time(self) -> float:
        return self._selector.now

    def _process_events(self, event_list: object) -> None: ...

    def _write_to_self(self) -> None: ...


def run(main: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, in virtual time. Tasks that are left over are cancelled."""
    loop = VirtualLoop()
    try:
        return loop.run_until_complete(main)
    finally:
        try:
            while left := asyncio.all_tasks(loop):
                for task in left:
                    task.cancel()
                loop.run_until_complete(asyncio.wait(left))
        finally:
            loop.close()
