"""What a batch's page says is going on, and what its buttons reach."""

from types import SimpleNamespace

import pytest

from deskhand.console.api.fleet import get_fleet
from deskhand.console.field_labels import with_field_labels
from deskhand.console.pages.batch_state import batch_state
from support.sheets import CLEAN, capability, refusal

ROWS = [{"number": str(number)} for number in range(3)]


def label(rig, batch):
    backend = SimpleNamespace(broker=rig.broker)
    return batch_state(backend, get_fleet(backend), batch.status()).label


def test_a_batch_that_cannot_go_on_says_why(rig):
    batch = rig.client.batch("pay", ROWS, stop_after=1)
    assert label(rig, batch) == "Held: no worker"
    rig.broker.fleet.pause("books")
    worker = rig.worker()
    assert label(rig, batch) == "Held: app paused"
    rig.broker.fleet.resume("books")
    assert label(rig, batch) == "Under way"
    worker.finish(worker.take(), "failure", code="expectation_failed")
    assert label(rig, batch) == "Paused after failures"
    assert rig.broker.lists.audit().items[0].automatic
    batch.cancel()
    assert label(rig, batch) == "Cancelled"


@pytest.mark.parametrize(
    ("status", "code", "rehearse", "expected"),
    [
        ("success", None, False, "Finished"),
        ("failure", "expectation_failed", False, "Finished, 1 failed"),
        ("rehearsed", None, True, "Rehearsal"),
    ],
)
def test_only_a_batch_that_did_all_its_work_reads_finished(rig, status, code, rehearse, expected):
    batch, worker = rig.client.batch("pay", ROWS[:1], rehearse=rehearse), rig.worker()
    worker.finish(worker.take(), status, code=code)
    assert label(rig, batch) == expected


def test_a_pause_holds_rows_that_a_later_batch_took_over(rig):
    first, second, others = (
        rig.client.batch("pay", ROWS, key_column="number", by=by) for by in ("ann", "ann", "bo")
    )
    first.pause()
    worker = rig.worker()
    assert worker.take_all() == []
    assert label(rig, second) == "Held by another batch"
    assert [rig.broker.batches.take_control(each.id) for each in (first, others)] == [0, 3]
    second.resume()
    assert worker.take_all()


def test_a_worker_that_vanishes_leaves_a_trace(rig):
    rig.submit()
    worker = rig.worker()
    worker.take()
    rig.broker.store.redis.zadd("dh1:workers", {rig.broker.fleet.workers()[0].id: 1})
    rig.sweep()
    assert [lost.runs for lost in rig.broker.fleet.lost_workers()] == [1]


def test_a_message_for_the_forms_names_their_fields_and_no_flag():
    listed = capability({"number": {}, "lines": {"type": "list", "fields": {"item": {}}}})
    messages = [
        refusal(CLEAN.replace("amount", "amuont")),
        refusal(CLEAN.replace("2026-04-03", "03/04/2026").replace("1234.50", '"1,234"')),
        refusal("number,item\n1,a\n", listed),
        refusal(CLEAN, key_columns=["none"], sheet="2"),
    ]
    for message in messages:
        assert "--" in message and "--" not in with_field_labels(message), message
    assert "Pick dmy or mdy under “Date order”" in with_field_labels(messages[1])
