"""One browser context: its windows, which of them is current, and what went wrong in it."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...capabilities.runs.live_view import Dialog
from ...capabilities.runs.result import Fault
from ..protocol import DialogAnswer
from .cdp.connection import Channel, Json
from .cdp.events import ChangeNotifier
from .input.downloads import Download
from .network.config import NetworkConfig
from .network.interceptor import Interceptor
from .network.origin_proxy import OriginProxy
from .network.traffic import RequestRouter
from .page.document import FrameDocument, Navigation, PageFrame
from .page.drawing import Drawing
from .page.setup import bypass_caches, watch_network
from .page.window import BrowserWindow

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext

MAX_WINDOWS = 20
_POPUP_S = 3.0
_DOCUMENT_S = 0.5
_CLOSE_S = 10
_REMEMBERED_FRAMES = 2000


class BrowserSession:
    """One isolated browser context. It follows pop-ups, dialogs and failures as events arrive."""

    def __init__(
        self,
        root: Channel,
        context: "BrowserContext",
        context_id: str,
        config: NetworkConfig,
        origin_proxy: OriginProxy,
        interceptor: Interceptor,
    ) -> None:
        self._context = context
        self._origin_proxy = origin_proxy
        self._expected: list[tuple[str, float]] = []
        self._unexpected_at = 0.0
        self._workers: dict[str, str] = {}
        self._reported: Fault | None = None
        self._closing: asyncio.Task[None] | None = None
        self.root = root
        self.context_id = context_id
        self.config = config
        self.interceptor = interceptor
        self.traffic = RequestRouter(root, config, self.report, self._on_answer)
        self.frame_ids = self.traffic.frame_ids
        self.origins_seen: set[str] = set()
        self.long_polls: dict[str, bool] = {}
        self.notifier = ChangeNotifier()
        self.drawing = Drawing(config.options.viewport)
        self.windows: list[BrowserWindow] = []
        """In the order of their opening; the last is current."""
        self.event_listeners: list[Callable[[BrowserWindow, str, Json], None]] = []
        """Called with every DevTools event of every window."""
        self.download: Download | None = None
        self.scripted = False
        """A page with scripts was seen since the last clean-up."""
        self.leaving = False
        """The open page is left over from the last attempt, so the gate is not asked about its
        dialogs."""
        self.fresh = False
        """No cache is used, be it Chromium's or a service worker's."""
        self.lost: Fault | None = None
        self.on_close: Callable[[], object] = lambda: None
        self.on_switch: Callable[[], object] = lambda: None

    async def start(self) -> None:
        self.interceptor.owners.append(self.traffic)
        await self.interceptor.update()
        await self.open_window()

    async def open_window(self) -> BrowserWindow:
        made = await self.root.send(
            "Target.createTarget", {"url": "about:blank", "browserContextId": self.context_id}
        )
        await self.notifier.until(lambda: self.lost or made["targetId"] in self.frame_ids)
        self._unexpected_at = 0
        await self.window.channel.send("Page.getFrameTree")
        return self.window

    def close_window(self, window: BrowserWindow) -> None:
        self.root.post("Target.closeTarget", {"targetId": window.main.id})
        self._forget(window)

    @property
    def window(self) -> BrowserWindow:
        if self.lost:
            raise Fault(self.lost.code, str(self.lost))
        if not self.windows:
            raise Fault("surface_lost", "The app closed its last window.")
        return self.windows[-1]

    def check(self) -> None:
        """Raise what went wrong since the last call, or is wrong with the current window."""
        fault, self._reported = self._reported or self.window.main.fault, None
        if fault:
            raise Fault(fault.code, str(fault), observed=fault.observed)

    async def stable_window(self) -> BrowserWindow:
        """The current window, once no navigation is about to replace it."""
        while True:
            window, now = self.window, time.monotonic()
            self._expected = [(url, end) for url, end in self._expected if end > now]
            wait = max([window.navigating_for(), *(end - now for _, end in self._expected)])
            if window.main.document is None:
                # The event for a page's document comes right after the event for its commit.
                wait = max(wait, window.committed_at + _DOCUMENT_S - now)
            if self._reported or not (wait > 0 or window.dialog):
                self.check()
                return window
            await self.notifier.wait(wait or None)

    def locate(self, ref: str) -> tuple[PageFrame, FrameDocument, int] | None:
        """The frame and document that hold an element, and its number there."""
        serial, _, number = ref.partition(":")
        for frame in self.window.frames.values():
            if frame.document and str(frame.document.serial) == serial:
                return frame, frame.document, int(number)
        return None

    def attach_target(self, channel: Channel, target: Json) -> None:
        self.frame_ids.add(target["targetId"])
        if target["type"] != "page":
            self.scripted = True
            self._workers[channel.id] = target["targetId"]
            self.start_worker(channel, channel.id)
        elif len(self.windows) >= MAX_WINDOWS:
            self.root.post("Target.closeTarget", {"targetId": target["targetId"]})
            self.report(Fault("limit_exceeded", f"The app opened over {MAX_WINDOWS} windows."))
        else:
            self.traffic.window_ids.add(target["targetId"])
            opener = next((w for w in self.windows if w.main.id == target.get("openerId")), None)
            window = BrowserWindow(self, channel, target["targetId"], opener)
            self._unexpected_at = 0 if self._expected else time.monotonic()
            url = self._expected.pop(0)[0] if self._expected else target["url"]
            if url.startswith("http"):
                window.main.navigation = Navigation(url, by_step=True)
            self.windows.append(window)
            self.on_switch()
        self.notifier.mark_changed()

    def set_size(self, window: BrowserWindow) -> None:
        self.drawing.set_size(window)

    def start_worker(self, channel: Channel, owner: object) -> None:
        """Its WebSockets count as closed when `owner` goes."""

        def listen(method: str, params: Json) -> None:
            if method.startswith("Network.webSocket"):
                self.traffic.sockets.on_event(method.removeprefix("Network."), params, owner)

        channel.connection.listeners[channel.id] = listen
        watch_network(channel, fresh=False)
        channel.post("Runtime.runIfWaitingForDebugger")

    def set_fresh(self, on: bool) -> None:
        if on != self.fresh:
            self.fresh = on
            for window in self.windows:
                for channel in {f.channel.id: f.channel for f in window.frames.values()}.values():
                    bypass_caches(channel, on)

    def _on_answer(self) -> None:
        for window in self.windows:
            window.activity.note_answer()
        self.notifier.mark_changed()

    def on_event(self, method: str, params: Json) -> None:
        if method == "Target.detachedFromTarget":
            if self._workers.pop(params["sessionId"], None):
                self.traffic.sockets.close_those_of(params["sessionId"])
            for window in self.windows[:]:
                if window.channel.id == params["sessionId"]:
                    self._forget(window)
            self.notifier.notify()
        elif method.startswith("Browser.download"):
            if self.download:
                self.download.on_event(method, params, self.frame_ids)
                self.notifier.notify()
            for window in self.windows[1:]:
                # Close a tab that was opened only for a download.
                if window.main.id == params.get("frameId") and not window.main.url.startswith("h"):
                    self.close_window(window)

    def expect_window(self, url: str) -> None:
        now, came_at, self._unexpected_at = time.monotonic(), self._unexpected_at, 0
        newest = self.windows[-1] if self.windows else None
        # A pop-up can be attached before its opener's `windowOpen` event arrives.
        if newest and now - came_at < _POPUP_S and len(self.windows) > 1:
            if url.startswith("http") and not newest.pages and not newest.main.navigation:
                newest.main.navigation = Navigation(url, by_step=True)
        else:
            self._expected.append((url, now + _POPUP_S))
        self.notifier.mark_changed()

    def on_dialog(self, window: BrowserWindow, dialog: Dialog) -> None:
        gate = self.traffic.gate
        answer: DialogAnswer | None = DialogAnswer(accept=dialog.kind == "beforeunload")
        try:
            if gate is not None and not self.leaving:
                answer = gate.dialog(dialog)
        finally:
            if answer is None:
                window.dialog = dialog
                self.notifier.mark_changed()
            else:
                answer_dialog(window, dialog, answer)

    def report(self, fault: Fault) -> None:
        self._reported = self._reported or fault
        self.notifier.mark_changed()

    def forget_faults(self) -> None:
        self._reported = None
        self._expected.clear()

    def forget_frames(self) -> None:
        """Drop the ids of old frames, which would otherwise pile up in a session that lasts
        days."""
        if len(self.frame_ids) > _REMEMBERED_FRAMES:
            self.frame_ids.clear()
            self.frame_ids.update(self._workers.values(), *(w.frames for w in self.windows))

    def explain(self, error: str) -> str:
        """Why a page failed to load, preferring the origin proxy's reason to Chromium's."""
        reason, self._origin_proxy.last_failure = self._origin_proxy.last_failure, ""
        return reason or error or "the page did not load"

    def lose(self, fault: Fault) -> None:
        """Mark the session as unusable, and abort its paused requests."""
        self.lost = self.lost or fault
        self.traffic.gate = None
        self.traffic.drop()
        self.notifier.mark_changed()

    async def close(self) -> None:
        if self._closing is None:
            self.lose(Fault("surface_lost", "The browser session was closed."))
            self._origin_proxy.close()
            self._closing = asyncio.create_task(self._close())
        await asyncio.shield(self._closing)

    async def _close(self) -> None:
        # Until the context is gone, whatever its pages still send is answered here.
        self.traffic.offline = True
        with contextlib.suppress(Exception):
            async with asyncio.timeout(_CLOSE_S):
                await self.interceptor.update()
                await self._context.close()
            self.interceptor.owners.remove(self.traffic)
        self.on_close()
        with contextlib.suppress(Fault, TimeoutError):
            await asyncio.wait_for(self.interceptor.update(), 1)

    def _forget(self, window: BrowserWindow) -> None:
        window.closed = True
        self.windows.remove(window)
        self.traffic.window_ids.discard(window.main.id)
        self.traffic.sockets.close_those_of(window)
        if self.windows:
            self.windows[-1].activity.restart()
        self.on_switch()
        self.notifier.mark_changed()


def answer_dialog(window: BrowserWindow, dialog: Dialog, answer: DialogAnswer) -> None:
    text = dialog.default if answer.text is None else answer.text
    window.channel.post(
        "Page.handleJavaScriptDialog", {"accept": answer.accept, "promptText": text}
    )
