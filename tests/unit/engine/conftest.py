"""Here `site` and `replay_with` are in memory, and time is virtual, so a wait costs nothing."""

from contextlib import asynccontextmanager

import pytest

from deskhand.surfaces.memory import virtual_time
from deskhand.surfaces.memory.surface import MemorySurface
from support.memory_site import MemoryBooks, MemorySite
from support.replaying import replayer


@pytest.fixture
def site():
    return MemorySite()


@pytest.fixture
def books(site):
    return MemoryBooks(site)


@pytest.fixture
def replay_with(site, tmp_path):
    """Takes what the browser's `replay_with` takes, and is called without `await`."""

    @asynccontextmanager
    async def open_session(_profile, _secrets):
        surface = MemorySurface(site)
        try:
            yield surface
        finally:
            surface.close()

    replay = replayer(open_session, tmp_path / "evidence")
    return lambda *arguments, **options: virtual_time.run(replay(*arguments, **options))
