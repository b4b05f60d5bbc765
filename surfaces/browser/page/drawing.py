"""Stops Chromium from drawing pages that need no drawing.

Drawing frames that nobody sees is a quarter of the CPU of a flow of plain forms. A hidden window is
still laid out, takes input and gives screenshots, but its pages get no frames. Scripts and
animations depend on frames, so a window is hidden only after an attempt that met none, and is shown
again before a look reports a page that has any. To its scripts that page was never hidden (see
js/timers.js); its first frame was only late.
"""

from contextlib import suppress

from ..cdp.connection import CdpError
from .window import BrowserWindow


class Drawing:
    """Hides a session's window while its pages are plain and nobody watches."""

    def __init__(self) -> None:
        self.may_pause = False
        self._hidden: BrowserWindow | None = None
        self._saw_page = self._needed = False
        self.owes_frame = False
        """The window was hidden, and no look has waited for a frame since."""

    @property
    def is_paused(self) -> bool:
        return self._hidden is not None

    async def begin(self, window: BrowserWindow, *, wanted: bool) -> None:
        """Decide for the next attempt, from the last. With `wanted`, it is drawn in any case."""
        was_plain = self._saw_page and not self._needed
        if wanted or not (was_plain and self.may_pause):
            self.resume()
        elif self._hidden is not window:
            await self._hide(window)
        self._saw_page = self._needed = False

    def note_page(self, *, needs_frames: bool) -> None:
        self._saw_page = True
        if needs_frames:
            self.resume()

    def resume(self) -> None:
        """Draw for the rest of this attempt, and for the next."""
        window, self._hidden, self._needed = self._hidden, None, True
        if window is not None and not window.closed:
            self.owes_frame = True
            _show(window, True)

    async def _hide(self, window: BrowserWindow) -> None:
        browser = window.channel.browser
        with suppress(CdpError):
            found = await browser.send("Browser.getWindowForTarget", {"targetId": window.main.id})
            bounds = {"windowId": found["windowId"], "bounds": {"windowState": "minimized"}}
            await browser.send("Browser.setWindowBounds", bounds)
            self._hidden = window
            _show(window, False)


def _show(window: BrowserWindow, on: bool) -> None:
    """Chromium draws a minimized window for as long as it emulates the focus in it."""
    window.channel.post("Emulation.setFocusEmulationEnabled", {"enabled": on})
