"""Latency: of a command's start, of a cold run and of a queued one."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from .flows import SubAccount
from .queued import outputs_of, queued
from .race import check
from .report import spread, table
from .scripts import chromium

_COMMAND = Path(sys.executable).with_name("deskhand")
Rounds = Annotated[int, typer.Option(min=1)]


def _timed(
    command: Sequence[str | Path], env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> tuple[float, bytes]:
    started = time.perf_counter()
    output = subprocess.check_output(command, env={**os.environ, **(env or {})}, cwd=cwd)
    return time.perf_counter() - started, output


def startup(rounds: Rounds = 11) -> None:
    """`deskhand --help` and `from deskhand import Client`."""
    commands: dict[str, list[str | Path]] = {
        "`python -c pass`": [sys.executable, "-c", "pass"],
        "`deskhand --help`": [_COMMAND, "--help"],
        "`from deskhand import Client`": [sys.executable, "-c", "from deskhand import Client"],
    }
    turns = [{name: _timed(commands[name])[0] for name in commands} for _ in range(rounds)]
    rows = [[name, spread([turn[name] for turn in turns], 2)] for name in commands]
    table(f"Start-up, {rounds} times each", ["command", "seconds"], rows)


def cold(rounds: Rounds = 7) -> None:
    """A cold `deskhand run` beside a cold hand-written script."""
    flow = SubAccount()
    seconds: dict[str, list[float]] = {"script": [], "`deskhand run`": []}
    with flow.app as app:
        script = [sys.executable, "-P", Path(__file__).with_name("cold_script.py"), chromium()]
        run = [_COMMAND, "run", flow.capability(), "--app", flow.profile(), "--json"]
        for _ in range(rounds):
            rows = flow.rows(2)
            commands = (
                [*script, app.url, *rows[0].values()],
                [*run, "--inputs", json.dumps(rows[1])],
            )
            for name, command, row in zip(seconds, commands, rows, strict=True):
                took, output = _timed(command, app.env, app.home)
                check(flow, [row], [json.loads(output)["outputs"]])
                seconds[name].append(took)
    base = median(seconds["script"])
    table(
        f"A cold run with its login, {rounds} times each",
        ["contender", "seconds", "to the script"],
        [[name, spread(each, 2), f"{median(each) / base:.2f}"] for name, each in seconds.items()],
    )


def latency(runs: Rounds = 50) -> None:
    """What the queue adds to a run on an idle warm worker, and between queued runs."""
    flow = SubAccount()
    added: list[float] = []
    with flow.app, queued(flow, concurrency=1) as queue:
        queue(flow.rows(3))
        for row in flow.rows(runs):
            time.sleep(0.1)  # so that the worker is idle
            started = time.perf_counter()
            result = queue.client.submit(flow.capability_id, row).wait(120)
            added.append(1000 * (time.perf_counter() - started) - (result.duration_ms or 0))
            check(flow, [row], outputs_of([result]))
        rows = flow.rows(runs + 1)
        results = queue.results(rows)
        check(flow, rows, outputs_of(results))
    ends = sorted((r.finished_at.timestamp(), r.duration_ms or 0) for r in results if r.finished_at)
    gaps = [1000 * (end - last) - took for (last, _), (end, took) in pairwise(ends)]
    table(
        f"Time beyond the replay itself, over {runs} runs on one slot",
        ["measure", "ms"],
        [["submit to result, idle worker", spread(added)], ["between queued runs", spread(gaps)]],
    )
