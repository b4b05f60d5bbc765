"""`python -m support.release NAME` records a release's interface and stored data in `released/`."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from deskhand.broker.accounts.users import Users
from deskhand.broker.fleet.schedules import Schedule, Schedules, ScheduleState
from deskhand.jobs.evidence import Evidence
from deskhand.workers.keeper import forget_some

from .apps.ledger import VENDOR_ON_HOLD, Ledger
from .fleet import Fleet, RedisServer
from .interface import interface

RELEASED = Path(__file__).parents[1] / "released"
KEY = "the key of the stored samples"
HERE = "@FOLDER@"
"""Stands for the folder that held the evidence."""
SCHEDULE = Schedule(name="new-year", capability="post-invoice", cron="0 0 1 1 *")
_PAST_RETENTION_MS = 100 * 86_400_000
_READ = {
    "string": lambda redis, key: redis.get(key),
    "hash": lambda redis, key: redis.hgetall(key),
    "set": lambda redis, key: sorted(redis.smembers(key)),
    "list": lambda redis, key: redis.lrange(key, 0, -1),
    "zset": lambda redis, key: dict(redis.zrange(key, 0, -1, withscores=True)),
    "stream": lambda redis, key: redis.xrange(key),
}
_WRITE = {
    "string": lambda redis, key, value: redis.set(key, value),
    "hash": lambda redis, key, value: redis.hset(key, mapping=value),
    "set": lambda redis, key, value: redis.sadd(key, *value),
    "list": lambda redis, key, value: redis.rpush(key, *value),
    "zset": lambda redis, key, value: redis.zadd(key, value),
    "stream": lambda redis, key, value: [redis.xadd(key, entry, id=at) for at, entry in value],
}


def restore(redis, stored):
    for key, (kind, value) in stored.items():
        _WRITE[kind](redis, key, value)


def _dump(redis):
    kept = [key for key in sorted(redis.keys("dh*")) if redis.ttl(key) == -1]
    return {key: [redis.type(key), _READ[redis.type(key)](redis, key)] for key in kept}


def _use(fleet, ledger, folder):
    """Leaves a finished batch, a run in doubt, a queued run, an old key, a schedule and users."""
    client = fleet.client
    client.publish(ledger.profile())
    text = ledger.capability("post-invoice").read_text()
    (folder / "capability.yaml").write_text(text)
    shutil.copy(ledger.folder / "app.yaml", folder / "profile.yaml")
    client.publish(folder / "capability.yaml")
    model = client.broker.registry.capability("post-invoice")
    steps = [step.model_copy(update={"reconcile": None}) for step in model.steps]
    client.publish(model.model_copy(update={"id": "post-blind", "steps": tuple(steps)}))
    worker = fleet.start_worker()
    rows = [ledger.inputs("A-1"), ledger.inputs("A-2", vendor=VENDOR_ON_HOLD)]
    batch = client.batch("post-invoice", rows, key_column="number")
    batch.wait(200)
    ledger.fault("drop_reply", times=1)
    in_doubt = client.submit("post-blind", ledger.inputs("A-3")).wait(200)
    expired = client.submit("post-invoice", ledger.inputs("A-0"), key="A-0").wait(200)
    worker.terminate()
    worker.wait()
    queued = client.submit("post-invoice", ledger.inputs("A-4"))
    evidence = Evidence(next(batch.rows()).evidence)
    (folder / "evidence").mkdir()
    for name in evidence.names():
        (folder / "evidence" / name).write_bytes(evidence.read(name))
    fleet.server.redis.zincrby("dh1:retained", -_PAST_RETENTION_MS, expired.run_id)
    forget_some(client.broker)
    store = client.broker.store
    Schedules(store).add(SCHEDULE, ScheduleState(), model.app)
    return {
        "batch": batch.id,
        "in_doubt": in_doubt.run_id,
        "queued": queued.id,
        "expired": expired.run_id,
        "token": Users(store).add("clerk", ["operator"]),
        "limited_token": Users(store).add("billing", ["submitter"], capabilities=["post-*"]),
    }


def record(name):
    folder = RELEASED / name
    folder.mkdir(parents=True)
    (folder / "interface.txt").write_text("".join(f"{line}\n" for line in sorted(interface())))
    with tempfile.TemporaryDirectory() as scratch, Ledger() as ledger:
        server = RedisServer(Path(scratch) / "redis")
        server.start()
        fleet = Fleet(server, Path(scratch) / "fleet", key=KEY)
        fleet.env |= ledger.env
        try:
            sample = _use(fleet, ledger, folder) | {"keys": _dump(server.redis)}
        finally:
            fleet.close()
            server.stop()
    (folder / "redis.json").write_text(json.dumps(sample, indent=1).replace(scratch, HERE) + "\n")


if __name__ == "__main__":
    record(sys.argv[1])
