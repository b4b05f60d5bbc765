"""`deskhand discover --key` learns the reconcile. The app counts the writes."""

import html

import pytest

from deskhand.capabilities.loading.load import load_capability
from support.command import deskhand
from support.site import DROP

pytestmark = pytest.mark.slow

MENU = "<a href=/orders>Orders</a> <a href=/purge>Delete all orders</a>"
SEARCH = "<form method={}><label>Search <input name=q></label><button>Search</button></form>"


@pytest.fixture
def shop(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    site.orders, site.filters, site.method, site.drops = ["Z-9"], True, "get", []

    def save(request):
        site.orders.append(request.form["n"])
        return site.drops.pop() if site.drops else f"<h1>Order saved</h1>{MENU}"

    def orders(request):
        wanted = request.form.get("q", "")
        found = [n for n in site.orders if wanted in n or not site.filters]
        rows = "".join(f"<tr><td>{html.escape(n)}<td>open" for n in found)
        table = f"<table><tr><th>Number<th>State{rows}</table>" if found else "<p>No orders</p>"
        return f"{SEARCH.format(site.method)}<p>Results for <b>{html.escape(wanted)}</b></p>{table}"

    field = "<label>Number <input name=n></label>"
    site.pages["/"] = f"<form method=post action=/save>{field}<button>Save</button></form>"
    site.pages |= {"/save": save, "/orders": orders}
    return site


def discover(shop, *more):
    goal = ["--goal", 'Save an order, until "Order saved"', "--base-url", shop.url]
    given = ["-i", "number=A-1", "--commit", "--out", "order.yaml", "--json", "--key", "number"]
    return deskhand("discover", *goal, *given, *(more or ("--prove", "number=B-2")))


@pytest.mark.parametrize("method", ["get", "post"])
def test_a_lost_reply_is_settled_by_the_learned_reconcile(shop, method):
    shop.method = method

    reply = discover(shop)

    assert (reply.code, shop.orders, shop.received("/purge")) == (0, ["Z-9", "A-1"], []), reply.out
    assert load_capability("order.yaml").key == ("number",)
    shop.drops.append(DROP)
    run = ["run", "order.yaml", "--base-url", shop.url, "--commit", "--json", "-i", "number=C&3"]
    assert deskhand(*run).json["status"] == "success"
    assert deskhand(*run).json["outcome"] == "already_exists"
    assert shop.orders == ["Z-9", "A-1", "C&3"]


def test_with_no_search_or_list_the_review_says_that_a_crash_leaves_doubt(shop):
    del shop.pages["/orders"]

    reply = discover(shop)

    assert load_capability("order.yaml").commits[0].reconcile is None
    assert any("leaves the run in doubt" in line for line in reply.json["review"])


def test_a_proof_with_the_samples_key_is_refused_before_anything_is_written(shop):
    reply = discover(shop, "-i", "note=a", "--prove", "note=b")
    assert (reply.code, shop.requests) == (2, [])
    assert "--prove number=VALUE" in reply.err
