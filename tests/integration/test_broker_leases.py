"""Leases, intents, retries and resolving, with scripted workers on a real Redis."""

import json
from pathlib import Path

import pytest

from deskhand import Conflict
from deskhand.broker.errors import LeaseLost
from deskhand.broker.runs import lease as lease_module
from deskhand.capabilities.runs.progress import Progress
from deskhand.capabilities.runs.result import Handoff
from deskhand.jobs.evidence import verify
from support.rig import LEASE_S, QUEUE, pending, profile


def test_a_second_delivery_gets_no_lease(rig):
    first, second = rig.worker(), rig.worker()
    run = rig.submit()
    assignment = first.take()
    assert second.post.take(run.id) is None
    first.finish(assignment)
    assert second.post.take(run.id) is None
    assert (run.result().status, run.result().attempts) == ("success", 1)


def test_a_message_carries_the_runs_id_and_the_capabilitys_name_alone(rig):
    rig.worker()
    run = rig.submit("canary-41")
    (text,) = rig.redis.lrange(QUEUE, 0, -1)
    assert json.loads(json.loads(text)["body"])[0] == [run.id]
    assert json.loads(text)["headers"]["shadow"] == "pay"
    assert "canary" not in text


def test_a_message_that_died_with_its_worker_is_sent_again(rig):
    worker = rig.worker()
    run = rig.submit()
    assert worker.fetch() == run.id
    rig.skip(LEASE_S / 2)
    assert rig.skip(LEASE_S / 2).resent == (run.id,)
    assert worker.work() == ["1"]


def test_a_message_in_a_long_queue_is_not_sent_twice(rig):
    rig.worker()
    rig.submit()
    for _ in range(3):
        assert rig.skip(LEASE_S).resent == ()
    assert rig.redis.llen(QUEUE) == 1


def test_a_dead_workers_run_goes_to_another(rig):
    dead, heir = rig.worker(), rig.worker()
    run = rig.submit()
    dead.take()
    dead.die()
    assert rig.skip(LEASE_S * 0.9).lost == ()
    assert rig.skip(LEASE_S * 0.1).lost == (run.id,)
    assert [each.id for each in rig.broker.fleet.workers()] == [heir.post.id]
    assert heir.work() == ["1"]
    assert run.result().attempts == 2
    assert rig.broker.fleet.metrics().lost_leases == 1


def test_a_renewed_lease_does_not_pass(rig):
    worker = rig.worker()
    rig.submit()
    assignment = worker.take()
    assert rig.skip(LEASE_S * 3).lost == ()
    assert worker.finish(assignment).status == "success"


@pytest.mark.parametrize("noticed", [False, True])
@pytest.mark.parametrize(
    "act",
    [
        lambda worker, it: it.lease.save(pending(), intent=True),
        lambda worker, it: it.lease.save(Progress(), intent=False),
        lambda worker, it: it.lease.flush(),
        lambda worker, it: it.lease.suspend(),
        lambda worker, it: it.lease.park(Handoff(reason="x"), 60, frees_slot=True),
        lambda worker, it: it.lease.withdraw(),
        lambda worker, it: worker.finish(it),
        lambda worker, it: worker.again(it, "surface_lost"),
    ],
)
def test_a_worker_that_lost_its_lease_changes_nothing(rig, act, noticed):
    worker = rig.worker()
    rig.submit()
    assignment = worker.take()
    rig.expire(assignment, sweep=noticed)
    if noticed:
        rig.worker().take()
    before = rig.dump()
    with pytest.raises(LeaseLost):
        act(worker, assignment)
    assert rig.dump() == before


def test_a_passed_lease_is_not_renewed(rig):
    worker = rig.worker()
    run = rig.submit()
    assignment = worker.take()
    rig.expire(assignment, sweep=False)
    assert not worker.post.beat(1, [assignment.lease]).leases[0].held
    assert assignment.lease.left_s == 0
    assert rig.sweep().lost == (run.id,)


def test_a_worker_gives_up_by_its_own_clock_before_redis_would(rig, monkeypatch):
    worker = rig.worker()
    rig.submit()
    lease = worker.take().lease
    later = lease_module.clock() + LEASE_S * 0.85
    monkeypatch.setattr(lease_module, "clock", lambda: later)
    assert lease.left_s == 0
    lease.renewed(later)
    with pytest.raises(LeaseLost):
        lease.save(pending(), intent=True)


def test_an_intent_is_refused_after_a_cancel_or_a_claim(rig):
    worker = rig.worker(2)
    cancelled, claimed = rig.submit("1"), rig.submit("2")
    first, second = worker.take_all()
    cancelled.cancel()
    rig.broker.operator_controls.claim(claimed.id, "ann")
    assert first.lease.save(pending(), intent=True) == "cancelled"
    assert second.lease.save(pending(), intent=True) == "claimed"
    assert cancelled.result().written == claimed.result().written == "none"
    assert [(r.cancelled, r.claimed) for r in worker.beat().leases] == [
        (True, False),
        (False, True),
    ]


def test_every_call_may_be_sent_twice(rig, monkeypatch):
    """As redis-py does when a reply is lost."""
    send = rig.broker.store.redis.execute_command

    def twice(*arguments, **options):
        if arguments[0] in ("EVAL", "EVALSHA"):
            send(*arguments, **options)
        return send(*arguments, **options)

    monkeypatch.setattr(rig.broker.store.redis, "execute_command", twice)
    worker, batch = rig.worker(), rig.batch(1)
    first = worker.take()
    run = rig.client.run(first.lease.run.id)
    epoch = rig.broker.operator_controls.claim(run.id, "ann")
    rig.broker.operator_controls.release(run.id, epoch, "ann")
    assert first.lease.save(pending(), intent=True) is None
    assert worker.again(first, "timeout", 0).status == "queued"
    assert worker.finish(worker.take()).status == "success"
    assert (batch.status().total, run.result().attempts) == (1, 2)
    assert [event.kind for event in run.events()] == ["claimed", "released"]
    assert rig.broker.fleet.metrics().finished == (("pay", "books", "success", 1),)


def test_an_intent_with_no_reconcile_is_in_doubt_and_never_tried_again(rig):
    worker = rig.worker()
    run = rig.submit(key="k")
    assignment = worker.take()
    assignment.lease.save(pending(reconcilable=False, outputs={"total": "5"}), intent=True)
    rig.expire(assignment)
    result = run.result()
    assert (result.status, result.written, result.outputs) == (
        "in_doubt",
        "unknown",
        {"total": "5"},
    )
    assert (result.error.code, result.error.step) == ("worker_lost", "post")
    assert not result.error.retry_safe
    assert verify(result.evidence) == []
    assert rig.submit(key="k", retry=True).id == run.id
    assert run.cancel().status == "in_doubt"
    assert worker.take() is None


def test_a_write_settles_from_the_end_of_the_attempt_that_made_it(rig):
    rig.client.publish(profile(settle_s=1000))
    worker = rig.worker()
    rig.submit()
    wrote = worker.take()
    wrote.lease.save(pending(), intent=True)
    rig.skip(5000)
    rig.expire(wrote)
    looked = worker.take()
    assert looked.lease.progress == pending()
    assert 900 < looked.unsettled_s <= 1000
    rig.skip(600)
    looked.lease.save(pending(), intent=False)
    worker.again(looked, "timeout", wait_s=100)
    assert worker.take() is None
    rig.skip(100)
    assert 200 < worker.take().unsettled_s <= 300


def test_a_fault_is_retried_after_growing_pauses_up_to_the_cap(rig):
    rig.client.publish(profile(max_attempts=4))
    worker = rig.worker()
    run = rig.submit()
    for longest in (2, 4, 8):
        assignment = worker.take()
        before = rig.redis.time()
        worker.again(assignment, "surface_lost")
        due = rig.redis.zscore("dh1:timers", f"wake:{run.id}") / 1000
        assert before[0] + longest / 2 <= due <= rig.redis.time()[0] + 1 + longest
        rig.skip(longest)
    worker.again(worker.take(), "surface_lost")
    result = run.result()
    assert (result.status, result.attempts, result.error.retry_safe) == ("failure", 4, True)
    assert result.error.message == "Scripted surface_lost."


def test_a_run_that_kills_every_worker_ends_as_a_failure(rig):
    worker = rig.worker()
    run = rig.submit()
    while assignment := worker.take():
        rig.expire(assignment)
    result = run.result()
    assert (result.status, result.error.code, result.attempts) == ("failure", "worker_lost", 5)


def test_waiting_for_a_write_to_settle_is_not_counted(rig):
    rig.client.publish(profile(max_attempts=1))
    worker = rig.worker()
    run = rig.submit()
    for _ in range(8):
        worker.again(worker.take(), "timeout", wait_s=0)
    assert run.result().status == "queued"


def test_a_pending_write_gets_looks_beyond_the_cap_and_is_then_in_doubt(rig):
    rig.client.publish(profile(max_attempts=1))
    worker = rig.worker()
    run = rig.submit()
    assignment = worker.take()
    assignment.lease.save(pending(), intent=True)
    while assignment:
        rig.expire(assignment)
        assignment = worker.take()
    assert (run.result().status, run.result().attempts) == ("in_doubt", 4)


def test_a_run_out_of_attempts_after_a_landed_write_is_a_partial_write(rig):
    rig.client.publish(profile(max_attempts=1))
    worker = rig.worker()
    run = rig.submit(key="k")
    assignment = worker.take()
    assignment.lease.save(pending(last=False).resolved(done=True), intent=False)
    rig.expire(assignment)
    assert (run.result().error.code, run.result().written) == ("partial_write", "partial")
    assert rig.submit(key="k", retry=True).id == run.id


def test_cancelling_a_run_that_may_have_written_first_finds_out(rig):
    worker = rig.worker()
    run = rig.submit()
    assignment = worker.take()
    assignment.lease.save(pending(), intent=True)
    rig.expire(assignment)
    assert run.cancel().status == "queued"
    look = worker.take()
    assert look.lease.run.cancel
    look.lease.save(Progress(), intent=False)
    rig.expire(look)
    assert (run.result().status, run.result().written) == ("aborted", "none")


def test_a_keeper_ends_a_run_whose_canceller_died_half_way(rig):
    run = rig.submit()
    assert rig.broker.runs.cancel(run.id, None)
    assert rig.worker().take() is None
    rig.sweep()
    assert (run.result().status, run.result().error.code) == ("aborted", "cancelled")


def doubted(rig, worker, **intent):
    run = rig.submit()
    assignment = worker.take()
    assignment.lease.save(pending(reconcilable=False, **intent), intent=True)
    rig.expire(assignment)
    return run


def test_resolving_the_last_write_as_done_is_a_success_on_the_record(rig):
    run = doubted(rig, rig.worker(), outputs={"total": "5"})
    result = run.resolve(True, by="ann")
    assert (result.status, result.written, result.outputs) == ("success", "all", {"total": "5"})
    assert json.loads(Path(result.evidence, "result.json").read_text())["status"] == "success"
    assert verify(result.evidence) == []
    entry = rig.broker.lists.audit().items[0]
    assert (entry.action, entry.subject, entry.by) == ("resolved_done", run.id, "ann")
    with pytest.raises(Conflict, match="is success"):
        run.resolve(False)


def test_resolving_as_not_done_runs_it_again(rig):
    worker = rig.worker()
    run = doubted(rig, worker)
    with pytest.raises(TypeError):
        run.resolve("not-done")
    result = run.resolve(False)
    assert (result.status, result.written, result.error) == ("queued", "none", None)
    assert worker.take().lease.progress.written == "none"


def test_resolving_an_earlier_write_as_done_goes_on_after_it(rig):
    worker = rig.worker()
    assert doubted(rig, worker, last=False).resolve(True).written == "partial"
    assert worker.take().lease.progress.landed.step == "post"
