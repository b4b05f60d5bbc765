"""Sessions for work done in this process, with no worker around it."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ...capabilities.errors import UsageError
from ...capabilities.model.profile import AppProfile
from ...capabilities.secrets import Secrets
from ...surfaces.browser.chromium import Browser, find_chromium
from ...surfaces.desktop.open import open_desktop
from ...surfaces.protocol import Surface

if TYPE_CHECKING:
    from ...surfaces.desktop.desktop import Desktop


class LocalSessions:
    """Starts a browser when the first session is asked for, and again if it dies."""

    def __init__(
        self,
        profile: AppProfile,
        secrets: Secrets,
        *,
        executable: str | None = None,
        headed: bool = False,
        video_dir: Path | None = None,
    ) -> None:
        self._profile = profile
        self._secrets = secrets
        self._executable = executable
        self._headed = headed
        self._video_dir = video_dir
        self._browser: Browser | None = None
        self._desktop: Desktop | None = None

    def check(self) -> None:
        """Raise a usage error now if no session could be had on this machine."""
        if self._profile.surface == "browser":
            find_chromium(self._executable, headed=self._headed)
        elif self._video_dir is not None:
            raise UsageError("A desktop run records no video. Pass --screenshots.")
        else:
            self._desktop = self._desktop or open_desktop()

    @asynccontextmanager
    async def open(self) -> AsyncGenerator[Surface]:
        if self._profile.surface == "desktop":
            self._desktop = self._desktop or open_desktop()
            async with self._desktop.session(self._profile) as screen:
                yield screen
            return
        if self._browser is None or not self._browser.alive:
            await self.close()
            self._browser = await Browser.launch(self._executable, headed=self._headed)
        surface = await self._browser.open_session(self._profile, self._secrets, self._video_dir)
        try:
            yield surface
        finally:
            await surface.close()

    async def close(self) -> None:
        desktop, self._desktop = self._desktop, None
        if desktop is not None:
            desktop.close()
        browser, self._browser = self._browser, None
        if browser is not None:
            await browser.close()
