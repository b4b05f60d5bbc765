"""Reads what is typed at the terminal, from a coroutine."""

import asyncio
import os
import sys


async def read_line() -> str | None:
    """Byte by byte and with no thread, so that a time-out or Ctrl-C can end the wait."""
    loop, descriptor, line = asyncio.get_running_loop(), sys.stdin.fileno(), b""
    while not line.endswith(b"\n"):
        readable = asyncio.Event()
        try:
            loop.add_reader(descriptor, readable.set)
        except OSError:
            readable.set()  # a plain file, which is always ready
        try:
            await readable.wait()
        finally:
            loop.remove_reader(descriptor)
        if not (byte := os.read(descriptor, 1)):
            return None
        line += byte
    return line.decode(errors="replace").strip()
