"""What Redis keeps for a queued run, for a finished one, and for a key that outlives its run."""

import random
import re
import tempfile
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from ...broker.fleet.worker_registration import Assignment, WorkerRegistration
from ...broker.runs.records import moment
from ...broker.store import PREFIX
from ...capabilities.runs.progress import Ending, Intent, Progress
from ...capabilities.runs.result import Event
from ...jobs.client.client import Client
from ...tests.support.apps.ledger import Ledger
from ...tests.support.fleet import Fleet, RedisServer
from ...workers.keeper import forget_some
from .report import megabytes, table

TARGET_BYTES = 2000
_CAPABILITY = "post-invoice"
_QUEUE = "replay.browser"
_WARM_UP = 20
_A_MONTH = (10_000, 100_000, 1_000_000)
_KEY_MONTHS = 11
_HASHES, _SAMPLED = 65_536, 128
_LISTED_BYTES = 120
"""A hash's entry in a sorted set, as the row `retained` shows it for a run."""
_GOODS = ("Pallet delivery", "Fuel surcharge", "Toner, black", "Site survey", "Copper pipe 15 mm")
_VENDORS = ("Acme Freight", "Northwind Paper Co", "Baker & Sons", "Lakeside Electrical Supply")


def memory(
    runs: Annotated[int, typer.Option(min=100)] = 2000,
    key_column: Annotated[bool, typer.Option(help="A second key, beside the declared.")] = False,
) -> None:
    """Redis's memory per run, by family of keys, for a batch of three-line invoices."""
    with Ledger() as ledger, tempfile.TemporaryDirectory(prefix="deskhand-bench-") as folder:
        with _fleet(Path(folder) / "sample", ledger) as (fleet, client):
            fleet.start_worker(1, ledger.env)
            timeline = _real_timeline(client)
        with _fleet(Path(folder) / "measured", ledger) as (fleet, client):
            stages = _stages(client, timeline, runs, "number" if key_column else None)
            keys = {n: _old_keys(client, n * _KEY_MONTHS * (1 + key_column)) for n in _A_MONTH}
    families = sorted({name for stage in stages.values() for name in stage} - {"used_memory"})
    table(
        f"Bytes per run, over {runs} keyed runs of {len(timeline)} events. "
        f"Target: {TARGET_BYTES} of used_memory for a finished run",
        ["keys", *stages],
        [
            [name, *(round(stage[name] / runs) for stage in stages.values())]
            for name in (*families, "used_memory")
            if any(stage[name] >= runs for stage in stages.values())
        ],
    )
    queued, finished = (stages[name]["used_memory"] / runs for name in ("queued", "finished"))
    table(
        "MB of Redis, scaled from those",
        ["runs a month", "all queued at once", "finished, 30 days", "keys, the rest of a year"],
        [[n, *map(megabytes, (n * queued, n * finished, keys[n]))] for n in _A_MONTH],
    )


@contextmanager
def _fleet(folder: Path, ledger: Ledger) -> Generator[tuple[Fleet, Client]]:
    server = RedisServer(folder / "redis", fsync="no")
    server.start()
    try:
        with closing(Fleet(server, folder, lease_s=600)) as fleet:
            client = cast(Client, cast(Any, fleet).client)
            client.publish(ledger.profile())
            client.publish(ledger.capability(_CAPABILITY))
            yield fleet, client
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


def _real_timeline(client: Client) -> list[Event]:
    """Of a worker's second run in Chromium: the first also logs in and audits the reconcile."""
    (invoice,) = _invoices(range(1), random.Random(0))
    events: list[Event] = []
    for number in ("INV-1", "INV-2"):
        run = client.submit(_CAPABILITY, invoice | {"vendor": _VENDORS[0], "number": number})
        if (result := run.wait(120)).status != "success":
            raise SystemExit(f"A run ended as {result.status}: {result.error}")
        events = run.events()
    return events


def _stages(
    client: Client, timeline: Sequence[Event], runs: int, key_column: str | None
) -> dict[str, Counter[str]]:
    """Each stage's growth since a few runs have paid for what a fleet stores only once."""
    store, chance = client.broker.store, random.Random(1)
    redis, worker = store.redis, WorkerRegistration(store, [_QUEUE])
    worker.beat(1)

    def work(batch_id: str) -> None:
        for row in client.get_batch(batch_id).rows():
            redis.delete(_QUEUE)  # Celery's message, which nobody here fetches
            if (assignment := worker.take(row.run_id)) is None:
                raise SystemExit(f"Run {row.run_id} was not next in the queue.")
            _attempt(assignment, timeline, chance)

    def queue(numbers: range) -> str:
        rows = _invoices(numbers, chance)
        return client.batch(_CAPABILITY, rows, key_column=key_column, by="accounts").id

    work(queue(range(_WARM_UP)))
    before, batch = _usage(redis), queue(range(_WARM_UP, _WARM_UP + runs))
    stages = {"queued": _usage(redis) - before}
    work(batch)
    stages["finished"] = _usage(redis) - before
    retention = {"retention_days": 1e-9, "key_retention_days": 365}
    with Client(store.settings.model_copy(update=retention)) as keeper:
        while forget_some(keeper.broker):
            pass
    stages["past retention"] = _usage(redis) - before
    return stages


def _old_keys(client: Client, count: int) -> int:
    """What so many expired runs' keys take: a sample of their hashes is filled with copies of a
    real entry, as full as that count makes them."""
    redis, chance = client.broker.store.redis, random.Random(1)
    (entry, *_) = redis.hvals(redis.keys(f"{PREFIX}old_keys:*")[0])
    names = [f"sample:{count}:{number}" for number in range(_SAMPLED)]
    fill = redis.pipeline(transaction=False)
    for _ in range(count * _SAMPLED // _HASHES):
        fill.hset(chance.choice(names), chance.randbytes(10).hex(), entry)
    fill.execute()
    sizes: list[int | None] = [redis.memory_usage(name, samples=0) for name in names]
    return sum(size + _LISTED_BYTES for size in sizes if size) * _HASHES // _SAMPLED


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
