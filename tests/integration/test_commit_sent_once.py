"""One commit makes one write, whatever the page or the browser sends again."""

import asyncio

import pytest
from httpcore import AnyIOBackend
from httpcore._trace import Trace

from support.shop import BANNER, NUMBER, POST, ended, save
from support.site import DROP, Reply

SUCCESS = ("success", "all", None)
TIMED_OUT = Reply("Gateway timeout", 504)
BODIES = {
    "the same body": "new URLSearchParams({number: number.value})",
    "a new id": "JSON.stringify({number: number.value, id: crypto.randomUUID()})",
    "a new time": "new URLSearchParams({number: number.value, at: Date.now()})",
    "a new count": "JSON.stringify({jsonrpc: '2.0', id: tried, params: [number.value]})",
    "a new boundary": "(data => (data.set('number', number.value), data))(new FormData)",
}


def retrying(body, address="'/orders'"):
    return f"""for (let tried = 0; tried < 3; tried++) {{
        const reply = await fetch({address}, {{method: 'POST', body: {body}}}).catch(() => null);
        if (reply?.ok) return {BANNER};
        if (reply?.status == 409) return banner.textContent = 'This number is taken';
        await new Promise(resolve => setTimeout(resolve, 100));
    }}"""


@pytest.mark.parametrize("body", BODIES)
async def test_a_pages_own_retry_does_not_write_again(order, shop, body):
    shop.on_save(retrying(BODIES[body]))
    shop.replies = [(True, TIMED_OUT)]
    assert (ended(await order(save(timeout_s=2))), shop.orders) == (SUCCESS, ["A-1"])


async def test_a_retry_with_a_new_time_in_its_address_does_not_write_again(order, shop):
    shop.on_save(retrying(BODIES["the same body"], "'/orders?_=' + Date.now()"))
    shop.replies = [(True, DROP)]
    assert (ended(await order(save(timeout_s=2))), shop.orders) == (SUCCESS, ["A-1"])


async def test_a_page_that_retries_a_write_that_did_not_land_writes_once(order, shop):
    shop.on_save(retrying(BODIES["the same body"]))
    shop.replies = [(False, TIMED_OUT)]
    assert (ended(await order(save(timeout_s=2))), shop.orders) == (SUCCESS, ["A-1"])


@pytest.mark.parametrize("body", ["the same body", "a new id"])
@pytest.mark.parametrize(
    ("reconcile", "ending"), [(None, ("success", "all")), (False, ("in_doubt", "unknown"))]
)
async def test_a_retry_refused_as_a_duplicate_does_not_hide_the_write(
    order, shop, body, reconcile, ending
):
    shop.on_save(retrying(BODIES[body]))
    shop.replies = [(True, TIMED_OUT), (False, Reply("Duplicate", 409))]
    outcomes = {"taken": {"when": {"text": "This number is taken"}, "written": False}}
    result = await order(save(reconcile, timeout_s=2), capability={"outcomes": outcomes})
    assert ((result.status, result.written), shop.orders) == (ending, ["A-1"])


@pytest.mark.parametrize(
    "element",
    [
        "script'), {src",
        "img'), {src",
        "iframe'), {src",
        "link'), {rel: 'stylesheet', href",
    ],
    ids=["script", "image", "frame", "stylesheet"],
)
async def test_a_commit_by_a_tags_get_is_sent_once_though_its_reply_is_lost(order, shop, element):
    tag = f"Object.assign(document.createElement('{element}: '/orders?number=' + number.value}})"
    shop.on_save(f"document.body.append({tag})")
    shop.replies = [(True, DROP)]
    assert (ended(await order(save(timeout_s=2))), shop.orders) == (SUCCESS, ["A-1"])


@pytest.mark.parametrize("cover_ms", [300, 60_000], ids=["for a moment", "for good"])
async def test_a_request_that_left_counts_though_the_click_was_stopped(order, shop, site, cover_ms):
    site.pages["/"] = f"""{NUMBER}<p><button id=save>Save</button><p id=banner></p>
        <div id=cover hidden style="position: fixed; inset: 0; background: white"></div>
        <script>save.onpointermove = () => {{
            cover.hidden = false;
            {POST}.then(() => setTimeout(() => cover.hidden = true, {cover_ms}));
        }}</script>"""
    result = await order(save(reconcile=False, timeout_s=2))
    assert (result.status, result.written, shop.orders) == ("in_doubt", "unknown", ["A-1"])


@pytest.mark.parametrize("again", ["location.reload()", POST], ids=["reload", "fetch"])
async def test_a_receipt_that_posts_again_at_once_writes_once(order, shop, again):
    script = f"const number = {{value: 'A-1'}}; setTimeout(() => {again}, 200)"
    shop.replies = [(True, f"Order saved <script>{script}</script>")]
    assert (ended(await order()), shop.orders) == (SUCCESS, ["A-1"])


@pytest.mark.parametrize("events", ["as they are", "renamed"])
@pytest.mark.parametrize("lease_survives", [True, False])
async def test_a_sender_that_stalled_sends_only_under_its_lease(
    drive, shop, monkeypatch, lease_survives, events
):
    has_lease, connect, trace = [True], AnyIOBackend.connect_tcp, Trace.atrace

    async def stalls(*arguments, **options):
        stream = await connect(*arguments, **options)
        await asyncio.sleep(0.2)
        has_lease[0] = lease_survives
        return stream

    shop.on_save(f"await {POST}.catch(() => {{}}); banner.textContent = 'Over'")
    driver = await drive(shop.site.url)
    await driver.goto()
    await driver.do("fill", "A-1", label="Number")
    monkeypatch.setattr(AnyIOBackend, "connect_tcp", stalls)
    if events == "renamed":  # the check must not hang on the name of an event of httpcore's
        monkeypatch.setattr(Trace, "atrace", lambda self, name, info: trace(self, f"_{name}", info))
    driver.gate.tracking, driver.gate.release = True, lambda _: has_lease[0]
    await driver.click("Save")
    await driver.see("Over")
    assert shop.posts == lease_survives
