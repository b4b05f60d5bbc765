"""A commit succeeds only if the app took it, whatever the screen says. The app counts orders."""

import pytest

from support.shop import BAD_GATEWAY, BANNER, NUMBER, POST, SERVER_ERROR, ended, save, words
from support.site import DROP, Reply
from support.steps import click, fill, form, read

pytestmark = pytest.mark.slow

SUCCESS = ("success", "all", None)
UNPROCESSABLE = Reply(f"That line is not valid. {NUMBER}", 422)


def without_expect(step):
    return {key: value for key, value in step.items() if key != "expect"}


@pytest.mark.parametrize("reply", [SERVER_ERROR, Reply("Who?", 401), DROP], ids=[500, 401, "drop"])
async def test_a_banner_does_not_prove_a_post_that_failed(order, shop, reply):
    shop.on_save(f"{BANNER}; {POST}")
    shop.replies = [(False, reply)]
    result = await order(save(reconcile=False))
    assert (result.status, result.written, shop.orders) == ("in_doubt", "unknown", [])
    assert shop.posts == 1


async def test_a_post_that_failed_behind_a_banner_is_made_again(order, shop):
    shop.on_save(f"{BANNER}; {POST}")
    shop.replies = [(False, SERVER_ERROR)]
    assert (ended(await order()), shop.orders) == (SUCCESS, ["A-1"])


async def test_a_post_that_was_refused_behind_a_banner_is_not_made_again(order, shop):
    shop.on_save(f"{BANNER}; {POST}")
    shop.replies = [(False, Reply("Not for you", 403))] * 9
    assert (ended(await order()), shop.posts) == (("failure", "none", "app_refused"), 1)


async def test_a_post_with_no_answer_is_never_taken_for_a_long_poll(order, shop, warm_session):
    shop.on_save(f"{BANNER}; {POST}")
    shop.replies = [(False, shop.after(7, SERVER_ERROR)), (False, shop.site.never)]
    first = await order(save(reconcile=False), surface=warm_session)
    second = await order(save(reconcile=False, timeout_s=2), number="A-2", surface=warm_session)
    assert (first.status, second.status, shop.orders) == ("in_doubt", "in_doubt", [])


@pytest.mark.parametrize(
    ("lands", "reply", "status"), [(True, "OK", "success"), (False, SERVER_ERROR, "in_doubt")]
)
async def test_a_post_that_a_timer_sends_later_decides_the_commit(
    order, shop, lands, reply, status
):
    shop.on_save(f"{BANNER}; setTimeout(() => {POST}, 2000)")
    shop.replies = [(lands, reply)]
    result = await order(save(reconcile=False))
    assert (result.status, shop.posts, len(shop.orders)) == (status, 1, lands)


async def test_a_later_clicks_expect_does_not_prove_a_commit(order, shop, site):
    shop.replies = [(False, Reply(f"That is not valid. {form('/home', 'Home')}", 422))]
    site.pages["/home"] = "Welcome"
    result = await order(without_expect(save(reconcile=False)), click("Home", "Welcome"))
    assert (result.status, result.written, shop.orders) == ("in_doubt", "unknown", [])


async def test_the_next_rounds_commit_does_not_prove_the_one_before(replay_with, shop):
    again = form("/orders", "Save", NUMBER)
    shop.replies = [(True, f"Order saved {again}")] * 3
    shop.replies[0] = (False, Reply(f"That is not valid. {again}", 422))
    body = [fill("Number", "{line.n}"), without_expect(save(reconcile=False))]
    capability = {
        "inputs": {"lines": {"type": "list", "fields": {"n": {}}}},
        "steps": [{"id": "all", "action": "each", "value": "{lines}", "as": "line", "steps": body}],
        "success": {"text": "Order saved"},
    }
    lines = [{"n": f"A-{n}"} for n in (1, 2, 3)]
    result = await replay_with(capability, shop.site.url, {"lines": lines}, commit=True)
    assert (result.status, shop.posts, shop.orders) == ("in_doubt", 1, [])


@pytest.mark.parametrize("reply", [SERVER_ERROR, UNPROCESSABLE], ids=[500, 422])
async def test_a_header_whose_lines_failed_is_in_doubt(order, shop, site, reply):
    lines = "fetch('/lines', {method: 'POST', body: new URLSearchParams({item: item.value})})"
    shop.on_save(f"await {POST}; await {lines}; {BANNER}", "<label>Item <input id=item></label>")
    site.pages["/lines"] = reply
    capability = {"inputs": {"number": {}, "item": {"default": "Copy paper"}}}
    result = await order(fill("Item", "{item}"), save(), capability=capability)
    assert (result.status, result.written, shop.orders) == ("in_doubt", "unknown", ["A-1"])
    assert len(site.received("/lines")) == 1


@pytest.mark.parametrize(("lands", "status"), [(True, "success"), (False, "in_doubt")])
async def test_confirm_looks_for_the_record_of_a_verified_commit(order, shop, site, lands, status):
    shop.replies = [(lands, "Order saved")]
    result = await order(save({"confirm": True}))
    assert (result.status, shop.posts) == (status, 1)
    assert site.received("/find")


async def test_a_recovered_run_names_the_outputs_that_it_lacks(order, shop):
    shop.replies = [(True, BAD_GATEWAY)]
    capability = {"outputs": {"receipt": {}}}
    result = await order(save(), read("Receipt", "receipt"), capability=capability)
    assert (ended(result), result.outputs, shop.orders) == (SUCCESS, {}, ["A-1"])
    assert "receipt" in result.message


async def test_a_recovered_run_that_has_all_its_outputs_has_no_message(order, shop, site):
    shop.replies = [(True, BAD_GATEWAY)]
    site.pages["/find"] = "Order found <table><tr><td>Receipt<td>R-7</table>"
    commit = save({"steps": [read("Receipt", "receipt", id="find-receipt")]})
    capability = {"outputs": {"receipt": {}}}
    result = await order(commit, read("Receipt", "receipt"), capability=capability)
    assert (ended(result), result.outputs, result.message) == (SUCCESS, {"receipt": "R-7"}, None)


@pytest.mark.parametrize("by_script", [False, True], ids=["form", "fetch"])
@pytest.mark.parametrize(
    "fault",
    [(True, DROP), (True, BAD_GATEWAY), (False, BAD_GATEWAY)],
    ids=["lost reply", "502 after the write", "502 before the write"],
)
async def test_a_passing_fault_costs_no_doubt(order, shop, fault, by_script):
    if by_script:
        shop.on_save(f"{BANNER}; {POST}")
    shop.replies = [fault]
    assert (ended(await order()), shop.orders) == (SUCCESS, ["A-1"])


@pytest.mark.parametrize("reply", [SERVER_ERROR, Reply("Gone", 404), DROP], ids=[500, 404, "drop"])
@pytest.mark.parametrize("first", [True, False], ids=["before", "after"])
async def test_a_failing_analytics_call_costs_no_doubt(order, shop, site, reply, first):
    track = "await fetch('/track', {method: 'POST', body: 'event=save'}).catch(() => {})"
    calls = [track, f"await {POST}"]
    shop.on_save("; ".join([*(calls if first else calls[::-1]), BANNER]))
    site.pages["/track"] = reply
    assert (ended(await order()), shop.orders) == (SUCCESS, ["A-1"])


@pytest.mark.parametrize("answers", [True, False], ids=["fails", "never answers"])
async def test_an_ignored_request_has_no_bearing_on_a_commit(order, shop, site, answers):
    shop.on_save(f"fetch('/track?n=1', {{method: 'POST'}}); await {POST}; {BANNER}")
    site.pages["/track"] = SERVER_ERROR if answers else site.never
    result = await order(save(reconcile=False), profile={"ignore_requests": ["/track*"]})
    assert (ended(result), shop.orders) == (SUCCESS, ["A-1"])


async def test_a_receipts_broken_picture_has_no_bearing_on_a_commit(order, shop):
    shop.replies = [(True, "Order saved <img src=/logo.png><script src=/gone.js></script>")]
    assert (ended(await order(save(reconcile=False))), shop.orders) == (SUCCESS, ["A-1"])


async def test_a_reply_in_other_words_is_in_doubt_and_is_quoted(order, shop, site):
    def stores_another_spelling(request):
        shop.orders.append(request.form["number"].replace("'", "_"))
        return "Your entry has been filed"

    site.pages["/orders"] = stores_another_spelling
    result = await order(save(timeout_s=2), number="o'neil")
    assert (result.status, result.written, shop.orders) == ("in_doubt", "unknown", ["o_neil"])
    assert "Your entry has been filed" in words(result)
