"""Asks the engine's gate about each request, then refuses it, continues it or sends it once."""

import asyncio
import base64
import re
from collections.abc import Callable
from urllib.parse import unquote

from ....capabilities.policy.urls import origin
from ....capabilities.runs.result import Fault
from ...protocol import Request, RequestGate, RequestKind, SocketEvent
from ..cdp.connection import Channel, Json
from ..input.downloads import as_attachment
from .config import NetworkConfig
from .send_once import body_of, send_once
from .websockets import WebSocketTracker

_KINDS: dict[str, RequestKind] = {"XHR": "fetch", "Fetch": "fetch", "Script": "script"}
_REDIRECTS = range(300, 400)


class RequestRouter:
    """Handles one session's paused requests. Between attempts it has no gate, and refuses them."""

    def __init__(
        self,
        root: Channel,
        config: NetworkConfig,
        report: Callable[[Fault], None],
        on_answer: Callable[[], None],
    ) -> None:
        self._root = root
        self._report = report
        self._on_answer = on_answer
        self._held: dict[str, asyncio.Task[None]] = {}
        self._challenged: dict[tuple[str, str], None] = {}
        self._redirected: dict[str, Request] = {}
        self.config = config
        self.frame_ids: set[str] = set()
        """The ids of the session's frames and workers, including past ones: a beacon outlives
        its page."""
        self.window_ids: set[str] = set()
        self.sockets = WebSocketTracker(self._on_socket)
        self.gate: RequestGate | None = None
        self.stale = False
        """The open page is left over from the last attempt, so only `next_url` may be requested."""
        self.next_url: str | None = None
        """The address of the navigation that will replace a stale page."""
        self.downloading = False
        self.offline = False
        """Every page is answered with an empty one, and nothing reaches the app."""

    def patterns(self) -> list[Json]:
        config = self.config
        kinds: list[Json] = [{}]
        if self.downloading:
            kinds.append({"resourceType": "Document", "requestStage": "Response"})
        places = [f"{_without_default_port(place)}/*" for place in sorted(config.origins)]
        # An address with a user name in it fits no origin's pattern.
        return [
            *({"urlPattern": place, **kind} for place in (*places, "*://*@*") for kind in kinds),
            *({"urlPattern": _wide_pattern(glob)} for glob in config.options.skip_urls),
        ]

    def on_request(self, paused: Json) -> None:
        number, request, kind = paused["requestId"], paused["request"], paused["resourceType"]
        if "responseStatusCode" in paused or "responseErrorReason" in paused:
            self._on_response(paused)
        elif self.offline:
            headers = [{"name": "Content-Type", "value": "text/html"}]
            self._fulfil(number, 200, headers, b"<link rel=icon href=data:,>")
        elif self.config.skips(request["method"], request["url"], kind):
            self._refuse(number)
        elif not self.config.allows(request["url"]):
            # Let the origin proxy refuse it, so that the window reports the forbidden origin.
            self._root.post("Fetch.continueRequest", {"requestId": number})
        elif self.gate is None or (self.stale and not self._is_next_page(paused)):
            self._refuse(number)
        else:
            self._held[number] = asyncio.create_task(self._judge(paused, self.gate))

    def credentials(self, challenge: Json) -> tuple[str, str] | None:
        """Each request gets one try: a wrong password, sent again and again, locks the account."""
        asker = challenge["authChallenge"]
        attempt = (challenge["requestId"], asker.get("source", ""))
        if attempt in self._challenged:
            return None
        self._challenged[attempt] = None
        if len(self._challenged) > 1000:
            del self._challenged[next(iter(self._challenged))]
        if asker.get("source") == "Proxy":
            return self.config.proxy_auth
        login = self.config.http_auth
        if login is None or origin(asker["origin"]) != self.config.home:
            return None
        return login.username, login.password

    def drop(self) -> None:
        """Abort the paused requests, whose attempt is over."""
        held, self._held = self._held, {}
        self._redirected.clear()
        for number, task in held.items():
            task.cancel()
            self._refuse(number)

    def _is_next_page(self, paused: Json) -> bool:
        if self.next_url is None or paused["resourceType"] != "Document":
            return False
        same_place = origin(paused["request"]["url"]) == origin(self.next_url)
        is_ours = paused["request"]["method"] == "GET" and paused["frameId"] in self.window_ids
        return is_ours and (same_place or "redirectedRequestId" in paused)

    async def _judge(self, paused: Json, gate: RequestGate) -> None:
        number, asked = paused["requestId"], paused["request"]
        earlier = self._redirected.pop(paused.get("redirectedRequestId", ""), None)
        request = Request(
            asked["method"], asked["url"], self._kind(paused), body_of(asked), earlier
        )
        # An event stream never ends, so it cannot be tracked until its reply is complete.
        streams = asked["headers"].get("Accept") == "text/event-stream"
        answered = False
        try:
            if not await gate.admit(request):
                return
            if not streams and gate.tracks(request):
                answered = await self._relay(paused, request, gate)
            elif not streams and self._needs_our_login(paused):
                answered = await self._relay(paused, request, gate, tracked=False)
            elif gate.release(request):
                self._root.post("Fetch.continueRequest", {"requestId": number})
                answered = True
        except Fault as fault:
            # A failed background request is not reported: the page's script and the gate both know
            # of it.
            if paused["resourceType"] == "Document" or fault.code != "app_unreachable":
                self._report(fault)
        finally:
            if self._held.pop(number, None) and not answered:
                self._refuse(number)

    def _needs_our_login(self, paused: Json) -> bool:
        """Chromium takes no password for Negotiate, and does not say that it was asked for one. So
        pages are fetched here until the app's scheme is known, and all else if it needs that."""
        login = self.config.http_auth
        if login is None or origin(paused["request"]["url"]) != self.config.home:
            return False
        return login.is_per_connection or (
            not login.scheme and paused["resourceType"] == "Document"
        )

    async def _relay(
        self, paused: Json, request: Request, gate: RequestGate, *, tracked: bool = True
    ) -> bool:
        number, reply = paused["requestId"], None
        try:
            reply = await send_once(
                self.config, paused["request"], request.body, lambda: gate.release(request)
            )
        finally:
            if tracked:
                gate.answered(request, reply and reply.status)
            if tracked and request.kind not in ("page", "frame"):
                self._on_answer()
        if reply is None:
            return False
        if tracked and reply.status in _REDIRECTS:
            self._redirected[number] = request
        headers = reply.headers
        if self.downloading and paused["resourceType"] == "Document":
            headers = as_attachment(reply.status, headers) or headers
        self._fulfil(number, reply.status, headers, reply.body)
        return True

    def _kind(self, paused: Json) -> RequestKind:
        if paused["resourceType"] == "Document":
            return "page" if paused["frameId"] in self.window_ids else "frame"
        return _KINDS.get(paused["resourceType"], "asset")

    def _on_socket(self, event: SocketEvent) -> None:
        if self.gate is not None:
            self.gate.socket(event)

    def _on_response(self, paused: Json) -> None:
        number, status = paused["requestId"], paused.get("responseStatusCode", 0)
        headers = self.downloading and as_attachment(status, paused.get("responseHeaders", []))
        if headers:
            self._root.post(
                "Fetch.continueResponse",
                {"requestId": number, "responseCode": status, "responseHeaders": headers},
            )
        else:
            self._root.post("Fetch.continueRequest", {"requestId": number})

    def _fulfil(self, number: str, status: int, headers: list[Json], body: bytes) -> None:
        lines = "\0".join(f"{header['name']}: {header['value']}" for header in headers)
        self._root.post(
            "Fetch.fulfillRequest",
            {
                "requestId": number,
                "responseCode": status,
                "responsePhrase": "Relayed",
                "binaryResponseHeaders": base64.b64encode(lines.encode("latin-1")).decode(),
                "body": base64.b64encode(body).decode(),
            },
        )

    def _refuse(self, number: str) -> None:
        # Any other reason would replace the page with Chromium's own error page.
        self._root.post("Fetch.failRequest", {"requestId": number, "errorReason": "Aborted"})


def _wide_pattern(glob: str) -> str:
    """A Fetch pattern that matches at least what the glob does, however a URL is encoded."""
    return "*" + re.sub(r"[^A-Za-z0-9./_-]+", "*", unquote(glob))


def _without_default_port(place: str) -> str:
    return place.removesuffix(":443" if place.startswith("https:") else ":80")
