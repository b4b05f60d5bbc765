"""What the engine does about a write whose end it did not see. The app counts the writes."""

import asyncio
import threading

import pytest

from support.site import DROP, Reply
from support.steps import Books, click, form

BAD_GATEWAY = Reply("Bad gateway", 502)


@pytest.fixture
def books(site):
    return Books(site)


@pytest.fixture
def post(replay_with, books):
    async def run(*steps, inputs=None, profile=None, capability=None, **options):
        capability = {"steps": steps, **(capability or {})}
        profile = {"base_url": books.url, **(profile or {})}
        return await replay_with(capability, profile, inputs, **{"commit": True, **options})

    return run


def ended(result):
    return result.status, result.written, result.error and result.error.code


async def test_a_commit_is_not_made_without_approval(post, books):
    result = await post(books.commit("a"), commit=False)
    assert ended(result) == ("failure", "none", "approval_required")
    assert result.error.retry_safe
    assert books.written == []


@pytest.mark.parametrize("reply", [DROP, BAD_GATEWAY], ids=["dropped", "502"])
async def test_a_write_whose_reply_is_lost_is_found_and_not_repeated(post, books, reply):
    books.faults["a"] = [(True, reply)]
    assert ended(await post(books.commit("a"))) == ("success", "all", None)
    assert books.written == ["a"]


async def test_without_a_reconcile_a_lost_reply_is_in_doubt(post, books):
    books.faults["a"] = [(True, DROP)]
    result = await post(books.commit("a", reconcile=False))
    assert ended(result) == ("in_doubt", "unknown", "app_unreachable")
    assert not result.error.retry_safe
    assert books.written == ["a"]


async def test_a_write_that_did_not_land_is_made_again(post, books):
    books.faults["a"] = [(False, BAD_GATEWAY)]
    assert ended(await post(books.commit("a"))) == ("success", "all", None)
    assert books.written == ["a"]


async def test_an_expect_that_held_before_the_click_does_not_verify_a_commit(post, site):
    site.pages["/"] = "Saved a. <button onclick=\"fetch('/nowhere', {method: 'POST'})\">A</button>"
    result = await post(click("A", "Saved a.", commit=True, timeout_s=2))
    assert (result.status, result.written) == ("in_doubt", "unknown")


@pytest.mark.parametrize(("presses", "status"), [(1, "success"), (2, "in_doubt")])
async def test_ctrl_c_after_the_click_never_claims_that_nothing_was_written(
    post, books, site, presses, status
):
    arrived, answer = threading.Event(), threading.Event()
    write = site.pages["/a"]

    def held(request):
        write(request)
        arrived.set()
        answer.wait(60)
        return DROP

    site.pages["/a"] = held
    runs = []
    running = asyncio.create_task(post(books.commit("a"), started=runs.append))
    await asyncio.to_thread(arrived.wait, 60)
    for _ in range(presses):
        runs[0].interrupt()
    answer.set()
    assert (await running).status == status
    assert books.written == ["a"]


async def test_a_commit_whose_question_was_dismissed_wrote_nothing(post, books, site):
    site.pages["/"] = form("/a", "A").replace("<form", "<form onsubmit=\"return confirm('Sure?')\"")
    result = await post(books.commit("a", reconcile=False))
    assert ended(result) == ("failure", "none", "unexpected_dialog")
    assert books.written == []


async def test_a_refusal_of_a_redirected_repeat_does_not_deny_the_write(post, books):
    books.faults["a"] = [(True, Reply("", 307, {"Location": "/a"})), (False, "Number taken")]
    outcomes = {"taken": {"when": [{"text": "Number taken"}], "written": False}}
    result = await post(books.commit("a"), capability={"outcomes": outcomes})
    assert (ended(result), books.written) == (("success", "all", None), ["a"])


async def test_a_reconcile_is_not_spoiled_by_an_optional_file_that_is_missing(post, books, site):
    find = site.pages["/find"]
    site.pages["/find"] = lambda request: f"{find(request)}<script>fetch('/en_US.json')</script>"
    site.pages["/en_US.json"] = Reply("", 404)
    assert ended(await post(books.commit("a", precheck=True))) == ("success", "all", None)
    assert books.written == ["a"]
