"""Handoffs and approvals on a real worker, with a scripted operator and approver."""

import asyncio
from contextlib import aclosing

import pytest

from deskhand import Conflict
from deskhand.capabilities.runs.live_view import Frame, OperatorInput
from support.apps.credit_union import CreditUnion
from support.fleet import Fleet, RedisServer
from support.waiting import eventually

WAIT_S = 200


@pytest.fixture(scope="module")
def premises(tmp_path_factory):
    """One worker with one slot, and room for one parked run."""
    folder = tmp_path_factory.mktemp("parking")
    server = RedisServer(folder / "redis", fsync="no")
    server.start()
    fleet = Fleet(server, folder, max_parked=1)
    try:
        with CreditUnion() as app:
            fleet.client.publish(app.profile())
            for name in ("open-savings-subaccount", "create-savings-subaccount"):
                fleet.client.publish(app.capability(name))
            fleet.start_worker(1, app.env)
            yield fleet, app
    finally:
        fleet.close()
        server.kill()


@pytest.fixture
def office(premises):
    yield premises
    fleet, app = premises
    app.clear()
    for result in fleet.client.broker.lists.runs().items:
        fleet.client.run(result.run_id).cancel()


def review(fleet):
    return fleet.client.submit("open-savings-subaccount", {"member_id": "12345", "deposit": 50})


def parked(fleet, app):
    app.fault("supervisor", times=1)
    run = review(fleet)
    assert run.wait(WAIT_S, until={"waiting_operator"}).status == "waiting_operator"
    return run


def asking(fleet, nickname):
    inputs = {"member_id": "12345", "deposit": 20_000, "nickname": nickname}
    run = fleet.client.submit("create-savings-subaccount", inputs, by="sam")
    return run, run.wait(WAIT_S, until={"waiting_approval"}).approval.digest


def accounts(app, nickname):
    return [account for account in app.accounts() if account["nickname"] == nickname]


async def next_frame(view):
    async with asyncio.timeout(WAIT_S):
        return await anext(update async for update in view if isinstance(update, Frame))


async def test_an_operator_sees_the_page_is_refused_deals_with_it_and_gives_it_back(office):
    fleet, app = office
    run, desk = parked(fleet, app), fleet.client.broker.operator_controls
    epoch = desk.claim(run.id, "ann")
    async with aclosing(desk.watch(run.id, "ann")) as view:
        assert (await next_frame(view)).jpeg.startswith("/9j/")
        async with aclosing(desk.watch(run.id, "bob")) as second_view:
            assert await next_frame(second_view)
        tab = {"type": "key", "key": "Tab"}  # past the menu's three links, into the field
        with pytest.raises(Conflict, match="still there"):
            desk.hand_back(run.id, epoch, "resume", "ann", WAIT_S)
        for event in (*[tab] * 4, {"type": "text", "text": "QZX"}, {"type": "key", "key": "Enter"}):
            desk.send(run.id, OperatorInput(epoch=epoch, **event), "ann")
        desk.hand_back(run.id, epoch, "resume", "ann", WAIT_S)
    result = run.wait(WAIT_S)
    assert (result.status, result.attempts) == ("success", 1)
    assert any("QZX" in request["form"].values() for request in app.requests("POST"))
    timeline = (fleet.folder / "evidence" / run.id / "events.jsonl").read_text()
    assert "QZX" not in timeline
    for kind in ("claimed", "resume_refused", "operator_input", "resumed"):
        assert f'"{kind}"' in timeline


def test_a_healthy_run_that_is_claimed_stops_and_goes_on_when_resumed(office):
    fleet, app = office
    desk = fleet.client.broker.operator_controls
    app.fault("slow_pages", delay_s=0.5)
    run = review(fleet)
    run.wait(WAIT_S, until={"running"})
    epoch = desk.claim(run.id, "ann")
    assert run.wait(WAIT_S, until={"waiting_operator"}).status == "waiting_operator"
    app.clear()
    desk.hand_back(run.id, epoch, "resume", "ann", WAIT_S)
    assert run.wait(WAIT_S).status == "success"


def test_parked_runs_hold_no_slot_up_to_the_cap(office):
    fleet, app = office
    first = parked(fleet, app)
    assert review(fleet).wait(WAIT_S).status == "success"
    second, waiting = parked(fleet, app), review(fleet)
    (worker,) = fleet.client.broker.fleet.workers()
    assert (worker.parked, worker.running) == (1, 1)
    desk = fleet.client.broker.operator_controls
    desk.abort(second.id, desk.claim(second.id, "ann"), "ann")
    first.cancel()
    results = [run.wait(WAIT_S) for run in (first, second, waiting)]
    assert [result.status for result in results] == ["aborted", "aborted", "success"]
    assert waiting.events()[0].at >= min(run.events()[-1].at for run in (first, second))


def test_an_approved_write_is_made_once_whether_or_not_its_screen_was_kept(office):
    fleet, app = office
    kept, shelved = asking(fleet, "kept"), asking(fleet, "shelved")
    eventually(lambda: shelved[0].info().worker is None, "the screen to be freed")
    assert accounts(app, "kept") == accounts(app, "shelved") == []
    for run, digest in (kept, shelved):
        fleet.client.broker.approvals.decide(run.id, True, digest, "sue", ["supervisor"])
    results = [run.wait(WAIT_S) for run, _ in (kept, shelved)]
    assert [(result.status, result.attempts) for result in results] == [
        ("success", 1),
        ("success", 2),
    ]
    assert len(accounts(app, "kept")) == len(accounts(app, "shelved")) == 1


def test_a_rejected_write_is_not_made(office):
    fleet, app = office
    run, digest = asking(fleet, "rejected")
    fleet.client.broker.approvals.decide(run.id, False, digest, "sue", ["supervisor"], "No.")
    assert (run.wait(WAIT_S).error.code, accounts(app, "rejected")) == ("approval_rejected", [])


def test_a_handoff_that_nobody_answers_times_out(office):
    fleet, app = office
    fleet.client.publish(app.profile(app="impatient", handoff_timeout_s=0.5))
    app.fault("supervisor", times=1)
    inputs = {"member_id": "12345", "deposit": 50}
    run = fleet.client.submit("open-savings-subaccount", inputs, app="impatient")
    assert run.wait(WAIT_S).error.code == "needs_operator"
