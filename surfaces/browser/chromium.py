"""One long-lived Chromium, and the sessions in it."""

import asyncio
import contextlib
from pathlib import Path
from typing import Self

import psutil

from ...capabilities.model.profile import AppProfile
from ...capabilities.runs.result import Fault
from ...capabilities.secrets import Secrets
from .cdp.connection import CdpError, Channel, Json, browser_lost
from .cdp.launch import ChromiumProcess, find_chromium, launch
from .network.config import NetworkConfig
from .network.interceptor import Interceptor
from .network.origin_proxy import OriginProxy
from .session import BrowserSession
from .surface import BrowserSurface

__all__ = ["Browser", "BrowserSurface", "find_chromium"]

_TIMEOUT_S = 30


class Browser:
    """A running Chromium that opens an isolated session for each login."""

    def __init__(self, launched: ChromiumProcess) -> None:
        self._process = launched
        self._root = Channel(launched.pipe.connection)
        self._sessions: dict[str, BrowserSession] = {}
        self._interceptor = Interceptor(self._root)
        self._opening = asyncio.Lock()
        self._closing: asyncio.Task[None] | None = None
        self._root.connection.listeners[""] = self._on_event
        launched.pipe.on_close = self._on_loss

    @classmethod
    async def launch(cls, executable: str | None = None, headed: bool = False) -> Self:
        return cls(await launch(find_chromium(executable, headed=headed), headed))

    @property
    def alive(self) -> bool:
        return self._root.connection.open

    @property
    def pid(self) -> int:
        """Also the id of the group that holds all of Chromium's processes."""
        return self._process.pid

    async def responsive(self) -> bool:
        try:
            await asyncio.wait_for(self._root.send("Browser.getVersion"), 10)
        except (Fault, CdpError, TimeoutError):
            return False
        return True

    def memory_bytes(self) -> int:
        """Resident memory of all its processes, with the pages that they share counted once."""
        own, shared = 0, 0
        with contextlib.suppress(psutil.Error):
            leader = psutil.Process(self.pid)
            for process in (leader, *leader.children(recursive=True)):
                with contextlib.suppress(psutil.Error):
                    memory = process.memory_info()
                    mapped: int = getattr(memory, "shared", 0)
                    own, shared = own + memory.rss - mapped, max(shared, mapped)
        return own + shared

    async def open_session(
        self, profile: AppProfile, secrets: Secrets, video_dir: Path | None = None
    ) -> BrowserSurface:
        config = NetworkConfig.of(profile, secrets)
        origin_proxy = OriginProxy(config)
        session = None
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                await origin_proxy.open()
                session = await self._new_session(config, origin_proxy)
                await session.start()
            return BrowserSurface(session, video_dir)
        except BaseException as error:
            origin_proxy.close()
            if session is not None:
                await asyncio.shield(session.close())
            if isinstance(error, Fault) or not isinstance(error, Exception):
                raise
            reason = str(error).partition("\n")[0] or "it does not answer"
            raise Fault("surface_lost", f"The browser opened no session: {reason}") from None

    async def close(self) -> None:
        if self._closing is None:
            self._closing = asyncio.create_task(self._close())
        await asyncio.shield(self._closing)

    async def _close(self) -> None:
        self._process.pipe.close()
        # The driver waits for Chromium's end, and removes its profile folder.
        with contextlib.suppress(Exception):
            await asyncio.wait_for(self._process.playwright.stop(), _TIMEOUT_S)

    async def _new_session(
        self, config: NetworkConfig, origin_proxy: OriginProxy
    ) -> BrowserSession:
        if not self.alive:
            raise browser_lost()
        # Playwright does not expose a context's id, so compare the ids before and after.
        async with self._opening:
            before = await self._context_ids()
            context = await self._process.browser.new_context(
                proxy={"server": origin_proxy.address, "bypass": origin_proxy.bypass},
                accept_downloads=False,
            )
            (context_id,) = await self._context_ids() - before
        session = BrowserSession(
            self._root, context, context_id, config, origin_proxy, self._interceptor
        )
        session.drawing.may_reduce = self._process.is_shell
        self._sessions[context_id] = session
        session.on_close = lambda: self._sessions.pop(context_id, None)
        return session

    async def _context_ids(self) -> set[str]:
        return set((await self._root.send("Target.getBrowserContexts"))["browserContextIds"])

    def _on_event(self, method: str, params: Json) -> None:
        if method.startswith("Fetch."):
            self._interceptor.on_event(method, params)
        elif method == "Target.attachedToTarget":
            channel = Channel(self._root.connection, params["sessionId"])
            if session := self._sessions.get(params["targetInfo"].get("browserContextId")):
                session.attach_target(channel, params["targetInfo"])
            else:
                channel.post("Runtime.runIfWaitingForDebugger")
        else:
            for session in list(self._sessions.values()):
                session.on_event(method, params)

    def _on_loss(self) -> None:
        for session in list(self._sessions.values()):
            session.lose(browser_lost())
