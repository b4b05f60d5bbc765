"""A capability's tool, as a client uses it that shows its model only the structured content."""

import asyncio
import json

import pytest

from deskhand.jobs.discovery.mcp import server

PAY = """
schema_version: 1
id: pay
app: bank
entry: /
inputs: {account: {sensitive: true}, amount: {type: decimal}}
steps: [{id: account, action: fill, target: [{label: Account}], value: "{account} {amount}"}]
"""
INPUTS = {"account": "DE-4711", "amount": "12.50"}


@pytest.fixture
def call(fleet, site, tmp_path, monkeypatch):
    """No worker runs, so each call is answered while its run is still queued."""
    from mcp.types import CallToolRequestParams

    (tmp_path / "app.yaml").write_text(f"{{schema_version: 1, app: bank, base_url: '{site.url}'}}")
    (tmp_path / "pay.yaml").write_text(PAY)
    fleet.client.publish(tmp_path / "app.yaml")
    fleet.client.publish(tmp_path / "pay.yaml")
    monkeypatch.setattr(server, "_WAIT_S", 0.01)
    tools = server._Tools(None, fleet.client)

    async def call(**arguments):
        reply = await tools.call_tool(None, CallToolRequestParams(name="pay", arguments=arguments))
        assert reply.structured_content, reply.content
        assert json.loads(reply.content[0].text).get("advice") == reply.structured_content.get(
            "advice"
        )
        return reply.structured_content

    return call


async def test_a_repeated_call_follows_the_run_until_its_end_has_been_told(call, fleet):
    first, at_once = await asyncio.gather(call(**INPUTS), call(**INPUTS))
    respelled = await call(account="DE-4711", amount=12.5, idempotency_key="an-afterthought")
    other = await call(account="DE-4711", amount=13)
    fleet.client.run(first["run_id"]).cancel()
    ended = await call(**INPUTS)
    anew = await call(**INPUTS)

    assert "Do not call again" in first["advice"]
    assert {each["run_id"] for each in (at_once, respelled, ended)} == {first["run_id"]}
    assert (ended["status"], "advice" in ended) == ("aborted", False)
    assert len({each["run_id"] for each in (first, other, anew)}) == 3


async def test_two_keys_are_two_runs_and_a_key_that_may_be_sensitive_is_hidden(call):
    one = await call(**INPUTS, idempotency_key="DE-4711/1")
    two = await call(**INPUTS, idempotency_key="DE-4711/2")

    assert one["run_id"] != two["run_id"]
    assert (one["key"], "4711/" in json.dumps(one)) == ("[redacted]", False)
