"""A record with lines is learned from a sample with two, and then takes any number of them."""

import csv
import re
from datetime import date
from decimal import Decimal
from itertools import groupby

import pytest

from support.apps.sql_ledger import SqlLedger
from support.learning import endings, run_rows

pytestmark = pytest.mark.timeout(1800)

BOOKS = "/ap.pl?login=admin@books&path=bin/mozilla"


def shipped_bills():
    with (SqlLedger.folder / "bills.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    heads = groupby(rows, lambda row: (row["vendor"], row["number"], row["date"]))
    return [
        bill(*head, *((r["account"], r["amount"], r["memo"]) for r in own)) for head, own in heads
    ]


def bill(vendor, number, date, *lines):
    items = [dict(zip(("account", "amount", "description"), line, strict=True)) for line in lines]
    return {"vendor": vendor, "invoice_number": number, "invoice_date": date, "lines": items}


def stored(ledger):
    """The app's bills, as inputs. Each one's total is the sum of its lines."""
    bills = ledger.bills()
    assert all(Decimal(b["total"]) == sum(Decimal(n["amount"]) for n in b["lines"]) for b in bills)
    return [
        bill(b["vendor"], b["number"], b["date"], *(line.values() for line in b["lines"]))
        for b in bills
    ]


def is_post(_request, body):
    """Update sends the same form to the same address."""
    return re.search(rb'action(=|"\s+)Post\b', body) is not None


@pytest.mark.long
@pytest.mark.debian
async def test_rules_learns_sql_ledgers_bill_and_twenty_rows_leave_exact_records(
    discover_with, replay_with, browser, monkeypatch
):
    freight, rent = ("5100--Freight", "40.25", "Van hire"), ("5760--Rent", "310.00", "Garage")
    sample = bill("O'Brien Freight", "S-901", "2026-04-02", freight, rent)
    other = bill("Acme Supply", "S-902", "2026-04-03", rent, freight, rent)
    rows = shipped_bills()
    rows[3] = bill("Acme Supply", "LATE-1", "2025-06-01", rent)
    rows[8] = bill("Nobody Ltd", "N-1", "2026-04-04", rent)
    rows[11] = bill("Acme Supply", "N-2", "2026-04-04", rent, ("9999--None", "1.00", "Lost"))
    rows[14] = rows[1]
    losses = {1: "reply", 2: "request", 9: "reply", 16: "request", 18: "reply"}
    with SqlLedger() as ledger:
        monkeypatch.setenv(ledger.password_variable, ledger.password)
        ledger.close_books(date(2025, 12, 31))
        profile = ledger.profile()
        found = await discover_with(
            'Post a bill, until "Add AP Transaction"',
            profile,
            sample,
            other,
            entry=f"{BOOKS}&action=add&type=transaction&js=1",
            search={"entry": f"{BOOKS}&action=search&nextsub=transactions"},
            key=["vendor", "invoice_number"],
            harmless=["Update"],
            commit=True,
        )
        assert found.result.status == "success", found.result.error
        learned = found.capability
        assert learned.commits[0].reconcile, learned.provenance.review
        results = await run_rows(
            replay_with, browser, ledger, learned, profile, rows, losses, is_write=is_post
        )
        bills = stored(ledger)

    refused = {3: "refused", 8: "value_rejected", 11: "value_rejected", 14: "already_exists"}
    assert endings(results) == [refused.get(index, "success") for index in range(20)], [
        r.error and r.error.message for r in results
    ]
    assert bills == [sample, *(row for index, row in enumerate(rows) if index not in refused)]


async def test_rules_learns_djangos_inline_lines(django_admin, discover_with, replay_with):
    def order(reference, *lines):
        items = [dict(zip(("product", "quantity", "price"), one, strict=True)) for one in lines]
        head = {"customer": "3", "due": "2026-05-01", "shipping": "Courier"}
        return {"reference": reference, **head, "lines": items}

    bolt, nut, cog = ("Bolt", 12, "0.40"), ("Nut", 12, "0.15"), ('Cog 5"', 1, "18.00")
    orders = [order("R-100", bolt, nut), order("R-200", cog), order("R-300", nut, cog, bolt)]
    goal, profile = 'Save an order, until "was added successfully"', django_admin.profile()

    found = await discover_with(
        goal, profile, orders[0], orders[1], entry="/admin/shop/order/add/", commit=True
    )
    assert found.result.status == "success", found.result.error
    result = await replay_with(found.capability, profile, orders[2])

    assert result.status == "success", result.error
    assert [(one["reference"], one["lines"]) for one in django_admin.orders()] == [
        (one["reference"], one["lines"]) for one in (orders[0], orders[2])
    ]
