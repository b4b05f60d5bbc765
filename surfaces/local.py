"""Sessions of any surface in this process, with no worker around them."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Protocol

from ..capabilities.model.profile import AppProfile
from ..capabilities.secrets import Secrets
from ..capabilities.system import refuse_windows
from .protocol import Surface


@dataclass(frozen=True, slots=True)
class LocalOptions:
    """What the user asked for. A surface refuses, in `check`, what it can't give."""

    executable: str | None = None
    headed: bool = False
    video_dir: Path | None = None


class LocalSessions(Protocol):
    """Opens sessions with one app. Each surface's `local.py` makes one with `sessions()`."""

    def check(self) -> None:
        """Raise a usage error now if no session could be had on this machine."""
        ...

    def open(self) -> AbstractAsyncContextManager[Surface]: ...

    async def close(self) -> None: ...


def local_sessions(profile: AppProfile, secrets: Secrets, options: LocalOptions) -> LocalSessions:
    """Only the profile's own surface is imported."""
    refuse_windows("A run on this machine")
    module = import_module(f".{profile.surface}.local", __package__)
    return module.sessions(profile, secrets, options)
