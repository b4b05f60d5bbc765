"""Sends a tracked request in Chromium's place, once.

When a connection that was used before closes without a reply, Chromium sends the request again,
below anything that can intercept it. Here each request has a new connection and a single try.
Only a 401 that challenges it to authenticate, which says that it was not carried out, makes it go
again.
"""

import asyncio
import base64
import ssl
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus
from typing import Any, cast
from urllib.parse import urlsplit

import httpcore
import httpx

from ....capabilities.policy.urls import origin
from ....capabilities.runs.result import Fault
from ....capabilities.values.convert import MAX_FILE_BYTES
from ..cdp.connection import Json
from .challenges import Answers, Challenge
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


@dataclass(slots=True)
class _Permit:
    """Asks `release` once for each sending."""

    release: Callable[[], bool]
    given: bool = False

    def require(self) -> None:
        if not self.given and not self.release():
            raise _HeldBack
        self.given = True


class _GatedStream(httpcore.AsyncNetworkStream):
    """A connection on which no byte of the request is written without a permit.

    With TLS, the plain stream carries only a proxy's CONNECT, so the encrypted stream is gated.
    """

    def __init__(
        self, inner: httpcore.AsyncNetworkStream, permit: _Permit, *, awaits_tls: bool
    ) -> None:
        self._inner = inner
        self._permit = permit
        self._awaits_tls = awaits_tls

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if buffer and not self._awaits_tls:
            self._permit.require()
        await self._inner.write(buffer, timeout)

    async def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.AsyncNetworkStream:
        secured = await self._inner.start_tls(ssl_context, server_hostname, timeout)
        return _GatedStream(secured, self._permit, awaits_tls=False)

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return await self._inner.read(max_bytes, timeout)

    async def aclose(self) -> None:
        await self._inner.aclose()

    def get_extra_info(self, info: str) -> Any:
        return self._inner.get_extra_info(info)


class _GatedBackend(httpcore.AsyncNetworkBackend):
    def __init__(self, permit: _Permit, *, tls: bool) -> None:
        self._permit = permit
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
        return _GatedStream(stream, self._permit, awaits_tls=self._tls)


def body_of(request: Json) -> bytes:
    """As much of a paused request's body as Chromium handed over."""
    parts: list[Json] = request.get("postDataEntries", [])
    return b"".join(base64.b64decode(part.get("bytes", "")) for part in parts)


async def send_once(
    config: NetworkConfig, request: Json, body: bytes, release: Callable[[], bool]
) -> HttpReply | None:
    """`release` is asked with the connection open, just before the first byte of each sending.
    None if refused."""
    login = config.http_auth if origin(request["url"]) == config.home else None
    own = any(name.lower() == "authorization" for name in request["headers"])
    answers = login.answers(request["method"], request["url"]) if login and not own else None
    try:
        return await _send(config, _outgoing(request, body), _Permit(release), answers)
    except _HeldBack:
        return None
    except _FAILURES as error:
        # The messages of these two errors can quote the address or a header, which may be secret.
        quotes = isinstance(error, httpx.InvalidURL | httpcore.LocalProtocolError)
        reason = type(error).__name__ if quotes or not str(error) else str(error)
        raise unreachable(request["url"], reason) from None


def _outgoing(request: Json, body: bytes) -> httpcore.Request:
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
    config: NetworkConfig, outgoing: httpcore.Request, permit: _Permit, answers: Answers | None
) -> HttpReply:
    tls, proxy = outgoing.url.scheme == b"https", None
    if config.proxy:
        auth = config.proxy_auth and (config.proxy_auth[0].encode(), config.proxy_auth[1].encode())
        proxy = httpcore.Proxy(origin(config.proxy.geturl()) or "", auth=auth)
    async with httpcore.AsyncConnectionPool(
        ssl_context=config.ssl_context() if tls else _empty_ssl_context(),
        proxy=proxy,
        retries=0,
        network_backend=_GatedBackend(permit, tls=tls),
    ) as pool:
        plain = outgoing.headers
        authorization = await _next_answer(answers, None)
        while True:
            signed = [(b"Authorization", authorization.encode())] if authorization else []
            outgoing.headers, permit.given = plain + signed, False
            raw = await pool.handle_async_request(outgoing)
            challenge = _challenge_in(raw)
            # Reading to the end frees the connection, which NTLM's next round must use.
            reply = await _read(raw)
            authorization = challenge and await _next_answer(answers, challenge)
            if not authorization:
                return reply


async def _next_answer(answers: Answers | None, challenge: Challenge | None) -> str | None:
    def step(answers: Answers) -> str | None:
        try:
            return answers.send(challenge) if challenge else next(answers)
        except StopIteration:
            return None

    # Kerberos may wait for its key server.
    return None if answers is None else await asyncio.to_thread(step, answers)


def _challenge_in(raw: httpcore.Response) -> Challenge | None:
    if raw.status != HTTPStatus.UNAUTHORIZED:
        return None
    offers = [v.decode("latin-1") for name, v in raw.headers if name.lower() == b"www-authenticate"]
    tls = cast(Any, raw).extensions["network_stream"].get_extra_info("ssl_object")
    return Challenge(offers, tls and tls.getpeercert(True))


async def _read(raw: httpcore.Response) -> HttpReply:
    body = bytearray()
    decoding = httpx.Response(raw.status, headers=raw.headers, content=raw.aiter_stream())
    async for chunk in decoding.aiter_bytes():
        body += chunk
        if len(body) > MAX_FILE_BYTES:
            limit = MAX_FILE_BYTES >> 20
            raise Fault("limit_exceeded", f"The app's reply is larger than {limit} MB.")
    await raw.aclose()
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
