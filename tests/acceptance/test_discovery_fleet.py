"""Discovery, tasks and repairs on real workers, through the command line and the console."""

from pathlib import Path

import pytest

from deskhand.capabilities.loading.load import load_capability
from deskhand.jobs.evidence import verify
from support.apps.credit_union import CreditUnion
from support.command import deskhand
from support.console import own_console
from support.discovery import CREATE_GOAL, OTHER, REVIEW_GOAL, SAMPLE, pairs
from support.fleet import PATIENCE_S, eventually

# Stands for an install without the `discovery` extra.
BARE_WORKER = (
    "import sys; sys.modules.update(openai=None, mcp=None);"
    "from deskhand.capabilities.settings import load_settings;"
    "from deskhand.workers.browser import serve;"
    "serve(load_settings(), concurrency=int(sys.argv[1]))"
)


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    with CreditUnion() as app, own_console(tmp_path_factory.mktemp("office")) as console:
        fleet = console.fleet
        fleet.client.publish(app.profile())
        env = app.env | {"DESKHAND_AUTO_REPAIR": "true"}
        fleet.start_worker(env=env, program=("-c", BARE_WORKER))
        yield app, console, fleet.client


@pytest.fixture(autouse=True)
def _at_the_office(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "office" in request.fixturenames:
        app, console, _ = request.getfixturevalue("office")
        app.clear()
        for name, value in console.fleet.env.items():
            monkeypatch.setenv(name, value)


def published(client, app, name, change):
    """The demo's capability under another id, with one step changed."""
    old = load_capability(app.capability("open-savings-subaccount"))
    steps = tuple(step.model_copy(update=change.get(step.id, {})) for step in old.steps)
    client.publish(old.model_copy(update={"id": name, "steps": steps}))


def reaching(caller, task_id, *statuses):
    def there():
        task = caller.get(f"/api/tasks/{task_id}").json()
        assert task["status"] in (*statuses, "queued", "running", "waiting_approval"), task
        return task["status"] in statuses and task

    return eventually(there)


def test_a_worker_without_the_extra_discovers_with_rules_and_says_what_it_lacks(office):
    app, _, _ = office
    given = ["--goal", REVIEW_GOAL, "--app", app.profile(), "--queue", "--out", "learned.yaml"]
    given += [*pairs("-i", SAMPLE), *pairs("--prove", OTHER)]

    hosted = deskhand("discover", *given, "--planner", "openai", "--model", "some-model")
    logins = app.logins()
    reply = deskhand("discover", *given)

    assert (hosted.code, "deskhand[discovery]" in hosted.out) == (1, True)
    assert reply.code == 0, reply.out + reply.err
    assert load_capability("learned.yaml").provenance.proof == "replay"
    assert app.logins() - logins == 2, "the proof has a session of its own"


@pytest.mark.long
def test_a_queued_discovery_that_fails_leaves_a_draft(office):
    app, _, _ = office
    given = ["--app", app.profile(), "--queue", "--out", "learned.yaml", *pairs("-i", SAMPLE)]
    given += ["--goal", REVIEW_GOAL]

    failed = deskhand("discover", *given, *pairs("--prove", OTHER | {"member_id": "99999"}))
    proven = deskhand(
        "discover", *given, *pairs("--prove", OTHER), "--continue", "learned.draft.yaml"
    )

    assert (failed.code, proven.code) == (1, 0), failed.out + proven.out + proven.err
    assert load_capability("learned.yaml").steps == load_capability("learned.draft.yaml").steps


def test_a_task_waits_for_approval_writes_once_and_can_be_saved(office):
    app, console, client = office
    clerk, operator = console.user("submitter"), console.user("operator")
    inputs = SAMPLE | {"nickname": "By task"}
    body = {"id": "t-1", "goal": CREATE_GOAL, "inputs": inputs, "sensitive": ["member_id"]}

    assert clerk.post("/api/tasks", json=body).status_code == 202
    assert clerk.post("/api/tasks", json=body | {"goal": "Another"}).status_code == 409
    waiting = reaching(clerk, "t-1", "waiting_approval")
    decision = {"decision": "approved", "digest": waiting["result"]["approval"]["digest"]}
    saving = {"id": "saved-task", "prove": OTHER}
    assert clerk.post("/api/tasks/t-1/approve", json=decision).status_code == 403
    assert console.admin.post("/api/tasks/t-1/save", json=saving).status_code == 409
    assert operator.get(f"/runs/{waiting['result']['run_id']}").status_code == 200
    assert app.accounts() == []
    operator.post("/api/tasks/t-1/approve", json=decision).raise_for_status()

    task = reaching(clerk, "t-1", "success")
    assert (task["actions"], task["approvals"], task["result"]["written"]) == (8, 1, "all")
    timeline = clerk.get("/api/tasks/t-1/replay")
    assert {"decision", "intent", "landed"} <= {
        event["kind"] for event in timeline.json()["events"]
    }
    assert "12345" not in timeline.text
    evidence = Path(task["result"]["evidence"])
    assert verify(str(evidence)) == []
    assert "landed" in (evidence / "events.jsonl").read_text()
    assert not [file for file in evidence.iterdir() if b"12345" in file.read_bytes()]
    assert clerk.post("/api/tasks/t-1/save", json=saving).status_code == 403
    proof = console.admin.post("/api/tasks/t-1/save", json=saving).raise_for_status().json()
    assert client.run(proof["run_id"]).wait(PATIENCE_S).status == "success"
    assert client.submit("saved-task", OTHER).wait(PATIENCE_S).status == "success"
    assert [account["nickname"] for account in app.accounts()] == ["By task", "New roof"]


def test_a_redesign_is_repaired_approved_and_rolled_back(office):
    app, console, client = office
    published(client, app, "redesigned", {"open": {"timeout_s": 2}})
    app.fault("redesigned")
    inputs = SAMPLE | {"nickname": "Repair"}

    broken = client.submit("redesigned", inputs).wait(PATIENCE_S)
    offer = eventually(
        lambda: [o for o in console.admin.get("/api/repairs").json() if o["state"] == "offered"]
    )[0]

    assert (broken.error.code, broken.error.step) == ("target_not_found", "open")
    assert "+    target: [{role: button, name: Add Sub-Account}]" in offer["diff"]
    assert "Add Sub-Account" in console.admin.get("/repairs").text
    assert client.broker.registry.versions("redesigned") == [1]
    approve = (f"/api/repairs/{offer['id']}/approve",)
    decision = {"json": {"decision": "approved"}}
    assert console.user("operator").post(*approve, **decision).status_code == 403
    client.broker.fleet.pause("credit-union")
    batch = client.batch("redesigned", [inputs])
    assert deskhand("repairs", "--approve", offer["id"], "--json").json["published"] == 2
    assert console.admin.post(*approve, **decision).status_code == 409
    client.broker.fleet.resume("credit-union")
    mended = client.submit("redesigned", inputs).wait(PATIENCE_S)
    assert (mended.status, mended.version) == ("success", 2)
    assert [(row.version, row.status) for row in batch.results(PATIENCE_S)] == [(1, "failure")]
    assert deskhand("rollback", "redesigned").code == 0
    assert client.broker.registry.capability("redesigned").version == 1
    assert "no version before" in deskhand("rollback", "redesigned").err


def test_the_console_shows_a_fallback_that_has_taken_over(office):
    from deskhand.capabilities.model.targets import Locator

    app, console, client = office
    target = (Locator(label="Number of the account"), Locator(css="input[name=member]"))
    published(client, app, "drifted", {"enter-member": {"target": target}})

    result = client.submit("drifted", SAMPLE).wait(PATIENCE_S)

    assert result.status == "success"
    uses = eventually(lambda: console.admin.get("/api/capabilities/drifted/locators").json())
    assert [(use["step"], use["counts"]) for use in uses[:2]] == [
        ("enter-member", [0, 1]),
        ("search", [1]),
    ]
    assert "Number of the account" in console.admin.get("/repairs").text
    repaired = deskhand("repair", result.run_id, "--prove", "nickname=Drifted", "--json")
    assert repaired.code == 0, repaired.out + repaired.err
    offer = repaired.json
    assert "+    target: [{label: Member ID}" in offer["diff"]
    assert deskhand("repairs", "--reject", offer["id"], "--json").json["state"] == "rejected"
    assert client.broker.registry.versions("drifted") == [1]


def test_a_task_whose_worker_dies_after_the_click_does_not_write_again(credit_union, fleet):
    from deskhand.jobs.discovery.compile.input_types import typed_samples
    from deskhand.jobs.discovery.fleet.tasks import Tasks
    from deskhand.jobs.discovery.request import DiscoveryRequest, checked

    fleet.configure(lease_s=4)
    fleet.client.publish(credit_union.profile(settle_s=0))
    fleet.start_worker(wait=False)
    fleet.start_worker(wait=False)
    fleet.start_keeper()
    given = {"mode": "task", "id": "task", "goal": CREATE_GOAL, **typed_samples(SAMPLE, {})}
    run = Tasks(fleet.client.broker).queue(
        checked(DiscoveryRequest, given), "credit-union", "clerk"
    )
    approval = run.wait(PATIENCE_S, until=["waiting_approval"]).approval
    credit_union.hold_replies()
    fleet.client.broker.approvals.decide(run.id, True, approval.digest, "boss", ["admin"])
    credit_union.wait_for_post()

    fleet.owner_of(run).kill()
    credit_union.release()

    assert run.wait(PATIENCE_S).status == "in_doubt"
    assert len(credit_union.accounts()) == 1


def test_a_worker_with_no_discovery_only_replays(fleet):
    program = ("-m", "deskhand", "worker", "browser", "--no-discovery", "--concurrency")
    fleet.start_worker(program=program)

    assert [list(worker.queues) for worker in fleet.client.broker.fleet.workers()] == [
        ["replay.browser"]
    ]
