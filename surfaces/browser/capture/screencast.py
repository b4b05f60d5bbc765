"""Chromium's screencast, which feeds the live view and the video."""

import contextlib
from collections.abc import Callable, Generator

from ..cdp.connection import Json
from ..page.window import BrowserWindow
from ..session import BrowserSession


class Screencast:
    """Streams JPEGs of the current window while at least one viewer is subscribed."""

    def __init__(self, session: BrowserSession) -> None:
        self._session = session
        self._viewers: list[Callable[[str], None]] = []
        self._window: BrowserWindow | None = None
        self.latest: str | None = None
        """A JPEG in base64. Chromium sends one only on change, so a late viewer needs this."""

    @property
    def is_watched(self) -> bool:
        return bool(self._viewers)

    @contextlib.contextmanager
    def watched(self, viewer: Callable[[str], None]) -> Generator[None]:
        if not self._viewers:
            self._session.event_listeners.append(self._on_event)
            self._session.on_switch = self._follow
        self._viewers.append(viewer)
        self._session.drawing.resume()
        self._follow()
        try:
            yield
        finally:
            self._viewers.remove(viewer)
            self._follow()
            if not self._viewers:
                self._session.event_listeners.remove(self._on_event)

    def _follow(self) -> None:
        windows = self._session.windows
        window = windows[-1] if self._viewers and windows else None
        if window is self._window:
            return
        if self._window and not self._window.closed:
            self._window.channel.post("Page.stopScreencast")
        self._window, self.latest = window, None
        if window:
            window.channel.post("Page.startScreencast", {"format": "jpeg", "quality": 70})

    def _on_event(self, window: BrowserWindow, method: str, params: Json) -> None:
        if method == "Page.frameNavigated" and window is self._window and self.latest is None:
            # A newly opened window rejects the command, so repeat it once a page has loaded.
            window.channel.post("Page.startScreencast", {"format": "jpeg", "quality": 70})
        if method != "Page.screencastFrame":
            return
        window.channel.post("Page.screencastFrameAck", {"sessionId": params["sessionId"]})
        if window is self._window:
            self.latest = params["data"]
            for viewer in self._viewers:
                viewer(params["data"])
