"""A session's WebSockets. Their frames can't be held back, so the gate is only told of them."""

from collections.abc import Callable

from ...protocol import SocketEvent
from ..cdp.connection import Json

_TEXT_FRAME = 1


class WebSocketTracker:
    """Turns Chromium's events into `SocketEvent`s, and knows which sockets are open."""

    def __init__(self, report: Callable[[SocketEvent], None]) -> None:
        self._report = report
        self._open: dict[str, tuple[str, object]] = {}

    def __bool__(self) -> bool:
        return bool(self._open)

    def on_event(self, event: str, params: Json, owner: object) -> None:
        """`event` is of the Network domain, and `owner` the window or worker that it came from."""
        socket = params["requestId"]
        if event == "webSocketCreated":
            self._open[socket] = params["url"], owner
            self._report(SocketEvent(socket, "opened", params["url"]))
        elif socket not in self._open:
            return
        elif event == "webSocketClosed":
            self._report(SocketEvent(socket, "closed", self._open.pop(socket)[0]))
        elif event == "webSocketFrameReceived":
            self._report(SocketEvent(socket, "received", self._open[socket][0]))
        elif event == "webSocketFrameSent":
            frame = params["response"]
            text = frame["payloadData"] if frame["opcode"] == _TEXT_FRAME else ""
            self._report(SocketEvent(socket, "sent", self._open[socket][0], text))

    def close_those_of(self, owner: object) -> None:
        """Report an owner's sockets as closed. Chromium sends no event when they end with a
        page."""
        for socket, (url, held_by) in list(self._open.items()):
            if held_by == owner:
                del self._open[socket]
                self._report(SocketEvent(socket, "closed", url))
