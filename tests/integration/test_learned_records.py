"""What a discovery learns of its record: where it is, what was stored, and what is refused."""

import html
import re
from decimal import ROUND_HALF_UP, Decimal

import pytest

from deskhand.capabilities.loading.load import load_profile
from deskhand.jobs.discovery.job import Discovery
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
    profile.write_text(f"# Ours.\nschema_version: 1\napp: shop\nbase_url: {shop.url}\nsettle_s: 1")
    given = ["-i", "number=A-1", "-i", "amount=10.50", "--app", profile, "--commit", "--json"]
    more = ["--prove", "number=B-2", "--outcome", "negative:amount=-1", "--out", "order.yaml"]

    reply = deskhand("discover", "--goal", GOAL, *given, *more, "--key", "number")

    assert (reply.code, shop.orders[4:]) == (0, [("A-1", "10.50")]), reply.out
    assert [locator.css for locator in load_profile(profile).refusal] == [".form-error"]
    assert profile.read_text().startswith("# Ours.\n")
    ran = deskhand("run", "order.yaml", *given[4:], "-i", "number=C-3", "-i", "amount=-5").json
    assert (ran["outcome"], ran["written"]) == ("negative", "none")


def answering_negative_amounts(shop, answer):
    save = shop.pages["/save"]
    shop.pages["/save"] = lambda r: answer(r) if r.form["a"].startswith("-") else save(r)


@pytest.fixture
def learn_negative(shop, discover_with):
    async def learn(settle_s=1, outcomes=None, **more):
        profile = {"base_url": shop.url, "settle_s": settle_s}
        outcomes = outcomes or {"negative": {"amount": "-1"}}
        found = await discover_with(
            GOAL, profile, SAMPLE, OTHER, outcomes=outcomes, commit=True, **more
        )
        assert found.result.status == "success", found.result.error
        return list(found.capability.outcomes), "\n".join(found.capability.provenance.review)

    return learn


async def test_words_that_come_with_a_write_are_not_learned_as_a_refusal(shop, learn_negative):
    def credit(request):
        shop.orders.append((request.form["n"], request.form["a"]))
        return "<p role=alert>Booked as a credit note.</p>"

    answering_negative_amounts(shop, credit)
    outcomes, review = await learn_negative()

    assert (outcomes, shop.orders[-1]) == ([], ("B-2", "-1"))
    assert "can't be known whether it wrote" in review


async def test_a_slow_apps_first_words_are_not_learned_as_a_refusal(shop, learn_negative):
    def credit(_):
        shop.orders.append(("B-2", "-1"))
        return "<h1>Order saved</h1>"

    later = "<script>setTimeout(() => document.forms[0].submit(), 4000)</script>"
    checking = f"<p role=alert>Checking the order.</p><form method=post action=/go></form>{later}"
    shop.pages["/go"] = credit
    answering_negative_amounts(shop, lambda _: checking)
    two = {"negative": {"amount": "-1"}, "very_negative": {"amount": "-99"}}
    outcomes, review = await learn_negative(60, two, key=["number"])

    assert (outcomes, shop.orders[5:]) == ([], [("B-2", "-1")])
    assert "accepted its inputs" in review
    assert "-99" not in [form.get("a") for form in shop.saved]  # its key is now taken


async def test_a_4xx_is_a_refusal_and_a_second_proof_does_not_ask_for_it_again(
    shop, learn_negative, monkeypatch
):
    prove = Discovery._prove

    async def twice(self, trail):  # as when a teacher presses "Prove it" again
        await prove(self, trail)
        await prove(self, trail)

    monkeypatch.setattr(Discovery, "_prove", twice)
    refusal = Reply(f"<p class=form-error>The amount must be positive.</p>{FORM}", 422)
    answering_negative_amounts(shop, lambda _: refusal)

    assert (await learn_negative(settle_s=3600))[0] == ["negative"]
    assert [form["a"] for form in shop.saved] == ["10.50", "-1"]


async def test_a_key_that_also_stands_in_another_column_is_told_from_it(
    site, discover_with, replay_with
):
    firms = [("Acme", "Oslo"), ("Borg", "Oslo"), ("Cato", "Rome")]

    def save(request):
        firms.append((request.form["n"], request.form["c"]))
        return "<h1>Firm saved</h1><a href=/firms>Firms</a>"

    site.pages |= {
        "/": FORM.replace("Number", "Name").replace("Amount <input name=a", "City <input name=c"),
        "/save": save,
        "/firms": lambda _: (
            "<table><tr><th>Name<th>City"
            + "".join(f"<tr><td>{name}<td>{city}" for name, city in firms)
        ),
    }
    goal, sample = 'Save a firm, until "Firm saved"', {"name": "Dahl", "city": "Bergen"}
    found = await discover_with(goal, site.url, sample, {"name": "Eide"}, key=["name"], commit=True)

    def run():
        inputs = {"name": "Oslo", "city": "Bern"}
        return replay_with(found.capability, site.url, inputs, commit=True)

    first, again = await run(), await run()

    assert (first.status, first.outputs.get("stored_city")) == ("success", "Bern"), first.error
    assert (again.outcome, firms[4:]) == ("already_exists", [("Oslo", "Bern")])


@pytest.mark.parametrize(
    ("rows", "is_found"),
    [
        ("<th>Name<th>City<tr><td>Acme<td>Oslo", False),
        ("<th>City<th>Name<tr><td>Acme<td><a href=/>OSLO</a>", True),
        ("<th>Firm<th>City<tr><td>Acme<td>Oslo", True),
        ("<th>Group<th>Name<th>City<tr><td rowspan=2>A<td>Acme<td>Rome<tr><td>Oslo<td>Bern", True),
        ("<th>Group<th>Name<th>City<tr><td colspan=2>Oslo<td>Bern", True),
    ],
)
async def test_a_column_rules_out_only_cells_that_surely_stand_in_another(
    site, replay_with, rows, is_found
):
    site.pages["/"] = f"<table><tr>{rows}</table>"
    expect = {"visible" if is_found else "hidden": {"text": "Oslo"}, "column": "Name"}
    result = await replay_with(
        {"steps": [{"id": "w", "action": "wait", "expect": expect}]}, site.url
    )
    assert result.status == "success", result.error
