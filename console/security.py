"""What every request passes before any route sees it, so that no route can forget a check."""

import hmac
import ipaddress
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..capabilities.errors import DeskhandError
from ..capabilities.model.fields import FieldSpec
from ..capabilities.policy.urls import origin
from ..capabilities.values.files import MAX_FILE_BYTES
from .auth import identify
from .problems import respond
from .services import Backend

MAX_BODY = 2 * 2**20
MAX_SUBMISSION = 40 * 2**20
"""For a batch, and for a run that takes a file: room for the largest one, in base64."""

_PUBLIC_PATHS = re.compile(r"/healthz|/sign-in(/[\w.]+)?")
_SUBMISSION = re.compile(r"/api(?:/client)?/capabilities/([^/]+)/(runs|batches|sheets)")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class SecurityMiddleware:
    """Checks each request's host, origin, caller and size, and adds the security headers."""

    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app = app
        self._backend = backend
        settings = backend.settings
        self._public_origin = origin(settings.console_url or "")
        named = ["localhost", *settings.console_hosts.split(","), settings.console_url or ""]
        self._hosts = {_host_of(name) for name in named} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        connection = HTTPConnection(scope)
        try:
            self._check_host(connection)
            self._check_origin(connection)
            if _PUBLIC_PATHS.fullmatch(scope["path"]):
                connection.state.backend = self._backend
            else:
                await self._check_caller(connection)
            receive = _limit_body(connection, receive, await self._body_limit(connection))
        except (HTTPException, DeskhandError) as refusal:
            response = await respond(connection, refusal)
            return await response(scope, receive, send_with_headers)
        return await self._app(scope, receive, send_with_headers)

    def _check_host(self, connection: HTTPConnection) -> None:
        """Refuse unknown host names, against DNS rebinding. An IP address can't be rebound."""
        host = _host_of(connection.headers.get("host", ""))
        if host not in self._hosts and not _is_ip_address(host):
            advice = "Set DESKHAND_CONSOLE_URL, or add the name to DESKHAND_CONSOLE_HOSTS."
            raise HTTPException(400, f"The console does not answer to this host name. {advice}")

    def _check_origin(self, connection: HTTPConnection) -> None:
        if (given := connection.headers.get("origin")) is None:
            return
        # Either scheme, since a proxy in front may have ended TLS.
        own = {origin(f"{scheme}://{connection.headers['host']}") for scheme in ("http", "https")}
        if origin(given) not in {*own, self._public_origin} - {None}:
            raise HTTPException(403, "The request comes from a page of another site.")

    async def _check_caller(self, connection: HTTPConnection) -> None:
        caller = await run_in_threadpool(identify, connection, self._backend)
        if caller is None:
            detail = "Send a valid token, as in Authorization: Bearer TOKEN, or sign in."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        if caller.csrf_token is not None:
            if connection.scope["type"] == "websocket":
                if "origin" not in connection.headers:
                    raise HTTPException(403, "A live view that uses the cookie needs an Origin.")
            elif connection.scope["method"] not in ("GET", "HEAD"):
                given = connection.headers.get("x-csrf-token", "")
                if not hmac.compare_digest(given.encode(), caller.csrf_token.encode()):
                    raise HTTPException(403, "The page is out of date (CSRF token). Reload it.")
        connection.state.caller = caller
        # Routes get no other backend, so none can reach past the limits of the caller's token.
        connection.state.backend = await run_in_threadpool(self._backend.for_user, caller.user)

    async def _body_limit(self, connection: HTTPConnection) -> int:
        if not (submission := _SUBMISSION.fullmatch(connection.scope["path"])):
            return MAX_BODY
        registry = connection.state.backend.broker.registry
        capability = await run_in_threadpool(registry.capability, submission[1])
        is_large = submission[2] != "runs" or _has_file(capability.inputs)
        return MAX_SUBMISSION if is_large else MAX_BODY


def _has_file(specs: Mapping[str, FieldSpec]) -> bool:
    return any(spec.type == "file" or _has_file(spec.fields) for spec in specs.values())


def _limit_body(connection: HTTPConnection, receive: Receive, limit: int) -> Receive:
    detail = f"The body is larger than the limit of {limit // 2**20} MiB."
    if limit == MAX_SUBMISSION:
        detail += f" A file that a run takes may have {MAX_FILE_BYTES // 2**20} MiB at most."
    too_large = HTTPException(413, detail)
    declared = connection.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise too_large
        return message

    return counting


def _host_of(address: str) -> str:
    try:
        parts = urlsplit(address.strip() if "://" in address else f"//{address.strip()}")
        # Reading the port is what refuses one that is no number.
        return "" if parts.port == 0 else parts.hostname or ""
    except ValueError:
        return ""


def _is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
