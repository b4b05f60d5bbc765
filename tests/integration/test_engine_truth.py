"""Screens that look like success and are none, and results that must not flatter."""

from pathlib import Path

import pytest

from support.site import Reply
from support.steps import Books, click, form

REFUSED = Reply("Try again later", 429)


@pytest.fixture
def books(site):
    return Books(site)


@pytest.fixture
def run(replay_with, books):
    async def replay(*steps, inputs=None, **capability):
        profile = {"base_url": books.url, "settle_s": 0}
        return await replay_with({"steps": steps, **capability}, profile, inputs, commit=True)

    return replay


def ended(result):
    return result.status, result.written, result.error and result.error.code


async def test_success_conditions_that_held_before_a_commit_do_not_verify_it(run, site):
    site.pages["/"] = "Orders <button>A</button>"
    result = await run(click("A", commit=True, timeout_s=2), success={"text": "Orders"})
    assert (result.status, result.written, site.received()) == ("failure", "none", [])


@pytest.mark.parametrize("proof", [{"url": "/a"}, {"hidden": {"role": "button"}}])
async def test_a_refusal_page_does_not_pass_for_a_receipt(run, books, proof):
    books.faults["a"] = [(False, REFUSED)]
    result = await run({**books.commit("a", reconcile=False), "expect": proof})
    assert (result.status, books.written) == ("in_doubt", [])
    assert "429" in result.error.message


async def test_a_wait_looks_only_in_the_row_that_it_names(run, site):
    site.pages["/"] = "<table><tr><td>A-1<td>Open<tr><td>A-2<td>Paid</table>"
    wait = {"id": "paid", "action": "wait", "expect": {"text": "Paid"}}
    assert (await run({**wait, "row": "A-2"})).status == "success"
    assert (await run({**wait, "row": "A-1", "timeout_s": 0.3})).status == "failure"


async def test_an_input_left_out_neither_widens_a_search_nor_raises_an_outcome(replay_with, site):
    site.pages["/"] = f"<table><tr><td>A-1<td>{form('/save', 'Delete')}<td></table>"
    capability = {
        "inputs": {"number": {"required": False}},
        "steps": [click("Delete", row="{number}", timeout_s=0.3)],
        "outcomes": {"held": {"when": {"text": "{number}"}}},
    }
    result = await replay_with(capability, site.url)
    assert (result.status, site.saved) == ("failure", [])


@pytest.mark.parametrize(
    "step",
    [
        {"action": "click", "target": {"css": "[data-id='{who}']"}},
        {"action": "click", "target": {"xpath": "//a[.='{who}']"}},
        {"action": "read", "target": {"css": "td"}, "output": "one"},
        {"action": "read", "target": {"css": "table"}, "output": "many"},
    ],
    ids=["css", "xpath", "ambiguous", "no headers"],
)
async def test_an_error_does_not_spell_out_a_sensitive_value(replay_with, site, step):
    site.pages["/"] = "<table><tr><td>canary-1<td>canary-2<tr><td>canary-3<td>canary-4</table>"
    specs = {"one": {}, "many": {"type": "list", "fields": {"iban": {}}}}
    name = step.get("output")
    capability = {
        "inputs": {"who": {"sensitive": True}},
        "outputs": {name: {**specs[name], "sensitive": True}} if name else {},
        "steps": [{"id": "it", "timeout_s": 0.3, **step}],
    }
    if not name:
        site.pages["/"] = "Nobody here"
    result = await replay_with(capability, site.url, {"who": "o'canary-0"})
    assert result.status == "failure"
    assert "canary" not in result.error.model_dump_json()
    assert "canary" not in (Path(result.evidence) / "events.jsonl").read_text()
