"""Shares the DevTools pipe between Playwright and Chromium.

Playwright launches the browser and owns its contexts. Events are not passed on to it, so it
attaches to no page, which would cost more CPU than the pages do. Sharing its pipe also means that
no debugging port is opened.

The pipes are Unix sockets. Named FIFOs don't work on macOS, where kqueue reports neither a large
write nor the end of one, and asyncio closes a FIFO that holds unread data (CPython issues 95600
and 145030).
"""

import asyncio
import socket
from collections.abc import Callable
from pathlib import Path

from .connection import CdpConnection


class _Messages(asyncio.Protocol):
    """Splits a stream at the NUL bytes that end its messages."""

    def __init__(self, receive: Callable[[bytes], None], ended: Callable[[], None]) -> None:
        self._receive = receive
        self._ended = ended
        self._parts: list[bytes] = []

    def data_received(self, data: bytes) -> None:
        *whole, rest = data.split(b"\0")
        if whole and self._parts:
            whole[0] = b"".join([*self._parts, whole[0]])
            self._parts = []
        if rest:
            self._parts.append(rest)
        for message in whole:
            try:
                self._receive(message)
            except Exception as error:  # A failing listener must not drop later messages.
                asyncio.get_running_loop().call_exception_handler(
                    {"message": "A browser event was not handled", "exception": error}
                )

    def connection_lost(self, exc: Exception | None) -> None:
        self._ended()


class DevToolsPipe:
    """Our ends of the sockets that launcher.py hands over. Closing them kills Chromium."""

    def __init__(self) -> None:
        self._sockets: list[socket.socket] = []
        """Those that no transport owns."""
        self._transports: dict[str, asyncio.Transport] = {}
        self.connection = CdpConnection(self._to_chromium, self._to_playwright)
        self.on_close: Callable[[], None] = lambda: None

    def listen(self, address: Path) -> "asyncio.Task[int]":
        """Wait for the launcher at a Unix socket. The task gives Chromium's process id."""
        listener = socket.socket(socket.AF_UNIX)
        self._sockets.append(listener)
        listener.bind(str(address))
        listener.listen(1)
        listener.setblocking(False)
        return asyncio.create_task(self._accept(listener))

    async def _accept(self, listener: socket.socket) -> int:
        loop = asyncio.get_running_loop()
        launcher, _ = await loop.sock_accept(listener)
        self._sockets.append(launcher)
        self._sockets.remove(listener)
        listener.close()
        await _readable(launcher)
        pid, descriptors, _, _ = socket.recv_fds(launcher, 32, 3)
        ends = [socket.socket(fileno=descriptor) for descriptor in descriptors]
        self._sockets += ends
        for end in ends:
            end.set_inheritable(False)
        # Playwright's commands are read last, when there is somewhere to send them.
        chromium, commands, replies = ends
        for name, end, protocol in (
            ("chromium", chromium, _Messages(self.connection.receive, self.close)),
            ("replies", replies, asyncio.Protocol()),
            ("commands", commands, _Messages(self._to_chromium, self.close)),
        ):
            self._sockets.remove(end)
            self._transports[name], _ = await loop.create_unix_connection(
                lambda protocol=protocol: protocol, sock=end
            )
        launcher.send(b"\0")
        return int(pid)

    def close(self) -> None:
        if not self.connection.open:
            return
        self.connection.lose()
        # The launcher's socket goes first, and with it Chromium.
        for each in self._sockets:
            each.close()
        for transport in self._transports.values():
            transport.abort()
        self.on_close()

    def _to_chromium(self, message: bytes) -> None:
        self._transports["chromium"].write(message + b"\0")

    def _to_playwright(self, message: bytes) -> None:
        self._transports["replies"].write(message + b"\0")


async def _readable(source: socket.socket) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(source, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(source)
