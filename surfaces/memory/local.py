"""Sessions with the in-memory apps of this process."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from ...capabilities.errors import UsageError
from ...capabilities.model.profile import AppProfile
from ...capabilities.secrets import Secrets
from ..local import LocalOptions, LocalSessions
from ..protocol import Surface
from .network import App
from .surface import MemorySurface

APPS: dict[str, App] = {}
"""By `base_url`. A profile with `surface: memory` reaches the app that is put here."""


def sessions(profile: AppProfile, secrets: Secrets, options: LocalOptions) -> LocalSessions:
    return _Sessions(profile.base_url or "")


@dataclass
class _Sessions:
    base_url: str

    def check(self) -> None:
        if self.base_url not in APPS:
            raise UsageError(f"This process has no in-memory app at {self.base_url}.")

    @asynccontextmanager
    async def open(self) -> AsyncGenerator[Surface]:
        self.check()
        surface = MemorySurface(APPS[self.base_url])
        try:
            yield surface
        finally:
            surface.close()

    async def close(self) -> None:
        """The app outlives its sessions."""
