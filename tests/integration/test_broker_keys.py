"""Idempotency keys, batches, the registry and retention."""

import csv
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
import redis
from redis.connection import Connection

from deskhand import (
    BatchPaused,
    Client,
    Conflict,
    InputError,
    KeyConflict,
    NotFound,
    Settings,
    Unavailable,
    UsageError,
    WaitTimeout,
    WrongKey,
)
from deskhand.broker.fleet.worker_registration import WorkerRegistration
from deskhand.workers.keeper import forget_some
from support.rig import QUEUE, SKIP, Rig, capability, pending, profile


def total(rig):
    return sum(rig.broker.lists.counts().values())


def test_racing_clients_with_one_key_make_one_run(rig):
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda _: rig.submit(key="k"), range(32)))
    assert len({run.id for run in runs}) == sum(run.created for run in runs) == total(rig) == 1


def test_a_key_with_other_inputs_is_refused(rig):
    first = rig.submit("1", key="k")
    with pytest.raises(KeyConflict, match=first.id):
        rig.submit("2", key="k")
    assert total(rig) == 1


def test_a_decimal_spelt_otherwise_is_the_same_input(rig):
    def submit(amount):
        return rig.client.submit("pay", {"number": "1", "amount": amount}, key="k").id

    assert submit("250.00") == submit(250)
    with pytest.raises(KeyConflict):
        submit(25)


def test_a_key_belongs_to_one_capability_and_app_and_to_all_their_versions(rig):
    rig.client.publish(profile(app="test-books"))
    rig.client.publish(capability(id="refund"))
    first = rig.submit(key="k")
    assert rig.submit(key="k", app="test-books").created
    assert rig.client.submit("refund", {"number": "1"}, key="k").created
    rig.client.publish(capability(version=2))
    assert rig.submit(key="k").id == first.id


def test_a_rehearsal_neither_uses_up_a_key_nor_is_stopped_by_one(rig):
    assert rig.submit(key="k", rehearse=True).created
    assert rig.submit(key="k").created
    assert rig.submit(key="k", rehearse=True).created


@pytest.mark.parametrize(
    ("status", "again"), [("success", False), ("failure", True), ("business_outcome", True)]
)
def test_retry_supersedes_only_a_run_that_wrote_nothing(rig, status, again):
    first = rig.submit(key="k")
    assert not rig.submit(key="k", retry=True).created
    rig.worker().work(status)
    assert rig.submit(key="k").id == first.id
    second = rig.submit(key="k", retry=True)
    assert second.created == again
    assert rig.submit(key="k").id == second.id


def test_retry_takes_corrected_inputs(rig):
    rig.submit("wrong", key="k")
    worker = rig.worker()
    worker.work("failure")
    rig.submit("right", key="k", retry=True)
    assert worker.work() == ["right"]


def test_a_batch_run_again_does_only_what_is_missing(rig):
    worker = rig.worker()
    first = rig.batch(3, key_column="number")
    worker.finish(worker.take())
    running = worker.take()
    second = rig.batch(5, key_column="number")
    worker.finish(running)
    assert worker.work() == ["2", "3", "4"]
    results = list(second.results(60))
    assert sorted((r.row, r.key, r.batch_id) for r in results) == [
        (n + 1, str(n), second.id) for n in range(5)
    ]
    assert (second.status().followed, first.status().counts) == (3, {"success": 3})
    assert rig.submit("0", key="0").id == next(first.rows()).run_id


def test_a_batch_with_retry_does_again_the_rows_that_wrote_nothing(rig):
    worker = rig.worker()
    rig.batch(3, key_column="number")
    for status in ("success", "business_outcome", "failure"):
        worker.finish(worker.take(), status)
    with pytest.raises(UsageError, match="every row would run again"):
        rig.batch(3, retry=True)
    rig.batch(3, key_column="number", retry=True)
    assert worker.work() == ["1", "2"]


def test_a_batch_with_a_bad_row_or_a_used_key_queues_nothing(rig):
    rig.submit("599", vendor="other", key="599")
    with pytest.raises(KeyConflict, match="Row 600"):
        rig.batch(600, key_column="number")
    with pytest.raises(InputError):
        rig.client.batch("pay", [{"number": "1"}, {"number": "2", "amount": "lots"}])
    assert (total(rig), rig.broker.lists.batches().items) == (1, ())


def test_a_batch_whose_client_died_is_finished_by_running_it_again(rig, monkeypatch):
    submit = rig.broker.runs.submit

    def dying(terms, rows, batch=None, **options):
        if batch and batch.complete:
            raise Unavailable("Gone.")
        return submit(terms, rows, batch, **options)

    with monkeypatch.context() as patch, pytest.raises(Unavailable, match="500 of its 510"):
        patch.setattr(rig.broker.runs, "submit", dying)
        rig.batch(510, key_column="number")
    (cut,) = rig.broker.lists.batches().items
    again = rig.batch(510, key_column="number")
    assert (total(rig), again.status().followed) == (510, 500)
    again.cancel()
    rig.skip(61)
    assert len(list(rig.client.get_batch(cut.id).results(60))) == 500


def test_a_chunk_whose_reply_is_lost_is_queued_once(rig, monkeypatch):
    read_response, replies = Connection.read_response, []

    def losing_every_other(self, *arguments, **options):
        reply = read_response(self, *arguments, **options)
        if '"ids"' in str(reply):
            replies.append(reply)
            if len(replies) % 2:
                raise redis.ConnectionError
        return reply

    with monkeypatch.context() as patch:
        patch.setattr(Connection, "read_response", losing_every_other)
        batch = rig.batch(1100)
    assert len(replies) == 2 * 4  # the file's cells, and three chunks
    assert (total(rig), batch.status().total) == (1100, 1100)
    assert [result.row for result in batch.rows()] == list(range(1, 1101))


def test_ctrl_c_while_redis_works_leaves_no_reply_for_the_next_call(rig):
    def interrupt():
        raise KeyboardInterrupt

    run = rig.submit()
    with pytest.raises(KeyboardInterrupt):
        rig.broker.store.call("read", interrupt, ids=[], extra=())
    assert run.result().status == "queued"


def test_runs_take_no_field_from_an_earlier_submission(rig):
    rig.batch(2, by="ann", deadline=datetime(2199, 1, 1, tzinfo=UTC))
    fields = rig.redis.hgetall(f"dh1:run:{rig.submit('other').id}")
    assert not {"by", "deadline", "batch", "control", "row"} & fields.keys()
    assert not rig.redis.exists("dh1:new_run")


def test_results_come_as_they_finish_and_a_resolved_row_comes_once(rig):
    worker, batch = rig.worker(2), rig.batch(2)
    first, second = worker.take_all()
    second.lease.save(pending(reconcilable=False), intent=True)
    rig.expire(second)
    results = batch.results(60)
    doubted = next(results)
    assert (doubted.row, doubted.status) == (2, "in_doubt")
    rig.client.run(doubted.run_id).resolve(True)
    with pytest.raises(WaitTimeout, match="1 of its 2"):
        batch.wait(0.01)
    worker.finish(first)
    assert [result.row for result in results] == [1]
    assert batch.wait(60).counts == {"success": 2}


def test_a_batchs_rows_and_results_can_be_fetched_later_by_its_id(rig, tmp_path):
    source = tmp_path / "rows.csv"
    source.write_text("number,remark\n" + "".join(f"{n},note {n}\n" for n in range(260)))
    batch_id = rig.client.batch("pay", source).id
    worker = rig.worker()
    worker.finish(worker.take())
    with Client(rig.fleet.settings) as later:
        later.get_batch(batch_id).write(tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").open()))
    assert [row["remark"] for row in rows] == [f"note {n}" for n in range(260)]
    assert [row["status"] for row in rows] == ["success"] + ["queued"] * 259


def test_a_batch_pauses_after_failures_in_a_row_and_delays_nobody(rig):
    worker, batch = rig.worker(), rig.batch(7, stop_after=2)
    for status in ("failure", "business_outcome", "failure", "failure"):
        worker.finish(worker.take(), status)
    rig.submit("other")
    assert worker.work() == ["other"]
    results = batch.results(60)
    assert len([next(results) for _ in range(4)]) == 4
    with pytest.raises(BatchPaused, match="3 runs to go"):
        next(results)
    assert batch.wait(60).paused
    batch.resume()
    assert worker.work() == ["4", "5", "6"]


def test_running_a_paused_batch_again_goes_on_with_it(rig):
    worker = rig.worker()
    rig.batch(3, key_column="number", stop_after=1)
    assert worker.work("failure") == ["0"]
    rig.batch(3, key_column="number")
    assert worker.work() == ["1", "2"]


def test_cancelling_a_batch_ends_what_waits_and_tells_what_runs(rig):
    worker, batch = rig.worker(), rig.batch(450)
    running = worker.take()
    assert batch.cancel() == 450
    assert batch.status().counts == {"running": 1, "aborted": 449}
    assert worker.beat().leases[0].cancelled
    worker.finish(running)
    assert rig.redis.llen(QUEUE) == 0
    assert batch.wait(60).finished


def test_nothing_that_a_user_gave_is_in_redis_in_the_clear(rig):
    rig.client.publish(capability(version=2, serialize_by="vendor"))
    worker = rig.worker()
    rig.submit("canary", vendor="canary", key="canary", tags=["canary"])
    rig.client.batch(
        "pay", [{"number": "canary2", "x": "canary"}], key_column="number", name="canary"
    )
    assignment = worker.take()
    assignment.lease.save(pending(outputs={"total": "canary"}), intent=True)
    worker.finish(assignment, outputs={"total": "canary"})
    assert "canary" not in repr(rig.dump())


def test_a_key_made_from_a_sensitive_input_is_never_shown(rig):
    rig.client.publish(capability(version=2, inputs={"number": {"sensitive": True}}))
    assert rig.client.submit("pay", {"number": "4111"}, key="n-4111").result().key == "[redacted]"
    assert next(rig.batch(1, key_column="number").rows()).key == "[redacted]"
    assert rig.client.submit("pay", {"number": "A 7"}, key="na-7").result().key == "[redacted]"
    assert rig.client.submit("pay", {"number": "4111"}, key="order-9").result().key == "order-9"


def test_a_wrong_key_is_named_and_costs_no_run(rig):
    worker = rig.worker()
    run = rig.submit()
    with Client(Settings(redis_url=rig.fleet.server.url, key="another-key-entirely")) as other:
        post = WorkerRegistration(other.broker.store, [QUEUE])
        for call in (
            lambda: other.submit("pay", {"number": "2"}),
            lambda: other.run(run.id),
            lambda: other.publish(profile(app="new")),
            lambda: post.beat(1),
            lambda: post.take(run.id),
        ):
            with pytest.raises(WrongKey, match="DESKHAND_KEY"):
                call()
    assert worker.work() == ["1"]
    assert run.result().attempts == 1


def test_a_full_redis_refuses_new_work_whole_and_lets_old_work_end(rig):
    worker = rig.worker()
    run = rig.submit()
    try:
        rig.redis.config_set("maxmemory", rig.redis.info("memory")["used_memory"] + 2**20)
        with pytest.raises(Unavailable, match="too full for this batch"):
            rig.batch(2000)
        rig.redis.config_set("maxmemory", 1)
        with pytest.raises(Unavailable, match="is full"):
            rig.submit("2", key="k")
        assert worker.work() == ["1"]
    finally:
        rig.redis.config_set("maxmemory", 0)
    assert (total(rig), run.result().status) == (1, "success")
    assert rig.submit("2", key="k").created


def test_a_redis_that_is_away_is_named_without_its_password(tmp_path):
    url = f"unix://:hunter2@{tmp_path}/nothing.sock"
    client = Client(Settings(redis_url=url, key="k" * 20))
    with pytest.raises(Unavailable, match="does not answer") as refusal:
        client.submit("pay", {})
    assert "hunter2" not in str(refusal.value)


def test_a_published_version_never_changes_and_a_queued_run_keeps_its_own(rig):
    assert not rig.client.publish(capability()).changed
    with pytest.raises(Conflict, match="never changes"):
        rig.client.publish(capability(description="other"))
    old = rig.submit()
    rig.client.publish(capability(version=3))
    rig.client.publish(capability(version=2))
    assert (old.result().version, rig.submit().result().version) == (1, 3)
    rig.broker.registry.make_current("pay", 2)
    assert rig.submit().result().version == 2
    assert rig.broker.registry.versions("pay") == [1, 2, 3]


def test_a_profile_published_again_applies_to_the_next_attempt(rig):
    worker = rig.worker()
    rig.submit()
    rig.client.publish(profile(tenant="new"))
    assert worker.take().profile.tenant == "new"


def test_an_unknown_name_or_a_bad_option_says_what_is_wrong(rig):
    with pytest.raises(NotFound, match='Did you mean "pay"'):
        rig.client.submit("pai", {})
    with pytest.raises(NotFound, match="app profile"):
        rig.submit(app="nowhere")
    with pytest.raises(NotFound, match="no version 9"):
        rig.submit(version=9)
    for odd in ("", "*", "0" * 20, "\ud800", "x" * 10_000):
        for find in (rig.client.run, rig.client.get_batch, rig.broker.registry.capability):
            with pytest.raises(NotFound):
                find(odd)
    for options in ({"priority": "urgent"}, {"key": " "}, {"tags": ["t"] * 51}):
        with pytest.raises(UsageError):
            rig.submit(**options)


def test_retention_removes_a_finished_run_whole_but_never_one_in_doubt(rig):
    rig.fleet.configure(retention_days=30)
    rig = Rig(rig.fleet)
    worker, batch = rig.worker(), rig.batch(1, key_column="number")
    worker.finish(worker.take())
    (finished,) = batch.rows()
    Path(finished.evidence).mkdir(parents=True)
    doubted = rig.submit("doubted", key="doubted")
    assignment = worker.take()
    assignment.lease.save(pending(reconcilable=False), intent=True)
    rig.expire(assignment)
    worker.die()
    rig.redis.eval(SKIP, 0, 29 * 86_400_000)
    assert not forget_some(rig.broker)
    rig.redis.eval(SKIP, 0, 86_400_000)
    assert forget_some(rig.broker)
    left = repr({k: v for k, v in rig.dump().items() if k not in ("dh1:notices", "dh1:audit")})
    assert finished.run_id not in left
    assert batch.id not in left
    assert not Path(finished.evidence).exists()
    assert rig.submit("0", key="0").created
    assert doubted.result().status == "in_doubt"


def test_a_batch_of_several_calls_keeps_its_order_and_names_only_the_keys_that_conflict(rig):
    same, other = rig.submit("3", key="3"), rig.submit("260", vendor="other", key="260")
    with pytest.raises(KeyConflict) as caught:
        rig.batch(300, key_column="number")
    assert len(caught.value.problems) == 2
    assert caught.value.problems[0].startswith(f"Row 261: its key belongs to run {other.id}")
    rows = list(rig.batch(260, key_column="number").rows())
    assert [(row.row, row.key) for row in rows] == [(n + 1, str(n)) for n in range(260)]
    assert (rows[3].run_id, total(rig)) == (same.id, 261)
    assert rig.redis.hget("dh1:app:books", "open") == "261"
