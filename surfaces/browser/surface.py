"""The Surface protocol, on one browser session."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...capabilities.model.surfaces import SURFACES
from ...capabilities.model.targets import Locator
from ...capabilities.runs.live_view import Frame, OperatorInput
from ...capabilities.runs.result import Fault
from ..protocol import Act, Acted, Capture, Element, Find, Mask, RequestGate, TextProbe, Timer, View
from .capture.live_view import LiveView
from .capture.screencast import Screencast
from .capture.screenshot import capture
from .capture.video import Video
from .cdp.connection import CdpError
from .input.actions import leave_pages, perform
from .input.driver import InputDriver
from .page import explain
from .page.query import PageQuery
from .reset import SessionReset
from .session import BrowserSession

if TYPE_CHECKING:
    from .observer import BrowserObserver

_RESET_S = 30
_NEED_PIXELS = ("scroll", "drag")
_NEED_NO_FRAMES = ("goto", "click", "fill", "select", "check", "uncheck", "read_table")


class BrowserSurface:
    """A web app in one context of a headless Chromium."""

    traits = SURFACES["browser"]

    def __init__(self, session: BrowserSession, video_dir: Path | None = None) -> None:
        self.session = session
        self._query = PageQuery(session)
        self._reset = SessionReset(session)
        self._used = False
        self._last: InputDriver | None = None
        self._capturing = asyncio.Lock()
        self._recording = contextlib.ExitStack()
        self._screencast = screencast = Screencast(session)
        self._live = LiveView(session, screencast)
        if video_dir is not None:
            path = video_dir / f"{session.context_id[:8].lower()}.avi"
            video = Video(path, session.config.options.viewport)
            self._recording.callback(video.close)
            self._recording.enter_context(screencast.watched(video.add))

    async def begin(self, gate: RequestGate, *, fresh: bool = False) -> None:
        session, traffic = self.session, self.session.traffic
        await self.end()
        self._last = None
        with self._translated():
            async with asyncio.timeout(_RESET_S):
                if self._used:
                    await self._reset.restore()
                await session.interceptor.update()
                wanted = fresh or self._screencast.is_watched
                await session.drawing.begin(session.window, wanted=wanted)
        session.set_fresh(fresh)
        session.forget_faults()
        session.forget_frames()
        self._used, traffic.gate = True, gate

    async def end(self) -> None:
        session, traffic = self.session, self.session.traffic
        session.leaving = traffic.stale = True
        try:
            traffic.drop()
            # WebSocket messages cannot be held back, so leave any page that has a socket open.
            if traffic.sockets and not session.lost:
                with self._translated():
                    async with asyncio.timeout(_RESET_S):
                        await leave_pages(session)
        finally:
            traffic.gate = None

    async def keep_login(self) -> None:
        with self._translated():
            await self._reset.keep()

    async def look(self, texts: Sequence[TextProbe], finds: Sequence[Find]) -> View:
        return await self._query.look(texts, finds)

    @property
    def shows_large_page(self) -> bool:
        return any(window.is_large for window in self.session.windows)

    async def changed(self, timeout_s: float) -> None:
        self.session.drawing.resume_frames()
        await self._query.changed(timeout_s)

    async def act(self, act: Act) -> Acted:
        self.session.leaving &= act.kind == "goto"
        self.session.traffic.stale &= act.kind == "goto"
        if act.kind in _NEED_PIXELS:
            self.session.drawing.resume()
        elif act.kind not in _NEED_NO_FRAMES:
            self.session.drawing.resume_frames()
        with self._translated():
            acted, self._last = await perform(self.session, act, self._last)
        return acted

    async def timers(self) -> Sequence[Timer]:
        return await self._query.timers()

    async def capture(self, mask: Mask) -> Capture:
        async with self._capturing:
            return await capture(self.session, mask)

    def frames(self) -> AsyncGenerator[Frame]:
        return self._live.frames()

    async def apply(self, event: OperatorInput) -> None:
        self.session.leaving = self.session.traffic.stale = False
        self.session.drawing.resume()
        await self._live.apply(event)

    async def why_matched(self, element: Element, locator: Locator) -> str:
        return await explain.why_matched(self.session, element, locator)

    async def matches_hidden(self, locator: Locator) -> bool:
        return await explain.matches_hidden(self.session, locator)

    def observer(self) -> "BrowserObserver":
        from .observer import BrowserObserver

        self.session.drawing.may_reduce = False
        self.session.drawing.resume()
        return BrowserObserver(self.session)

    async def close(self) -> None:
        """After this, no request of the session can leave."""
        self._recording.close()
        await self.session.close()

    @contextlib.contextmanager
    def _translated(self) -> Generator[None]:
        try:
            yield
        except TimeoutError:
            raise Fault("surface_lost", "The browser does not answer.") from None
        except CdpError as error:
            raise Fault("surface_lost", f"The browser refused a command: {error}") from None
