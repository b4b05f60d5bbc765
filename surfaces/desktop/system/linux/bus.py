"""Method calls on D-Bus, cheap enough to make a thousand for one look at a window."""

import asyncio
import os
from typing import Any, Self, cast
from urllib.parse import unquote

from .bus_messages import decoded_reply, encoded_call, split_messages

DAEMON = ("org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus")
_LAST_SERIAL = 2**32 - 1


class Bus(asyncio.Protocol):
    """A connection that sends the calls of one turn of the event loop in one write.

    dbus-fast writes each message by itself, and can't connect to an app directly.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport | None = None
        self._admitted: asyncio.Future[bool] = self._loop.create_future()
        self._serial = 0
        self._pending: dict[int, asyncio.Future[Any]] = {}
        self._unsent: list[bytes] = []
        self._unread = b""

    @classmethod
    async def connect(cls, address: str, *, direct: bool = False) -> Self:
        """Connect to a bus, or with `direct` to an app's own socket. Raises `OSError` if the
        address has no Unix socket that lets this user in."""
        _, bus = await asyncio.get_running_loop().create_unix_connection(cls, _socket_of(address))
        try:
            if not await bus._admitted:
                raise ConnectionRefusedError(address)
            if not direct:
                await bus.call(*DAEMON, "Hello")
        except BaseException:
            bus.close()
            raise
        return bus

    @property
    def connected(self) -> bool:
        return self._transport is not None and not self._transport.is_closing()

    def call(
        self, to: str, path: str, interface: str, method: str, types: str = "", *body: str | int
    ) -> asyncio.Future[Any]:
        """The reply's first value. None if the other side has no such thing, or the connection is
        lost before the reply."""
        if not self.connected:
            raise ConnectionResetError
        if not self._unsent:
            self._loop.call_soon(self._send)
        self._serial = serial = self._serial % _LAST_SERIAL + 1
        before, after = encoded_call(to, path, interface, method, types, *body)
        self._unsent += (before, serial.to_bytes(4, "little"), after)
        reply = self._pending[serial] = self._loop.create_future()
        return reply

    def close(self) -> None:
        if self._transport is not None:
            self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        user = str(os.getuid()).encode().hex()
        self._transport.write(f"\0AUTH EXTERNAL {user}\r\n".encode())

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._admitted.done():
            self._admitted.set_result(False)
        for serial in list(self._pending):
            self._resolve(serial, None)

    def data_received(self, data: bytes) -> None:
        self._unread += data
        if not self._admitted.done():
            if self._unread.endswith(b"\r\n"):
                self._admitted.set_result(self._unread.startswith(b"OK"))
                self._unread = b""
                self._unsent.append(b"BEGIN\r\n")
                self._send()
            return
        messages, self._unread = split_messages(self._unread)
        for serial, value in map(decoded_reply, messages):
            self._resolve(serial, value)

    def _resolve(self, serial: int, value: Any) -> None:
        reply = self._pending.pop(serial, None)
        if reply is not None and not reply.done():
            reply.set_result(value)

    def _send(self) -> None:
        if self._transport is not None and self.connected:
            self._transport.write(b"".join(self._unsent))
        self._unsent.clear()


def _socket_of(address: str) -> str:
    """An address lists ways to connect, as in `unix:path=/run/bus,guid=1f;tcp:host=…`."""
    for way in address.split(";"):
        kind, _, options = way.partition(":")
        for key, _, value in (option.partition("=") for option in options.split(",")):
            if kind == "unix" and key in ("path", "abstract"):
                return ("\0" if key == "abstract" else "") + unquote(value)
    raise ConnectionRefusedError(address)
