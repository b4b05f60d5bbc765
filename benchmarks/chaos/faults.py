"""The faults. Each is given a healthy worker, which those that break something else ignore."""

# Celery ships no type annotations.
# pyright: reportUnknownMemberType=false

import signal
from collections.abc import Callable
from contextlib import suppress
from random import Random

import psutil

from ...broker.celery_app import make_app
from ...workers.up.child import Child
from .fleet import ChaosFleet, Worker


def kill_worker(fleet: ChaosFleet, worker: Worker, random: Random) -> None:
    _kill(fleet, worker.child)


def kill_chromium(fleet: ChaosFleet, worker: Worker, random: Random) -> None:
    def processes() -> list[psutil.Process] | None:
        with suppress(psutil.Error):
            below = psutil.Process(_pid(fleet, worker.child)).children(recursive=True)
            return [each for each in below if "chrom" in each.name().lower()]

    for process in fleet.wait_for("a Chromium to kill", processes):
        with suppress(psutil.Error):
            process.kill()


def kill_keeper(fleet: ChaosFleet, worker: Worker, random: Random) -> None:
    _kill(fleet, fleet.keeper)


def kill_redis(fleet: ChaosFleet, worker: Worker, random: Random) -> None:
    _kill(fleet, fleet.redis)


def kill_primary(fleet: ChaosFleet, worker: Worker, random: Random) -> None:
    assert fleet.group is not None
    fleet.group.mend()
    fleet.group.kill_primary()


def freeze_worker(fleet: ChaosFleet, worker: Worker, random: Random) -> None:
    process = psutil.Process(_pid(fleet, worker.child))
    process.send_signal(signal.SIGSTOP)
    _repair_past_the_lease(fleet, worker, random, process.resume)


def cut_off_worker(fleet: ChaosFleet, worker: Worker, random: Random) -> None:
    worker.relay.cut()
    _repair_past_the_lease(fleet, worker, random, worker.relay.mend)


def stall_worker_link(fleet: ChaosFleet, worker: Worker, random: Random) -> None:
    worker.relay.stall()
    _repair_past_the_lease(fleet, worker, random, worker.relay.mend)


def deliver_twice(fleet: ChaosFleet, worker: Worker, random: Random) -> None:
    lists = fleet.client.broker.lists
    runs = fleet.wait_for(
        "runs to deliver again",
        lambda: [
            run
            for status in ("running", "queued", "success", "in_doubt")
            for run in lists.runs(status=status, limit=4).items
        ],
    )
    with make_app(fleet.settings) as celery:
        for run in runs:
            celery.send_task("deskhand.attempt", [run.run_id], queue="replay.browser")


FLEET_FAULTS: dict[str, Callable[[ChaosFleet, Worker, Random], None]] = {
    fault.__name__: fault
    for fault in (
        *(kill_worker, kill_chromium, kill_keeper, kill_redis, kill_primary),
        *(freeze_worker, cut_off_worker, stall_worker_link, deliver_twice),
    )
}
APP_FAULTS = ("drop_reply", "error_after_write", "late_reply", "error_before_write")
"""The ledger's own switches."""


def _pid(fleet: ChaosFleet, child: Child) -> int:
    return fleet.wait_for(f"{child.name} to start", lambda: child.process).pid


def _kill(fleet: ChaosFleet, child: Child) -> None:
    # That process alone, as the kernel's out-of-memory killer would.
    process = fleet.wait_for(f"{child.name} to start", lambda: child.process)
    process.kill()
    process.wait()


def _repair_past_the_lease(
    fleet: ChaosFleet, worker: Worker, random: Random, repair: Callable[[], None]
) -> None:
    def mend() -> None:
        repair()
        worker.impaired = False

    worker.impaired = True
    # Some come back just after the lease, and some once another worker has made the write.
    fleet.later(fleet.settings.lease_s * random.uniform(1.2, 4), mend)
