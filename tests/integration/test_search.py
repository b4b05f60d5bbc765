"""Finding runs and audit entries."""

from datetime import timedelta

import pytest

from deskhand.broker.accounts.users import User
from deskhand.broker.runs.search import AuditQuery, RunQuery
from support.keys import unowned_keys
from support.rig import capability

LINES = {"type": "list", "required": False, "fields": {"item": {}, "pin": {"sensitive": True}}}
HIRE = capability(
    id="hire",
    inputs={
        "number": {},
        "vendor": {"required": False, "sensitive": True},
        "amount": {"type": "decimal", "required": False},
        "lines": LINES,
    },
    outputs={"ref": {"required": False}, "code": {"required": False, "sensitive": True}},
)


def found(rig, text=None, masked_for=None, limit=50, **parts):
    masked_for = masked_for and User(name=masked_for, roles=("viewer",))
    ids, cursor = [], None
    while True:
        page = rig.broker.search.runs(RunQuery(text, **parts), limit, cursor, masked_for)
        ids += [run.run_id for run in page.items]
        if (cursor := page.cursor) is None:
            return ids


@pytest.fixture
def hired(rig):
    rig.client.publish(HIRE)
    inputs = {"number": "INV  7", "vendor": "Marta Quill", "amount": "12.50"}
    inputs["lines"] = [{"item": "Bolts", "pin": "4711-x"}]
    run = rig.client.submit("hire", inputs, key="key-one", by="ann")
    worker = rig.worker()
    worker.finish(worker.take(), outputs={"ref": "R-77", "code": "Sesame"})
    return run


def test_a_run_is_found_by_its_id_key_or_any_whole_value_which_redis_never_holds(rig, hired):
    rig.client.submit("hire", {"number": "other"})
    texts = ("key-one", "inv 7", "MARTA QUILL", "12.5", "12.500", "bolts", "4711-x", "r-77")
    for text in (hired.id, hired.id[:8].upper(), "Sesame", *texts):
        assert found(rig, text) == [hired.id], text
    assert found(rig, "INV") == found(rig, "125") == found(rig, "R-77", submitter="bo") == []
    assert found(rig, "R-77", submitter="ann") == [hired.id]
    index = rig.broker.store.redis.get("dh1:search:0")
    assert set(index) <= set("0123456789abcdef =\n")


def test_a_viewer_cannot_confirm_a_hidden_value_by_searching_for_it(rig, hired):
    for text in ("Marta Quill", "4711-x", "Sesame", "key-one", "[redacted]"):
        page = rig.broker.search.runs(RunQuery(text), 1, None, User(name="vic", roles=("viewer",)))
        assert (page.items, page.cursor) == ((), None), text
    for text in ("inv 7", "Bolts", "R-77", hired.id[:8]):
        assert found(rig, text, "vic") == [hired.id]
    for text in ("Marta Quill", "Sesame", "key-one"):
        assert found(rig, text, "ann") == [hired.id]


def test_a_search_is_paged_over_segments_under_any_filter(rig):
    rows = [{"number": str(n), "vendor": f"v{n % 3}"} for n in range(700)]
    batch = rig.client.batch("pay", rows, by="ann")
    ids = [run.run_id for run in rig.broker.lists.runs(limit=500).items]
    later = rig.submit("late", vendor="v0", by="bo")
    later.cancel()
    fitting = found(rig, "v0", limit=40)
    assert len(set(fitting)) == len(fitting) == 235
    assert fitting[:100] == [later.id, *ids[::3]][:100]
    assert found(rig, "v0", batch=batch.id) == fitting[1:]
    assert found(rig, "v0", statuses=["aborted"]) == found(rig, submitter="bo") == [later.id]
    at = later.result().submitted_at
    assert found(rig, since=at) == [later.id]
    assert len(found(rig, before=at, limit=300)) == 700
    assert found(rig, since=at + timedelta(seconds=1)) == found(rig, "v0", app="none") == []


def test_the_index_expires_with_its_runs(rig, hired):
    redis, kept = rig.broker.store.redis, rig.submit("kept", by="ann")
    rig.broker.store.call("purge", ids=[hired.id], retention_ms=-1000)
    assert hired.id not in redis.get("dh1:search:0")
    assert found(rig, submitter="ann") == [kept.id]
    kept.cancel()
    rig.broker.store.call("purge", ids=[kept.id], retention_ms=-1000)
    assert redis.keys("dh1:search:*") == unowned_keys(redis) == []


def test_runs_of_a_release_without_search_are_indexed_later(rig, hired):
    older = [rig.submit("old").id for _ in range(3)]
    rig.broker.store.redis.delete("dh1:search:0")
    rig.broker.store.redis.hdel("dh1:fleet", "indexed_from")
    new = rig.submit("old")
    assert found(rig, "old") == [new.id]
    while rig.broker.search.index_older(2):
        pass
    assert found(rig, "old") == [new.id, *reversed(older)]
    assert found(rig, "R-77", submitter="ann") == [hired.id]


def test_the_audit_record_is_filtered_by_subject_person_action_and_time(rig):
    for number in range(6):
        rig.broker.lists.record(f"act{number % 2}", f"subject-{number}", f"user{number % 3}", "why")

    def subjects(**parts):
        first = rig.broker.search.audit(AuditQuery(**parts), 2)
        rest = first.cursor and rig.broker.search.audit(AuditQuery(**parts), 9, first.cursor).items
        return [entry.subject[-1] for entry in (*first.items, *(rest or ()))]

    assert subjects(action="act1") == ["5", "3", "1"]
    assert subjects(by="user0", action="act0") == subjects(subject="subject-0") == ["0"]
    soon = rig.broker.lists.audit().items[0].at + timedelta(seconds=1)
    assert subjects(since=soon) == []
    assert subjects(before=soon, by="user1") == ["4", "1"]
