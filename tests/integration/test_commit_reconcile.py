"""A reconcile sees the app as it is now, and `not_done` counts only on a list that has loaded."""

from itertools import count

import pytest

from deskhand.capabilities.runs.progress import CommitFacts, Intent, Progress
from support.shop import BAD_GATEWAY, POST, ended, grid, save
from support.site import Reply, redirect
from support.steps import click

pytestmark = pytest.mark.slow

SUCCESS = ("success", "all", None)
UNAVAILABLE = Reply("Unavailable", 503)
FETCHED = grid("show(await load('/rows'))")


@pytest.fixture
def lost_reply(shop):
    shop.replies = [(True, BAD_GATEWAY)]


@pytest.mark.parametrize("reply", [UNAVAILABLE, Reply("Who?", 401)], ids=[503, 401])
async def test_a_list_whose_rows_never_load_does_not_allow_a_second_write(
    order, shop, site, lost_reply, reply
):
    site.pages |= {"/find": FETCHED, "/rows": reply}
    result = await order(save(timeout_s=2), profile={"max_attempts": 2})
    assert (result.status, shop.orders) == ("in_doubt", ["A-1"])


async def test_a_list_whose_rows_failed_to_load_is_asked_again(order, shop, site, lost_reply):
    failures = [UNAVAILABLE] * 2
    site.pages |= {"/find": FETCHED, "/rows": lambda _: failures.pop() if failures else shop.rows()}
    assert (ended(await order()), shop.orders) == (SUCCESS, ["A-1"])


async def test_a_slow_list_is_waited_for(order, shop, site, lost_reply):
    site.pages |= {"/find": FETCHED, "/rows": shop.after(8, shop.rows)}
    assert (ended(await order()), shop.orders) == (SUCCESS, ["A-1"])


async def test_a_late_list_that_lacks_the_record_allows_the_write(order, shop, site):
    shop.replies = [(False, BAD_GATEWAY)]
    site.pages |= {"/find": FETCHED, "/rows": shop.after(1, shop.rows)}
    assert (ended(await order()), shop.orders) == (SUCCESS, ["A-1"])


async def test_the_third_identical_call_of_a_list_is_waited_for(order, shop, site, lost_reply):
    calls = count(1)
    site.pages["/rpc"] = lambda r: "[]" if next(calls) % 3 else shop.after(2, shop.rows)(r)
    site.pages["/find"] = grid(
        "for (let n = 0; n < 3; n++) show(await load('/rpc', {method: 'POST', body: 'next'}))"
    )
    assert (ended(await order()), shop.orders) == (SUCCESS, ["A-1"])


async def test_the_eighth_page_of_a_list_is_waited_for(order, shop, site, lost_reply):
    site.pages["/rows"] = lambda r: shop.after(2, shop.rows)(r) if r.form["page"] == "8" else "[]"
    site.pages["/find"] = grid("for (let n = 1; n <= 8; n++) show(await load('/rows?page=' + n))")
    assert (ended(await order()), shop.orders) == (SUCCESS, ["A-1"])


@pytest.mark.parametrize("precheck", [True, False], ids=["precheck", "reconcile"])
async def test_a_list_that_a_timer_loads_is_waited_for(order, shop, site, precheck):
    site.pages["/find"] = grid("setTimeout(async () => show(await load('/rows')), 1200)")
    site.pages["/rows"] = shop.rows
    if precheck:
        shop.orders.append("A-1")
    else:
        shop.replies = [(True, BAD_GATEWAY)]
    result = await order(save({"precheck": precheck}))
    ending = ("business_outcome", "already_exists") if precheck else ("success", None)
    assert ((result.status, result.outcome), shop.orders) == (ending, ["A-1"])


async def test_a_precheck_whose_list_fails_to_load_writes_nothing(order, shop, site):
    shop.orders.append("A-1")
    site.pages |= {"/find": FETCHED, "/rows": UNAVAILABLE}
    result = await order(save({"precheck": True}, timeout_s=2))
    assert (result.status, result.written, shop.posts) == ("failure", "none", 0)


CACHE_FIRST = """
    oninstall = () => skipWaiting();
    onactivate = event => event.waitUntil(clients.claim());
    async function rows() {
        const cache = await caches.open('rows');
        if (!await cache.match('/rows')) await cache.add('/rows');
        return cache.match('/rows');
    }
    onfetch = event => { if (event.request.url.endsWith('/rows')) event.respondWith(rows()) };"""
THROUGH_A_WORKER = """
    list.textContent = 'Loading';
    const workers = navigator.serviceWorker;
    workers.register('/worker.js');
    if (!workers.controller) await new Promise(resolve => {
        workers.oncontrollerchange = resolve;
        setTimeout(resolve, 1000);
    });
    const rows = await load('/rows');
    list.textContent = 'No orders found';
    show(rows);"""


@pytest.mark.parametrize("way", ["page", "frame", "fetch", "click", "service worker"])
async def test_a_precheck_in_a_warm_session_reads_no_cache(order, shop, site, warm_session, way):
    def cached(page):
        return lambda request: Reply(page(request), headers={"Cache-Control": "max-age=300"})

    site.pages["/list"] = cached(shop.find)
    site.pages["/rows"] = shop.rows if way == "service worker" else cached(shop.rows)
    site.pages["/worker.js"] = Reply(CACHE_FIRST, headers={"Content-Type": "text/javascript"})
    site.pages["/find"] = {
        "page": cached(shop.find),
        "frame": "<iframe src='/list?number=A-1'></iframe>",
        "fetch": FETCHED,
        "click": "<button onclick=\"location = '/list?number=A-1'\">Search</button>",
        "service worker": grid(THROUGH_A_WORKER),
    }[way]
    commit = save({"precheck": True, "steps": [click("Search")] if way == "click" else []})
    first = await order(commit, surface=warm_session)
    second = await order(commit, surface=warm_session)
    assert (first.status, second.outcome, shop.orders) == ("success", "already_exists", ["A-1"])


async def test_a_list_that_a_script_tag_fails_to_load_allows_no_second_write(
    order, shop, site, lost_reply
):
    site.pages |= {"/find": grid("") + "<script src=/rows?to=show></script>", "/rows": UNAVAILABLE}
    result = await order(save(timeout_s=2), profile={"max_attempts": 2})
    assert (result.status, shop.orders) == ("in_doubt", ["A-1"])


@pytest.mark.parametrize(
    "then",
    ["location = '/list'", "await fetch('/rows'); location = '/login'"],
    ids=["a page", "a call"],
)
async def test_a_login_screen_that_a_later_request_met_allows_no_second_write(
    order, shop, site, then
):
    shop.on_save(f"await {POST}; {then}")
    site.pages |= {
        "/list": redirect("/login"),
        "/rows": Reply("Who?", 401),
        "/login": "Please log in",
        "/find": "No orders found",
    }
    login = {"when": {"text": "Please log in"}, "steps": [click("Enter")]}
    result = await order(profile={"login": login})
    assert (result.status, shop.orders) == ("in_doubt", ["A-1"])


async def test_an_answer_to_encoded_values_is_kept_for_after_a_crash(order, shop, site):
    shop.on_save("await fetch('/encoded', {method: 'POST', body: btoa(number.value)})")
    site.pages["/encoded"] = "Taken"
    kept = []

    def listen(run):
        keep = run.save
        run.save = lambda progress: kept.append(progress) or keep(progress)

    await order(save(timeout_s=3), started=listen)
    first = next(progress for progress in kept if progress.facts)
    # With no words yet, it was saved while the proof was still awaited.
    assert (first.facts.delivery, first.facts.words) == ("accepted", None)


async def test_a_crash_in_a_second_sending_still_says_to_look_for_two_records(order, shop, site):
    site.pages["/find"] = "No orders found"
    intent = Intent(step="save", last=True, reconcilable=True)
    crashed = Progress(pending=intent, unanswered=intent, facts=CommitFacts(delivery="accepted"))
    result = await order(progress=crashed)
    assert (result.status, shop.posts) == ("in_doubt", 0)
    assert "look for two records" in result.error.message
