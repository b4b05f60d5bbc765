"""Giving a run back. The operator here is scripted, and uses the live view's input alone."""

import asyncio

import pytest

from deskhand.capabilities.runs.live_view import OperatorInput
from deskhand.capabilities.runs.result import Fault
from support.site import Reply
from support.steps import Books, fill, form

NOTICE, ITEM, COMMIT = range(3)


def line(number, html):
    return f"<div style='position:fixed; left:0; top:{number * 100}px'>{html}</div>"


@pytest.fixture
def books(site):
    """The notice comes up beside the form when the field is filled."""
    books = Books(site)
    style = "<style>button, input, a {display:block; width:200px; height:50px}</style>"
    dismiss = "fetch('/seen', {method: 'POST'}).then(() => this.remove())"
    notice = (
        f'<button type=button id=n style=display:none onclick="{dismiss}">Call a person</button>'
    )
    field = "<input aria-label=Item name=item onchange=\"if (window.n) n.style.display = ''\">"
    fields = line(NOTICE, notice) + line(ITEM, field) + line(COMMIT, "<button>A</button>")
    site.pages["/"] = f"{style}<form method=post action=/a>{fields}</form>"
    site.pages["/seen"] = "ok"
    return books


@pytest.fixture
def visited(replay_with, books):
    async def run(operator, *, reconcile=True, rules=()):
        capability = {
            "steps": [fill("Item", "1"), books.commit("a", "a1", reconcile=reconcile)],
            "interruptions": {"call": {"when": {"text": "Call a person"}, "handoff": "Look."}},
            "success": {"text": "Saved a1."},
        }
        profile = {"base_url": books.url, "policy": {"rules": rules}}
        return await replay_with(capability, profile, commit=True, operator=operator)

    return run


async def press(visit, number):
    await visit.apply(OperatorInput(epoch=1, type="click", x=150, y=number * 100 + 25))


async def until(visit, wish, words=None):
    """Wait for the wish to be granted, or refused with these words."""
    async with asyncio.timeout(60):
        while True:
            refusal = await visit.refusal(wish)
            if refusal is None if words is None else words in (refusal or ""):
                return wish


async def test_resume_is_refused_until_the_interruption_is_gone(visited, books):
    async def operator(_, visit):
        await until(visit, "resume", "still there")
        await press(visit, NOTICE)
        await until(visit, "verify", "not finished")
        return await until(visit, "resume")

    assert (await visited(operator, reconcile=False)).status == "success"
    assert books.written == ["a1"]


async def test_resume_is_refused_while_a_field_is_changed(visited, books):
    async def operator(_, visit):
        await press(visit, NOTICE)
        await press(visit, ITEM)
        await visit.apply(OperatorInput(epoch=1, type="text", text="9"))
        await until(visit, "resume", "has changed")
        await visit.apply(OperatorInput(epoch=1, type="key", key="Backspace"))
        return await until(visit, "resume")

    assert (await visited(operator)).status == "success"
    assert books.written == ["a1"]


async def test_a_task_finished_by_hand_is_verified_and_not_done_again(visited, books):
    async def operator(_, visit):
        await press(visit, COMMIT)
        await until(visit, "resume", "Use Verify")
        return await until(visit, "verify")

    result = await visited(operator)
    assert (result.status, result.written, books.written) == ("success", "all", ["a1"])


async def test_a_write_by_hand_that_shows_no_receipt_is_looked_up(visited, books):
    books.faults["a"] = [(True, form("/a", "A"))]

    async def operator(_, visit):
        await press(visit, COMMIT)
        return await until(visit, "resume")

    assert (await visited(operator)).status == "success"
    assert books.written == ["a1"]


async def test_an_abort_after_a_possible_write_by_hand_is_in_doubt(visited, books):
    books.faults["a"] = [(True, form("/a", "A"))]

    async def operator(_, visit):
        await press(visit, COMMIT)
        await until(visit, "resume", "may have made the write")
        raise Fault("cancelled", "Aborted.")

    assert (await visited(operator, reconcile=False)).status == "in_doubt"
    assert books.written == ["a1"]


async def test_with_nobody_to_ask_the_run_needs_an_operator(visited, books):
    result = await visited(None)
    assert (result.error.code, result.error.retry_safe) == ("needs_operator", True)
    assert books.written == []


async def test_a_write_sent_by_a_key_beside_the_notice_is_not_made_again(visited, books, site):
    books.faults["a"] = [(True, site.pages["/"].replace("name=item", "name=item value=1"))]

    async def operator(_, visit):
        await press(visit, ITEM)
        await visit.apply(OperatorInput(epoch=1, type="key", key="Enter"))
        return await until(visit, "resume")

    assert (await visited(operator)).status == "success"
    assert books.written == ["a1"]


async def test_an_operator_cannot_make_a_commit_that_a_rule_keeps_for_an_approver(visited, books):
    async def operator(_, visit):
        await press(visit, COMMIT)
        await press(visit, ITEM)
        await visit.apply(OperatorInput(epoch=1, type="key", key="Enter"))
        await until(visit, "resume", "still there")
        raise Fault("cancelled", "Aborted.")

    ask = {"id": "ask", "when": {"commit": True}, "effect": "require_approval"}
    result = await visited(operator, rules=[ask, {"id": "rest", "effect": "allow"}])
    assert (result.status, result.written, books.written) == ("aborted", "none", [])


async def test_a_try_by_hand_that_the_app_turned_down_does_not_spoil_the_next(visited, books, site):
    again = site.pages["/"].replace("name=item", "name=item value=1") + line(4, "Try again")
    books.faults["a"] = [(False, Reply(again, 422))]

    async def operator(_, visit):
        await press(visit, COMMIT)
        await until(visit, "verify", "not finished")
        await press(visit, COMMIT)
        return await until(visit, "verify")

    result = await visited(operator, reconcile=False)
    assert (result.status, result.written, books.written) == ("success", "all", ["a1"])
