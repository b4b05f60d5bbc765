"""The desktop worker: one slot, a lock on its screen, and a vision model that is loaded once."""

import asyncio
import os
import signal
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import structlog

from ..capabilities.errors import DeskhandError
from ..capabilities.model.profile import AppProfile
from ..capabilities.runs.result import Fault
from ..capabilities.secrets import Secrets
from ..capabilities.settings import Settings
from ..surfaces.desktop.open import open_desktop
from .runtime import host

if TYPE_CHECKING:
    from ..surfaces.desktop.desktop import Desktop
    from ..surfaces.desktop.surface import DesktopSurface

_log = structlog.get_logger()


def serve(settings: Settings, *, discovery: bool = True) -> None:
    kinds = host.kinds_of_job(discovery=discovery)
    with closing(open_desktop()) as desktop:
        if vision := desktop.machine.vision:
            asyncio.run(vision.load())
        # A parked run keeps the one screen, so it must keep the one slot too.
        alone = settings.model_copy(update={"max_parked": 0})
        host.serve(alone, "desktop", _Screen(desktop), kinds, 1)
        if desktop.machine.lost:
            raise DeskhandError("The screen is gone. Start the worker again once it is back.")


@dataclass(eq=False)
class _Opened:
    surface: "DesktopSurface"
    desktop: "Desktop"
    retiring: bool = False

    @property
    def alive(self) -> bool:
        return not self.desktop.machine.lost

    async def close(self) -> None:
        await self.surface.close()


class _Screen:
    def __init__(self, desktop: "Desktop") -> None:
        self._desktop = desktop

    async def start(self) -> None:
        """The screen and the model were ready before the worker joined the fleet."""

    async def open(self, profile: AppProfile, secrets: Secrets) -> _Opened:
        return _Opened(self._desktop.surface(profile), self._desktop)

    async def check(self) -> None:
        machine = self._desktop.machine
        try:
            await machine.call(machine.system.screen)
        except Fault as fault:
            # Runs are better off in the queue than with a worker that fails each of them.
            _log.error("stopping", reason=str(fault))
            os.kill(os.getpid(), signal.SIGTERM)

    async def close(self) -> None:
        """Nothing to do: `serve` releases the screen's lock after the pool has closed."""
