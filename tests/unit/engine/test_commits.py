"""Approval, reconcile and retry of commits. The app counts the writes."""

import pytest

from support.site import Reply
from support.steps import fill, read

BAD_GATEWAY = Reply("Bad gateway", 502)


@pytest.fixture
def post(replay_with, books):
    def run(*steps, inputs=None, profile=None, capability=None, **options):
        capability = {"steps": steps, **(capability or {})}
        profile = {"base_url": books.url, **(profile or {})}
        return replay_with(capability, profile, inputs, **{"commit": True, **options})

    return run


def ended(result):
    return result.status, result.written, result.error and result.error.code


def test_a_rehearsal_stops_before_the_commit(post, books):
    result = post(fill("Item", "1"), books.commit("a"), rehearse=True, commit=False)
    assert ended(result) == ("rehearsed", "none", None)
    assert books.written == []


def test_a_write_that_never_lands_ends_as_a_failure(post, books, site):
    books.faults["a"] = [(False, BAD_GATEWAY)] * 9
    result = post(books.commit("a"), profile={"max_attempts": 1})
    assert ended(result) == ("failure", "none", "app_unreachable")
    assert len(site.received("/a")) == 1


def test_a_write_that_lands_within_settle_s_is_not_made_again(post, books, site):
    books.faults["a"] = [(False, BAD_GATEWAY)]
    find = site.pages["/find"]

    def lands_after_the_first_look(request):
        page = find(request)
        books.written[:] = ["a"]
        return page

    site.pages["/find"] = lands_after_the_first_look
    result = post(books.commit("a"), profile={"settle_s": 6})
    assert ended(result) == ("success", "all", None)
    assert len(site.received("/a")) == 1


def test_a_reconcile_that_cannot_tell_leaves_the_run_in_doubt(post, books, site):
    books.faults["a"] = [(False, BAD_GATEWAY)]
    site.pages["/find"] = "Present or Absent, who knows"
    result = post(books.commit("a"), profile={"settle_s": 0})
    assert ended(result) == ("in_doubt", "unknown", "expectation_failed")
    assert len(site.received("/a")) == 1


def test_a_precheck_finds_an_earlier_write(post, books):
    books.written.append("a")
    result = post(books.commit("a", precheck=True))
    assert (result.status, result.outcome) == ("business_outcome", "already_exists")
    assert books.written == ["a"]


@pytest.mark.parametrize(
    ("declares", "status"), [({"written": False}, "business_outcome"), ({}, "in_doubt")]
)
def test_an_outcome_in_reply_to_a_commit_must_say_it_wrote_nothing(post, books, declares, status):
    books.faults["a"] = [(False, "Number taken")]
    outcomes = {"taken": {"when": [{"text": "Number taken"}], **declares}}
    result = post(books.commit("a", reconcile=False), capability={"outcomes": outcomes})
    assert result.status == status


def test_a_fault_after_a_verified_commit_is_not_retry_safe(post, books):
    steps = books.commit("a"), read("Receipt", "receipt", timeout_s=0.3)
    result = post(*steps, capability={"outputs": {"receipt": {}}})
    assert ended(result) == ("failure", "all", "target_not_found")
    assert not result.error.retry_safe
    assert books.written == ["a"]


@pytest.mark.parametrize("fault", [("a", True), ("b", True), ("b", False)])
def test_two_commits_are_each_made_once(post, books, fault):
    books.faults[fault[0]] = [(fault[1], BAD_GATEWAY)]
    result = post(books.commit("a", resume_at="b"), books.commit("b"))
    assert ended(result) == ("success", "all", None)
    assert books.written == ["a", "b"]


@pytest.mark.parametrize("fault", [("a", True), ("b", False)])
def test_a_run_never_starts_again_past_a_commit_that_landed(post, books, fault):
    books.faults[fault[0]] = [(fault[1], BAD_GATEWAY)]
    result = post(books.commit("a"), books.commit("b"))
    assert ended(result) == ("failure", "partial", "partial_write")
    assert books.written == ["a"]


@pytest.mark.parametrize("lands", [True, False])
def test_a_loop_of_commits_goes_on_from_the_round_that_was_cut(post, books, lands):
    books.faults["a"] = [(True, None), (lands, BAD_GATEWAY)]
    body = [fill("Item", "{line.n}"), books.commit("a", "a{line.n}", resume_at="lines")]
    result = post(
        {"id": "lines", "action": "each", "value": "{lines}", "as": "line", "steps": body},
        inputs={"lines": [{"n": n} for n in "123"]},
        capability={"inputs": {"lines": {"type": "list", "fields": {"n": {}}}}},
    )
    assert ended(result) == ("success", "all", None)
    assert books.written == ["a1", "a2", "a3"]


def test_a_second_sending_that_is_refused_does_not_deny_the_first(post, books, site):
    books.faults["a"] = [(True, Reply("Gateway timeout", 504)), (False, "Number taken")]
    site.pages["/find"] = "Absent"
    outcomes = {"taken": {"when": [{"text": "Number taken"}], "written": False}}
    result = post(books.commit("a"), capability={"outcomes": outcomes})
    assert ended(result) == ("in_doubt", "unknown", "app_refused")
    assert books.written == ["a"]


def test_a_reconcile_that_misses_the_second_sending_too_is_no_success(post, books, site):
    books.faults["a"] = [(True, Reply("Gateway timeout", 504))]
    site.pages["/find"] = "Absent"
    result = post(books.commit("a"))
    assert (result.status, books.written) == ("in_doubt", ["a", "a"])
    assert "look for two records" in result.error.message


def test_an_older_record_is_not_passed_off_as_this_runs(post, books):
    books.written.append("a")
    books.faults["a"] = [(False, Reply("Exists", 409)), (False, "Exists")]
    assert (post(books.commit("a"))).status == "in_doubt"
    unsure = post(books.commit("a"))
    assert ("older one" in unsure.message, books.written) == (True, ["a"])
