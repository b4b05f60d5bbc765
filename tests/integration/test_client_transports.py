"""`Client` and the queueing commands do the same through Redis and through the console."""

import csv
import json
import os
import socket
import threading
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

import pytest

from deskhand import (
    BatchPaused,
    Client,
    Conflict,
    DeskhandError,
    InputError,
    KeyConflict,
    NotFound,
    Settings,
    Unavailable,
    UsageError,
    WaitTimeout,
    WrongKey,
)
from deskhand.cli.commands import doctor
from deskhand.jobs.client import connection
from support.command import deskhand
from support.console import own_console
from support.rig import Rig, capability, pending, profile

FIELDS = {"ref": {}, "sum": {"type": "decimal"}}
POST = {"id": "post", "action": "click", "target": [{"text": "Post"}], "commit": True}
DUE = [{"ref": "A", "sum": "1.250"}, {"ref": "B", "sum": "2"}]


@pytest.fixture(scope="module")
def shared_console(tmp_path_factory):
    with own_console(tmp_path_factory.mktemp("transports")) as console:
        yield console


@pytest.fixture
def rig(shared_console):
    shared_console.fleet.server.redis.flushall()
    rig = Rig(shared_console.fleet)
    rig.client.publish(capability(id="due", outputs={"open": {"type": "list", "fields": FIELDS}}))
    rig.client.publish(capability(id="keyed", key=["vendor", "number"], steps=[POST]))
    rig.client.publish(capability(id="unkeyed", steps=[POST]))
    return rig


@pytest.fixture(params=["redis", "http"])
def client(request, rig, shared_console, monkeypatch, tmp_path):
    """The commands get the same settings."""
    by_token = {"DESKHAND_CONSOLE_URL": shared_console.url, "DESKHAND_TOKEN": shared_console.token}
    for name in [name for name in os.environ if name.startswith("DESKHAND_")]:
        monkeypatch.delenv(name)
    for name, value in (by_token if request.param == "http" else rig.fleet.env).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    with Client() as client:
        yield client


def read_list(rig, client, records=DUE, status="success"):
    run, worker = client.submit("due", {"number": "1"}), rig.worker()
    worker.finish(worker.take(), status, outputs={"open": records})
    return run, worker


def test_a_run_is_queued_once_and_waited_for(rig, client):
    later = datetime.now() + timedelta(hours=1)
    run = client.submit("pay", {"number": "1", "amount": "1.250"}, key=7, tags="a", deadline=later)
    again = client.submit("pay", {"number": "1", "amount": "1.25"}, key="7")
    assert (run.created, again.created, again.id) == (True, False, run.id)
    with pytest.raises(WaitTimeout, match="still queued"):
        run.wait(0.05)
    assert run.wait(5, until=["queued"]).key == "7"
    assert rig.worker().work() == ["1"]
    assert client.run(run.id).wait(30) == rig.client.run(run.id).result()
    assert (run.info(), run.events()) == (rig.broker.runs.info(run.id), again.events())
    assert client.submit("pay", {"number": "2"}).cancel().status == "aborted"


async def test_a_run_is_awaited(rig, client):
    run = client.submit("pay", {"number": "1"})
    rig.worker().work()
    result = await run.wait_async(30)
    assert (result.status, result.key) == ("success", None)


def test_the_errors_are_the_same(client):
    run = client.submit("pay", {"number": "1"}, key="k")
    for error, words, call in [
        (KeyConflict, "other inputs", lambda: client.submit("pay", {"number": "2"}, key="k")),
        (InputError, "is required", lambda: client.submit("pay", {})),
        (NotFound, 'Did you mean "pay"', lambda: client.submit("pays", {})),
        (NotFound, "No capability", lambda: client.submit("../runs", {})),
        (NotFound, "no run", lambda: client.run("0" * 20)),
        (NotFound, "no batch", lambda: client.get_batch("x/y")),
        (UsageError, "A priority", lambda: client.submit("pay", {"number": "1"}, priority="x")),
        (Conflict, "in_doubt", lambda: run.resolve(True)),
        (Conflict, "version", lambda: client.publish(capability(description="Changed"))),
    ]:
        with pytest.raises(DeskhandError, match=words) as raised:
            call()
        assert type(raised.value) is error
    assert client.publish(profile(app="trial")).changed


def test_a_doubt_is_resolved(rig, client):
    run, worker = client.submit("unkeyed", {"number": "1"}), rig.worker()
    taken = worker.take()
    taken.lease.progress = pending(reconcilable=False)
    worker.finish(taken, "failure")
    assert run.wait(30).status == "in_doubt"
    with pytest.raises(Conflict):
        run.resolve(False, attempt=2)
    assert run.resolve(False, attempt=1).status == "queued"


def test_a_batch_is_followed_paused_and_written(rig, client, tmp_path):
    (tmp_path / "in.csv").write_text("No,note\n1,x\n2,y\n3,z\n")
    batch = client.batch("pay", tmp_path / "in.csv", map={"No": "number"}, set={"vendor": "Acme"})
    worker = rig.worker()
    taken = worker.take()
    assert taken.spec.inputs == {"number": "1", "vendor": "Acme"}
    batch.pause()
    worker.finish(taken)
    worker.work()
    with pytest.raises(BatchPaused):
        list(batch.results(30))
    batch.resume()
    worker.work()
    assert [result.row for result in batch.results(30)] == [2, 3, 4]
    assert batch.wait(30) == rig.broker.batches.status(batch.id)
    assert batch.cancel() == 0
    batch.write(tmp_path / "out.csv")
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [(row["note"], row["status"]) for row in rows] == [(n, "success") for n in "xyz"]


def test_the_commands_work(rig, client, tmp_path):
    run = deskhand("submit", "keyed", "-i", "number=1", "vendor=A", "amount=5", "--json").json
    (tmp_path / "in.csv").write_text("number,amount\n1,6\n2,7\n")
    words = ("batch", "keyed", "in.csv", "--set", "vendor=A", "--no-wait")
    refused = deskhand(*words)
    assert (refused.code, "other inputs" in refused.err) == (2, True)
    batch = deskhand(*words, "--skip-invalid", "--json").json
    assert (batch["total"], batch["skipped"]) == (1, 1)
    for verb in ("pause", "resume"):
        assert deskhand(verb, batch["batch_id"]).code == deskhand(verb, "books").code == 0
    assert sorted(rig.worker().work()) == ["1", "2"]
    assert deskhand("results", batch["batch_id"], "--wait", "--out", "out.jsonl").code == 0
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["status"] for line in lines] == ["invalid", "success"]
    assert deskhand("status", run["run_id"], "--json").json["status"] == "success"
    assert len(deskhand("runs", "--status", "success", "--json").json) == 2
    assert deskhand("fleet").code == 0


@pytest.mark.parametrize(
    ("constants", "words"),
    [
        ({"vendr": "A"}, 'Did you mean "vendor"'),
        ({"amount": "much"}, '--set "amount"'),
        ({"number": "2"}, "both give"),
    ],
)
def test_a_bad_constant_queues_nothing(rig, constants, words):
    with pytest.raises(InputError, match=words):
        rig.client.batch("pay", [{"number": "1"}], set=constants)
    assert rig.broker.lists.counts()["queued"] == 0


def test_a_repeated_chain_does_only_what_is_missing(rig, client):
    feeding = {"map": {"ref": "number", "sum": "amount"}, "set": {"vendor": "Acme"}}
    source, worker = read_list(rig, client)
    batch = client.batch("keyed", source, **feeding)
    assert batch.status().source_run == source.id
    inputs = client.run(next(batch.rows()).run_id).info().inputs
    assert inputs == {"number": "A", "vendor": "Acme", "amount": "1.250"}
    assert worker.work() == ["A", "B"]
    source, worker = read_list(rig, client, [*DUE, {"ref": "C", "sum": "3"}])
    flags = ("--map", "ref=number", "--map", "sum=amount", "--set", "vendor=Acme", "--no-wait")
    again = deskhand("batch", "keyed", "--from", source.id, *flags, "--json").json
    assert (again["followed"], again["source_run"], worker.work()) == (2, source.id, ["C"])


def test_a_chain_needs_a_key_and_a_whole_list(rig, client):
    source, _ = read_list(rig, client, status="failure")
    with pytest.raises(UsageError, match="needs a `key`"):
        client.batch("unkeyed", source, map={"ref": "number"})
    with pytest.raises(DeskhandError, match="feeds nothing"):
        client.batch("keyed", source, map={"ref": "number"})
    empty, _ = read_list(rig, client, [])
    assert deskhand("batch", "keyed", "--from", empty.id).code == 0
    assert rig.broker.lists.batches().items == ()


@contextmanager
def losing_replies(port):
    """A proxy to the console that drops the reply to every second POST, once it has come."""
    posts = []

    def relay(near):
        with near, socket.create_connection(("127.0.0.1", port)) as far, suppress(OSError):
            threading.Thread(target=forward, args=(near, far), daemon=True).start()
            while (data := far.recv(2**16)) and not (len(posts) % 2 and posts[-1] is near):
                near.sendall(data)
            near.shutdown(socket.SHUT_RDWR)

    def forward(near, far):
        with suppress(OSError):
            while data := near.recv(2**16):
                posts.extend([near] * data.startswith(b"POST"))
                far.sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=(server.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=accept, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}", posts
        server.shutdown(socket.SHUT_RDWR)


def test_a_lost_reply_queues_nothing_twice(rig, shared_console):
    with (
        losing_replies(shared_console.port) as (url, posts),
        Client(Settings(console_url=url, token=shared_console.token)) as client,
    ):
        assert client.submit("unkeyed", {"number": "1"}).created
        client.batch("unkeyed", [{"number": "2"}, {"number": "2"}])
    assert (len(posts), rig.worker().work()) == (6, ["1", "2", "2"])


def test_a_bad_token_and_an_absent_console_are_named(shared_console, monkeypatch):
    monkeypatch.setattr(connection, "_PAUSES_S", ())
    with pytest.raises(UsageError, match="does not know DESKHAND_TOKEN"):
        Client(Settings(console_url=shared_console.url, token="dh_wrong")).submit("pay")
    with socket.socket() as closed, pytest.raises(Unavailable, match="does not answer"):
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        Client(Settings(console_url=url, token="dh_any")).submit("pay")


def test_a_sensitive_default_stays_on_the_console(rig, shared_console):
    inputs = {"number": {}, "pin": {"sensitive": True, "default": "4711"}}
    rig.client.publish(capability(id="with-pin", inputs=inputs))
    caller = shared_console.user("submitter", capabilities=["with-pin"])
    assert "4711" not in caller.get("/api/client/capabilities/with-pin").raise_for_status().text
    with Client(Settings(console_url=caller.url, token=caller.token)) as client:
        client.submit("with-pin", {"number": "1"})
        with pytest.raises(UsageError, match="reaches no capability"):
            client.submit("pay", {"number": "1"})
    assert rig.worker().take().spec.inputs == {"number": "1", "pin": "4711"}


def test_a_chain_from_an_unknown_id_names_both_things_that_it_could_be(client):
    reply = deskhand("batch", "keyed", "--from", "0" * 20)
    assert (reply.code, "no run or batch" in reply.err) == (2, True)


@pytest.mark.parametrize("client", ["http"], indirect=True)
def test_doctor_asks_the_console_when_a_token_is_set(client, monkeypatch):
    def fleet_check():
        reply = deskhand("doctor", "--json")
        return reply.code, next(c["detail"] for c in reply.json["checks"] if c["check"] == "fleet")

    monkeypatch.setattr(doctor, "_browser", lambda _: iter(()))
    assert fleet_check() == (0, "The console answers, and knows DESKHAND_TOKEN.")
    monkeypatch.setenv("DESKHAND_TOKEN", "dh_revoked")
    code, detail = fleet_check()
    assert (code, "does not know DESKHAND_TOKEN" in detail) == (1, True)


@pytest.mark.parametrize("client", ["http"], indirect=True)
def test_a_command_that_needs_redis_does_not_tell_a_token_holder_to_start_a_fleet(client):
    reply = deskhand("schedule", "list")
    assert (reply.code, "token is not enough" in reply.err) == (2, True)


def test_a_console_left_with_the_old_key_is_named_as_the_one_at_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_PAUSES_S", ())
    with own_console(tmp_path) as console:
        Rig(console.fleet).broker.store.rotate_key("the second key of this fleet")
        with (
            Client(Settings(console_url=console.url, token=console.token)) as client,
            pytest.raises(WrongKey, match=f"The console at {console.url} runs with"),
        ):
            client.submit("pay", {"number": "1", "vendor": "A", "amount": "5"})
