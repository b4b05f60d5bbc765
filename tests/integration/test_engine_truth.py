"""Screens that look like success and are none, and results that must not flatter."""

from pathlib import Path

import pytest

from deskhand.jobs.evidence import Evidence
from support.site import Reply
from support.steps import Books, click, form, read

BAD_GATEWAY = Reply("Bad gateway", 502)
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


def unchecked(step):
    return {key: value for key, value in step.items() if key != "expect"}


async def test_a_reconcile_does_not_excuse_a_wrong_amount_on_the_receipt(run, books):
    books.faults["a"] = [(True, "Saved <table><tr><td>Total<td>99</table>")]
    result = await run(
        unchecked(books.commit("a")),
        read("Total", "total"),
        outputs={"total": {"type": "decimal", "equals": "10"}},
        success={"text": "Saved"},
    )
    assert (ended(result), books.written) == (("failure", "all", "output_mismatch"), ["a"])


async def test_a_reconcile_does_not_excuse_the_steps_after_a_verified_commit(run, books):
    books.faults["b"] = [(False, Reply("Oops", 500))]
    result = await run(books.commit("a"), click("B", "Saved b."))
    assert (ended(result), books.written) == (("failure", "all", "app_error"), ["a"])


async def test_an_outcome_further_on_does_not_undo_a_commit(run, books):
    books.faults["b"] = [(False, "Nothing to print")]
    result = await run(
        unchecked(books.commit("a", reconcile=False)),
        click("B"),
        click("Print"),
        outcomes={"empty": {"when": {"text": "Nothing to print"}, "written": False}},
        success={"text": "Printed"},
    )
    assert (result.status, books.written) == ("in_doubt", ["a"])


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


async def test_a_refusal_page_does_not_show_that_a_write_is_absent(run, books, site):
    books.faults["a"] = [(True, BAD_GATEWAY)]
    site.pages["/find"] = REFUSED
    result = await run(books.commit("a", not_done={"not": {"text": "Present"}}))
    assert (result.status, books.written) == ("in_doubt", ["a"])


async def test_a_not_found_page_that_says_so_shows_that_a_write_is_absent(run, books, site):
    site.pages["/find"] = Reply("Absent", 404)
    result = await run(books.commit("a", precheck=True))
    assert (result.status, books.written) == ("success", ["a"])


async def test_a_refusal_page_is_not_the_last_page_of_a_list(run, site):
    site.pages |= {"/": form("/2", "Next"), "/2": REFUSED}
    until = {"hidden": {"text": "Next"}}
    loop = {"id": "pages", "action": "repeat", "steps": [click("Next")], "until": until}
    assert (await run(loop, success={"url": "/*"})).error.step == "pages"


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


async def test_a_full_disk_does_not_hide_what_was_written(run, books, monkeypatch):
    write = Evidence._write

    def until_the_commit(evidence, name, data):
        if books.written:
            raise OSError(28, "No space left on device")
        write(evidence, name, data)

    monkeypatch.setattr(Evidence, "_write", until_the_commit)
    result = await run(books.commit("a", reconcile=False))
    assert (ended(result), books.written) == (("success", "all", None), ["a"])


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
