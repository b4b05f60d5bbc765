"""People send things twice: a capability's own key, results files sent back, and notes."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from deskhand import InputError, KeyConflict
from deskhand.capabilities.runs.progress import Ending, Intent, Progress
from deskhand.workers.keeper import forget_some
from support.command import deskhand
from support.release import KEY, RELEASED, restore
from support.rig import SKIP, capability, pending

pytestmark = pytest.mark.slow

POST = {
    "id": "post",
    "action": "click",
    "target": [{"text": "Post"}],
    "commit": True,
    "expect": [{"text": "Posted"}],
}
INPUTS = {
    "number": {},
    "vendor": {"required": False},
    "amount": {"type": "decimal", "required": False},
}


def publish(rig, version=2, key=(), **inputs):
    rig.client.publish(capability(version=version, key=key, steps=[POST], inputs=INPUTS | inputs))


def total(rig):
    return sum(rig.broker.lists.counts().values())


def rows_of(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def save(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def results(rig, path, *statuses, **options):
    """The results file of a batch whose rows ended so."""
    worker, batch = rig.worker(), rig.batch(len(statuses), **options)
    for status in statuses:
        worker.finish(worker.take(), status)
    batch.write(path)
    return worker


@pytest.fixture
def command(rig, monkeypatch):
    for name, value in rig.fleet.env.items():
        monkeypatch.setenv(name, value)
    return deskhand


def test_the_capabilitys_key_ignores_case_spaces_and_trailing_zeros(rig):
    publish(rig, key=["vendor", "amount"])
    first = rig.client.submit("pay", {"number": "1", "vendor": "Café Nord", "amount": "25.00"})
    same = {"number": "1", "vendor": " CAFE\u0301\xa0  nord ", "amount": 25}
    assert rig.client.submit("pay", same).id == first.id
    assert next(rig.client.batch("pay", [same]).rows()).run_id == first.id
    assert first.result().key == "Café Nord|25.00"
    assert rig.client.submit("pay", same | {"vendor": "CaféNord"}).created
    assert rig.client.submit("pay", same | {"amount": 250}).created
    assert rig.client.submit("pay", same, rehearse=True).created


def test_racing_clients_with_keys_of_their_own_make_one_run_of_a_record(rig):
    publish(rig, key="number")
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda n: rig.submit("aA"[n % 2], key=f"k{n}"), range(32)))
    assert len({run.id for run in runs}) == sum(run.created for run in runs) == total(rig) == 1
    for n in range(32):
        with pytest.raises(KeyConflict, match=runs[0].id):
            rig.submit("another record", key=f"k{n}")


def test_a_key_column_that_is_added_later_queues_nothing_again(rig):
    publish(rig, key="number")
    rig.batch(3)
    assert rig.batch(3, key_column="number").status().followed == total(rig) == 3


def test_of_two_keys_the_one_whose_run_wrote_counts(rig):
    publish(rig, key="number")
    worker = rig.worker()
    rig.submit("wrong", key="k")
    worker.work("failure")
    written = rig.submit("right")
    worker.work()
    assert rig.submit("right", key="k").id == written.id
    assert rig.submit("right", key="k", retry=True).id == written.id


def test_a_key_covers_the_runs_of_versions_that_had_none_or_another(rig):
    worker = rig.worker()
    rig.submit("failed")
    worker.work("failure")
    rig.submit("rehearsed", rehearse=True)
    rig.batch(450)
    publish(rig, key="number")
    assert rig.batch(450).status().followed == 450
    assert rig.submit("failed").created
    assert rig.submit("rehearsed").created
    late = rig.submit("Late", version=1)
    assert rig.submit("late").id == late.id
    publish(rig, 3, key=["firm", "number"], firm={"default": "Main"})
    assert rig.submit("LATE").id == late.id
    assert rig.client.submit("pay", {"number": "late", "firm": "Other"}).created


def test_runs_and_keys_of_the_first_release_still_match(fleet, ledger):
    sample = json.loads((RELEASED / "0.1.0" / "redis.json").read_text())
    restore(fleet.server.redis, sample["keys"])
    fleet.configure(key=KEY)
    client = fleet.client
    first = next(client.get_batch(sample["batch"]).rows()).run_id
    old = client.broker.registry.capability("post-invoice")
    client.publish(old.model_copy(update={"version": 2, "key": ("vendor", "number")}))
    with pytest.raises(KeyConflict, match=first):
        client.submit("post-invoice", ledger.inputs("B-9"), key="A-1")
    assert client.submit("post-invoice", ledger.inputs("A-1"), key="A-1").id == first
    assert client.submit("post-invoice", ledger.inputs("a-1")).id == first
    assert client.submit("post-invoice", ledger.inputs("A-4")).id == sample["queued"]


def test_a_sensitive_key_is_shown_nowhere(rig):
    publish(rig, key=["number", "vendor"], number={"sensitive": True})
    assert rig.submit("canary").result().key == "[redacted]"
    with pytest.raises(KeyConflict) as conflict:
        rig.client.submit("pay", {"number": "canary", "amount": 1})
    with pytest.raises(InputError, match="repeated from row 1") as repeat:
        rig.client.batch("pay", [{"number": "canary2"}, {"number": "CANARY2"}])
    assert "canary" not in f"{conflict.value}{repeat.value}{rig.dump()}".lower()


def test_retention_removes_every_key_of_a_run(rig, tmp_path):
    publish(rig)
    worker = results(rig, tmp_path / "out.csv", "success", "failure")
    rig.client.batch("pay", tmp_path / "out.csv")
    publish(rig, 3, key="number")
    rig.submit("0", key="late")
    rig.submit("new")
    worker.work()
    worker.die()
    rig.redis.eval(SKIP, 0, 31 * 86_400_000)
    assert forget_some(rig.broker)
    assert rig.redis.keys("dh1:key:*") + rig.redis.keys("dh1:keys:*") == []


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "json", "jsonl"])
def test_a_results_file_sent_back_runs_only_the_rows_that_wrote_nothing(rig, tmp_path, suffix):
    out = tmp_path / f"out.{suffix}"
    worker = results(rig, out, "success", "failure", "business_outcome")
    again = rig.client.batch("pay", out)
    assert worker.work() == ["1", "2"]
    assert again.status().counts == {"success": 3}
    rig.client.batch("pay", out)
    assert worker.work() == []


def test_a_row_in_doubt_or_still_queued_is_not_queued_again(rig, tmp_path):
    worker, batch = rig.worker(), rig.batch(2)
    doubted = worker.take()
    doubted.lease.save(pending(reconcilable=False), intent=True)
    rig.expire(doubted)
    batch.write(tmp_path / "out.csv")
    again = rig.client.batch("pay", tmp_path / "out.csv", retry=True)
    assert (again.status().counts, total(rig)) == ({"in_doubt": 1, "queued": 1}, 2)


@pytest.mark.parametrize("removed", [["message"], ["status", "outcome", "error", "message"]])
def test_a_results_file_is_known_with_the_first_releases_columns_or_fewer(rig, tmp_path, removed):
    out = tmp_path / "out.csv"
    worker = results(rig, out, "success", "failure")
    save(out, [{k: v for k, v in row.items() if k not in removed} for row in rows_of(out)])
    rig.client.batch("pay", out)
    assert worker.work() == ["1"]


def test_a_mended_row_runs_under_the_capabilitys_key_without_retry(rig, tmp_path):
    publish(rig, key="number")
    out = tmp_path / "out.csv"
    worker = results(rig, out, "success", "failure")
    first, second = rows_of(out)
    rig.client.batch("pay", save(out, [{"vendor": "", **first}, {"vendor": "mended", **second}]))
    assert worker.work() == ["1"]


def test_the_results_of_a_rehearsal_or_of_another_capability_all_run(rig, tmp_path):
    out = tmp_path / "out.csv"
    rig.batch(2, rehearse=True).write(out)
    assert rig.client.batch("pay", out).status().followed == 0
    rig.client.publish(capability(id="refund", steps=[POST]))
    rig.batch(2).write(out)
    assert rig.client.batch("refund", out).status().counts == {"queued": 2}
    assert total(rig) == 8


def test_a_changed_row_that_wrote_is_refused_however_often_it_comes_back(rig, tmp_path, command):
    out = tmp_path / "out.csv"
    worker = results(rig, out, "success", "failure")
    first, second = rows_of(out)
    save(out, [first | {"number": "changed"}, second])
    with pytest.raises(KeyConflict, match=r"Row 2: its run_id names .*\(number\).*That run wrote"):
        rig.client.batch("pay", out)
    command("batch", "pay", out, "--skip-invalid", "--no-wait", "--out", tmp_path / "next.csv")
    assert worker.work() == ["1"]
    with pytest.raises(KeyConflict, match=first["run_id"]):
        rig.client.batch("pay", tmp_path / "next.csv")


@pytest.mark.parametrize("run_id", ["0123456789abcdef0123", "1.23457E+19"])
def test_a_success_whose_run_is_gone_is_not_written_again(rig, tmp_path, caplog, run_id):
    publish(rig)
    out, worker = tmp_path / "out.csv", rig.worker()
    out.write_text(
        f"number,run_id,status,outcome,error\n0,{run_id},success,,\n1,{'f' * 20},failure,,\n"
    )
    batch = rig.client.batch("pay", out)
    assert worker.work() == ["1"]
    assert "row 2: is not queued" in caplog.text
    batch.write(out)
    assert [row["status"] for row in rows_of(out)] == ["skipped", "success"]
    rig.client.batch("pay", out)
    assert worker.work() == []


def test_repeats_with_no_key_run_and_are_named_first(rig, tmp_path, command, caplog):
    publish(rig)
    worker = rig.worker()
    rig.submit("failed")
    worker.work("failure")
    written = rig.submit("A 1")
    worker.work()
    source = tmp_path / "rows.csv"
    source.write_text("number\na  1\nfailed\nB\nb\n")
    checked = command("batch", "pay", source, "--check")
    assert total(rig) == 2
    queued = command("batch", "pay", source, "--no-wait")
    for notes in (checked.err, queued.err.partition("Queued batch")[0]):
        assert f"row 2: has the same inputs as run {written.id} (success)" in notes
        assert "row 5: repeats row 4" in notes
        assert "row 3" not in notes
    assert len(worker.work()) == 4
    assert rig.submit("A 1").created
    assert f"repeats the inputs of run {written.id}" in caplog.text


@pytest.mark.parametrize(("key", "column"), [("number", None), ((), "number")])
def test_an_added_input_with_a_default_is_no_conflict(rig, key, column):
    lines = {"type": "list", "required": False, "fields": {"qty": {"type": "integer"}}}
    rows = [{"number": str(n), "lines": [{"qty": 1}]} for n in range(260)]
    publish(rig, key=key, lines=lines)
    rig.client.batch("pay", rows, key_column=column)
    lines["fields"]["unit"] = {"default": "each"}
    publish(rig, 3, key=key, lines=lines, currency={"default": "EUR"})
    assert rig.client.batch("pay", rows, key_column=column).status().followed == total(rig) == 260
    with pytest.raises(KeyConflict, match=r"other inputs \(currency\)"):
        rig.client.batch("pay", [rows[0] | {"currency": "USD"}], key_column=column)


@pytest.mark.parametrize(
    ("status", "advice"),
    [("success", "make the change in the app"), ("failure", "--retry"), (None, "is not over")],
)
def test_a_conflict_advises_only_what_writes_nothing_twice(rig, status, advice):
    rig.submit(key="k")
    if status:
        rig.worker().work(status)
    with pytest.raises(KeyConflict, match=advice) as conflict:
        rig.submit(key="k", vendor="other")
    assert "another key" not in str(conflict.value)


def test_skip_invalid_leaves_out_changed_old_rows_and_queues_the_rest(rig, tmp_path, command):
    publish(rig, key="number")
    worker, changed = rig.worker(), (0, 1, 255)
    for number in changed:
        rig.submit(str(number), vendor="other")
    worker.work()
    source = save(tmp_path / "rows.csv", [{"number": n} for n in range(260)])
    out = tmp_path / "out.csv"
    reply = command("batch", "pay", source, "--skip-invalid", "--no-wait", "--out", out, "--json")
    assert (reply.code, reply.json["skipped"], reply.json["total"]) == (1, 3, 257)
    assert "row 257: its key (number) belongs to run" in reply.err
    for number, row in enumerate(rows_of(out)):
        if number in changed:
            assert row["status"] == "invalid"
        else:
            assert rig.client.run(row["run_id"]).info().inputs == {"number": str(number)}


def test_a_runs_message_is_printed_and_is_text_in_the_results(rig, tmp_path, command):
    worker, batch = rig.worker(), rig.batch(1)
    assignment = worker.take()
    lease = assignment.lease
    ending = Ending(status="business_outcome", written="none", outcome="refused", message="=No way")
    result = lease.run.result_of(ending, assignment.now_ms())
    lease.finish(result, keep_session=False)
    reply = command("results", batch.id, "--out", tmp_path / "out.csv")
    assert "refused: =No way" in reply.out
    assert rows_of(tmp_path / "out.csv")[0]["message"] == "'=No way"
    assert command("status", lease.run.id).out.count("=No way") == 1


def test_a_failure_that_wrote_and_whose_run_is_gone_is_not_written_again(rig, tmp_path):
    publish(rig)
    out, worker, batch = tmp_path / "out.csv", rig.worker(), rig.batch(3)
    for landed in (Intent(step="post", last=last, reconcilable=False) for last in (True, False)):
        assignment = worker.take()
        assignment.lease.progress = Progress(landed=landed)
        worker.finish(assignment, "failure")
    worker.finish(worker.take(), "failure")
    batch.write(out)
    save(
        out, [row | {"run_id": digit * 20} for digit, row in zip("abc", rows_of(out), strict=True)]
    )
    rig.client.batch("pay", out)
    assert worker.work() == ["2"]
