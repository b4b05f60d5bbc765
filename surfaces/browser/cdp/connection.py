"""The DevTools protocol: commands, replies and events, over one pipe."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ....capabilities.runs.result import Fault

Json = dict[str, Any]
Listener = Callable[[str, Json], None]

# Playwright counts its commands from 1, on the same pipe.
_FIRST_ID = 1 << 24
# Frequent events that nothing listens to are dropped before they are parsed.
_IGNORED_EVENTS = tuple(
    b'{"method":"' + name
    for name in (
        b"Network.dataReceived",
        b"Network.requestWillBeSentExtraInfo",
        b"Network.responseReceivedExtraInfo",
        b"Network.policyUpdated",
        b"Network.resourceChangedPriority",
        b"Network.requestServedFromCache",
        b"Page.domContentEventFired",
        b"Page.loadEventFired",
        b"Page.frameStartedLoading",
        b"Page.frameScheduledNavigation",
        b"Page.frameClearedScheduledNavigation",
        b"Runtime.consoleAPICalled",
        b"Runtime.exceptionThrown",
    )
)
_encode = json.JSONEncoder(separators=(",", ":")).encode


class CdpError(Exception):
    """Chromium refused a command, most often because its document or window is gone."""


def browser_lost() -> Fault:
    return Fault("surface_lost", "The browser is gone.")


class CdpConnection:
    """Matches DevTools replies to their commands, and routes events to each target's listener."""

    def __init__(self, write: Callable[[bytes], None], pass_on: Callable[[bytes], None]) -> None:
        """`pass_on` takes the replies to commands that are not ours."""
        self._write = write
        self._pass_on = pass_on
        self._last_id = _FIRST_ID
        self._pending: dict[int, tuple[str, asyncio.Future[Json]]] = {}
        self.listeners: dict[str, Listener] = {}
        """By DevTools session id. The browser's own id is the empty string."""
        self.open = True

    def post(self, session: str, method: str, params: Json | None) -> int:
        self._last_id += 1
        message: Json = {"id": self._last_id, "method": method, "params": params or {}}
        if session:
            message["sessionId"] = session
        if self.open:
            self._write(_encode(message).encode())
        return self._last_id

    def send(self, session: str, method: str, params: Json | None) -> asyncio.Future[Json]:
        reply: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        if self.open:
            self._pending[self.post(session, method, params)] = (session, reply)
        else:
            _fail(reply, browser_lost())
        return reply

    def receive(self, data: bytes) -> None:
        if data.startswith(_IGNORED_EVENTS):
            return
        message: Json = json.loads(data.decode(errors="replace"))
        if "id" not in message:
            if message["method"] == "Target.detachedFromTarget":
                self.end(message["params"]["sessionId"])
            if listener := self.listeners.get(message.get("sessionId", "")):
                listener(message["method"], message.get("params", {}))
        elif message["id"] < _FIRST_ID:
            self._pass_on(data)
        elif (waiting := self._pending.pop(message["id"], None)) and not waiting[1].done():
            if "error" in message:
                _fail(waiting[1], CdpError(message["error"]["message"]))
            else:
                waiting[1].set_result(message["result"])

    def end(self, session: str) -> None:
        """Fail the pending commands of a closed or crashed target, which Chromium never answers."""
        self.listeners.pop(session, None)
        for number in [n for n, (owner, _) in self._pending.items() if owner == session]:
            _fail(self._pending.pop(number)[1], CdpError("The window or frame is gone."))

    def lose(self) -> None:
        self.open = False
        pending, self._pending = self._pending, {}
        for _, reply in pending.values():
            _fail(reply, browser_lost())


def _fail(reply: asyncio.Future[Json], error: Exception) -> None:
    if not reply.done():
        reply.set_exception(error)
        reply.exception()  # Avoids asyncio's warning if nobody awaits this reply.


@dataclass(frozen=True, slots=True)
class Channel:
    """Sends commands to one target: the browser, a window, or a frame in another process."""

    connection: CdpConnection
    id: str = ""

    def send(self, method: str, params: Json | None = None) -> asyncio.Future[Json]:
        """The command leaves at once, so several can be under way."""
        return self.connection.send(self.id, method, params)

    def post(self, method: str, params: Json | None = None) -> None:
        """Send a command whose reply is of no interest."""
        self.connection.post(self.id, method, params)

    @property
    def browser(self) -> "Channel":
        return Channel(self.connection)
