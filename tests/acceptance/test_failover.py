"""A fleet behind real Sentinels, whose primary is killed."""

import asyncio
import signal
import subprocess

import httpx
import pytest

from deskhand.broker.errors import LeaseLost, Unavailable
from deskhand.broker.runs.runs import QueueOptions
from deskhand.workers.up.fleet import DESKHAND
from support.apps.launcher import free_port
from support.apps.ledger import Ledger
from support.rig import QUEUE, Rig, pending
from support.up import bare_env
from support.waiting import eventually


def test_a_failover_in_mid_commit_loses_no_run_and_posts_nothing_twice(sentinel_fleet):
    fleet = sentinel_fleet
    fleet.configure(lease_s=4)
    client = fleet.client
    with Ledger("no_duplicate_check") as ledger:
        client.publish(ledger.capability("post-invoice"))
        client.publish(ledger.profile(settle_s=1, max_attempts=20))
        fleet.start_worker(1, ledger.env, wait=False)
        fleet.start_keeper()
        ledger.hold_replies()
        runs = [client.submit("post-invoice", ledger.inputs(n)) for n in ("A-1", "A-2")]
        eventually(ledger.counts, "the first write")
        fleet.server.kill_primary()
        ledger.release()
        runs.append(client.submit("post-invoice", ledger.inputs("A-3")))  # waits out the failover
        assert [run.wait(200).status for run in runs] == ["success"] * 3
        assert asyncio.run(runs[0].wait_async(60)).status == "success"
        assert ledger.counts() == {"A-1": 1, "A-2": 1, "A-3": 1}


def test_what_no_replica_has_does_not_count(sentinel_fleet, monkeypatch):
    monkeypatch.setattr("deskhand.broker.store.FAILOVER_S", 0)
    monkeypatch.setattr("deskhand.broker.store._CONFIRM_MS", 300)
    rig, group = Rig(sentinel_fleet), sentinel_fleet.server
    worker = rig.worker()
    rig.submit()
    lease = worker.take().lease
    assert rig.batch(3).status().total == 3
    primary = group.primary()
    for server in group.servers:
        if server is not primary:
            server.process.send_signal(signal.SIGSTOP)
    with pytest.raises(Unavailable, match="only 0 of the 1 replicas"):
        rig.submit("2")
    with pytest.raises(Unavailable, match="only 0 of the 1 replicas"):  # as for a batch's chunk
        rig.broker.runs.submit(QueueOptions(QUEUE, "pay", 1, "books"), [], meanwhile=lambda: None)
    with pytest.raises(Unavailable, match="replicas"):
        worker.beat()
    # The intent is in the primary from the first try, and each repeat must wait for a replica too.
    rig.broker.store.settings.lease_s = 1
    with pytest.raises(LeaseLost):
        lease.save(pending(), intent=True)


@pytest.mark.long
def test_flower_follows_a_failover(sentinel_fleet):
    fleet, port = sentinel_fleet, free_port()
    env = bare_env(**fleet.env, DESKHAND_FLOWER_AUTH="a:b")
    fleet.processes.append(subprocess.Popen([*DESKHAND, "flower", f"--port={port}"], env=env))

    def get(path):
        try:
            reply = httpx.get(f"http://127.0.0.1:{port}{path}", auth=("a", "b"), trust_env=False)
        except httpx.TransportError:
            return None
        return reply.is_success and reply.json()

    eventually(lambda: get("/api/queues/length"), "Flower")
    fleet.server.kill_primary()
    fleet.server.primary()
    fleet.start_worker(1)
    eventually(lambda: get("/api/workers"), "Flower to see the new worker")
