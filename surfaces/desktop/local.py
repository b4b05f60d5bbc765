"""This machine's screen, for a run in this process. It loads without the `desktop` extra."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...capabilities.errors import UsageError
from ...capabilities.model.profile import AppProfile
from ...capabilities.secrets import Secrets
from ..local import LocalOptions, LocalSessions
from ..protocol import Surface
from .open import open_desktop

if TYPE_CHECKING:
    from .desktop import Desktop


def sessions(profile: AppProfile, secrets: Secrets, options: LocalOptions) -> LocalSessions:
    return _Sessions(profile, options)


@dataclass
class _Sessions:
    profile: AppProfile
    options: LocalOptions
    desktop: "Desktop | None" = None

    def check(self) -> None:
        if self.options.video_dir is not None:
            raise UsageError("A desktop run records no video. Pass --screenshots.")
        self.desktop = self.desktop or open_desktop()

    @asynccontextmanager
    async def open(self) -> AsyncGenerator[Surface]:
        self.desktop = self.desktop or open_desktop()
        async with self.desktop.session(self.profile) as screen:
            yield screen

    async def close(self) -> None:
        desktop, self.desktop = self.desktop, None
        if desktop is not None:
            desktop.close()
