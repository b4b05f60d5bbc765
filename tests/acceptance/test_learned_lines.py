"""A record with lines is learned from a sample with two, and then takes any number of them."""

import csv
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


@pytest.mark.debian
async def test_rules_learns_sql_ledgers_bill_with_its_lines(
    discover_with, replay_with, browser, monkeypatch, long_form
):
    freight, rent = ("5100--Freight", "40.25", "Van hire"), ("5760--Rent", "310.00", "Garage")
    sample = bill("O'Brien Freight", "S-901", "2026-04-02", freight, rent)
    other = bill("Acme Supply", "S-902", "2026-04-03", rent, freight, rent)
    rows = shipped_bills()[:2]
    with SqlLedger() as ledger:
        monkeypatch.setenv(ledger.password_variable, ledger.password)
        profile = ledger.profile()
        found = await discover_with(
            'Post a bill, until "Add AP Transaction"',
            profile,
            sample,
            other,
            entry=f"{BOOKS}&action=add&type=transaction&js=1",
            harmless=["Update"],
            commit=True,
        )
        assert found.result.status == "success", found.result.error
        results = await run_rows(replay_with, browser, ledger, found.capability, profile, rows, {})
        assert endings(results) == ["success"] * len(rows), results
        assert stored(ledger) == [sample, *rows]
