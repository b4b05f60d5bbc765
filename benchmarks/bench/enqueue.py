"""How fast a batch is queued, from a file by the command and from mappings by Python."""

import csv
import os
import random
import subprocess
import time
from dataclasses import dataclass
from typing import Annotated

import psutil
import typer

from ...workers.up.fleet import DESKHAND
from .control import redis_info, without_workers
from .flows import Row
from .queued import Queue
from .report import note, spread, table

TARGET_ROWS_PER_S = 10_000
_WAYS = ("command", "python")
_KEYS = ("column", "declared", "none")


@dataclass(frozen=True, slots=True)
class _Cost:
    """What queueing one batch took."""

    seconds: float
    client_s: float
    redis_s: float
    peak_bytes: int
    """Of the command. 0 for Python, which shares this process."""


def enqueue(
    rows: Annotated[int, typer.Option(min=1000)] = 100_000,
    rounds: Annotated[int, typer.Option(min=1)] = 5,
    way: Annotated[list[str] | None, typer.Option(help="command or python; else both.")] = None,
    key: Annotated[
        list[str] | None, typer.Option(help="column, declared or none; else the first two.")
    ] = None,
) -> None:
    """Rows a second of `deskhand batch` and of `Client.batch`, with start-up and without."""
    if unknown := (set(way or ()) - set(_WAYS)) | (set(key or ()) - set(_KEYS)):
        raise typer.BadParameter(f"There is no {min(unknown)}.")
    cases = [(each_way, each_key) for each_way in way or _WAYS for each_key in key or _KEYS[:2]]
    turns: dict[tuple[str, str], list[tuple[_Cost, _Cost]]] = {case: [] for case in cases}
    loops: list[float] = []
    for number in range(rounds):
        note(f"Round {number + 1} of {rounds}")
        for case in cases[:: -1 if number % 2 else 1]:
            turns[case].append(_turn(*case, rows))
            loops += [_fixed_loop_ms() for _ in range(3)]
    table(
        f"Enqueueing {rows} rows; median (lowest to highest) of {rounds} rounds. "
        f"Target: {TARGET_ROWS_PER_S} rows/s with keys",
        [
            *("way", "key", "rows/s in all", "start-up, s", "rows/s after it"),
            *("client CPU µs a row", "Redis CPU µs a row", "peak MB at 1 row; at all"),
        ],
        [[*case, *_figures(costs, rows)] for case, costs in turns.items()],
    )
    print(f"\nThe machine's own speed between turns: {spread(loops, 0)} ms for a fixed loop.")


def _fixed_loop_ms() -> float:
    """On a virtual machine, the CPU time of the same work varies with the host's other guests."""
    started = time.process_time()
    for number in range(400_000):
        str(number).upper().split()
    return 1000 * (time.process_time() - started)


def _figures(turns: list[tuple[_Cost, _Cost]], rows: int) -> list[str]:
    """The start-up is all that a batch of one row takes."""
    peaks = (max(cost.peak_bytes for cost in costs) / 1e6 for costs in zip(*turns, strict=True))
    return [
        spread([rows / full.seconds for _, full in turns], 0),
        spread([one.seconds for one, _ in turns], 2),
        spread([rows / (full.seconds - one.seconds) for one, full in turns], 0),
        spread([1e6 * (full.client_s - one.client_s) / rows for one, full in turns], 0),
        spread([1e6 * full.redis_s / rows for _, full in turns], 0),
        "; ".join(f"{peak:.0f}" for peak in peaks if peak),
    ]


def _turn(way: str, key: str, count: int) -> tuple[_Cost, _Cost]:
    """A batch of one row and one of `count`, on a new fleet."""
    with without_workers() as queue:
        if key == "declared":
            keyed = {"version": 1000, "key": ("member_id", "nickname")}
            capability = queue.client.broker.registry.capability(queue.flow.capability_id)
            queue.client.publish(capability.model_copy(update=keyed))
        columns = ["nickname"] if key == "column" else []
        _, one, full = (_measured(queue, way, columns, size) for size in (1, 1, count))
        if (stored := queue.client.broker.lists.counts()["queued"]) != count + 2:
            raise SystemExit(f"{stored} of {count + 2} rows were queued.")
    return one, full


def _measured(queue: Queue, way: str, columns: list[str], count: int) -> _Cost:
    rows = queue.flow.rows(count)
    random.Random(1).shuffle(rows)  # keys in order would be easier to check for repeats
    before = _redis_cpu_s(queue)
    seconds, client_s, peak = (_command if way == "command" else _python)(queue, rows, columns)
    return _Cost(seconds, client_s, _redis_cpu_s(queue) - before, peak)


def _redis_cpu_s(queue: Queue) -> float:
    cpu = redis_info(queue, "cpu")
    return cpu["used_cpu_sys"] + cpu["used_cpu_user"]


def _python(queue: Queue, rows: list[Row], columns: list[str]) -> tuple[float, float, int]:
    started, cpu_s = time.perf_counter(), time.process_time()
    queue.client.batch(queue.flow.capability_id, rows, key_column=columns)
    return time.perf_counter() - started, time.process_time() - cpu_s, 0


def _command(queue: Queue, rows: list[Row], columns: list[str]) -> tuple[float, float, int]:
    """Its time, its CPU time, and the most resident memory that was seen."""
    path = queue.fleet.home.path / "rows.csv"
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    command = [*DESKHAND, "batch", queue.flow.capability_id, str(path), "--no-wait"]
    command += [f"--key-column={column}" for column in columns]
    env, quiet = os.environ | queue.fleet.variables, subprocess.DEVNULL
    started, before, peak = time.perf_counter(), _children_cpu_s(), 0
    with subprocess.Popen(command, env=env, stdout=quiet, stderr=quiet) as process:
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            peak = max(peak, watched.memory_info().rss)
            time.sleep(0.02)
    return time.perf_counter() - started, _children_cpu_s() - before, peak


def _children_cpu_s() -> float:
    spent = os.times()
    return spent.children_user + spent.children_system
