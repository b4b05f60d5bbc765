"""This machine's screen and tools, made once per process and shared by its runs."""

import asyncio
import sys
import time
from collections import Counter
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

from ...capabilities.runs.result import Fault
from .find.by_image import CropStore
from .find.ocr import Ocr
from .find.vision import open_vision
from .lock import screen_name
from .settings import DesktopSettings
from .system.protocol import WindowSystem

T = TypeVar("T")


class Timings:
    """How often each way of locating (tree, crop, OCR, model) was used, and for how long."""

    def __init__(self) -> None:
        self.calls: Counter[str] = Counter()
        self.seconds: dict[str, float] = {}

    @contextmanager
    def timing(self, localizer: str) -> Generator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            self.calls[localizer] += 1
            self.seconds[localizer] = self.seconds.get(localizer, 0) + time.perf_counter() - began


class Machine:
    """The window system, OCR, vision model and crop store, and the thread that uses the screen."""

    def __init__(self, settings: DesktopSettings) -> None:
        self.settings = settings
        self.ocr = Ocr(settings.ocr_language)
        self.crops = CropStore(settings.desktop_dir)
        self.vision = open_vision(settings)
        self.timings = Timings()
        self.lack_select_all: set[int] = set()
        """The processes in which Control+A was seen to select nothing."""
        self.lost = False
        """The screen is gone, and only a new process can open it again."""
        self._thread = ThreadPoolExecutor(1, "screen")
        self.system = self._thread.submit(_open_system).result()

    async def call(self, work: Callable[[], T]) -> T:
        """All that touches the screen runs here, in order, on one thread."""
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        except self.system.errors as error:
            self.lost = True
            raise Fault("surface_lost", f"The screen is gone: {error}") from None

    def call_soon(self, work: Callable[[], None]) -> None:
        """As `call`, for a caller that can't wait."""
        with suppress(RuntimeError):  # already closed
            self._thread.submit(work)

    def close(self) -> None:
        with suppress(*self.system.errors):
            self._thread.submit(self.system.close).result()
        self._thread.shutdown()
        if self.vision is not None:
            self.vision.close()


def _open_system() -> WindowSystem:
    screen_name()
    if sys.platform == "darwin":
        from .system.mac.quartz import Mac

        return Mac()
    from .system.linux.x11 import X11

    return X11()
