"""What a discovery learns of its record: where it is, what was stored, and what is refused."""

import html
import re
from decimal import ROUND_HALF_UP, Decimal

import pytest

from deskhand.capabilities.loading.load import load_profile
from support.command import deskhand
from support.site import DROP, Reply, redirect

pytestmark = pytest.mark.slow

GOAL = 'Save an order, until "Order saved"'
SAMPLE, OTHER = {"number": "A-1", "amount": "10.50"}, {"number": "B-2"}
FORM = (
    "<form method=post action=/save><label>Number <input name=n></label>"
    "<label>Amount <input name=a></label><button>Save</button></form>"
)
SEARCH = "<form><label>Search <input name=q></label><button>Search</button></form>"
PAGE = 3


@pytest.fixture
def shop(site):
    """It stores `x#y` as `x_y`, rounds amounts, takes a number twice, and lists three a page."""
    site.orders = [(f"Z-{n}", "1.00") for n in range(4)]
    site.search, site.drops, site.reply = "", [], "<h1>Order saved</h1><a href=/orders>Orders</a>"

    def save(request):
        number = request.form["n"].replace("#", "_")
        amount = Decimal(request.form["a"]).quantize(Decimal("0.01"), ROUND_HALF_UP)
        if amount < 0:
            return f"<p class=form-error>The amount must be positive.</p>{FORM}"
        site.orders.append((number, str(amount)))
        return site.drops.pop() if site.drops else site.reply or redirect(f"/orders/{number}")

    def orders(request):
        wanted, page = request.form.get("q", ""), int(request.form.get("page", 1))
        found = [order for order in site.orders if wanted in order[0]]
        rows = "".join(
            f"<tr><td>{html.escape(n)}<td>{a}" for n, a in found[: page * PAGE][(page - 1) * PAGE :]
        )
        more = f"<a href='?q={wanted}&page={page + 1}'>Next</a>" * (len(found) > page * PAGE)
        return f"{site.search}<table><tr><th>Number<th>Amount{rows}</table><p>{more}</p>"

    site.pages |= {"/": FORM, "/save": save, "/orders": orders}
    return site


@pytest.fixture
def learn(shop, discover_with, replay_with):
    async def learn(sample=SAMPLE):
        found = await discover_with(GOAL, shop.url, sample, OTHER, key=["number"], commit=True)
        assert found.result.status == "success", found.result.error
        assert found.capability.commits[0].reconcile, found.capability.provenance.review

        def run(number, amount="2.00"):
            inputs = {"number": number, "amount": amount}
            return replay_with(found.capability, shop.url, inputs, commit=True)

        return found.capability, run

    return learn


async def test_a_list_with_no_search_is_gone_through_to_its_last_page(shop, learn):
    _, run = await learn()
    shop.orders += [(f"Y-{n}", "1.00") for n in range(3)]
    shop.drops.append(DROP)

    assert (await run("C-3")).status == "success"
    assert (await run("Y-1", "1.00")).outcome == "already_exists"
    assert [form["n"] for form in shop.saved] == ["A-1", "C-3"]


async def test_a_record_on_a_searchs_second_page_is_not_taken_for_absent(shop, learn):
    shop.search = SEARCH
    _, run = await learn()
    shop.orders += [(number, "2.00") for number in ("K-10", "K-11", "K-12", "K-1", "M-10")]

    assert (await run("K-1")).written == "none"
    assert (await run("M-1")).status == "success"
    assert [form["n"] for form in shop.saved] == ["A-1", "M-1"]


async def test_a_value_that_the_app_changes_is_never_a_plain_success(shop, learn):
    shop.search = SEARCH

    capability, run = await learn({"number": "A#1", "amount": "10.005"})
    rounded, renamed, kept = await run("C-3", "1.005"), await run("D#4"), await run("E-5", "7.5")

    review = "\n".join(capability.provenance.review)
    assert re.findall(r'stored (\w+) as "(.*?)"', review) == [
        ("number", "A_1"),
        ("amount", "10.01"),
    ]
    assert (rounded.error.code, rounded.error.observed, rounded.written) == (
        "output_mismatch",
        "1.01",
        "all",
    )
    assert (renamed.status, kept.status) == ("in_doubt", "success")
    assert [number for number, _ in shop.orders[4:]] == ["A_1", "C-3", "D_4", "E-5"]


@pytest.mark.long
async def test_a_receipt_at_the_keys_own_address_is_a_reconcile(shop, learn):
    def receipt(request):
        amount = dict(shop.orders).get(number := request.path.rpartition("/")[2])
        facts = f"<dl><dt>Number<dd>{number}<dt>Amount<dd>{amount}</dl>"
        return (
            f"<h1>Order saved</h1>{facts}" if amount else Reply("<p>Unbekannter Auftrag</p>", 404)
        )

    shop.reply = None
    shop.pages |= {f"/orders/{number}": receipt for number in ("A-1", "B-2", "C-3")}
    capability, run = await learn()
    shop.drops.append(DROP)

    result = await run("C-3")

    assert capability.commits[0].reconcile.entry == "/orders/{number}"
    assert (result.status, result.outputs["stored_amount"]) == ("success", "2.00")
    assert [form["n"] for form in shop.saved] == ["A-1", "C-3"]


def test_an_outcome_that_answers_the_commit_is_learned_with_the_profiles_refusal(
    shop, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    profile = tmp_path / "app.yaml"
    profile.write_text(f"# Ours.\nschema_version: 1\napp: shop\nbase_url: {shop.url}")
    given = ["-i", "number=A-1", "-i", "amount=10.50", "--app", profile, "--commit", "--json"]
    more = ["--prove", "number=B-2", "--outcome", "negative:amount=-1", "--out", "order.yaml"]

    reply = deskhand("discover", "--goal", GOAL, *given, *more)

    assert (reply.code, shop.orders[4:]) == (0, [("A-1", "10.50")]), reply.out
    assert [locator.css for locator in load_profile(profile).refusal] == [".form-error"]
    assert profile.read_text().startswith("# Ours.\n")
    ran = deskhand("run", "order.yaml", *given[4:], "-i", "number=C-3", "-i", "amount=-5").json
    assert (ran["outcome"], ran["written"]) == ("negative", "none")
