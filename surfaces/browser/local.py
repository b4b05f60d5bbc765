"""Browser sessions for a run in this process."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from ...capabilities.model.profile import AppProfile
from ...capabilities.secrets import Secrets
from ..local import LocalOptions, LocalSessions
from ..protocol import Surface
from .cdp.launch import find_chromium
from .chromium import Browser


def sessions(profile: AppProfile, secrets: Secrets, options: LocalOptions) -> LocalSessions:
    return _Sessions(profile, secrets, options)


@dataclass
class _Sessions:
    """Starts a browser when the first session is asked for, and again if it dies."""

    profile: AppProfile
    secrets: Secrets
    options: LocalOptions
    browser: Browser | None = None

    def check(self) -> None:
        find_chromium(self.options.executable, headed=self.options.headed)

    @asynccontextmanager
    async def open(self) -> AsyncGenerator[Surface]:
        options = self.options
        if self.browser is None or not self.browser.alive:
            await self.close()
            self.browser = await Browser.launch(options.executable, headed=options.headed)
        surface = await self.browser.open_session(self.profile, self.secrets, options.video_dir)
        try:
            yield surface
        finally:
            await surface.close()

    async def close(self) -> None:
        browser, self.browser = self.browser, None
        if browser is not None:
            await browser.close()
