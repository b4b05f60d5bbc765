"""Keeps a session to its profile's origins.

Chromium is given this local proxy, which refuses every request, and only the allowed origins bypass
it. Unlike interception, that covers redirects, WebSockets and workers, and leaves the HTTP cache
on. If the profile has its own proxy, certificate authority or client certificate, nothing bypasses
this proxy, and it forwards the allowed traffic itself.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from urllib.parse import urlsplit

import h11

from ....capabilities.policy.urls import origin
from .certificate import proxy_certificate
from .config import NetworkConfig

Reader = asyncio.StreamReader
Writer = asyncio.StreamWriter
Events = AsyncIterator[h11.Event]
_END = b"\r\n\r\n"
_REFUSAL = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close" + _END
_HEAD_LIMIT = 4 << 20
_HOP_HEADERS = (b"connection", b"proxy-connection", b"keep-alive")
_BROKEN_CONNECTION = (OSError, EOFError, ValueError, asyncio.LimitOverrunError, h11.ProtocolError)


class OriginProxy:
    """One session's HTTP proxy on loopback."""

    def __init__(self, config: NetworkConfig) -> None:
        self._config = config
        self._forwards = bool(config.proxy or config.ends_tls)
        self._server: asyncio.Server | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self.address = ""
        self.last_failure = ""
        """Why forwarding last failed. Chromium sees only a closed connection."""

    async def open(self) -> None:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0, limit=_HEAD_LIMIT)
        self.address = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    @property
    def bypass(self) -> str:
        direct = () if self._forwards else sorted(self._config.origins)
        sockets = (place.replace("http", "ws", 1) for place in direct)
        # Without the first rule, every loopback address would bypass the proxy too.
        return ",".join(("<-loopback>", *direct, *sockets))

    def close(self) -> None:
        if self._server:
            self._server.close()
        for task in self._tasks:
            task.cancel()

    def _accept(self, reader: Reader, writer: Writer) -> None:
        task = asyncio.create_task(self._serve(reader, writer))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, reader: Reader, writer: Writer) -> None:
        with contextlib.closing(writer), contextlib.suppress(*_BROKEN_CONNECTION):
            events = _request_events(reader)
            request = await anext(events)
            if not isinstance(request, h11.Request):
                return
            target, tunnel = request.target.decode(), request.method == b"CONNECT"
            places = (f"https://{target}", f"http://{target}") if tunnel else (target,)
            place = next((p for p in map(origin, places) if p in self._config.origins), None)
            if place is None or not self._forwards:
                writer.write(_REFUSAL)
                return
            try:
                await self._forward(place, request, events, reader, writer)
            except OSError as error:
                self.last_failure = str(error)

    async def _forward(
        self, place: str, request: h11.Request, body: Events, reader: Reader, writer: Writer
    ) -> None:
        app, proxy = urlsplit(place), self._config.proxy
        hop = proxy or app
        upstream_reader, upstream_writer = await asyncio.open_connection(
            hop.hostname, hop.port or 80, limit=_HEAD_LIMIT
        )
        with contextlib.closing(upstream_writer):
            if request.method != b"CONNECT":
                await _send(_single_use(request, to_proxy=proxy is not None), body, upstream_writer)
                while (reply := await upstream_reader.readuntil(_END)).split()[1].startswith(b"1"):
                    pass
                writer.write(_closing(reply))
                await _until_one_ends(
                    _copy(upstream_reader, writer), asyncio.create_task(reader.read(1))
                )
                return
            reply = b"HTTP/1.1 200 OK" + _END
            if proxy:
                # Chromium supplies the proxy's password, so other local users can't borrow it here.
                await _send(request, body, upstream_writer)
                reply = await upstream_reader.readuntil(_END)
                if reply.split()[1] != b"200":
                    writer.write(_closing(reply, b"content-length", b"transfer-encoding"))
                    return
            if self._config.ends_tls and app.scheme == "https":
                # The app's certificate is checked on the connection that carries the traffic.
                await upstream_writer.start_tls(
                    self._config.ssl_context(), server_hostname=app.hostname
                )
                context = proxy_certificate()
                writer.write(reply)
                await writer.start_tls(context)
            else:
                writer.write(reply)
            await _until_one_ends(_copy(reader, upstream_writer), _copy(upstream_reader, writer))


async def _request_events(reader: Reader) -> Events:
    """The head, body and end of the first request on a connection."""
    parser = h11.Connection(h11.SERVER, max_incomplete_event_size=_HEAD_LIMIT)
    while parser.their_state in (h11.IDLE, h11.SEND_BODY):
        event = parser.next_event()
        if isinstance(event, h11.Event):
            yield event
        else:
            parser.receive_data(await reader.read(1 << 16))


async def _send(request: h11.Request, body: Events, writer: Writer) -> None:
    connection = h11.Connection(h11.CLIENT)
    writer.write(connection.send(request))
    async for event in body:
        writer.write(connection.send(event) or b"")


def _single_use(request: h11.Request, *, to_proxy: bool) -> h11.Request:
    """Add `Connection: close`: a second request on the connection could name another origin."""
    target = request.target if to_proxy else b"/" + request.target.split(b"/", 3)[3]
    headers = [h for h in request.headers.raw_items() if h[0].lower() not in _HOP_HEADERS]
    headers.append((b"Connection", b"close"))
    return h11.Request(method=request.method, target=target, headers=headers)


def _closing(head: bytes, *dropped: bytes) -> bytes:
    """Add `Connection: close` to a reply's head. h11 would reject the malformed headers of old
    servers, which Chromium accepts, so replies are passed on as bytes."""
    dropped += _HOP_HEADERS
    lines = head.removesuffix(_END).split(b"\r\n")
    kept = [line for line in lines if line.partition(b":")[0].lower() not in dropped]
    return b"\r\n".join([*kept, b"Connection: close"]) + _END


def _copy(source: Reader, sink: Writer) -> asyncio.Task[None]:
    async def copy() -> None:
        with contextlib.suppress(OSError):
            while data := await source.read(1 << 16):
                sink.write(data)
                await sink.drain()

    return asyncio.create_task(copy())


async def _until_one_ends(*tasks: asyncio.Task[object]) -> None:
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
