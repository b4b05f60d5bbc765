"""`deskhand discover` and `deskhand mcp`, on the demo and on apps that are not ours."""

import os
import sys

import pytest

from deskhand.capabilities.loading.load import load_capability, load_profile, parse_capability
from deskhand.capabilities.secrets import Secrets
from support.command import deskhand
from support.discovery import OTHER, REVIEW_GOAL, SAMPLE, TO_THE_REVIEW, pairs
from support.model_server import decision_for
from support.site import Reply

WORDS = ("O'Neil & Søn", "Zoë <b>", 'A "quoted" {name}', "漢字 100%", "Save", "plain")


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def discover(app, goal, inputs, prove, *more):
    given = [*pairs("-i", inputs), *pairs("--prove", prove), "--out", "learned.yaml", *more]
    return deskhand(
        "discover", "--goal", goal, "--app", app.profile(), "--planner", "rules", *given
    )


@pytest.fixture
def replay_all(browser, replay_with):
    async def replay(capability, app, rows):
        profile = load_profile(app.profile())
        surface = await browser.open_session(profile, Secrets(profile))
        try:
            for row in rows:
                result = await replay_with(capability, profile, row, surface=surface, commit=True)
                assert result.status == "success", (row, result.error)
        finally:
            await surface.close()

    return replay


def test_the_command_writes_a_proven_file_with_its_outputs_and_outcomes(credit_union, tmp_path):
    more = ["--sensitive", "member_id", "--output", "member_name", "--json"]
    more += ["--outcome", "not_found:member_id=99999"]

    reply = discover(credit_union, REVIEW_GOAL, SAMPLE, OTHER, *more)

    assert (reply.code, reply.json["file"]) == (0, "learned.yaml"), reply.out + reply.err
    learned = load_capability("learned.yaml")
    assert learned.outcomes["not_found"].when[0].text.startswith("No member found")
    assert (learned.inputs["member_id"].sensitive, "member_name" in learned.outputs) == (True, True)
    for file in filter(lambda path: path.suffix != ".png" and path.is_file(), tmp_path.rglob("*")):
        assert b"12345" not in file.read_bytes(), file


def test_nothing_is_written_if_the_proof_fails_and_the_message_names_the_step(site, tmp_path):
    site.pages["/"] = "<form action=/card><label>Code <input name=c></label><button>Find"
    site.pages["/card"] = lambda r: "<h1>Card</h1>" if r.form["c"] == "A-1" else Reply("", 500)
    given = ["--base-url", site.url, "-i", "code=A-1", "--prove", "code=B-2", "--out", "x.yaml"]

    reply = deskhand("discover", "--goal", 'Find it, until "Card"', *given)

    assert (reply.code, (tmp_path / "x.yaml").exists()) == (1, False)
    assert 'The proof failed at step "find"' in reply.out


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("-i a=1", "other inputs"),
        ("-i a=1 --prove b=2", '"b" is not one of the inputs'),
        ("-i a=1 --prove a=2 --outcome a=3", "NAME:INPUT=VALUE"),
        ("-i a=1 --prove a=2 --type a=flie", 'Did you mean "file"'),
        ("--out nowhere/x.yaml", "no folder"),
        ("--planner rules", "Quote them in the goal"),
        ("--harmless go --writes Go", "both --harmless and --writes"),
        ("--planner command", "DESKHAND_PLANNER_COMMAND"),
        ("--command x --queue", "only its own"),
    ],
)
def test_bad_usage_is_refused_before_the_app_is_touched(given, said, site):
    basics = ["--goal", "Do it", "--base-url", site.url, "--out", "x.yaml"]

    reply = deskhand("discover", *basics, *given.split())

    assert (reply.code, site.requests) == (2, [])
    assert said in reply.err


def test_a_file_is_repaired_with_no_fleet(site, tmp_path):
    site.pages["/"] = "<label>Card code <input name=c></label>"
    (tmp_path / "old.yaml").write_text(
        "{schema_version: 1, id: find, app: app, entry: /, inputs: {code: {}}, steps: "
        "[{id: code, action: fill, target: [{label: Code}], value: '{code}', timeout_s: 2}]}"
    )
    given = ["--base-url", site.url, "-i", "code=A-1", "--prove", "code=B-2", "--out", "new.yaml"]

    reply = deskhand("repair", "old.yaml", *given)

    assert (reply.code, "+++ find version 2" in reply.out) == (0, True), reply.out + reply.err
    assert load_capability("new.yaml").steps[0].target[0].label == "Card code"


async def test_rules_learns_to_file_an_issue_in_roundup(
    roundup, discover_with, replay_all, long_form
):
    first = {"title": "Printer jams", "priority": "urgent", "note": "On the second floor"}
    goal, prove = (
        'Create a new issue, until it says "created"',
        {"title": "Door", "priority": "bug"},
    )
    found = await discover_with(goal, roundup.profile(), first, prove, commit=True)
    assert found.result.status == "success", found.result.error
    priorities = ("critical", "urgent", "bug", "feature", "wish")
    rows = [
        {"title": f"{WORDS[n % 6]} {n}", "priority": priorities[n % 5], "note": WORDS[~n % 6]}
        for n in range(50 if long_form else 3)
    ]

    await replay_all(found.capability, roundup, rows)

    assert [{key: issue[key] for key in first} for issue in roundup.issues()] == [first, *rows]


async def test_rules_learns_to_add_a_customer_in_django(
    django_admin, discover_with, replay_all, long_form
):
    before = len(django_admin.customers())
    first = {"name": "Zed Quill", "email": "zed@example.com", "city": "Bern"}
    goal, profile = 'Add a customer, until "was added successfully"', django_admin.profile()
    found = await discover_with(goal, profile, first, {"name": "Yan"}, commit=True, entry="/admin/")
    assert found.result.status == "success", found.result.error
    rows = [
        {"name": f"{WORDS[n % 6]} {n}", "email": f"c{n}@example.com", "city": WORDS[~n % 6]}
        for n in range(50 if long_form else 3)
    ]

    await replay_all(found.capability, django_admin, rows)

    added = [{key: row[key] for key in first} for row in django_admin.customers()[before:]]
    assert added == [first, *rows]


async def test_an_agent_discovers_over_mcp_and_then_calls_it_as_a_typed_tool(
    credit_union, fleet, tmp_path
):
    from mcp import Client, StdioServerParameters

    fleet.client.publish(credit_union.profile())
    fleet.start_worker(wait=False)
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "deskhand", "mcp", "--out", str(tmp_path), "--publish"],
        env={**os.environ, **fleet.env},
    )
    start = {"id": "open-one", "goal": REVIEW_GOAL, "inputs": SAMPLE, "prove": OTHER}

    async with Client(server) as agent:
        early = await agent.call_tool("deskhand_step", {"action": "done"})
        turn = await agent.call_tool("deskhand_discover", start)
        malformed = await agent.call_tool("deskhand_step", {"action": "click"})
        for step in (*TO_THE_REVIEW, ("done", None)):
            turn = await agent.call_tool("deskhand_step", decision_for(turn.content[0].text, *step))
        tools = {tool.name: tool for tool in (await agent.list_tools()).tools}
        unfit = await agent.call_tool("open-one", OTHER | {"deposit": "lots"})
        ran = await agent.call_tool("open-one", OTHER | {"deposit": 1250.5})
        while ran.structured_content["status"] in ("queued", "running"):
            run_id = ran.structured_content["run_id"]
            ran = await agent.call_tool("deskhand_result", {"run_id": run_id})

    assert (early.is_error, malformed.is_error, unfit.is_error) == (True, True, True)
    assert not turn.is_error, turn.content
    proven = parse_capability(turn.structured_content["capability"], "mcp")
    assert proven == load_capability(tmp_path / "open-one.yaml")
    assert (proven.provenance.made_by, proven.provenance.proof) == ("mcp", "replay")
    assert tools["open-one"].input_schema["required"] == list(SAMPLE)
    assert ran.structured_content["outputs"]["reviewed_deposit"] == "1250.50"
