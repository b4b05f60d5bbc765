"""Damaged entries in Redis, and evidence that can't be written."""

import json
import shutil

import pytest

from deskhand.broker.errors import ScriptError
from deskhand.broker.fleet.worker_registration import WorkerRegistration
from support.command import deskhand
from support.console import own_console
from support.waiting import eventually


def age_damaged(rig):
    """As if the minute after which an entry is tried again had passed."""
    for field, stored in rig.redis.hgetall("dh1:damaged").items():
        rig.redis.hset("dh1:damaged", field, json.dumps(json.loads(stored) | {"at": 0}))


def test_a_damaged_run_stops_no_sweep_and_goes_on_once_it_is_mended(rig, monkeypatch):
    worker = rig.worker(2)
    bad, good = rig.submit("1"), rig.submit("2")
    for assignment in worker.take_all():
        rig.expire(assignment, sweep=False)
    rig.redis.hset(f"dh1:run:{bad.id}", "epoch", "rubbish")
    assert rig.sweep().lost == (good.id,)
    assert worker.work() == ["2"]
    for name, value in rig.fleet.env.items():
        monkeypatch.setenv(name, value)
    assert bad.id in deskhand("fleet").out
    (fault,) = deskhand("fleet", "--json").json["storage_faults"]
    assert bad.id in fault

    rig.redis.hset(f"dh1:run:{bad.id}", "epoch", 1)
    age_damaged(rig)
    assert rig.sweep().lost == (bad.id,)
    assert (worker.work(), rig.broker.fleet.storage_faults()) == (["1"], [])


def test_an_entry_with_no_run_holds_up_no_queue(rig):
    rig.submit("1")
    for key in ("backlog:replay.browser|books", "leases", "admitted:replay.browser"):
        rig.redis.zadd(f"dh1:{key}", {"0" * 20: 0})
    rig.sweep()
    assert rig.worker().work() == ["1"]
    assert len(rig.broker.fleet.storage_faults()) == 3
    age_damaged(rig)
    rig.sweep()
    assert rig.broker.fleet.storage_faults() == []


def test_a_finished_run_is_never_put_back(rig):
    run, worker = rig.submit(), rig.worker()
    worker.work()
    entry = {"key": "leases", "item": run.id, "score": "1", "at": 0, "reason": ""}
    rig.redis.hset("dh1:damaged", f"leases {run.id}", json.dumps(entry))
    rig.sweep()
    assert (worker.work(), run.result().status) == ([], "success")


def test_a_run_that_can_not_be_read_keeps_no_other_from_its_ending(rig):
    bad, good = rig.submit("1"), rig.submit("2")
    rig.redis.hset(f"dh1:body:{bad.id}", "progress", "rubbish")
    for run in (bad, good):
        rig.broker.runs.cancel(run.id, None)
    rig.sweep()
    assert good.result().status == "aborted"
    rig.redis.hdel(f"dh1:body:{bad.id}", "progress")
    age_damaged(rig)
    rig.sweep()
    assert bad.result().status == "aborted"


def test_a_failed_script_is_not_called_a_redis_that_is_away(rig):
    rig.redis.set("dh1:shards", "not a set")
    with pytest.raises(ScriptError, match="answers, but a command failed"):
        rig.sweep()


def test_a_result_names_no_evidence_that_could_not_be_written(rig):
    (rig.fleet.folder / "evidence").write_text("a file in the folder's place")
    run, worker = rig.submit(), rig.worker()
    assignment = worker.take()
    run.cancel()
    worker.again(assignment, "surface_lost")
    assert (run.result().status, run.result().evidence) == ("aborted", None)


@pytest.mark.slow
def test_no_commit_is_made_while_evidence_can_not_be_written(fleet, ledger):
    client, folder = fleet.client, fleet.folder / "evidence"
    client.publish(ledger.capability("post-invoice"))
    client.publish(ledger.profile(max_attempts=1))
    fleet.start_worker(1, ledger.env)
    shutil.rmtree(folder)
    folder.write_text("a file in the folder's place")
    run = client.submit("post-invoice", ledger.inputs("HELD-1"))
    (fault,) = eventually(client.broker.fleet.storage_faults, "the fault to be reported")
    assert f"Evidence can't be written to {folder}" in fault
    eventually(lambda: run.result().status == "queued", "the run to be given back")
    assert "HELD-1" not in ledger.counts()
    folder.unlink()
    assert run.wait(200).status == "success"
    assert (ledger.counts()["HELD-1"], client.broker.fleet.storage_faults()) == (1, [])


def test_the_console_names_a_storage_fault(tmp_path):
    with own_console(tmp_path) as console:
        worker = WorkerRegistration(console.fleet.client.broker.store, ["replay.browser"])
        worker.beat(0, fault="The <disk> is full.")
        page = console.user("viewer").get("/workers").text
    assert "takes no runs. The &lt;disk&gt; is full." in page
    assert ">Held<" in page
