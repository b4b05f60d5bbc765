"""The browser worker, and the Chromium that it keeps warm."""

import asyncio
from dataclasses import dataclass

import structlog

from ..capabilities.model.profile import AppProfile
from ..capabilities.secrets import Secrets
from ..capabilities.settings import Settings
from ..surfaces.browser.chromium import Browser, BrowserSurface
from .runtime import host

_log = structlog.get_logger()


def serve(
    settings: Settings, *, concurrency: int = 4, headed: bool = False, discovery: bool = True
) -> None:
    kinds = host.kinds_of_job(discovery=discovery)
    host.serve(settings, "browser", Browsers(settings, headed=headed), kinds, concurrency)


@dataclass(eq=False)
class _Generation:
    browser: Browser
    sessions: int = 0
    retiring: bool = False

    async def release(self) -> None:
        self.sessions -= 1
        if self.retiring and not self.sessions:
            await self.browser.close()


@dataclass(eq=False)
class _Opened:
    surface: BrowserSurface
    generation: _Generation
    closed: bool = False

    @property
    def alive(self) -> bool:
        return self.generation.browser.alive

    @property
    def retiring(self) -> bool:
        return self.generation.retiring

    async def close(self) -> None:
        await self.surface.close()
        if not self.closed:
            self.closed = True
            await self.generation.release()


class Browsers:
    """The browser worker's `SessionSource`. New sessions open in the newest Chromium; one that
    uses too much memory is closed after its last session."""

    def __init__(self, settings: Settings, *, headed: bool = False) -> None:
        self._settings = settings
        self._headed = headed
        self._generations: list[_Generation] = []
        self._launching = asyncio.Lock()

    async def start(self) -> None:
        await self._current()

    async def open(self, profile: AppProfile, secrets: Secrets) -> _Opened:
        generation = await self._current()
        generation.sessions += 1
        try:
            return _Opened(await generation.browser.open_session(profile, secrets), generation)
        except BaseException:
            await generation.release()
            raise

    async def check(self) -> None:
        for generation in list(self._generations):
            browser = generation.browser
            if not (browser.alive and await browser.responsive()):
                if not generation.retiring:
                    _log.warning("the browser died or hangs, and is replaced")
                await browser.close()
                self._generations.remove(generation)
            elif generation.sessions and not generation.retiring:
                megabytes = await asyncio.to_thread(browser.memory_bytes) // 2**20
                if megabytes > self._settings.browser_memory_mb and generation.sessions:
                    _log.info("the browser has grown, and is replaced", megabytes=megabytes)
                    generation.retiring = True
        await self._current()

    async def close(self) -> None:
        async with self._launching:
            await asyncio.gather(*(each.browser.close() for each in self._generations))

    async def _current(self) -> _Generation:
        # Shielded, since a launch that is cut short would leave a Chromium that nobody closes.
        return await asyncio.shield(self._launch_if_needed())

    async def _launch_if_needed(self) -> _Generation:
        async with self._launching:
            newest = self._generations[-1] if self._generations else None
            if newest is None or newest.retiring or not newest.browser.alive:
                newest = _Generation(await Browser.launch(self._settings.browser, self._headed))
                self._generations.append(newest)
            return newest
