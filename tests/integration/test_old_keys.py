"""Finished runs are packed, and their keys protect for a year after the runs are gone."""

import csv
import json
import random
from datetime import UTC, datetime

import pytest

from deskhand import Client, Conflict, DeskhandError, KeyConflict, NotFound, Settings
from deskhand.broker.runs.records import moment
from deskhand.capabilities.runs.progress import Ending
from deskhand.capabilities.runs.result import Event
from deskhand.jobs.client.retries import retry_batch, retry_run
from deskhand.jobs.discovery.mcp import server
from deskhand.jobs.schedules.scheduler import Scheduler
from deskhand.workers.keeper import forget_some
from support.apps.ledger import Ledger
from support.command import deskhand
from support.console import own_console
from support.keys import unowned_keys
from support.release import KEY, RELEASED, restore
from support.rig import SKIP, Rig, capability, pending

POST = {"id": "post", "action": "click", "target": [{"text": "Post"}], "commit": True}
INPUTS = {
    "number": {},
    "vendor": {"required": False},
    "amount": {"type": "decimal", "required": False},
}
DAY_MS = 86_400_000


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with own_console(tmp_path_factory.mktemp("old-keys")) as console:
        yield console


@pytest.fixture
def books(console, monkeypatch, tmp_path):
    """A rig whose capability commits, with a console. Commands reach it too."""
    console.fleet.server.redis.flushall()
    rig = Rig(console.fleet)
    publish(rig)
    for name, value in rig.fleet.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    return rig


def publish(rig, version=2, key=(), **inputs):
    rig.client.publish(capability(version=version, key=key, steps=[POST], inputs=INPUTS | inputs))


def work(rig, *statuses):
    worker = rig.worker()
    for status in statuses:
        worker.finish(worker.take(), status)
    worker.post.sign_off()
    worker.die()


def let_days_pass(fleet, days):
    """As `Rig.skip`, and also for the times inside the entries of old keys."""
    redis, broker = fleet.server.redis, fleet.client.broker
    redis.eval(SKIP, 0, days * DAY_MS)
    for bucket in redis.zrange("dh1:old_keys", 0, -1):
        redis.zincrby("dh1:old_keys", -days * DAY_MS, bucket)
        for field, entry in redis.hgetall(f"dh1:old_keys:{bucket}").items():
            since = int(entry[31:39], 16) - days * 86_400
            redis.hset(f"dh1:old_keys:{bucket}", field, f"{entry[:31]}{since:08x}{entry[39:]}")
    while forget_some(broker) or broker.keeper.forget_keys():
        pass


def total(rig):
    return sum(rig.broker.lists.counts().values())


def answer(result):
    return result.run_id, result.status, result.written, result.expired


def rows_of(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [(row["run_id"], row["status"]) for row in csv.DictReader(file)]


def test_a_packed_run_reads_as_it_did_and_keeps_the_notes_of_every_attempt(books):
    large = books.submit("L" * 9000, key="large", by="Ann Lee\n")
    worker, told = books.worker(), []
    for attempt in (1, 2):
        assignment = worker.take()
        for step in "ab":
            at, detail = moment(assignment.now_ms()), {"ms": 12, "by": f"é {step}"}
            told.append(Event(at=at, attempt=attempt, kind="step_done", step=step, detail=detail))
            assignment.lease.add(told[-1])
            if step == "a":
                assignment.lease.flush()
        if attempt == 1:
            worker.again(assignment, "app_error", 0)
    large.cancel(by="bo")
    before = large.info()
    worker.finish(assignment, outputs={"n": [1, "2"]})

    assert books.redis.exists(f"dh1:packed:{large.id}", f"dh1:run:{large.id}") == 1
    with Client(books.fleet.settings) as stranger:  # which must fetch the dictionary
        events, after = stranger.run(large.id).events(), stranger.run(large.id).info()
    assert [e for e in events if e.kind == "step_done"] == told
    assert [e.detail for e in events if e.kind == "cancel_requested"] == [{"by": "bo"}]
    assert (after.inputs, after.submitter) == (before.inputs, "Ann Lee\n")
    assert (after.result.key, after.result.evidence) == ("large", before.result.evidence)
    assert (after.result.outputs, after.result.attempts) == ({"n": [1, "2"]}, 2)
    assert unowned_keys(books.redis) == []


def test_a_run_whose_timeline_is_damaged_still_ends(books):
    run = books.submit()
    books.redis.rpush(f"dh1:events:{run.id}", "rubbish")
    work(books, "success")
    assert run.result().status == "success"


async def test_an_old_key_answers_on_every_way_in(books, console, tmp_path):
    from mcp.types import CallToolRequestParams

    publish(books, 3, key="number")
    first = books.submit("A-1")
    work(books, "success")
    expected = (first.id, "success", "all", True)
    (tmp_path / "in.csv").write_text("number\n a-1\n")

    def forget():
        let_days_pass(books.fleet, 31)
        with pytest.raises(NotFound):
            books.client.run(first.id)

    by_token = Settings(console_url=console.url, token=console.token, redis_url=None)
    with Client(by_token) as over_http:
        for client in (books.client, over_http):
            forget()
            run = client.submit("pay", {"number": "a-1"}, retry=True)
            assert (run.created, answer(run.wait(60)), run.events()) == (False, expected, [])
            assert (run.result().key, run.info().inputs, run.cancel().status) == (
                "a-1", {}, "success",
            )  # fmt: skip
            forget()
            batch = client.batch("pay", tmp_path / "in.csv")
            assert [answer(result) for result in batch.results(60)] == [expected]
    for page in (f"/runs/{first.id}", f"/batches/{batch.id}"):
        assert first.id in console.admin.get(page).raise_for_status().text
    assert console.admin.post(f"/api/runs/{first.id}/retry").status_code == 409

    forget()
    reply = console.admin.post("/api/capabilities/pay/runs", json={"inputs": {"number": "A-1"}})
    assert (reply.json()["run_id"], reply.json()["written"]) == (first.id, "all")
    forget()
    told = deskhand("submit", "pay", "-i", "number=A-1", "--json")
    assert (told.code, told.json["run_id"]) == (0, first.id)
    for source, out in (("in.csv", "out.csv"), ("out.csv", "again.csv")):
        forget()
        assert deskhand("batch", "pay", source, "--out", out).code == 0
        assert rows_of(tmp_path / out) == [(first.id, "success")]
    forget()
    call = CallToolRequestParams(name="pay", arguments={"number": "A-1"})
    reply = await server._Tools(None, books.client).call_tool(None, call)
    assert (reply.structured_content["run_id"], reply.is_error) == (first.id, False)
    forget()
    (drop := tmp_path / "drop").mkdir()
    assert deskhand("schedule", "add", "night", "pay", "--folder", drop, "--settle", 0).code == 0
    (drop / "in.csv").write_text("number\nA-1\n")
    scheduler = Scheduler(books.broker)
    for _ in range(6):
        scheduler.round(datetime.now(UTC))
    assert rows_of(next(drop.rglob("in.results.csv"))) == [(first.id, "success")]
    assert (total(books), unowned_keys(books.redis)) == (0, [])


def test_a_key_lasts_a_year_from_its_run_or_from_the_last_batch_that_followed_it(books):
    runs = list(books.batch(2, key_column="number").rows())
    work(books, "success", "success")
    let_days_pass(books.fleet, 364)
    assert books.submit("1", key="1").id == runs[1].run_id
    books.batch(1, key_column="number")
    let_days_pass(books.fleet, 2)
    assert not books.submit("0", key="0").created
    assert books.submit("1", key="1").created
    let_days_pass(books.fleet, 365)
    assert books.redis.keys("dh1:old_keys*") == []


def test_a_retention_that_is_set_bounds_keys_unless_theirs_is_set_too(rig):
    for settings, lasts in (({"retention_days": 7}, False), ({"key_retention_days": 9}, True)):
        rig.fleet.configure(**settings)
        run = rig.submit(key=str(lasts))
        run.cancel()
        let_days_pass(rig.fleet, 8)
        assert (rig.submit(key=str(lasts)).id == run.id) == lasts


def test_other_inputs_conflict_and_only_what_wrote_nothing_is_replaced(books):
    runs = {key: books.submit(key=key) for key in ("wrote", "failed", "partial", "doubted")}
    worker = books.worker()
    worker.finish(worker.take())
    worker.finish(worker.take(), "failure")
    for progress in (pending(last=False).resolved(done=True), pending(reconcilable=False)):
        assignment = worker.take()
        assignment.lease.save(progress, intent=False)
        worker.finish(assignment, "failure")
    let_days_pass(books.fleet, 300)

    for key, run in runs.items():
        assert books.submit(key=key).id == run.id
        with pytest.raises(KeyConflict, match=run.id):
            books.submit("2", key=key)
    assert [answer(run.result())[1:] for run in runs.values()] == [
        ("success", "all", True),
        ("failure", "none", True),
        ("failure", "partial", True),
        ("in_doubt", "unknown", False),
    ]
    with pytest.raises(Conflict, match="inputs are gone"):
        retry_run(books.broker, runs["failed"].id, {}, None)
    again = {key: books.submit(key=key, retry=True) for key in runs}
    assert [key for key, run in again.items() if run.created] == ["failed"]
    work(books, "success")
    runs["doubted"].resolve(True)
    let_days_pass(books.fleet, 300)
    for key in ("failed", "doubted"):
        result = books.submit(key=key, retry=True).result()
        assert answer(result) == (again[key].id, "success", "all", True)


def test_a_failed_run_is_not_retried_after_its_replacement_has_written_and_expired(books):
    failed = books.submit()
    work(books, "failure")
    replacement = retry_run(books.broker, failed.id, {}, None)
    work(books, "success")
    books.redis.zincrby("dh1:retained", 10 * DAY_MS, failed.id)  # as when a batch follows it
    let_days_pass(books.fleet, 31)
    assert retry_run(books.broker, failed.id, {}, None) == replacement


def test_a_batch_with_an_old_key_can_be_retried(books):
    old = books.submit("0", key="0")
    work(books, "success")
    let_days_pass(books.fleet, 31)
    batch = books.batch(2, key_column="number")
    work(books, "failure")
    rows = list(books.client.get_batch(retry_batch(books.broker, batch.id, None)).rows())
    assert (rows[0].run_id, [row.status for row in rows]) == (old.id, ["success", "queued"])


def test_both_keys_last_across_versions_and_a_change_of_the_fleets_key(rig):
    publish(rig)
    keyless, given = rig.submit("old"), rig.submit("A-1", key="mine")
    work(rig, "success", "success")
    publish(rig, 3, key="number")
    rig.submit("other").cancel()  # which gives the earlier runs the capability's key
    let_days_pass(rig.fleet, 31)
    rig.broker.store.rotate_key("the second key of this fleet")
    rig.fleet.configure(key="the second key of this fleet")
    rig = Rig(rig.fleet)
    publish(rig, 4, key="number", note={"default": "none"})

    assert rig.submit("old").id == keyless.id
    assert rig.submit("A-1", key="late").id == rig.submit("A-1", key="mine").id == given.id
    for inputs, key in (({"number": "B-2"}, "late"), ({"number": "A-1", "note": "new"}, None)):
        with pytest.raises(KeyConflict, match=given.id):
            rig.client.submit("pay", inputs, key=key)
    assert total(rig) == 0


def test_a_list_that_has_expired_feeds_no_batch_and_no_file(books, tmp_path):
    publish(books, 3, key="number")
    outputs = {"open": {"type": "list", "fields": {"number": {}}}}
    books.client.publish(capability(id="due", outputs=outputs))
    books.client.submit("due", {"number": "1"}, key="k")
    worker = books.worker()
    assignment = worker.take()
    ending = Ending(status="success", outputs={"open": [{"number": "7"}]})
    result = assignment.lease.run.result_of(ending, assignment.now_ms())
    assignment.lease.finish(result, keep_session=False)
    let_days_pass(books.fleet, 31)

    with pytest.raises(DeskhandError, match="its list is gone"):
        books.client.batch("pay", books.client.submit("due", {"number": "1"}, key="k"))
    deskhand("submit", "due", "-i", "number=1", "--key", "k", "--records", "open", "--out", "o.csv")
    assert not (tmp_path / "o.csv").exists()
    assert books.client.submit("due", {"number": "1"}, key="k", retry=True).created


def test_the_keys_of_the_first_release_outlive_its_runs(fleet):
    sample = json.loads((RELEASED / "0.1.0" / "redis.json").read_text())
    restore(fleet.server.redis, sample["keys"])
    fleet.configure(key=KEY)
    client = fleet.client
    first = next(client.get_batch(sample["batch"]).rows())
    assert "intent" in {event.kind for event in client.run(first.run_id).events()}
    client.run(sample["queued"]).cancel()
    assert client.run(sample["queued"]).info().inputs["number"] == "A-4"
    fleet.server.redis.zadd("dh1:retained", {first.run_id: fleet.server.redis.time()[0] * 1000})
    let_days_pass(fleet, 31)
    result = client.submit("post-invoice", Ledger.inputs("A-1"), key="A-1").result()
    assert answer(result) == (first.run_id, "success", "all", True)


@pytest.mark.parametrize("seed", range(3))
def test_in_any_order_of_submits_and_expiries_a_record_is_written_once(books, seed):
    chance, wrote = random.Random(seed), {}
    publish(books, 3, key="number")
    worker = books.worker()
    for _ in range(40):
        number = chance.choice("abcde")
        key = chance.choice([None, f"{number}1", f"{number}2"])
        spelled, retry = chance.choice([number, number.upper()]), chance.random() < 0.7
        run = books.submit(spelled, key=key, retry=retry)
        assert run.id == wrote.get(number, run.id)
        if assignment := worker.take():
            assert number not in wrote
            status = chance.choice(["success", "failure", "business_outcome"])
            worker.finish(assignment, status)
            wrote |= {number: run.id} if status == "success" else {}
        if chance.random() < 0.25:
            books.redis.eval(SKIP, 0, 31 * DAY_MS)
            forget_some(books.broker)
            worker.beat()
    assert wrote
    assert unowned_keys(books.redis) == []


def end_in_doubt(rig):
    worker = rig.worker()
    assignment = worker.take()
    assignment.lease.save(pending(reconcilable=False), intent=False)
    worker.finish(assignment, "failure")
    worker.post.sign_off()
    worker.die()


@pytest.mark.parametrize("keys", [(), ("--key-column", "number")])
def test_a_batch_that_outlives_its_runs_still_says_which_rows_wrote(books, console, tmp_path, keys):
    (tmp_path / "in.csv").write_text("number\nwrote\nfailed\ndoubted\n")
    batch = books.client.batch("pay", tmp_path / "in.csv", key_column=keys[1] if keys else None)
    work(books, "success", "failure")
    end_in_doubt(books)
    wrote, failed, doubted = (row.run_id for row in batch.rows())
    for days in (31, 31, 400):
        let_days_pass(books.fleet, days)
        assert [answer(row) for row in batch.rows()] == [
            (wrote, "success", "all", True),
            (failed, "failure", "none", True),
            (doubted, "in_doubt", "unknown", False),
        ]
    assert len(list(batch.results(60))) == 3
    assert wrote in console.admin.get(f"/batches/{batch.id}").raise_for_status().text
    told = deskhand("results", batch.id, "--out", "out.csv")
    assert (
        f"run {failed}: failure: This run has passed its retention. It wrote nothing." in told.out
    )
    expected = [(wrote, "success"), (failed, "failure"), (doubted, "in_doubt")]
    assert rows_of(tmp_path / "out.csv") == expected

    again = list(books.client.batch("pay", tmp_path / "out.csv").rows())
    assert [row.status for row in again] == ["success", "queued", "in_doubt"]
    assert (again[0].run_id, again[2].run_id) == (wrote, doubted)

    work(books, "success")
    books.client.run(doubted).resolve(True)
    let_days_pass(books.fleet, 31)
    assert books.redis.keys("dh1:run:*") == books.redis.keys("dh1:batch:*") == []
    assert unowned_keys(books.redis) == []


def test_a_row_whose_run_is_gone_without_a_trace_is_not_called_unqueued(books, tmp_path):
    (tmp_path / "in.csv").write_text("number\nwrote\nwaits\n")
    batch = books.client.batch("pay", tmp_path / "in.csv")
    work(books, "success")
    gone, waiting = (row.run_id for row in batch.rows())
    books.redis.delete(f"dh1:packed:{gone}")  # as release 0.1.0 left it
    batch.write(tmp_path / "out.csv")
    assert rows_of(tmp_path / "out.csv") == [(gone, "expired"), (waiting, "queued")]
    again = books.client.batch("pay", tmp_path / "out.csv")
    assert [row.run_id for row in again.rows()] == [waiting]


@pytest.mark.parametrize("days", [0, 31])
@pytest.mark.parametrize("results_first", [True, False])
def test_a_results_file_without_its_key_column_and_a_keyed_retry_write_once(
    books, tmp_path, results_first, days
):
    (tmp_path / "in.csv").write_text("number\nA-1\n")
    batch = books.client.batch("pay", tmp_path / "in.csv", key_column="number")
    work(books, "failure")
    batch.write(tmp_path / "out.csv")
    books.redis.zincrby("dh1:retained_batches", 10 * DAY_MS, batch.id)  # as if a row ended later
    let_days_pass(books.fleet, days)
    ways = [
        lambda: books.client.batch("pay", tmp_path / "out.csv"),
        lambda: books.client.batch("pay", tmp_path / "in.csv", key_column="number", retry=True),
    ][:: 1 if results_first else -1]
    (first,) = ways[0]().rows()
    work(books, "success")
    assert [(row.run_id, row.status) for row in ways[1]().rows()] == [(first.run_id, "success")]
    changed = (tmp_path / "out.csv").read_text().replace("A-1", "A-2")
    (tmp_path / "out.csv").write_text(changed)
    with pytest.raises(KeyConflict, match=f"key has passed to run {first.run_id}"):
        books.client.batch("pay", tmp_path / "out.csv")
