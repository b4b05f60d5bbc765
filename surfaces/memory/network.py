"""The way from a page to its app: past the gate and the cache."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol
from urllib.parse import urljoin

from ..protocol import Request, RequestGate, SocketEvent

if TYPE_CHECKING:
    from .page import MemoryPage

FRAME = "FRAME"
"""The method under which an app gets a WebSocket's frame. Its response's text is the reply."""


@dataclass(frozen=True, slots=True)
class Response:
    """An app's answer."""

    status: int = 200
    text: str = ""
    """What a script gets, and what a window shows if there is no `render`."""
    render: Callable[["MemoryPage"], object] | None = None
    """Builds the page, and starts its scripts."""
    location: str | None = None
    """Redirects there, with a GET."""
    max_age_s: float = 0


class App(Protocol):
    """The server's side of an in-memory app."""

    async def serve(self, request: Request) -> Response | None:
        """None drops the connection. It runs to its end even if the session is gone by then."""
        ...


class HeldBack(Exception):
    """The request never left."""


class Network:
    """One session's requests."""

    def __init__(self, app: App, *, gated: bool) -> None:
        self._app = app
        self._gated = gated
        self._loop = asyncio.get_running_loop()
        self._cache: dict[str, tuple[float, Response]] = {}
        self.gate: RequestGate | None = None
        """None between attempts."""
        self.fresh = False
        self.connect_s: Callable[[Request], float] = lambda _: 0
        """How long a request takes from being admitted to being ready to leave."""

    def remember(self, url: str, response: Response) -> None:
        """Put a response in the cache, if it allows that."""
        if response.max_age_s:
            self._cache[url] = (self._loop.time() + response.max_age_s, response)

    async def send(self, request: Request) -> tuple[Request, Response | None]:
        """Follows redirects, and returns the last request with its response."""
        while (response := await self._send_one(request)) and response.location:
            url = urljoin(request.url, response.location)
            request = Request("GET", url, request.kind, redirect_of=request)
        return request, response

    def report(self, event: SocketEvent) -> bool:
        """False if the session may send nothing now."""
        if self._gated and self.gate:
            self.gate.socket(event)
        return self.gate is not None or not self._gated

    def deliver(self, request: Request) -> "asyncio.Future[Response | None]":
        return asyncio.shield(self._loop.create_task(self._app.serve(request)))

    async def _send_one(self, request: Request) -> Response | None:
        if not self._gated:
            return self._cached(request) or await self._as_a_browser(request)
        gate = self.gate
        if gate is None or not await gate.admit(request):
            raise HeldBack
        if not gate.tracks(request):
            if cached := self._cached(request):
                return cached
            await self._connect(gate, request)
            return await self._as_a_browser(request)
        response = None
        try:
            await self._connect(gate, request)
            response = await self.deliver(request)
        finally:
            gate.answered(request, response and response.status)
        return response

    async def _connect(self, gate: RequestGate, request: Request) -> None:
        if delay_s := self.connect_s(request):
            await asyncio.sleep(delay_s)
        if self.gate is not gate or not gate.release(request):
            raise HeldBack

    def _cached(self, request: Request) -> Response | None:
        if self.fresh or request.method != "GET":
            return None
        until, response = self._cache.get(request.url, (0, None))
        return response if self._loop.time() < until else None

    async def _as_a_browser(self, request: Request) -> Response | None:
        response = await self.deliver(request)
        if response is None and self._gated:
            # As Chromium does when a connection closes with no reply, unseen by any gate.
            response = await self.deliver(request)
        if response and request.method == "GET":
            self.remember(request.url, response)
        return response
