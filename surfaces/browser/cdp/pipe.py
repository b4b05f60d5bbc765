"""Shares the DevTools pipe between Playwright and Chromium.

Playwright launches the browser and owns its contexts. Events are not passed on to it, so it
attaches to no page, which would cost more CPU than the pages do. Sharing its pipe also means that
no debugging port is opened.
"""

import asyncio
import os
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
    """Our ends of the FIFOs that launch.sh connects. Closing them kills Chromium."""

    def __init__(self) -> None:
        self._writers: dict[str, asyncio.WriteTransport] = {}
        self._readers: list[asyncio.ReadTransport] = []
        self._spares: list[int] = []
        self.connection = CdpConnection(self._to_chromium, self._to_playwright)
        self.on_close: Callable[[], None] = lambda: None

    async def open(self, folder: Path) -> None:
        loop = asyncio.get_running_loop()
        for name in ("to-chromium", "to-playwright"):
            os.mkfifo(folder / name, 0o600)
            # A FIFO can't be opened for writing until it has a reader.
            self._spares.append(os.open(folder / name, os.O_RDONLY | os.O_NONBLOCK))
            pipe = os.fdopen(os.open(folder / name, os.O_WRONLY), "wb", 0)
            self._writers[name], _ = await loop.connect_write_pipe(asyncio.Protocol, pipe)
        for name, receive in (
            ("from-chromium", self.connection.receive),
            ("from-playwright", self._to_chromium),
        ):
            os.mkfifo(folder / name, 0o600)
            pipe = os.fdopen(os.open(folder / name, os.O_RDONLY | os.O_NONBLOCK), "rb", 0)
            messages = _Messages(receive, self.close)
            reader, _ = await loop.connect_read_pipe(lambda messages=messages: messages, pipe)
            self._readers.append(reader)

    def close(self) -> None:
        if not self.connection.open:
            return
        self.connection.lose()
        for writer in self._writers.values():
            if not writer.is_closing():
                writer.abort()
        for reader in self._readers:
            reader.close()
        for spare in self._spares:
            os.close(spare)
        self.on_close()

    def _to_chromium(self, message: bytes) -> None:
        self._writers["to-chromium"].write(message + b"\0")

    def _to_playwright(self, message: bytes) -> None:
        self._writers["to-playwright"].write(message + b"\0")
