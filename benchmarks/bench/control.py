"""The queue without a browser: lookups among many runs, and the cost of a run."""

import secrets
import socket
import sys
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from statistics import median
from typing import Annotated, Any

import httpx
import psutil
import typer

from ...workers.up.child import Child
from ...workers.up.fleet import DESKHAND
from .flows import SubAccount
from .idle_worker import SLOTS, STEPS
from .meter import cpu_seconds, metered
from .queued import Queue, outputs_of, queued
from .report import table

Count = Annotated[int, typer.Option(min=10)]
_CALLS = 21


@contextmanager
def without_workers() -> Generator[Queue]:
    flow = SubAccount()
    with flow.app, queued(flow, concurrency=1, workers=0) as queue:
        yield queue


@contextmanager
def _console(queue: Queue) -> Generator[httpx.Client]:
    """A console on the queue's Redis, and an admin's client of it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    fleet, token = queue.fleet, secrets.token_urlsafe(32)
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(
        base_url=f"http://127.0.0.1:{port}", headers=headers, trust_env=False
    ) as http:

        def answers(_: object) -> bool:
            with suppress(httpx.TransportError):
                return http.get("/healthz").is_success
            return False

        log = fleet.home.folder("logs") / "measured-console.log"
        command = [*DESKHAND, "console", f"--port={port}"]
        console = Child(
            "console", command, log, answers, fleet.variables | {"DESKHAND_TOKEN": token}
        )
        fleet.supervisor.start([console])
        yield http
        fleet.supervisor.stop([console], 20)


def redis_info(queue: Queue, section: str) -> dict[str, Any]:
    return queue.client.broker.store.redis.info(section)


def lists(runs: Count = 100_000) -> None:
    """Lists, searches, pages and the keeper's sweep, among a tenth of the runs and among all."""
    with without_workers() as queue, _console(queue) as console:
        client, broker = queue.client, queue.client.broker

        def store(count: int) -> str:
            name, rows = queue.flow.capability_id, queue.flow.rows
            client.batch(name, rows(count // 10), by="ann").cancel()
            return client.batch(name, rows(count - count // 10), by="bo").id

        def page(path: str) -> Callable[[], object]:
            return lambda: console.get(path).raise_for_status()

        def timings(batch: str) -> dict[str, float]:
            run = broker.lists.runs(limit=1).items[0].run_id
            calls: dict[str, Callable[[], object]] = {
                "the newest 50": broker.lists.runs,
                "the newest 50 of a status": lambda: broker.lists.runs("aborted"),
                "a status that no run has": lambda: broker.lists.runs("in_doubt"),
                "50 of a batch": lambda: broker.lists.runs(batch=batch),
                "counts by status": broker.lists.counts,
                "a run's status": lambda: broker.runs.result(run),
                "a batch's status": lambda: broker.batches.status(batch),
                "the keeper's sweep": broker.keeper.sweep,
                "page: Runs": page("/runs"),
                "page: a search for a rare value": page("/runs?q=Fund 0"),
                "page: a search for a common value": page("/runs?q=10001"),
                "page: a search that finds nothing": page("/runs?q=nothing"),
                "page: two filters that fit no run": page("/runs?submitter=bo&status=aborted"),
                "page: a range of days": page("/runs?since=2020-01-01&until=2199-01-01"),
                "page: a batch": page(f"/batches/{batch}"),
                "page: Batches": page("/batches"),
            }
            return {name: median(_ms(call) for _ in range(_CALLS)) for name, call in calls.items()}

        few = timings(store(runs // 10))
        many = timings(store(runs - runs // 10))
    table(
        f"Median ms of {_CALLS} calls. A tenth of the runs are finished, and the rest queued",
        ["call", f"{runs // 10} runs", f"{runs} runs", "ratio"],
        [[n, f"{few[n]:.2f}", f"{many[n]:.2f}", f"{many[n] / few[n]:.2f}"] for n in few],
    )


def _ms(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - started)


def control(runs: Count = 2000) -> None:
    """The control plane alone: real Redis, Celery and leases, and a surface that does nothing."""
    with without_workers() as queue:
        fleet = queue.fleet
        worker = Child(
            "idle worker",
            [sys.executable, "-P", "-m", f"{__package__}.idle_worker"],
            fleet.home.folder("logs") / "idle-worker.log",
            lambda _: bool(queue.client.broker.fleet.workers()),
            fleet.variables,
        )
        fleet.supervisor.start([worker])
        queue(queue.flow.rows(2 * SLOTS))
        redis = psutil.Process(redis_info(queue, "server")["process_id"])
        celery = psutil.Process(queue.client.broker.fleet.workers()[0].pid)

        def totals() -> dict[str, float]:
            calls = redis_info(queue, "commandstats")
            return {
                "Redis scripts": calls["cmdstat_evalsha"]["calls"],
                "Redis commands, those inside scripts too": sum(c["calls"] for c in calls.values()),
                "Redis CPU ms": 1000 * cpu_seconds([redis]),
                "worker CPU ms": 1000 * cpu_seconds([celery]),
            }

        rows, before = queue.flow.rows(runs), totals()
        with metered(queue.flow.app.pid) as reading:
            outputs_of(queue.results(rows))
        spent = {name: total - before[name] for name, total in totals().items()}
        spent["CPU ms of all processes"] = 1000 * reading.cpu_s
        fleet.supervisor.stop([worker], 20)
    table(
        f"{runs} runs of {STEPS} events and a commit, on {SLOTS} slots: "
        f"{runs / reading.seconds:.0f} runs/s",
        ["measure", "per run"],
        [[name, f"{total / runs:.2f}"] for name, total in spent.items()],
    )
