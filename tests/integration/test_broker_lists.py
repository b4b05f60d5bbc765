"""Lists, figures, and what they cost."""

import pytest

import deskhand
from deskhand import UsageError
from support.keys import unowned_keys
from support.rig import capability, profile


def all_pages(fetch, **filters):
    page = fetch(limit=2, **filters)
    items = list(page.items)
    while page.cursor:
        page = fetch(limit=2, cursor=page.cursor, **filters)
        items += page.items
    return items


def test_a_list_is_paged_newest_first_under_any_mix_of_filters(rig):
    rig.client.publish(profile(app="other"))
    rig.client.publish(capability(id="refund"))
    runs = [
        rig.client.submit(name, {"number": "1"}, app=app)
        for _ in range(3)
        for name in ("pay", "refund")
        for app in ("books", "other")
    ]
    for run in runs[::5]:
        run.cancel()
    results = [run.result() for run in reversed(runs)]
    for filters in (
        {},
        {"status": "aborted"},
        {"app": "other"},
        {"capability": "pay", "app": "books", "status": "queued"},
        {"capability": "none"},
    ):
        wanted = [r for r in results if all(getattr(r, k) == v for k, v in filters.items())]
        assert all_pages(rig.broker.lists.runs, **filters) == wanted


def test_batches_their_rows_and_the_audit_record_are_paged(rig):
    batches = [rig.batch(5) for _ in range(3)]
    worker, lists = rig.worker(), rig.broker.lists
    worker.finish(worker.take())
    assert [each.id for each in all_pages(lists.batches)] == [b.id for b in reversed(batches)]
    assert [r.row for r in all_pages(lists.runs, batch=batches[0].id)] == [1, 2, 3, 4, 5]
    assert [r.row for r in all_pages(lists.runs, batch=batches[0].id, status="success")] == [1]
    for number in range(3):
        lists.record("user_added", f"user-{number}", "ada", "viewer")
    subjects = [entry.subject for entry in all_pages(lists.audit)]
    assert subjects == ["user-2", "user-1", "user-0", "books", "pay v1"]
    for fetch in (lists.runs, lists.batches, lists.audit):
        with pytest.raises(UsageError, match="cursor"):
            fetch(cursor="(+inf")


def test_lists_status_and_the_sweep_take_no_more_commands_with_more_runs(rig):
    def commands():
        before = rig.redis.info("stats")["total_commands_processed"]
        rig.broker.lists.runs(status="queued", app="books", limit=20)
        rig.broker.lists.counts()
        batch.status()
        rig.broker.keeper.sweep()
        return rig.redis.info("stats")["total_commands_processed"] - before

    batch = rig.batch(30)
    commands()
    few = commands()
    rig.batch(1000)
    assert commands() == few


def test_the_figures_count_what_happened(rig):
    worker = rig.worker(2)
    rig.batch(5)
    worker.finish(worker.take())
    worker.finish(worker.take(), "failure")
    worker.take()
    fleet = rig.broker.fleet
    (queue,), (listed,), metrics = fleet.queues(), fleet.workers(), fleet.metrics()
    assert (queue.surface, queue.depth, queue.slots, listed.running) == ("browser", 2, 2, 1)
    assert metrics.finished == (("pay", "books", "failure", 1), ("pay", "books", "success", 1))
    assert metrics.durations[0].buckets[-2:] == ((1800, 2), (float("inf"), 2))
    assert sum(count for _, count in fleet.throughput()) == 2


def test_a_redis_that_could_lose_an_intent_is_reported(rig):
    (problem,) = rig.broker.problems()
    assert "appendfsync no" in problem


def test_the_check_for_leaked_keys_can_fail(rig):
    run = rig.submit()
    rig.redis.delete("dh1:backlog:replay.browser|books")
    rig.redis.set("dh1:body:gone", "x")
    assert unowned_keys(rig.redis) == ["dh1:body:gone", f"dh1:run:{run.id}"]
    rig.redis.flushall()


def test_the_package_exports_these_names():
    assert " ".join(name for name in dir(deskhand) if getattr(deskhand, name)) == (
        "Batch BatchPaused Client Conflict DeskhandError InputError KeyConflict NotFound Result "
        "Run Settings Unavailable UsageError WaitTimeout WrongKey"
    )
