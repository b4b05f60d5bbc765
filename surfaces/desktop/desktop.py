"""The entry point: opens and locks this machine's screen."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager

from ...capabilities.model.profile import AppProfile
from .lock import ScreenLock
from .machine import Machine
from .settings import DesktopSettings, load_desktop_settings
from .surface import DesktopSurface


class Desktop:
    """Holds the screen for this process, and opens surfaces on it.

    Raises `UsageError` if there is no screen, or another process holds it.
    """

    def __init__(self, settings: DesktopSettings | None = None) -> None:
        settings = settings or load_desktop_settings()
        self._lock = ScreenLock()
        try:
            self.machine = Machine(settings)
        except BaseException:
            self._lock.release()
            raise

    def surface(self, profile: AppProfile) -> DesktopSurface:
        return DesktopSurface(self.machine, profile.app, profile.window or "")

    @asynccontextmanager
    async def session(self, profile: AppProfile) -> AsyncGenerator[DesktopSurface]:
        surface = self.surface(profile)
        try:
            yield surface
        finally:
            await surface.close()

    def close(self) -> None:
        self.machine.close()
        self._lock.release()
