"""Schedules on a real Redis. Two schedulers stand for two keepers, and the test sets the clock."""

import csv
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import fsspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.broker.fleet.schedules import Schedules
from deskhand.jobs.schedules.cron import next_time
from deskhand.jobs.schedules.scheduler import Scheduler
from support.command import deskhand
from support.rig import capability

POST = {"id": "post", "action": "click", "target": [{"text": "Post"}], "commit": True}
PARIS = ZoneInfo("Europe/Paris")


class Keepers:
    def __init__(self, rig):
        self.rig, self.alerts = rig, []
        self.now = datetime.now(UTC)
        self.restart()

    def restart(self):
        self._schedulers = [Scheduler(self.rig.broker) for _ in range(2)]

    def rounds(self, count=2, **later):
        self.now += timedelta(**later)
        for scheduler in self._schedulers * count:
            scheduler.round(self.now)

    def firings(self):
        (schedule,) = deskhand("schedule", "list", "--json").json
        return [(each["state"], each["summary"]) for each in reversed(schedule["firings"])]


@pytest.fixture
def keepers(rig, monkeypatch):
    for name, value in rig.fleet.env.items():
        monkeypatch.setenv(name, value)
    keepers = Keepers(rig)
    monkeypatch.setattr(
        rig.broker.notices, "raise_alert", lambda _, text: keepers.alerts.append(text)
    )
    rig.client.publish(capability(id="keyed", key=["number"], steps=[POST]))
    rig.client.publish(
        capability(id="due", outputs={"open": {"type": "list", "fields": {"n": {}}}})
    )
    return keepers


@pytest.fixture
def drop(tmp_path):
    (tmp_path / "drop").mkdir()
    return tmp_path / "drop"


def add(*words):
    reply = deskhand("schedule", "add", "nightly", *words)
    assert reply.code == 0, reply.err


def files(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted("/".join(path.parts[::2]) for path in paths)


def test_a_time_fires_once_and_missed_times_fire_once_together(rig, keepers):
    add("pay", "--cron", "@daily", "--set", "number=7")
    worker = rig.worker()
    keepers.rounds(days=-1)
    assert worker.work() == []
    keepers.rounds(days=2)
    assert worker.work() == ["7"]
    keepers.restart()
    keepers.rounds(days=5)
    assert worker.work() == ["7"]
    keepers.rounds()
    assert keepers.firings() == [("finished", "success")] * 2
    assert "success" in deskhand("schedule", "list").out
    assert deskhand("schedule", "remove", "nightly").code == 0
    keepers.rounds(days=1)
    assert (worker.work(), deskhand("schedule", "remove", "nightly").code) == ([], 2)


def test_a_time_is_skipped_while_the_one_before_is_not_finished(rig, keepers):
    add("pay", "--cron", "0 2 * * *", "--set", "number=7")
    keepers.rounds(days=1)
    keepers.rounds(days=1)
    assert [state for state, _ in keepers.firings()] == ["started", "skipped"]
    assert (rig.worker().work(), len(keepers.alerts)) == (["7"], 1)


@pytest.mark.parametrize("by_file", [False, True])
def test_a_keeper_that_dies_before_each_save_queues_nothing_twice(
    rig, keepers, drop, monkeypatch, by_file
):
    (drop / "a.csv").write_text("number\n7\n")
    when = (
        ("--folder", drop, "--settle", 0) if by_file else ("--cron", "@daily", "--set", "number=7")
    )
    add("pay", *when)
    saves, save = [], Schedules.save

    def lose_every_other(schedules, stored, state):
        saves.append(state)
        return save(schedules, stored, stored.state if len(saves) % 2 else state)

    monkeypatch.setattr(Schedules, "save", lose_every_other)
    keepers.rounds(4, days=1)
    assert rig.worker().work() == ["7"]
    keepers.rounds(4)
    assert [state for state, _ in keepers.firings()] == ["finished"]
    assert by_file == ("done/a.results.csv" in files(drop))


def test_a_stalled_keeper_cannot_undo_what_another_has_saved(rig, keepers):
    add("pay", "--cron", "@daily", "--set", "number=7")
    schedules = Schedules(rig.broker.store)
    (stale,) = schedules.all()
    assert (schedules.lock(stale), schedules.lock(stale)) == (True, False)
    rig.redis.hset("dh1:schedule:nightly", "locked_until", 1)
    keepers.rounds(days=1)
    assert not schedules.save(stale, stale.state)
    assert keepers.firings() == [("started", "")]


def test_a_file_ends_beside_its_results_and_a_bad_one_beside_its_faults(rig, keepers, drop):
    add("pay", "--folder", drop, "--settle", 0, "--set", "vendor=Acme", "--map", "No=number")
    (drop / "good [1].csv").write_text("No\n1\n2\n")
    (drop / "bad.csv").write_text("No,amount\n3,plenty\n")
    for ignored in (".hidden.csv", "~$book.xlsx", "more.csv.part"):
        (drop / ignored).write_text("No\n9\n")
    keepers.rounds()
    assert rig.worker().work() == ["1", "2"]
    keepers.rounds()
    assert files(drop) == [
        ".hidden.csv", "done/good [1].csv", "done/good [1].results.csv", "failed/bad.csv",
        "failed/bad.faults.txt", "more.csv.part", "~$book.xlsx",
    ]  # fmt: skip
    results = next(drop.rglob("*.results.csv")).read_text().splitlines()
    assert [row["status"] for row in csv.DictReader(results)] == ["success"] * 2
    assert 'row 2, column "amount"' in next(drop.rglob("*.faults.txt")).read_text()
    assert keepers.alerts == ['A file of "nightly" was refused']


def test_a_file_that_is_still_written_is_left_alone(rig, keepers, drop):
    add("pay", "--folder", drop, "--settle", 0.2)
    keepers.rounds()
    with (drop / "slow.csv").open("w", buffering=1) as file:
        file.write("number\n1\n")
        for _ in range(2):  # it does not change for a while, but is open
            keepers.rounds(1)
            time.sleep(0.25)
        file.write("2\n")
    Scheduler.round(keepers._schedulers[0], keepers.now)  # it is closed, but has just changed
    assert files(drop) == ["slow.csv"]
    time.sleep(0.25)
    keepers.rounds()
    assert rig.worker().work() == ["1", "2"]


def test_with_a_cron_expression_files_in_an_object_store_wait_for_their_time(rig, keepers, drop):
    store = fsspec.filesystem("memory")
    add("pay", "--folder", f"memory:/{drop}", "--settle", 0, "--cron", "@daily")
    store.pipe_file(f"{drop}/a.csv", b"number\n1\n")
    keepers.rounds(days=-1)
    assert rig.broker.lists.batches().items == ()
    keepers.rounds(days=2)
    assert rig.worker().work() == ["1"]
    keepers.rounds()
    assert [name.split("/")[-3::2] for name in store.find(str(drop))] == [
        ["done", "a.csv"],
        ["done", "a.results.csv"],
    ]


def test_a_folder_that_has_gone_is_reported_once_and_used_when_it_is_back(rig, keepers, drop):
    add("pay", "--folder", drop, "--settle", 0)
    drop.rmdir()
    keepers.rounds()
    assert "can't use the folder" in deskhand("schedule", "list").out
    drop.mkdir()
    (drop / "a.csv").write_text("number\n1\n")
    keepers.rounds()
    assert (rig.worker().work(), len(keepers.alerts)) == (["1"], 1)
    assert "can't use" not in deskhand("schedule", "list").out


def test_a_scheduled_chain_does_only_what_is_missing(rig, keepers):
    add("keyed", "--cron", "@daily", "--from", "due", "-i", "number=0", "--map", "n=number")
    worker = rig.worker()
    for listed, written in [("AB", ["A", "B"]), ("ABC", ["C"]), ("", [])]:
        keepers.rounds(days=1)
        worker.finish(worker.take(), outputs={"open": [{"n": n} for n in listed]})
        keepers.rounds()
        assert worker.work() == written
    keepers.rounds(days=1)
    worker.work("failure")
    keepers.rounds()
    assert [state for state, _ in keepers.firings()] == ["finished"] * 3 + ["refused"]
    assert len(keepers.alerts) == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("pay", "--cron, --folder or both"),
        ("pay --cron often", '--cron "often"'),
        ("pay --cron @daily --timezone Paris", "not a time zone"),
        ("pay --cron @daily", '"number": a value is required'),
        ("pay --folder no-such-folder", "not a folder"),
        ("pay --folder . --set numbr=1", 'Did you mean "number"'),
        ("pay --folder . --deadline 18:00", "not a length of time"),
        ("pays --folder .", "No capability"),
        ("keyed --cron @daily --set number=1", "only once"),
        ("keyed --cron @daily --from pay", "no list output"),
    ],
)
def test_a_schedule_that_could_not_work_is_refused(keepers, words, cause):
    reply = deskhand("schedule", "add", "nightly", *words.split())
    assert (reply.code, deskhand("schedule", "list", "--json").json) == (2, [])
    assert cause in reply.err


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.sampled_from([datetime(2026, 3, 28, tzinfo=PARIS), datetime(2026, 10, 24, tzinfo=PARIS)]),
    st.integers(1, 4),
    st.sampled_from([0, 30, 59]),
    st.integers(0, 150),
)
def test_a_daily_time_fires_once_a_day_when_the_clocks_change(start, hour, minute, minutes_late):
    now, days = start.astimezone(UTC), []
    for _ in range(3):
        due = next_time(f"{minute} {hour} * * *", "Europe/Paris", now)
        days.append(due.astimezone(PARIS).day)
        now = due + timedelta(minutes=minutes_late)
    assert days == [start.day, start.day + 1, start.day + 2]
