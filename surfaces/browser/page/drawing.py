"""Stops Chromium from drawing what nobody sees.

Drawing is up to a quarter of a run's CPU. There are two ways to save it, and a page can tell
neither. Each is used only after an attempt that it would have suited, and ends as soon as it
no longer suits.

A window is *shrunk* to one pixel while its pages keep their size. They get their frames, but
nothing is left to draw. Chromium finds an iframe under the pointer by what it has drawn, so a page
with one gets the whole window, as does a person who watches.

It is also *hidden* while its pages have no script or animation, and then gets no frames at all. It
is shown again before a look reports a page that has either. To its scripts that page was never
hidden (see js/timers.js); its first frame was only late.

Either way it is still laid out, takes input and gives screenshots.

A shrunk window's pop-ups get the profile's size without device emulation, because starting or
ending that empties the memory cache of the renderer that they share. A pop-up that then changes its
own size gets the emulation after all.
"""

from contextlib import suppress

from ..cdp.connection import CdpError
from .setup import emulate_viewport, resize_view
from .window import BrowserWindow


class Drawing:
    """Shrinks or hides a session's first window while its pages allow that and nobody watches."""

    def __init__(self, viewport: tuple[int, int]) -> None:
        self._viewport = viewport
        self.may_reduce = False
        self._shrunk: BrowserWindow | None = None
        self._hidden: BrowserWindow | None = None
        self._unemulated: list[BrowserWindow] = []
        self._saw_page = self._needed_frames = self._needed_pixels = False
        self.owes_frame = False
        """The window was hidden or shrunk, and no look has waited for a frame since."""

    @property
    def is_paused(self) -> bool:
        return self._hidden is not None

    def has_shrunk(self, window: BrowserWindow) -> bool:
        return self._shrunk is window

    def set_size(self, window: BrowserWindow) -> None:
        """Give a new window the profile's size, before its first page runs."""
        if self._shrunk is not None and window.opener is self._shrunk:
            self._unemulated = [*(w for w in self._unemulated if not w.closed), window]
            resize_view(window.channel, self._viewport)
        else:
            emulate_viewport(window.channel, self._viewport)

    async def begin(self, window: BrowserWindow, *, wanted: bool) -> None:
        """Decide for the next attempt, from the last. With `wanted`, it is drawn in any case."""
        if wanted or self._needed_pixels or not (self._saw_page and self.may_reduce):
            self.resume()
        else:
            if self._shrunk is not window:
                self._shrunk = window
                resize_view(window.channel, (1, 1))
            if not self._needed_frames and self._hidden is not window:
                await self._hide(window)
        self._saw_page = self._needed_frames = self._needed_pixels = False

    def note_page(
        self, window: BrowserWindow, size: tuple[int, int], *, needs_frames: bool
    ) -> None:
        self._saw_page = True
        if len(window.frames) > 1 or (size != self._viewport and window in self._unemulated):
            self.resume()
        elif needs_frames:
            self.resume_frames()

    def resume_frames(self) -> None:
        """Give the pages their frames for the rest of this attempt, and for the next."""
        window, self._hidden, self._needed_frames = self._hidden, None, True
        if window is not None and not window.closed:
            self.owes_frame = True
            _show(window, True)

    def resume(self) -> None:
        """Draw the whole window for the rest of this attempt, and for the next."""
        self.resume_frames()
        window, self._shrunk, self._needed_pixels = self._shrunk, None, True
        if window is not None and not window.closed:
            self.owes_frame = True
            resize_view(window.channel, self._viewport)
        while self._unemulated:
            if not (window := self._unemulated.pop()).closed:
                self.owes_frame = True
                emulate_viewport(window.channel, self._viewport)

    def restore_size(self, window: BrowserWindow) -> None:
        """After a screenshot of a shrunk window. Chromium shrinks it again, even if drawing has
        resumed in the meantime."""
        if self._shrunk is not window and not window.closed:
            resize_view(window.channel, self._viewport)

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
