"""Writes a session's video as Motion JPEG in an AVI file.

Chromium already delivers JPEGs, so only the container is written here. PyAV or ffmpeg would add a
large binary to every install, and the timing of frames would still be ours.
"""

import base64
import struct
import time
from pathlib import Path

_FPS = 10
_MAX_PAUSE_S = 3
"""A longer time with no change is cut to this."""
_MAX_BYTES = 500 << 20


class Video:
    """Writes screencast pictures to a file at a fixed frame rate."""

    def __init__(self, path: Path, size: tuple[int, int]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._size = size
        self._index: list[bytes] = []
        self._length = 4
        self._waiting: tuple[str, float] | None = None
        self._file = path.open("wb")
        self._file.write(self._header())

    def add(self, jpeg: str) -> None:
        """Of the pictures that come within one frame's time, the last is kept."""
        now = time.monotonic()
        if self._waiting:
            last, since = self._waiting
            count = int(min(now - since, _MAX_PAUSE_S) * _FPS)
            if count:
                self._write(last, count)
            else:
                now = since
        self._waiting = jpeg, now

    def close(self) -> None:
        if self._waiting:
            self._write(self._waiting[0], _FPS)
        with self._file as file:
            file.write(_chunk(b"idx1", b"".join(self._index)))
            file.seek(0)
            file.write(self._header())

    def _write(self, jpeg: str, count: int) -> None:
        picture = base64.b64decode(jpeg)
        for number in range(count if self._length < _MAX_BYTES else 0):
            # An empty frame repeats the one before it.
            data = b"" if number else picture
            self._index.append(
                struct.pack("<4s3I", b"00dc", 0x10 if data else 0, self._length, len(data))
            )
            self._length += self._file.write(_chunk(b"00dc", data))

    def _header(self) -> bytes:
        (width, height), frames = self._size, len(self._index)
        main = struct.pack("<10I16x", 10**6 // _FPS, 0, 0, 0x10, frames, 0, 1, 0, width, height)
        stream = struct.pack(
            "<4s4s10I4H", b"vids", b"MJPG", 0, 0, 0, 1, _FPS, 0, frames, 0, 0, 0, 0, 0, *self._size
        )
        form = struct.pack("<3I2H4sI16x", 40, width, height, 1, 24, b"MJPG", width * height * 3)
        streams = _chunk(b"LIST", b"strl" + _chunk(b"strh", stream) + _chunk(b"strf", form))
        head = b"AVI " + _chunk(b"LIST", b"hdrl" + _chunk(b"avih", main) + streams)
        total = len(head) + 8 + self._length + 8 + 16 * frames
        return (
            struct.pack("<4sI", b"RIFF", total)
            + head
            + struct.pack("<4sI4s", b"LIST", self._length, b"movi")
        )


def _chunk(name: bytes, data: bytes) -> bytes:
    return struct.pack("<4sI", name, len(data)) + data + b"\0" * (len(data) % 2)
