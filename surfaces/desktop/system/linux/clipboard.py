"""The X11 clipboard. It uses xclip, since a running process has to serve the content."""

import subprocess
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

from .....capabilities.runs.result import Fault

_TEXT = "UTF8_STRING"
_TIMEOUT_S = 5


class X11Clipboard:
    """The `Clipboard` for X11."""

    def __init__(self, display: Any) -> None:
        self._display = display
        self._selection = display.intern_atom("CLIPBOARD")

    @contextmanager
    def borrowed(self) -> Generator[None]:
        # xclip serves one format, so plain text is kept if there is any, else the first other.
        offered = (self._get("TARGETS") or b"").decode(errors="replace").split()
        kind = _TEXT if _TEXT in offered else next((k for k in offered if "/" in k), _TEXT)
        before = self._get(kind)
        self._empty()
        try:
            yield
        finally:
            if before:
                self._put(kind, before)
            else:
                self._empty()

    def read(self) -> str | None:
        data = self._get(_TEXT)
        return None if data is None else data.decode(errors="replace")

    def write(self, text: str) -> None:
        self._put(_TEXT, text.encode())

    def _empty(self) -> None:
        # A selection has no owner once the window that owned it is gone.
        owner = self._display.screen().root.create_window(0, 0, 1, 1, 0, 0)
        owner.set_selection_owner(self._selection, 0)
        owner.destroy()
        self._display.sync()

    def _get(self, kind: str) -> bytes | None:
        if not self._display.get_selection_owner(self._selection):
            return None
        done = _xclip("-out", kind, b"", subprocess.PIPE)
        return done.stdout if done and done.returncode == 0 else None

    def _put(self, kind: str, data: bytes) -> None:
        # xclip stays in the background, where it would hold a pipe open for ever.
        _xclip("-in", kind, data, subprocess.DEVNULL)


def _xclip(way: str, kind: str, data: bytes, out: int) -> subprocess.CompletedProcess[bytes] | None:
    try:
        return subprocess.run(
            ["xclip", "-selection", "clipboard", way, "-target", kind],
            input=data,
            stdout=out,
            stderr=subprocess.DEVNULL,
            timeout=_TIMEOUT_S,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        return None
    except FileNotFoundError:
        raise Fault("surface_lost", "xclip is missing. Install it on the desktop.") from None
