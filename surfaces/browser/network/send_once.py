"""Sends a tracked request in Chromium's place, once.

When a connection that was used before closes without a reply, Chromium sends the request again,
below anything that can intercept it. Here each request has a new connection and a single try.
"""

import base64
import ssl
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpcore
import httpx

from ....capabilities.policy.urls import origin
from ....capabilities.runs.result import Fault
from ....capabilities.values.convert import MAX_FILE_BYTES
from ..cdp.connection import Json
from .config import NetworkConfig, unreachable

_CONNECT_S = 10
# They describe the reply on the wire, not the decoded one that the page gets.
_WIRE_HEADERS = (b"content-encoding", b"content-length", b"transfer-encoding", b"connection")
_FAILURES = (
    httpcore.NetworkError, httpcore.ProtocolError, httpcore.ProxyError, httpcore.TimeoutException,
    httpcore.UnsupportedProtocol, httpx.HTTPError, httpx.InvalidURL, OSError,
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class HttpReply:
    """The app's whole answer, decoded."""

    status: int
    headers: list[Json]
    body: bytes


class _HeldBack(Exception):
    pass


class _GatedStream(httpcore.AsyncNetworkStream):
    """A connection on which no byte of the request is written unless `release` says so.

    With TLS, the plain stream carries only a proxy's CONNECT, so the encrypted stream is gated.
    """

    def __init__(
        self, inner: httpcore.AsyncNetworkStream, release: Callable[[], bool], *, awaits_tls: bool
    ) -> None:
        self._inner = inner
        self._release = release
        self._must_ask = not awaits_tls

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if self._must_ask and not self._release():
            raise _HeldBack
        self._must_ask = False
        await self._inner.write(buffer, timeout)

    async def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.AsyncNetworkStream:
        secured = await self._inner.start_tls(ssl_context, server_hostname, timeout)
        return _GatedStream(secured, self._release, awaits_tls=False)

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return await self._inner.read(max_bytes, timeout)

    async def aclose(self) -> None:
        await self._inner.aclose()

    def get_extra_info(self, info: str) -> Any:
        return self._inner.get_extra_info(info)


class _GatedBackend(httpcore.AsyncNetworkBackend):
    def __init__(self, release: Callable[[], bool], *, tls: bool) -> None:
        self._release = release
        self._tls = tls

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        network: Any = httpcore.AnyIOBackend()
        stream = await network.connect_tcp(host, port, timeout, local_address, socket_options)
        return _GatedStream(stream, self._release, awaits_tls=self._tls)


def body_of(request: Json) -> bytes:
    """As much of a paused request's body as Chromium handed over."""
    parts: list[Json] = request.get("postDataEntries", [])
    return b"".join(base64.b64decode(part.get("bytes", "")) for part in parts)


async def send_once(
    config: NetworkConfig, request: Json, body: bytes, release: Callable[[], bool]
) -> HttpReply | None:
    """`release` is asked with the connection open, just before the first byte. None if refused."""
    try:
        return await _send(config, _outgoing(config, request, body), release)
    except _HeldBack:
        return None
    except _FAILURES as error:
        # The messages of these two errors can quote the address or a header, which may be secret.
        quotes = isinstance(error, httpx.InvalidURL | httpcore.LocalProtocolError)
        reason = type(error).__name__ if quotes or not str(error) else str(error)
        raise unreachable(request["url"], reason) from None


def _outgoing(config: NetworkConfig, request: Json, body: bytes) -> httpcore.Request:
    parts: list[Json] = request.get("postDataEntries", [])
    if request.get("hasPostData") and not (parts and all("bytes" in part for part in parts)):
        raise Fault(
            "app_error",
            "The request was not sent: the browser did not hand over all of its body. "
            "Attach files with an upload step.",
        )
    headers = httpx.Headers({"Accept-Language": "en-US,en;q=0.9", "Accept-Encoding": "gzip"})
    headers.update([(name.encode(), value.encode()) for name, value in request["headers"].items()])
    headers.setdefault("Cache-Control", "no-cache")
    if config.http_auth and origin(request["url"]) == config.home:
        token = base64.b64encode(":".join(config.http_auth).encode()).decode()
        headers.setdefault("Authorization", f"Basic {token}")
    built = httpx.Request(request["method"], request["url"], headers=headers, content=body)
    # Keep the path exactly as Chromium encoded it; httpx would escape some characters again.
    address = urlsplit(str(request["url"]))
    target = address.path + (f"?{address.query}" if address.query else "")
    url = httpcore.URL(
        scheme=built.url.raw_scheme,
        host=built.url.raw_host,
        port=built.url.port,
        target=target.encode(),
    )
    extensions = {"timeout": {"connect": _CONNECT_S}}
    return httpcore.Request(
        built.method, url, headers=built.headers.raw, content=body, extensions=extensions
    )


async def _send(
    config: NetworkConfig, outgoing: httpcore.Request, release: Callable[[], bool]
) -> HttpReply:
    tls, proxy = outgoing.url.scheme == b"https", None
    if config.proxy:
        auth = config.proxy_auth and (config.proxy_auth[0].encode(), config.proxy_auth[1].encode())
        proxy = httpcore.Proxy(origin(config.proxy.geturl()) or "", auth=auth)
    async with httpcore.AsyncConnectionPool(
        ssl_context=config.ssl_context() if tls else _empty_ssl_context(),
        proxy=proxy,
        retries=0,
        network_backend=_GatedBackend(release, tls=tls),
    ) as pool:
        raw = await pool.handle_async_request(outgoing)
        body = bytearray()
        decoding = httpx.Response(raw.status, headers=raw.headers, content=raw.aiter_stream())
        async for chunk in decoding.aiter_bytes():
            body += chunk
            if len(body) > MAX_FILE_BYTES:
                limit = MAX_FILE_BYTES >> 20
                raise Fault("limit_exceeded", f"The app's reply is larger than {limit} MB.")
    headers = [
        {"name": name.decode("latin-1"), "value": value.decode("latin-1")}
        for name, value in raw.headers
        if name.lower() not in _WIRE_HEADERS
    ]
    return HttpReply(raw.status, headers, bytes(body))


@cache
def _empty_ssl_context() -> ssl.SSLContext:
    """For plain HTTP, to save the time of loading the system's certificate authorities."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
