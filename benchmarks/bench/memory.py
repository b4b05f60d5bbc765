"""What Redis keeps for a queued run, for a finished one, and for a key that outlives its run."""

import random
import re
import tempfile
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from ...broker.fleet.worker_registration import Assignment, WorkerRegistration
from ...broker.runs.records import moment
from ...broker.store import PREFIX
from ...capabilities.runs.progress import Ending, Intent, Progress
from ...capabilities.runs.result import Event
from ...tests.support.apps.ledger import Ledger
from ...tests.support.fleet import Fleet, RedisServer
from ...workers.keeper import forget_some
from .report import table

TARGET_BYTES = 2000
_CAPABILITY = "post-invoice"
_QUEUE = "replay.browser"
_WARM_UP = 20
_GOODS = ("Pallet delivery", "Fuel surcharge", "Toner, black", "Site survey", "Copper pipe 15 mm")
_VENDORS = ("Acme Freight", "Northwind Paper Co", "Baker & Sons", "Lakeside Electrical Supply")


def memory(runs: Annotated[int, typer.Option(min=100)] = 2000) -> None:
    """Redis's memory per run, by family of keys, for a batch of three-line invoices."""
    chance = random.Random(1)
    with Ledger() as ledger, tempfile.TemporaryDirectory(prefix="deskhand-bench-") as folder:
        with _fleet(Path(folder) / "sample", ledger) as fleet:
            timeline = _real_timeline(fleet, ledger)
        with _fleet(Path(folder) / "measured", ledger) as fleet:
            stages = _stages(fleet, timeline, runs, chance)
    families = sorted({name for stage in stages.values() for name in stage} - {"used_memory"})
    table(
        f"Bytes per run, over {runs} keyed runs of {len(timeline)} events. "
        f"Target: {TARGET_BYTES} for a finished run",
        ["keys", *stages],
        [
            [name, *(round(stage[name] / runs) for stage in stages.values())]
            for name in (*families, "used_memory")
            if any(stage[name] >= runs for stage in stages.values())
        ],
    )


@contextmanager
def _fleet(folder: Path, ledger: Ledger) -> Generator[Fleet]:
    server = RedisServer(folder / "redis", fsync="no")
    server.start()
    try:
        with closing(Fleet(server, folder, lease_s=600)) as fleet:
            fleet.client.publish(ledger.profile())
            fleet.client.publish(ledger.capability(_CAPABILITY))
            yield fleet
    finally:
        server.kill()


def _invoices(numbers: range, chance: random.Random) -> list[dict[str, object]]:
    return [
        {
            "vendor": chance.choice(_VENDORS),
            "number": f"INV-{260000 + number}",
            "date": date(2026, 1, 1) + timedelta(days=chance.randrange(365)),
            "lines": [
                {
                    "description": goods,
                    "qty": chance.randint(1, 40),
                    "price": f"{chance.uniform(1, 900):.2f}",
                }
                for goods in chance.sample(_GOODS, 3)
            ],
        }
        for number in numbers
    ]


def _real_timeline(fleet: Fleet, ledger: Ledger) -> list[Event]:
    """Of a worker's second run in Chromium: the first also logs in and audits the reconcile."""
    fleet.start_worker(1, ledger.env)
    (invoice,) = _invoices(range(1), random.Random(0))
    events: list[Event] = []
    for number in ("INV-1", "INV-2"):
        run = fleet.client.submit(_CAPABILITY, invoice | {"vendor": _VENDORS[0], "number": number})
        if (result := run.wait(120)).status != "success":
            raise SystemExit(f"A run ended as {result.status}: {result.error}")
        events = run.events()
    return events


def _stages(
    fleet: Fleet, timeline: Sequence[Event], runs: int, chance: random.Random
) -> dict[str, Counter[str]]:
    """Each stage's growth since a few runs have paid for what a fleet stores only once."""
    redis, worker = fleet.server.redis, WorkerRegistration(fleet.client.broker.store, [_QUEUE])
    worker.beat(1)

    def work(batch_id: str) -> None:
        for row in fleet.client.get_batch(batch_id).rows():
            redis.delete(_QUEUE)  # Celery's message, which nobody here fetches
            if (assignment := worker.take(row.run_id)) is None:
                raise SystemExit(f"Run {row.run_id} was not next in the queue.")
            _attempt(assignment, timeline, chance)

    def queue(numbers: range) -> str:
        return fleet.client.batch(_CAPABILITY, _invoices(numbers, chance), by="accounts").id

    work(queue(range(_WARM_UP)))
    before, batch = _usage(redis), queue(range(_WARM_UP, _WARM_UP + runs))
    stages = {"queued": _usage(redis) - before}
    work(batch)
    stages["finished"] = _usage(redis) - before
    fleet.configure(retention_days=1e-9, key_retention_days=365)
    while forget_some(fleet.client.broker):
        pass
    stages["past retention"] = _usage(redis) - before
    return stages


def _attempt(assignment: Assignment, timeline: Sequence[Event], chance: random.Random) -> None:
    """Make a worker's calls for the sample's timeline, with other times and outputs."""
    lease, at = assignment.lease, assignment.now_ms()
    outputs: dict[str, Any] = {"total": f"{chance.uniform(10, 30000):.2f}"}
    intended = Progress(outputs=outputs, pending=Intent(step="post", last=True, reconcilable=True))
    for place, event in enumerate(timeline, 1):
        ms = round(chance.lognormvariate(4.5, 1))
        at += ms + chance.randrange(6)
        detail = event.detail | ({"ms": ms} if "ms" in event.detail else {})
        lease.add(event.model_copy(update={"at": moment(at), "detail": detail}))
        if event.kind == "intent":
            lease.save(intended, intent=True)
        elif event.kind == "landed":
            lease.save(intended.resolved(done=True), intent=False)
        elif place % 10 == 0:
            lease.flush()
    lease.past_login = True
    outputs["voucher"] = f"V-{chance.randrange(10**6):06}"
    ending = Ending(status="success", written="all", outputs=outputs)
    lease.finish(lease.run.result_of(ending, at), keep_session=True)


def _usage(redis: Any) -> Counter[str]:
    """MEMORY USAGE by family, and `used_memory` without what does not grow with the runs: kept
    replies, which expire in two minutes, buffers and scripts."""
    for key in redis.keys(f"{PREFIX}op:*"):
        redis.delete(key)
    keys: list[str] = redis.keys(f"{PREFIX}*")
    sizes = redis.pipeline(transaction=False)
    for key in keys:
        sizes.memory_usage(key, samples=0)
    usage: Counter[str] = Counter()
    for key, size in zip(keys, sizes.execute(), strict=True):
        name = re.sub(r":[0-9a-f]+(?=:|$)", "", key.removeprefix(PREFIX))
        usage[name if name.startswith("batch") else name.partition(":")[0]] += size
    info = redis.info("memory")
    passing = ("mem_clients_normal", "mem_aof_buffer", "used_memory_scripts")
    usage["used_memory"] = info["used_memory"] - sum(info[name] for name in passing)
    return usage
