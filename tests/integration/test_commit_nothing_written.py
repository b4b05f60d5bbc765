"""`written: none` is said when it is true, at once and with the app's words, and only then."""

import threading

import pytest
from websockets.sync.server import serve

from support.shop import BANNER, NUMBER, POST, ended, save, words
from support.site import Reply
from support.steps import click, fill, form
from support.waiting import eventually

pytestmark = pytest.mark.slow

REFUSAL = {"refusal": [{"css": ".error"}]}
CLOSED = "<p class=error>The period is closed</p>"


@pytest.fixture
def socket_origin(shop):
    """A WebSocket server that stores each message as an order."""

    def store(connection):
        for number in connection:
            shop.orders.append(number)
            connection.send("saved")

    with serve(store, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.socket.getsockname()[1]}"


@pytest.mark.parametrize(
    ("then", "ending"),
    [(BANNER, ("success", "all")), ("confirm('Print a receipt?')", ("in_doubt", "unknown"))],
    ids=["a banner", "an undeclared dialog"],
)
async def test_a_save_over_a_websocket_is_never_called_unwritten(
    order, shop, socket_origin, then, ending
):
    connect = f"""<script>
        const socket = new WebSocket('{socket_origin.replace("http", "ws")}');
        save.disabled = true;
        socket.onopen = () => save.disabled = false;
        socket.onmessage = () => {then};
    </script>"""
    shop.on_save("socket.send(number.value)", connect)
    result = await order(save(reconcile=False), profile={"policy": {"origins": [socket_origin]}})
    assert ((result.status, result.written), shop.orders) == (ending, ["A-1"])


async def test_a_rehearsal_names_the_request_that_saved_a_draft(order, shop, site):
    autosave = "fetch('/drafts', {method: 'POST', body: number.value})"
    site.pages["/"] += f"<script>number.oninput = () => {autosave}</script>"
    site.pages["/drafts"] = "OK"
    result = await order(rehearse=True)
    eventually(lambda: site.received("/drafts"), "the draft", 10)
    assert (result.status, result.written, shop.orders) == ("rehearsed", "unknown", [])
    assert "/drafts" in result.message


async def test_a_rehearsal_whose_only_post_is_ignored_wrote_nothing(order, site):
    site.pages["/"] += "<script>number.oninput = () => fetch('/ping', {method: 'POST'})</script>"
    site.pages["/ping"] = "OK"
    result = await order(rehearse=True, profile={"ignore_requests": ["/ping"]})
    assert (result.status, result.written, result.message) == ("rehearsed", "none", None)


async def test_a_wizards_post_that_is_no_commit_leaves_a_failure_safe_to_retry(order, site):
    site.pages |= {"/": form("/review", "Next", NUMBER), "/review": "Review, with no button"}
    result = await order(click("Next", "Review"), save(timeout_s=0.3))
    assert ended(result) == ("failure", "none", "target_not_found")
    assert result.error.retry_safe


async def test_a_form_that_the_browser_blocks_is_rejected_at_once(order, shop, site):
    email = "<label>Email <input type=email name=email></label>"
    site.pages["/"] = form("/orders", "Save", NUMBER + email)
    result = await order(fill("Email", "not-an-email"), save(timeout_s=60))
    assert (ended(result), result.attempts) == (("failure", "none", "value_rejected"), 1)
    assert "'@'" in words(result)
    assert result.duration_ms < 60_000
    assert (shop.posts, site.received("/find")) == (0, [])


@pytest.mark.parametrize("status", [200, 422])
async def test_the_apps_refusal_is_an_outcome_in_its_own_words(order, shop, status):
    shop.replies = [(False, Reply(CLOSED, status))] * 9
    result = await order(profile=REFUSAL)
    assert (ended(result), result.outcome) == (("business_outcome", "none", None), "refused")
    assert (result.message, shop.posts) == ("The period is closed", 1)


async def test_a_refusal_that_a_script_shows_is_an_outcome(order, shop):
    shop.on_save(f"error.textContent = await (await {POST}).text()", "<p id=error class=error></p>")
    shop.replies = [(False, Reply("The period is closed", 422))] * 9
    result = await order(profile=REFUSAL)
    assert (result.outcome, result.message, shop.posts) == ("refused", "The period is closed", 1)


async def test_a_refusal_of_a_step_that_is_no_commit_is_an_outcome(order, shop, site):
    site.pages |= {"/": form("/review", "Next", NUMBER), "/review": CLOSED}
    result = await order(click("Next", "Review"), save(), profile=REFUSAL)
    assert (result.outcome, result.written, shop.posts) == ("refused", "none", 0)
    assert result.message == "The period is closed"


async def test_an_error_that_was_there_before_the_step_is_no_refusal(order, shop):
    shop.on_save(f"await {POST}; {BANNER}", "<p class=error>Your password expires soon</p>")
    assert (ended(await order(profile=REFUSAL)), shop.orders) == (("success", "all", None), ["A-1"])


async def test_an_error_shown_for_a_gateways_failure_does_not_hide_the_write(order, shop):
    script = f"if (!(await {POST}).ok) error.textContent = 'Could not save'"
    shop.on_save(script, "<p id=error class=error></p>")
    shop.replies = [(True, Reply("Gateway timeout", 504))]
    assert (ended(await order(profile=REFUSAL)), shop.orders) == (("success", "all", None), ["A-1"])


async def test_a_refusal_that_nothing_declares_is_quoted_and_not_sent_again(order, shop):
    shop.replies = [(False, Reply(CLOSED, 422))] * 9
    result = await order(save(timeout_s=2))
    assert (ended(result), shop.posts) == (("failure", "none", "app_refused"), 1)
    assert "The period is closed" in words(result)
