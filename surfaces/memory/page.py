"""One loaded page, and all that its scripts can do."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlencode, urljoin

from ...capabilities.runs.live_view import Dialog
from ...capabilities.values.text import folded
from ..protocol import Request, RequestKind, SocketEvent, Timer
from .network import FRAME, HeldBack, Response
from .nodes import FIELDS, Handler, Node, visible_text, walk

if TYPE_CHECKING:
    from .window import Window

_join = lru_cache(maxsize=1024)(urljoin)


@dataclass(slots=True, eq=False)
class _Timer:
    set_at: float
    due_at: float
    by_input: bool
    fired: bool


class MemoryPage:
    """Its scripts are plain callbacks. None of them runs once another page has replaced it."""

    def __init__(self, window: "Window", request: Request, status: int | None = None) -> None:
        self._window = window
        self._loop = asyncio.get_running_loop()
        self._request = request
        self._loaded_at = self._loop.time()
        self._timers: list[_Timer] = []
        self._sockets: list[str] = []
        self._in_input = False
        self.url = request.url
        self.status = status
        self.title = ""
        self.nodes: list[Node] = []
        self.focus: Node | None = None
        self.on_key: dict[str, Handler] = {}
        """By chord, as in `Enter`."""
        self.invalid: str | None = None
        self.fetches: dict[Request, float] = {}
        """Those that are open, each with the time that it began."""
        self.closed = False

    @cached_property
    def visible(self) -> list[Node]:
        return list(walk(self.nodes))

    @cached_property
    def folded_text(self) -> str:
        return folded(visible_text(self.nodes))

    def show(self, *nodes: Node) -> None:
        """Replace all that the page shows."""
        self.nodes = list(nodes)

    def values(self) -> dict[str, str]:
        """What the visible fields hold, by label."""
        return {node.name: node.value for node in walk(self.nodes) if node.role in FIELDS}

    def absolute(self, url: str) -> str:
        return _join(self.url, url)

    def go(self, url: str) -> None:
        self._window.navigate(Request("GET", self.absolute(url)))

    def reload(self) -> None:
        """Sends the page's own request again, be it a POST."""
        self._window.navigate(Request(self._request.method, self.url, body=self._request.body))

    def passes_checks(self) -> bool:
        """The browser's own check of a form's fields."""
        messages = (node.check(node.value) for node in walk(self.nodes) if node.check)
        self.invalid = next(filter(None, messages), None)
        return self.invalid is None

    def submit(self, method: str, url: str) -> None:
        """Send the page's fields as a form."""
        if self.passes_checks():
            self._window.navigate(self._request_for(method, url, self.values(), "page"))

    def fetch(
        self,
        method: str,
        url: str,
        data: Mapping[str, str] | None = None,
        then: Callable[[Response | None], object] | None = None,
        kind: RequestKind = "fetch",
    ) -> None:
        """`then` gets None if the request failed."""
        request = self._request_for(method, url, data, kind)
        if kind != "asset":
            self.fetches[request] = self._loop.time()

        async def exchange() -> None:
            try:
                _, response = await self._window.network.send(request)
            except HeldBack:
                response = None
            self.fetches.pop(request, None)
            self.run(lambda: then and then(response))

        self._window.spawn(exchange())

    def set_timer(self, delay_s: float, handler: Handler, *, repeat: bool = False) -> None:
        def start(by_input: bool, fired: bool) -> None:
            now = self._loop.time()
            timer = _Timer(now, now + delay_s, by_input, fired)
            self._timers.append(timer)
            self._loop.call_later(delay_s, fire, timer)

        def fire(timer: _Timer) -> None:
            self._timers.remove(timer)
            if repeat and not self.closed:
                start(timer.by_input, True)
            self.run(handler, by_input=timer.by_input)

        start(self._in_input, False)

    def dialog(
        self,
        kind: Literal["alert", "confirm", "prompt"],
        text: str,
        on_accept: Callable[[str | None], object] | None = None,
    ) -> None:
        """`on_accept` gets what was entered in a prompt."""
        self._window.open_dialog(Dialog(kind=kind, text=text), on_accept)

    def open_socket(self, url: str, on_message: Callable[[str], object]) -> Callable[[str], None]:
        """Returns the function that sends a frame."""
        network, url = self._window.network, self.absolute(url)
        self._sockets.append(url)
        network.report(SocketEvent(self._socket_id(url), "opened", url))

        async def receive(reply: asyncio.Future[Response | None]) -> None:
            if (response := await reply) and not self.closed:
                network.report(SocketEvent(self._socket_id(url), "received", url))
                self.run(lambda: on_message(response.text))

        def send(text: str) -> None:
            if network.report(SocketEvent(self._socket_id(url), "sent", url, text)):
                reply = network.deliver(Request(FRAME, url, "fetch", text.encode()))
                self._window.spawn(receive(reply))

        return send

    def run(self, handler: Handler | None, *, by_input: bool = False) -> None:
        """Run a script, and tell the window that the page may have changed."""
        if self.closed:
            return
        if handler is not None:
            self._in_input = by_input
            try:
                handler()
            finally:
                self._in_input = False
        vars(self).pop("visible", None)
        vars(self).pop("folded_text", None)
        self._window.stir()

    def timers(self) -> list[Timer]:
        now = self._loop.time()
        return [
            Timer(
                now - t.set_at, max(0, t.due_at - now), now - self._loaded_at, t.by_input, t.fired
            )
            for t in self._timers
        ]

    def close(self) -> None:
        self.closed = True
        while self._sockets:
            url = self._sockets.pop()
            self._window.network.report(SocketEvent(self._socket_id(url), "closed", url))

    def _socket_id(self, url: str) -> str:
        return f"{self._loaded_at} {url}"

    def _request_for(
        self, method: str, url: str, data: Mapping[str, str] | None, kind: RequestKind
    ) -> Request:
        url, encoded = self.absolute(url), urlencode(data) if data else ""
        if method == "GET":
            return Request(method, f"{url}?{encoded}" if encoded else url, kind)
        return Request(method, url, kind, encoded.encode())
