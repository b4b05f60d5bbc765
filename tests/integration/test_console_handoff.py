"""Handoffs and approvals over HTTP, on real workers. Every operator here is scripted."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed

from support.console import own_console
from support.counter import BUTTON, DISMISS, FORM, NAME, SAVE, SEND_BY_SCRIPT, Counter
from support.waiting import PATIENCE_S, eventually

ASK = {"id": "ask", "when": {"commit": True}, "effect": "require_approval", "roles": ["supervisor"]}


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with own_console(tmp_path_factory.mktemp("handoff")) as console:
        console.fleet.start_worker(concurrency=2)
        console.fleet.start_keeper()
        yield console


@pytest.fixture(scope="module")
def operator(console):
    return console.user("operator")


@pytest.fixture(scope="module")
def supervisor(console):
    return console.user("supervisor")


@pytest.fixture
def counter(console, site):
    yield lambda **options: Counter(site, console.fleet.client, **options)
    client = console.fleet.client
    for result in client.broker.lists.runs(["waiting_operator", "waiting_approval"]).items:
        client.run(result.run_id).cancel()


def is_saved(frame):
    return frame["url"].endswith("/save")


def dismiss(view):
    view.next("frame")
    view.send("click", **DISMISS)
    view.flush()


def save_by_hand(view):
    dismiss(view)
    view.send("click", **SAVE)
    view.next("frame", is_saved)


def give_back(operator, run, epoch, wish="resume"):
    """A screen that is still catching up with the input gets a refusal first."""
    for _ in range(10):
        if (reply := operator.act(run.id, wish, epoch=epoch)).is_success:
            return
    raise AssertionError(reply.text)


def refused_for(reason, operator, run, epoch):
    eventually(lambda: reason in refusal(operator.act(run.id, "resume", epoch=epoch)), reason)


def refusal(reply, status=409):
    assert reply.status_code == status, reply.text
    return reply.json()["detail"]


def approve(caller, run, decision="approved", **changes):
    body = {"decision": decision, "digest": run.result().approval.digest, **changes}
    return caller.act(run.id, "approve", **body)


def test_resume_is_refused_while_a_field_differs_and_the_operator_keeps_control(
    counter, site, operator
):
    run = counter().parked("stop here")
    epoch = operator.claim(run.id)
    with operator.live(run.id, epoch) as view:
        refused_for("still there", operator, run, epoch)
        dismiss(view)
        view.send("click", **NAME)
        view.send("key", value="End")
        view.send("text", text="hunter2")
        view.flush()
        refused_for("stop herehunter2", operator, run, epoch)
        assert site.saved == []
        for _ in "hunter2":
            view.send("key", key="Backspace")
        view.flush()
        give_back(operator, run, epoch)
    assert run.wait(PATIENCE_S).status == "success"
    assert site.saved == [{"name": "stop here"}]

    typed = [e.detail for e in run.events() if e.kind == "operator_input"]
    assert {"by": operator.name, "type": "typed"} in typed
    audit = [e for e in operator.get("/api/audit").json()["items"] if e["subject"] == run.id]
    assert {("claimed", operator.name), ("resumed", operator.name)} <= {
        (entry["action"], entry["by"]) for entry in audit
    }
    assert "hunter2" not in operator.get(f"/api/runs/{run.id}/events").text + str(audit)


def test_verify_accepts_only_a_finished_task_and_repeats_no_step(counter, site, operator):
    run = counter().parked()
    epoch = operator.claim(run.id)
    with operator.live(run.id, epoch) as view:
        dismiss(view)
        refusal(operator.act(run.id, "verify", epoch=epoch))
        view.send("click", **SAVE)
        view.next("frame", is_saved)
        give_back(operator, run, epoch, "verify")
    result = run.wait(PATIENCE_S)
    assert (result.status, result.written, result.outputs) == ("success", "all", {"ref": "R-7"})
    assert len(site.saved) == 1


def test_a_write_by_hand_is_not_made_again_on_resume(counter, site, operator):
    app = counter()
    site.pages["/save"] = FORM.format(save=BUTTON)  # no receipt
    run = app.parked()
    epoch = operator.claim(run.id)
    with operator.live(run.id, epoch) as view:
        save_by_hand(view)
        give_back(operator, run, epoch)
    result = run.wait(PATIENCE_S)
    assert (result.status, result.written, result.outputs) == ("success", "all", {"ref": "R-7"})
    assert len(site.saved) == 1


def test_a_write_by_hand_that_cannot_be_looked_up_is_never_called_safe(counter, site, operator):
    run = counter(reconcile=False).parked()
    epoch = operator.claim(run.id)
    with operator.live(run.id, epoch) as view:
        save_by_hand(view)
        refused_for("Verify", operator, run, epoch)
        view.send("click")
        view.next("error", lambda error: "needs x and y" in error["detail"])
        operator.act(run.id, "abort", epoch=epoch).raise_for_status()
    assert run.wait(PATIENCE_S).status == "in_doubt"
    resolved = operator.act(run.id, "resolve", resolution="done", reason="It is in the list.")
    assert resolved.json()["written"] == "all"
    (event,) = (each for each in run.events() if each.kind == "resolved_done")
    assert "It is in the list." in event.detail.values()
    refusal(operator.act(run.id, "resolve", resolution="not-done"))
    assert len(site.saved) == 1


def test_a_claimed_healthy_run_stops_before_its_next_step(counter, site, operator):
    app, claimed = counter(), threading.Event()
    form = site.pages["/"]
    site.pages["/"] = lambda _: claimed.wait(PATIENCE_S) and form
    run = app.submit("Ada")
    eventually(lambda: site.received("/"), "the entry page")
    epoch = operator.claim(run.id)
    claimed.set()
    assert run.wait(PATIENCE_S, until=["waiting_operator"]).status == "waiting_operator"
    assert site.saved == []
    give_back(operator, run, epoch)
    assert run.wait(PATIENCE_S).status == "success"
    assert site.saved == [{"name": "Ada"}]


def test_one_of_racing_claims_wins_and_a_stale_epoch_is_refused(console, counter, site):
    run = counter().parked()
    racers = [console.user("operator") for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda racer: racer.act(run.id, "claim"), racers))
    assert sorted(reply.status_code for reply in replies) == [200, 409, 409, 409]
    first, stale = next(
        (racer, reply.json()["epoch"])
        for racer, reply in zip(racers, replies, strict=True)
        if reply.is_success
    )
    other = next(racer for racer in racers if racer is not first)
    assert other.act(run.id, "abort", epoch=stale).status_code in (403, 409)

    first.act(run.id, "release", epoch=stale).raise_for_status()
    epoch = first.claim(run.id)
    assert epoch > stale
    for action in ("resume", "verify", "abort"):
        refusal(first.act(run.id, action, epoch=stale))
    with first.live(run.id, stale) as view:
        view.send("click", **SAVE)
        assert view.next("error")["status"] == 409
        view.connection.send("not JSON")
        assert view.next("error")["status"] == 422
        view.send("key", key="Control+Entr")
        assert view.next("error")["detail"].endswith('key "Entr". Did you mean "Enter"?')
        view.send("down")
        assert "needs x and y" in view.next("error")["detail"]

    first.act(run.id, "abort", epoch=epoch).raise_for_status()
    result = run.wait(PATIENCE_S)
    assert (result.status, result.error.retry_safe, site.saved) == ("aborted", True, [])


def test_an_unanswered_handoff_times_out(counter, site):
    result = counter(handoff_timeout_s=0.5).submit("stop").wait(PATIENCE_S)
    assert (result.status, result.error.code, site.saved) == ("failure", "needs_operator", [])


def test_parked_runs_do_not_starve_a_worker(counter):
    app = counter()
    parked = [app.parked(), app.parked()]
    assert app.submit("Ada").wait(PATIENCE_S).status == "success"
    assert [run.result().status for run in parked] == ["waiting_operator"] * 2


def test_no_frame_is_sent_while_nobody_watches(console, counter, site, operator):
    app = counter()
    site.pages["/"] += """<p id="clock" style="float: right"></p><script>
      setInterval(() => new Image().src = "/tick?" + (clock.textContent = Date.now()), 50)
    </script>"""
    run, redis = app.parked(), console.fleet.server.redis
    channel = f"dh1:frames:{run.id}"

    def frames_during_ticks():
        # A pattern does not count as a watcher.
        with redis.pubsub(ignore_subscribe_messages=True) as tap:
            tap.psubscribe(f"{channel}*")
            ticks = len(site.received("/tick"))
            eventually(lambda: len(site.received("/tick")) > ticks + 10, "the page to change")
            return sum(bool(tap.get_message(timeout=0.01)) for _ in range(5))

    assert frames_during_ticks() == 0
    with operator.live(run.id) as view:
        assert view.next("frame")["jpeg"] != view.next("frame")["jpeg"]
        eventually(frames_during_ticks, "the tap to see frames")
    eventually(lambda: frames_during_ticks() == 0, "the frames to stop")


def test_a_revoked_operator_loses_the_live_view(console, counter):
    run, leaver = counter().parked(), console.user("operator")
    with leaver.live(run.id, leaver.claim(run.id)) as view:
        view.next("frame")
        console.admin.delete(f"/api/users/{leaver.name}").raise_for_status()
        view.send("click", **SAVE)
        assert view.next("error")["status"] == 401
        with pytest.raises(ConnectionClosed):
            view.next("nothing")


def test_a_console_restart_loses_neither_the_lock_nor_the_page(console, counter, site, operator):
    run = counter().parked()
    epoch = operator.claim(run.id)
    console.kill()
    console.start()
    with operator.live(run.id, epoch) as view:
        state = view.next("state")
        assert (state["holder"], state["epoch"]) == (operator.name, epoch)
        dismiss(view)
        give_back(operator, run, epoch)
    assert (run.wait(PATIENCE_S).status, len(site.received("/")), len(site.saved)) == (
        "success", 1, 1,
    )  # fmt: skip


def test_an_approval_needs_the_role_the_digest_and_a_second_person(
    console, counter, site, operator, supervisor
):
    submitter = console.user("submitter", "supervisor")
    app = counter(rules=[ASK])
    run = app.parked("Ada", "waiting_approval", by=submitter.name)
    other = app.parked("Bob", "waiting_approval")
    approval = run.result().approval
    assert approval.values == {"name": "Ada"}
    shot = supervisor.get(f"/api/runs/{run.id}/evidence/{approval.screenshot}")
    eventually(lambda: supervisor.get(shot.url).content.startswith(b"\x89PNG"), "the screenshot")

    assert "supervisor" in refusal(approve(operator, run), 403)
    refusal(approve(console.admin, run), 403)
    refusal(approve(operator, run, roles=["supervisor"]), 422)
    assert "You submitted" in refusal(approve(submitter, run), 403)
    refusal(approve(supervisor, run, digest=other.result().approval.digest))
    refusal(operator.act(run.id, "claim"))
    assert site.saved == []

    approve(supervisor, run, reason="Checked by phone").raise_for_status()
    refusal(supervisor.act(run.id, "approve", decision="approved", digest=approval.digest))
    approve(supervisor, other, "rejected", reason="Wrong name").raise_for_status()
    assert run.wait(PATIENCE_S).status == "success"
    assert other.wait(PATIENCE_S).error.code == "approval_rejected"
    assert site.saved == [{"name": "Ada"}]
    assert ("approved", run.id, supervisor.name, "Checked by phone") in [
        (e["action"], e["subject"], e["by"], e["detail"])
        for e in operator.get("/api/audit").json()["items"]
    ]
    # Used once: the same values ask again.
    assert app.submit("Ada").wait(PATIENCE_S, until=["waiting_approval"]).approval is not None


def test_an_approval_that_nobody_gives_expires(counter, site, supervisor):
    run = counter(rules=[ASK | {"ttl_s": 0.5}]).submit()
    assert run.wait(PATIENCE_S).error.code == "approval_required"
    refusal(supervisor.act(run.id, "approve", decision="approved", digest="late"))
    assert site.saved == []


def test_an_operator_cannot_click_past_a_rule_that_asks_for_approval(counter, site, operator):
    run = counter(rules=[ASK]).parked()
    epoch = operator.claim(run.id)
    with operator.live(run.id, epoch) as view:
        dismiss(view)
        view.send("click", **SAVE)
        eventually(
            lambda: site.saved or any(event.kind == "denied" for event in run.events()),
            "the click to be judged",
        )
    assert site.saved == []


@pytest.mark.parametrize(
    "control",
    [BUTTON, f"""<button type="button" onclick="{SEND_BY_SCRIPT}.then(reply => reply.text())
        .then(page => document.body.innerHTML = page)">Save</button>"""],
    ids=["click", "script"],
)  # fmt: skip
def test_a_method_rule_holds_a_write_until_it_is_approved(counter, site, supervisor, control):
    app = counter(commit=False, rules=[ASK | {"when": {"method": "POST", "url": "/save"}}])
    site.pages["/"] = FORM.format(save=control)
    run = app.parked("Ada", "waiting_approval")
    assert site.saved == []
    approve(supervisor, run).raise_for_status()
    assert run.wait(PATIENCE_S).status == "success"
    assert site.saved == [{"name": "Ada"}]


def test_an_admin_approves_the_rows_of_a_batch_together(console, counter, site, operator):
    app, submitter = counter(rules=[ASK]), console.user("submitter")
    rows = [{"name": name} for name in "ABC"]
    batch = submitter.post(f"/api/capabilities/{app.id}/batches", json={"rows": rows}).json()["id"]
    path = f"/api/batches/{batch}"
    eventually(lambda: submitter.get(path).json()["counts"].get("waiting_approval") == 3)
    refusal(operator.post(f"{path}/approve"), 403)
    refusal(console.admin.post(f"{path}/approve"), 403)
    assert console.user("admin", "supervisor").post(f"{path}/approve").json() == {"runs": 3}
    assert submitter.get(path, params={"wait": 80}).json()["counts"]["success"] == 3
    assert sorted(site.saved, key=str) == rows


@pytest.fixture(scope="module")
def hasty(tmp_path_factory):
    """A second fleet, whose limits are short enough to be waited out."""
    limits = {"lease_s": 4, "park_s": 0, "lock_lapse_s": 4}
    with own_console(tmp_path_factory.mktemp("limits"), **limits) as console:
        console.fleet.start_worker()
        console.fleet.start_keeper()
        yield console


def test_approval_after_the_parking_limit_replays_to_the_same_write(hasty, site):
    run = Counter(site, hasty.fleet.client, rules=[ASK]).parked("Ada", "waiting_approval")
    eventually(lambda: run.info().worker is None, "the screen to be freed")
    approve(hasty.user("supervisor"), run).raise_for_status()
    assert run.wait(PATIENCE_S).status == "success"
    assert len(site.received("/")) >= 2
    assert site.saved == [{"name": "Ada"}]


def test_an_operator_who_walks_away_loses_the_lock(hasty, site):
    app, leaver, watcher = (
        Counter(site, hasty.fleet.client),
        hasty.user("operator"),
        hasty.user("operator"),
    )
    kept, left = app.parked(), app.parked()
    with watcher.live(kept.id):
        watcher.claim(kept.id)
        stale = leaver.claim(left.id)
        eventually(lambda: left.info().holder is None, "the lock to lapse")
        assert kept.info().holder == watcher.name
    refusal(leaver.act(left.id, "abort", epoch=stale))
    assert watcher.claim(left.id) > stale
    for run in (kept, left):
        run.cancel()


def test_a_worker_that_dies_in_a_handoff_neither_loses_the_run_nor_writes_twice(hasty, site):
    app, operator = Counter(site, hasty.fleet.client), hasty.user("operator")
    untouched, written = app.parked("stop one"), app.parked("stop two")
    with operator.live(untouched.id), operator.live(written.id) as view:
        stale, view.epoch = operator.claim(untouched.id), operator.claim(written.id)
        save_by_hand(view)
        hasty.fleet.owner_of(written).kill()
    hasty.fleet.start_worker()

    assert written.wait(PATIENCE_S).status == "success"
    eventually(lambda: (now := untouched.result()).attempts > 1 and now.handoff, "a new handoff")
    refusal(operator.act(untouched.id, "resume", epoch=stale))
    assert site.saved == [{"name": "stop two"}]
