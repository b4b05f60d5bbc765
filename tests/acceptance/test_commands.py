"""The fleet's commands, run in the folder of a `deskhand up`, with no settings given."""

import csv
import json
import signal
import subprocess

import pytest
from ruamel.yaml import YAML

from support.apps.ledger import VENDOR_ON_HOLD, Ledger
from support.command import deskhand
from support.up import DESKHAND, Up, bare_env
from support.waiting import eventually

KEYS = ("--key-column", "number", "--group-by", "number")


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    with Up(tmp_path_factory.mktemp("commands"), "--concurrency=1", "--port=0") as up:
        yield up


@pytest.fixture(scope="module")
def books():
    with Ledger() as ledger:
        yield ledger


@pytest.fixture(autouse=True)
def _in_the_fleets_folder(up, books, monkeypatch):
    monkeypatch.chdir(up.folder)
    for name in up.env:
        monkeypatch.delenv(name, raising=False)
    books.clear()
    files = books.profile(settle_s=0.5), books.capability("post-invoice")
    assert deskhand("publish", *files).code == 0


def sheet(folder, *rows):
    """Each row is a number, or a number and the cells that differ from the usual ones."""
    usual = {"vendor": "Acme Freight", "date": "2026-03-04", "description": "Crate", "qty": "2"}
    path = folder / "rows.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["number", *usual, "price"])
        writer.writeheader()
        for number, cells in (row if isinstance(row, tuple) else (row, {}) for row in rows):
            writer.writerow({"number": number, **usual, "price": "1.50", **cells})
    return path


def column(path, name):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def submit(number, *options, capability="post-invoice"):
    inputs = json.dumps(Ledger.inputs(number))
    return deskhand("submit", capability, "--inputs", inputs, "--json", *options)


def test_submit_waits_and_the_same_key_gives_the_same_run(books):
    first = submit("S-1", "--key", "S-1", "--wait")
    assert (first.code, first.json["status"]) == (0, "success")
    run_id = first.json["run_id"]
    assert submit("S-1", "--key", "S-1").json["run_id"] == run_id
    assert submit("S-2", "--key", "S-1").code == 2
    assert deskhand("status", run_id, "--json").json == first.json
    assert "step_done" in deskhand("status", run_id, "--events").out
    assert (books.count("S-1"), books.count("S-2")) == (1, 0)


def test_a_run_that_is_not_due_can_be_cancelled(books):
    run_id = submit("S-3", "--not-before", "+1h").json["run_id"]
    assert deskhand("status", run_id).code == 0
    assert deskhand("cancel", run_id, "--json").json["status"] == "aborted"
    assert deskhand("status", run_id).code == 1
    assert books.count("S-3") == 0


def test_a_run_in_doubt_exits_with_3_until_it_is_resolved(books, tmp_path):
    yaml = YAML(typ="safe")
    blind = {**yaml.load(books.capability("post-invoice")), "id": "post-blindly"}
    for step in blind["steps"]:
        step.pop("reconcile", None)
    yaml.dump(blind, tmp_path / "blind.yaml")
    deskhand("publish", tmp_path / "blind.yaml")
    books.fault("error_after_write", times=1)

    done = deskhand("batch", "post-blindly", sheet(tmp_path, "D-1", "D-2"), *KEYS)

    assert done.code == 3
    assert "deskhand resolve" in done.out
    (doubted,) = deskhand("runs", "--status", "in_doubt", "--json").json
    assert deskhand("resolve", doubted["run_id"], "done").code == 0
    assert deskhand("status", doubted["batch_id"]).code == 0
    assert (books.count("D-1"), books.count("D-2")) == (1, 1)


def test_a_batch_writes_its_results_and_retry_does_only_what_wrote_nothing(books, tmp_path):
    rows = sheet(tmp_path, "B-1", ("B-1", {"qty": "4"}), ("B-2", {"vendor": VENDOR_ON_HOLD}))
    out, again = tmp_path / "out.csv", tmp_path / "again.csv"

    first = deskhand("batch", "post-invoice", rows, *KEYS, "--out", out, "--json")

    assert first.code == 0
    assert first.json["counts"] == {"success": 1, "business_outcome": 1}
    assert column(out, "outcome") == ["", "", "vendor_on_hold"]
    assert column(out, "total")[0] == "9.00"
    assert deskhand("results", first.json["batch_id"], "--out", again).code == 0
    assert again.read_bytes() == out.read_bytes()
    books.set_hold(VENDOR_ON_HOLD, False)
    assert deskhand("batch", "post-invoice", rows, *KEYS, "--retry", "--out", out).code == 0
    assert column(out, "status") == ["success"] * 3
    assert (books.count("B-1"), books.count("B-2")) == (1, 1)


def test_nothing_that_is_sent_twice_is_posted_twice(books, tmp_path):
    books.fault("no_duplicate_check")
    rows, out = sheet(tmp_path, "T 1", ("T 2", {"vendor": "Nobody"})), tmp_path / "out.csv"
    yaml = YAML(typ="safe")
    keyless = {**yaml.load(books.capability("post-invoice")), "id": "post-keyless", "key": []}
    yaml.dump(keyless, tmp_path / "keyless.yaml")
    deskhand("publish", tmp_path / "keyless.yaml")
    batch = ("batch", "post-keyless", "--group-by", "number")

    deskhand(*batch, rows, "--out", out)
    assert column(out, "status") == ["success", "business_outcome"]
    out.write_text(out.read_text().replace("Nobody", "Acme Freight"))
    assert deskhand(*batch, out, "--json").json["counts"] == {"success": 2}

    yaml.dump(keyless | {"version": 2, "key": ["vendor", "number"]}, tmp_path / "keyed.yaml")
    deskhand("publish", tmp_path / "keyed.yaml")
    rows = sheet(tmp_path, "t  1", ("T 2", {"qty": "9"}), "T 3", ("T 4", {"price": "10.0050"}))
    last = deskhand(*batch, rows, "--key-column", "number", "--skip-invalid", "--out", out)

    assert column(out, "status") == ["success", "invalid", "success", "invalid"]
    assert "more than 2 decimal places" in last.err
    posted = [number for number in books.counts().elements() if number[0] in "Tt"]
    assert sorted(posted) == ["T 1", "T 2", "T 3"]


def test_one_bad_row_queues_nothing_unless_it_is_skipped(books, tmp_path):
    rows, out = sheet(tmp_path, "I-1", ("I-2", {"qty": "\x1b[2J[red]"})), tmp_path / "out.csv"
    before = deskhand("runs", "--json").json

    refused = deskhand("batch", "post-invoice", rows, *KEYS)

    assert refused.code == 2
    assert "row 3" in refused.err and "[red]" in refused.err and "\x1b" not in refused.err
    assert deskhand("runs", "--json").json == before
    assert deskhand("batch", "post-invoice", rows, *KEYS, "--skip-invalid", "--out", out).code == 1
    assert column(out, "status") == ["success", "invalid"]
    assert (books.count("I-1"), books.count("I-2")) == (1, 0)


def test_ctrl_c_writes_the_results_so_far_and_the_batch_goes_on(books, tmp_path):
    rows, out = sheet(tmp_path, "C-1", "C-2"), tmp_path / "out.csv"
    books.hold_replies()
    command = [*DESKHAND, "batch", "post-invoice", rows, *KEYS, "--out", out, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=bare_env(), text=True, **pipes) as process:
        books.wait_for_post()
        process.send_signal(signal.SIGINT)
        printed, _ = process.communicate(timeout=120)
    assert process.returncode == 130
    assert column(out, "status") == ["running", "queued"]
    books.release()
    assert deskhand("results", json.loads(printed)["batch_id"], "--wait", "--out", out).code == 0
    assert (books.count("C-1"), books.count("C-2")) == (1, 1)


def test_stop_after_pauses_a_batch_until_it_is_resumed(books, tmp_path):
    deskhand("publish", books.profile(policy={"rules": [{"id": "none", "effect": "deny"}]}))
    rows = sheet(tmp_path, *(f"P-{n}" for n in range(10)))

    stopped = deskhand("batch", "post-invoice", rows, *KEYS, "--stop-after", "1", "--json")

    assert (stopped.code, stopped.json["paused"]) == (1, True)
    batch, left = stopped.json["batch_id"], stopped.json["counts"]["queued"]
    assert f"deskhand resume {batch}" in deskhand("status", batch).out
    deskhand("publish", books.profile())
    assert deskhand("resume", batch).code == 0
    assert deskhand("results", batch, "--wait", "--json").json["counts"]["success"] == left
    assert sum(books.count(f"P-{n}") for n in range(10)) == left


def test_a_paused_apps_batch_waits_and_can_be_cancelled(books, tmp_path):
    assert deskhand("pause", "ledger").code == 0
    queued = deskhand("batch", "post-invoice", sheet(tmp_path, "Q-1"), *KEYS, "--no-wait", "--json")
    assert queued.code == 0
    assert [app["paused"] for app in deskhand("fleet", "--json").json["apps"]] == [True]
    assert deskhand("cancel", queued.json["batch_id"], "--json").json["counts"] == {"aborted": 1}
    assert deskhand("resume", "ledger").code == 0
    run_id = submit("Q-2").json["run_id"]
    eventually(lambda: "success" in deskhand("status", run_id).out, "the resumed app")
    assert (books.count("Q-1"), books.count("Q-2")) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["submit", "post-invoce"], "post-invoce"),
        (["submit", "post-invoice", "--deadline", "soon"], '"soon" is not a time'),
        (["status", "nonsense"], "nonsense"),
        (["pause", "ledgr"], "The apps: ledger"),
        (["runs", "--status", "done"], "in_doubt"),
        (["publish", "absent.yaml"], "absent.yaml"),
        (["batch", "post-invoice", "absent.csv"], "absent.csv"),
        (["batch", "post-invoice", "rows.csv", "--map", "a"], "COLUMN=INPUT"),
        (["batch", "post-invoice", "rows.csv", "--out", "no/folder.csv"], "no"),
        (["batch", "post-invoice.yaml", "rows.csv"], "deskhand publish"),
    ],
)
def test_a_mistake_is_named_and_exits_with_2(arguments, cause):
    reply = deskhand(*arguments)
    assert (reply.code, reply.out) == (2, "")
    assert cause in reply.err


def test_doctor_passes_a_sound_fleet_and_names_a_wrong_key(monkeypatch):
    assert deskhand("doctor", "--json").json["ok"] is True
    monkeypatch.setenv("DESKHAND_KEY", "0" * 64)
    monkeypatch.setenv("DESKHAND_BROWSER", "no-such-browser")
    ill = deskhand("doctor")
    assert ill.code == 1
    assert "DESKHAND_KEY" in ill.out and "no-such-browser" in ill.out
