"""Screens that look like success and are none, and results that must not flatter."""

import pytest

from deskhand.jobs.evidence_store import EvidenceStore
from support.memory_site import form, labelled
from support.site import Reply
from support.steps import click, read

BAD_GATEWAY = Reply("Bad gateway", 502)
REFUSED = Reply("Try again later", 429)


@pytest.fixture
def run(replay_with, books):
    def replay(*steps, inputs=None, **capability):
        profile = {"base_url": books.url, "settle_s": 0}
        return replay_with({"steps": steps, **capability}, profile, inputs, commit=True)

    return replay


def ended(result):
    return result.status, result.written, result.error and result.error.code


def unchecked(step):
    return {key: value for key, value in step.items() if key != "expect"}


def test_a_reconcile_does_not_excuse_a_wrong_amount_on_the_receipt(run, books):
    books.faults["a"] = [(True, ["Saved", labelled("Total", "99")])]
    result = run(
        unchecked(books.commit("a")),
        read("Total", "total"),
        outputs={"total": {"type": "decimal", "equals": "10"}},
        success={"text": "Saved"},
    )
    assert (ended(result), books.written) == (("failure", "all", "output_mismatch"), ["a"])


def test_a_reconcile_does_not_excuse_the_steps_after_a_verified_commit(run, books):
    books.faults["b"] = [(False, Reply("Oops", 500))]
    result = run(books.commit("a"), click("B", "Saved b."))
    assert (ended(result), books.written) == (("failure", "all", "app_error"), ["a"])


def test_an_outcome_further_on_does_not_undo_a_commit(run, books):
    books.faults["b"] = [(False, "Nothing to print")]
    result = run(
        unchecked(books.commit("a", reconcile=False)),
        click("B"),
        click("Print"),
        outcomes={"empty": {"when": {"text": "Nothing to print"}, "written": False}},
        success={"text": "Printed"},
    )
    assert (result.status, books.written) == ("in_doubt", ["a"])


def test_a_refusal_page_does_not_show_that_a_write_is_absent(run, books, site):
    books.faults["a"] = [(True, BAD_GATEWAY)]
    site.pages["/find"] = REFUSED
    result = run(books.commit("a", not_done={"not": {"text": "Present"}}))
    assert (result.status, books.written) == ("in_doubt", ["a"])


def test_a_not_found_page_that_says_so_shows_that_a_write_is_absent(run, books, site):
    site.pages["/find"] = Reply("Absent", 404)
    result = run(books.commit("a", precheck=True))
    assert (result.status, books.written) == ("success", ["a"])


def test_a_refusal_page_is_not_the_last_page_of_a_list(run, site):
    site.pages |= {"/": [form("/2", "Next")], "/2": REFUSED}
    until = {"hidden": {"text": "Next"}}
    loop = {"id": "pages", "action": "repeat", "steps": [click("Next")], "until": until}
    assert (run(loop, success={"url": "/*"})).error.step == "pages"


def test_a_full_disk_does_not_hide_what_was_written(run, books, monkeypatch):
    write = EvidenceStore.write

    def until_the_commit(store, *arguments, **options):
        if books.written:
            raise OSError(28, "No space left on device")
        write(store, *arguments, **options)

    monkeypatch.setattr(EvidenceStore, "write", until_the_commit)
    result = run(books.commit("a", reconcile=False))
    assert (ended(result), books.written) == (("success", "all", None), ["a"])
