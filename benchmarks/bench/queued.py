"""Deskhand as a contender: all of `deskhand up`, and a client."""

import sys
import tempfile
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...capabilities.runs.result import Result
from ...capabilities.settings import load_settings
from ...jobs.client.client import Client
from ...workers.up.fleet import LocalFleet, Plan, local_fleet
from .flows import Flow, Outputs, Row

_LONGEST_BATCH_S = 3600


@dataclass(frozen=True, slots=True)
class Queue:
    """Runs a flow as a batch on a fleet of its own."""

    flow: Flow
    fleet: LocalFleet
    client: Client

    def results(self, rows: Sequence[Row]) -> list[Result]:
        """From `client.batch` to the last result, in the rows' order."""
        batch = self.client.batch(self.flow.capability_id, rows)
        return sorted(batch.results(_LONGEST_BATCH_S), key=lambda result: result.row or 0)

    def __call__(self, rows: Sequence[Row]) -> list[Outputs]:
        return outputs_of(self.results(rows))


def outputs_of(results: Sequence[Result]) -> list[Outputs]:
    for result in results:
        if result.status != "success":
            raise SystemExit(f"A run ended as {result.status}: {result.error}")
    return [result.outputs for result in results]


@contextmanager
def queued(flow: Flow, concurrency: int, workers: int = 1) -> Generator[Queue]:
    with tempfile.TemporaryDirectory(prefix="deskhand-bench-") as folder:
        plan = Plan(Path(folder), workers, concurrency, port=0, env=flow.app.env)
        settings = load_settings(find_up=False).model_copy(update={"evidence": f"{folder}/runs"})
        with local_fleet(plan, settings, partial(print, file=sys.stderr)) as fleet:
            fleet.start()
            with Client(fleet.settings) as client:
                client.publish(flow.profile())
                client.publish(flow.capability())
                yield Queue(flow, fleet, client)
            fleet.drain()
