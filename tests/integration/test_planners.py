"""The planners that are a model or a program, each against a stand-in of our own."""

import asyncio
import json
import os
import shlex
import sys

import pytest

from deskhand.capabilities.errors import UsageError
from deskhand.capabilities.runs.result import Fault
from deskhand.jobs.discovery.planners.command import CommandPlanner
from deskhand.jobs.discovery.planners.protocol import BadDecision, Prompt, parse_decision
from support.discovery import OTHER, REVIEW_GOAL, SAMPLE, TO_THE_REVIEW
from support.model_server import KEY, ModelServer, strict_faults

PROMPT = Prompt(goal="Search", observation='[7] button "Search"')
CLICK = ("click", "Search")
APIS = [("openai", True), ("azure", True), ("openai", False)]


@pytest.fixture
async def hosted(site, monkeypatch, tmp_path):
    from deskhand.jobs.discovery.planners.hosted import HostedPlanner

    for name in [name for name in os.environ if "OPENAI" in name]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.chdir(tmp_path)  # away from any .env in the checkout
    made = []

    def make(script, name="openai", responses=True, timeout_s=60, api_version=None):
        server = ModelServer(site, script, responses=responses)
        server.api_version = api_version or server.api_version
        for variable, value in server.env(name).items():
            monkeypatch.setenv(variable, value)
        made.append(HostedPlanner(name, "some-model", timeout_s))
        return made[-1], server

    yield make
    for planner in made:
        await planner.close()


@pytest.mark.parametrize("name", ["openai", "azure"])
async def test_a_model_discovers_a_capability_and_sees_no_value(
    name, hosted, site, credit_union, discover_with
):
    planner, server = hosted([429, "cut_off", "garbage", *TO_THE_REVIEW], name)
    goal = REVIEW_GOAL.replace("a member", "member 12345")

    found = await discover_with(
        goal, credit_union.profile(), SAMPLE, OTHER, planner=planner, sensitive=["member_id"]
    )

    assert found.result.status == "success", found.result.error
    made = found.capability.provenance
    assert (made.made_by, made.model, made.tokens) == (name, "some-model", 9 * 110)
    assert '"Member Number": "{member_id}"' in server.prompts[-1]
    assert "was cut off" in server.prompts[2]
    assert "not a valid decision" in server.prompts[3]
    sent = b"".join(request.body for request in site.requests).decode()
    for value in (*SAMPLE.values(), *OTHER.values(), credit_union.password):
        assert value not in sent


@pytest.mark.parametrize(("name", "responses"), APIS)
async def test_a_refusal_ends_it_and_a_cut_off_reply_is_asked_for_again(
    name, responses, hosted, site
):
    planner, _ = hosted(["cut_off", CLICK, "refusal"], name, responses)

    with pytest.raises(BadDecision, match="cut off"):
        await planner.decide(PROMPT)
    assert (await planner.decide(PROMPT)).ref == 7
    with pytest.raises(Fault, match="refused"):
        await planner.decide(PROMPT)

    assert planner.usage.total == 330
    # A server with no Responses API is asked for it once.
    assert sum(r.path.endswith("/responses") for r in site.requests) == (3 if responses else 1)


@pytest.mark.parametrize("name", ["openai", "azure"])
@pytest.mark.parametrize(
    ("script", "said"),
    [([429] * 4, "HTTP 429"), ([401], "API key"), ([500] * 4, "HTTP 500"), (["html"], "format")],
)
async def test_an_error_names_its_cause_and_shows_no_key_or_body(name, script, said, hosted):
    planner, server = hosted(script, name)

    with pytest.raises(Fault, match=said) as raised:
        await planner.decide(PROMPT)

    assert server.script == []
    assert KEY not in str(raised.value)
    assert "private-detail" not in str(raised.value)


async def test_azures_stable_version_is_asked_by_chat_with_the_older_token_limit(hosted, site):
    planner, _ = hosted([CLICK, CLICK], "azure", api_version="2024-10-21")

    assert [(await planner.decide(PROMPT)).ref for _ in range(2)] == [7, 7]

    assert [r.path.rpartition("/")[2] for r in site.requests] == ["responses", *["completions"] * 3]


@pytest.mark.parametrize(
    ("code", "said"),
    [("content_filter", "400 (content_filter). Its content filter"), (KEY, "400. Check")],
)
async def test_an_errors_code_is_shown_if_it_is_a_plain_word(code, said, hosted):
    planner, _ = hosted([{"code": code}], "azure", api_version="2024-10-21")

    with pytest.raises(Fault) as raised:
        await planner.decide(PROMPT)

    assert said in str(raised.value)
    assert KEY not in str(raised.value)


async def test_commentary_is_never_taken_for_the_answer(hosted):
    draft, final = (json.dumps({"action": "click", "ref": ref}) for ref in (1, 7))
    around = [("commentary", draft), ("final_answer", final), ("commentary", draft)]
    planner, _ = hosted([around, [("commentary", draft)]])

    assert (await planner.decide(PROMPT)).ref == 7
    with pytest.raises(BadDecision):
        await planner.decide(PROMPT)


async def test_a_server_that_ignores_the_format_is_told_the_shape_then_asked_by_chat(hosted, site):
    free = '<think>{"action": "done"}?</think>{"action": "click", "ref": 7, "commit": null}'
    planner, _ = hosted(
        [[(None, free)], [(None, "Click Search.")], CLICK], responses="unconstrained"
    )

    assert (await planner.decide(PROMPT)).ref == 7
    with pytest.raises(BadDecision):
        await planner.decide(PROMPT)
    assert (await planner.decide(PROMPT)).ref == 7

    asked = json.loads(site.requests[0].body)
    for key in asked["text"]["format"]["schema"]["properties"]:
        assert f'- "{key}": ' in asked["instructions"]
    assert parse_decision(asked["instructions"]).action == "fill", "the example is a decision"
    assert site.requests[-1].path.endswith("/chat/completions")


@pytest.mark.parametrize(
    ("reply", "ref"),
    [
        ('I use {member_id}, so:\n```json\n{"action": "click", "ref": 7}\n```', 7),
        ('Maybe {"action": "click", "ref": 1}.</think>{"action": "click", "ref": 7}', 7),
        ('{"reason": null, "action": "fill", "ref": 7, "value": "</think>{\\"a\\": 1}"}', 7),
        ('<think>Maybe {"action": "click", "ref": 1}, or', None),
        ('Maybe {"action": "click", "ref": 1}.</think>I give up.', None),
        ('{"action": "click", "ref": 1} and then {"action": "click", "ref": 7}', None),
        pytest.param('{"a":' * 50_000, None, id="nested"),
    ],
)
def test_only_the_one_object_after_the_thinking_is_the_decision(reply, ref):
    if ref:
        assert parse_decision(reply).ref == ref
    else:
        with pytest.raises(BadDecision):
            parse_decision(reply)


@pytest.mark.parametrize("name", ["openai", "azure"])
async def test_the_sdks_variables_are_read_from_dot_env(name, hosted, site, tmp_path, monkeypatch):
    from deskhand.jobs.discovery.planners.hosted import HostedPlanner

    variables = ModelServer(site, [CLICK]).env(name) | {"OPENAI_MODEL": "from-the-file"}
    lines = "".join(f"{variable}={value}\r\n" for variable, value in variables.items())
    (tmp_path / ".env").write_text(lines, encoding="utf-8-sig")
    monkeypatch.setenv("OPENAI_MODEL", "from-the-environment")
    planner = HostedPlanner(name, None, 60)
    try:
        assert (await planner.decide(PROMPT)).ref == 7
    finally:
        await planner.close()
    assert json.loads(site.requests[0].body)["model"] == "from-the-environment"


async def test_a_server_that_never_answers_is_given_up_on(hosted):
    async def one(name):
        with pytest.raises(Fault, match="did not answer in time"):
            await hosted(["silence"] * 8, name, timeout_s=0.1)[0].decide(PROMPT)

    await asyncio.gather(one("openai"), one("azure"))


@pytest.mark.parametrize(("name", "said"), [("openai", "OPENAI_API_KEY"), ("azure", "ENDPOINT")])
def test_missing_settings_are_named_before_any_work(name, said, hosted):
    from deskhand.jobs.discovery.planners.hosted import HostedPlanner

    with pytest.raises(UsageError, match="OPENAI_MODEL"):
        HostedPlanner(name, None, 1)
    with pytest.raises(UsageError, match=said):
        HostedPlanner(name, "some-model", 1)


def test_the_stand_in_server_would_refuse_a_loose_schema():
    from deskhand.jobs.discovery.planners.protocol import Decision

    assert set(strict_faults(Decision.model_json_schema())) == {
        "default is not permitted",
        "every property must be required",
    }


def program(source, timeout_s=60, withheld=()):
    return CommandPlanner(shlex.join([sys.executable, "-Sc", source]), timeout_s, withheld)


async def test_a_program_leads_a_discovery_without_the_apps_secrets(
    credit_union, discover_with, tmp_path
):
    source = f"""
import json, os, re, sys
text = sys.stdin.read()
open({str(tmp_path / "seen")!r}, "a").write(text + repr(os.environ))
prompt = json.loads(text)
action, name, *more = [*{TO_THE_REVIEW!r}, ("done", "")][len(prompt["history"])]
ref = re.search(r'\\[(\\d+)\\] \\w+ "' + name + '"', prompt["observation"])
print("```json", json.dumps(dict(*more, action=action, ref=ref and int(ref[1]))), "```")
"""
    planner = program(source, withheld=credit_union.env)

    found = await discover_with(REVIEW_GOAL, credit_union.profile(), SAMPLE, OTHER, planner=planner)

    assert found.result.status == "success", found.result.error
    seen = (tmp_path / "seen").read_text()
    assert "Review New Account" in seen
    assert credit_union.password not in seen
    assert "Holiday fund" not in seen


@pytest.mark.parametrize("key", ["result", "structured_output"])
async def test_a_decision_is_found_inside_a_clients_own_report(key):
    decision = {"action": "click", "ref": 7}
    report = {"type": "result", key: json.dumps(decision) if key == "result" else decision}

    assert (await program(f"print({json.dumps(report)!r})").decide(PROMPT)).ref == 7


@pytest.mark.parametrize(
    ("source", "timeout_s", "error", "said"),
    [
        ("raise SystemExit(3)", 60, Fault, "exit code 3"),
        ("import time; time.sleep(600)", 0.2, Fault, "did not answer"),
        ("while True: print('x' * 9999)", 60, BadDecision, "longer than"),
        ('print(\'{"action": "fill", "ref": 1}\')', 60, BadDecision, 'needs "value"'),
    ],
)
async def test_a_program_that_misbehaves_is_reported(source, timeout_s, error, said):
    with pytest.raises(error, match=said):
        await program(source, timeout_s).decide(PROMPT)
