"""Time, CPU and memory of this process and all below it, the app's server aside."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

KINDS = ("renderers", "browser and network", "compositor", "driver", "app")
"""The driver is all that is not Chromium or the app: Python, Node and Redis."""
_SAMPLE_EVERY_S = 1


@dataclass(slots=True)
class Reading:
    """The time, CPU and memory that one measured block used."""

    seconds: float = 0
    cpu_s: float = 0
    peak_bytes: int = 0


def family(root: int | None = None, without: int | None = None) -> list[psutil.Process]:
    head = psutil.Process(root)
    return [each for each in (head, *head.children(recursive=True)) if each.pid != without]


def cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    """With that of the children they have reaped, such as a closed page's renderer."""
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def memory_bytes(processes: Iterable[psutil.Process]) -> int:
    """Shared pages count once where the system can tell (PSS); elsewhere not at all (USS)."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.uss)
    return total


def cpu_by_kind(processes: Iterable[psutil.Process]) -> defaultdict[str, float]:
    """CPU seconds under each name of `KINDS` but the app's."""
    totals: defaultdict[str, float] = defaultdict(float)
    for process in processes:
        with suppress(psutil.Error):
            totals[_kind(" ".join(process.cmdline()))] += cpu_seconds([process])
    return totals


def _kind(command: str) -> str:
    if "--type=gpu-process" in command or "--no-zygote-sandbox" in command:
        return "compositor"
    # A renderer that has ended is counted with the zygote that reaped it.
    if "--type=renderer" in command or "--type=zygote" in command:
        return "renderers"
    return (
        "browser and network"
        if "--remote-debugging" in command or "--type=" in command
        else "driver"
    )


@contextmanager
def peak_memory(processes: Callable[[], Iterable[psutil.Process]]) -> Generator[list[int]]:
    """Samples while the block runs, and at its end. That costs CPU, so don't time the block."""
    samples: list[int] = []
    done = threading.Event()

    def sample() -> None:
        while not done.wait(_SAMPLE_EVERY_S):
            samples.append(memory_bytes(processes()))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        done.set()
        sampler.join()
    samples.append(memory_bytes(processes()))


@contextmanager
def metered(app_pid: int | None = None) -> Generator[Reading]:
    """The reading is complete once the block has ended."""
    reading = Reading()
    done = threading.Event()

    def sample() -> None:
        while not done.wait(_SAMPLE_EVERY_S):
            reading.peak_bytes = max(reading.peak_bytes, memory_bytes(family(without=app_pid)))
        reading.cpu_s -= time.thread_time()  # measuring is not the contender's cost

    sampler = threading.Thread(target=sample)
    cpu_before = cpu_seconds(family(without=app_pid))
    started = time.perf_counter()
    sampler.start()
    try:
        yield reading
    finally:
        reading.seconds = time.perf_counter() - started
        done.set()
        sampler.join()
    processes = family(without=app_pid)
    reading.cpu_s += cpu_seconds(processes) - cpu_before
    reading.peak_bytes = max(reading.peak_bytes, memory_bytes(processes))
