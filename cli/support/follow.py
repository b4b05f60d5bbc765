"""Waiting for a batch behind a progress bar."""

import signal
import time
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from ...broker.errors import Unavailable, WaitTimeout
from ...broker.views import BatchStatus
from ...jobs.client.client import Client
from ...jobs.client.handles import Batch
from .queueing import INTERRUPTED
from .summary import batch_exit_code, print_batch, status_counts
from .terminal import say

_MAX_OUTAGE_S = 120
"""How long to keep waiting while Redis is unreachable."""
_LOG_EVERY_S = 30


def follow(client: Client, batch: Batch) -> BatchStatus:
    """Show a progress bar until the batch is finished or paused."""
    terminal = Console(stderr=True)
    words = TextColumn("{task.description}", markup=False)
    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), words)
    hidden = not terminal.is_terminal
    with Progress(
        *columns, console=terminal, transient=True, redirect_stdout=False, disable=hidden
    ) as bar:
        task = bar.add_task("", total=None)
        last_reply = logged = time.monotonic()
        while True:
            try:
                with suppress(WaitTimeout):
                    return batch.wait(0.5)
                state = batch.status()
                text = status_counts(state) + _why_held(client, state.app)
            except Unavailable:
                if time.monotonic() - last_reply > _MAX_OUTAGE_S:
                    raise
                bar.update(task, description="waiting for Redis")
                time.sleep(0.5)
                continue
            last_reply = time.monotonic()
            bar.update(task, total=state.total, completed=state.done, description=text)
            if hidden and last_reply - logged > _LOG_EVERY_S:
                logged = last_reply
                say(f"{state.done}/{state.total}: {text}", err=True)


def wait_and_report(
    client: Client,
    batch: Batch,
    *,
    wait: bool,
    out: Path | None,
    as_json: bool,
    skipped: int = 0,
    records: str | None = None,
) -> int:
    """Wait, write the results even after Ctrl-C, and sum up. Returns the exit code."""
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    interrupted = False
    try:
        if wait:
            follow(client, batch)
    except KeyboardInterrupt:
        interrupted = True
        say("No longer waiting. The batch goes on.", err=True)
    finally:
        signal.signal(signal.SIGTERM, handler)
    state = batch.status()
    if out:
        batch.write(out, records=records)
    print_batch(client, state, as_json, skipped, out)
    if interrupted:
        return INTERRUPTED
    return batch_exit_code(state, skipped) if wait or state.finished or skipped else 0


def _why_held(client: Client, app: str) -> str:
    for state in client.broker.fleet.apps():
        if state.app == app and (state.paused or state.breaker or state.quiet):
            why = "paused" if state.paused else state.breaker or "quiet hours"
            return f" (the app's runs are on hold: {why})"
    return ""
