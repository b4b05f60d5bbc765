"""The one window of an in-memory session: its page, its navigation and its dialog."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from ...capabilities.runs.live_view import Dialog
from ..protocol import DialogAnswer, Request
from .network import HeldBack, Network
from .nodes import text
from .page import MemoryPage

_QUIET_S = 0.05
"""How long a page that has changed must stay as it is before it counts as settled."""


class Window:
    """Loads pages, and says when the screen has changed or come to rest."""

    def __init__(self, network: Network, patience_s: float) -> None:
        self.network = network
        self._patience_s = patience_s
        self._loop = asyncio.get_running_loop()
        self._tasks: dict[asyncio.Task[None], None] = {}
        self._waiters: list[asyncio.Future[None]] = []
        self._stirred_at = 0.0
        self._on_accept: Callable[[str | None], object] | None = None
        self.page = MemoryPage(self, Request("GET", "about:blank"))
        self.loads = 0
        self.changes = 0
        self.navigating: Request | None = None
        self.unreachable = False
        """The latest navigation got no answer."""
        self.dialog: Dialog | None = None
        """One that waits for a person."""

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        self._tasks[task] = None
        task.add_done_callback(self._tasks.pop)

    def navigate(self, request: Request) -> None:
        self.navigating = request
        self.spawn(self._load(request))

    def clear(self) -> None:
        self.navigating, self.dialog, self.unreachable = None, None, False
        self._replace(MemoryPage(self, Request("GET", "about:blank")))

    def close(self) -> None:
        self.clear()
        for task in list(self._tasks):
            task.cancel()

    def open_dialog(self, dialog: Dialog, on_accept: Callable[[str | None], object] | None) -> None:
        gate = self.network.gate
        answer = gate.dialog(dialog) if gate else DialogAnswer(accept=False)
        if answer is None:
            self.dialog, self._on_accept = dialog, on_accept
        elif answer.accept and on_accept:
            on_accept(answer.text)

    def answer_dialog(self, answer: DialogAnswer) -> None:
        on_accept, self._on_accept, self.dialog = self._on_accept, None, None
        self.page.run(lambda: answer.accept and on_accept and on_accept(answer.text), by_input=True)

    def stir(self) -> None:
        self._stirred_at = self._loop.time()
        self.changes += 1
        for waiter in self._waiters:
            _wake(waiter)

    def busy_for(self) -> float:
        """Seconds until the page counts as settled, if nothing more happens."""
        until = self._stirred_at + _QUIET_S
        for began in self.page.fetches.values():
            until = max(until, began + self._patience_s)
        return max(0, until - self._loop.time())

    async def wait(self, timeout_s: float | None = None) -> None:
        """Until the next change."""
        waiter: asyncio.Future[None] = self._loop.create_future()
        timer = None if timeout_s is None else self._loop.call_later(timeout_s, _wake, waiter)
        self._waiters.append(waiter)
        try:
            await waiter
        finally:
            self._waiters.remove(waiter)
            if timer:
                timer.cancel()

    async def _load(self, request: Request) -> None:
        try:
            last, response = await self.network.send(request)
        except HeldBack:
            if self.navigating is request:
                self.navigating = None
                self.stir()
            return
        if self.navigating is not request:
            return
        self.navigating, self.unreachable = None, response is None
        page = MemoryPage(self, last, response and response.status)
        self._replace(page)
        if response:
            render = response.render
            page.run(lambda: render(page) if render else page.show(text(response.text)))

    def _replace(self, page: MemoryPage) -> None:
        self.page.close()
        self.page = page
        self.loads += 1
        self.stir()


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)
