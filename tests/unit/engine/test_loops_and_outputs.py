"""Loops, commits that a later step proves, and outputs that echo inputs."""

from support.memory_site import labelled
from support.steps import click, fill, read

LINES = {"type": "list", "fields": {"n": {}, "note": {"required": False}}}


def each(*steps, **more):
    return {"id": "all", "action": "each", "value": "{lines}", "as": "line", "steps": steps, **more}


def test_a_loop_stops_in_doubt_at_a_commit_that_nothing_proves(replay_with, site, books):
    capability = {
        "inputs": {"lines": LINES},
        "steps": [each(fill("Item", "{line.n}"), click("A", commit=True))],
        "success": {"text": "Saved a2."},
    }
    result = replay_with(capability, site.url, {"lines": [{"n": 1}, {"n": 2}]}, commit=True)
    assert (result.status, result.written, books.written) == ("in_doubt", "unknown", ["a1"])


def test_a_commit_may_leave_its_check_to_a_wait(replay_with, site, books):
    steps = [click("A", commit=True), {"id": "w", "action": "wait", "expect": {"text": "Saved"}}]
    result = replay_with({"steps": steps}, site.url, commit=True)
    assert (result.status, result.written, books.written) == ("success", "all", ["a"])


def test_paging_through_a_list_that_has_one_page_clicks_nothing(replay_with, site):
    site.pages["/"] = "The only page"
    steps = [click("Next", timeout_s=3)]
    loop = {"id": "on", "action": "repeat", "steps": steps, "until": {"hidden": {"text": "Next"}}}
    assert (replay_with({"steps": [loop]}, site.url)).status == "success"


def test_an_output_may_bear_the_name_of_the_input_that_it_echoes(replay_with, site):
    site.pages["/"] = [labelled("Total", "$5.00")]
    capability = {
        "inputs": {"amount": {"type": "decimal"}},
        "outputs": {"amount": {"type": "decimal", "equals": "{amount}"}},
        "steps": [read("Total", "amount")],
    }
    assert (replay_with(capability, site.url, {"amount": 5})).outputs == {"amount": "5.00"}
