"""Three more real apps: an example writes rows to each, and another reads a list of several pages.
The apps' own records agree with both."""

import csv
import html
import re
from decimal import Decimal
from itertools import groupby

import pytest

from deskhand.capabilities.loading.load import load_capability, load_profile
from deskhand.capabilities.secrets import Secrets
from support.apps.dokuwiki import DokuWiki
from support.apps.sql_ledger import SqlLedger
from support.apps.wagtail import Wagtail

pytestmark = pytest.mark.timeout(900)


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return [{key: cell for key, cell in row.items() if cell} for row in csv.DictReader(file)]


@pytest.fixture
def some(long_form):
    def of(rows):
        assert len(rows) == 20
        return rows if long_form else rows[:4]

    return of


@pytest.fixture
async def session_with(browser, replay_with):
    """`run = await session_with(app)` replays in one warm session, as a worker does."""
    sessions = []

    async def start(app):
        profile = load_profile(app.profile())
        sessions.append(await browser.open_session(profile, Secrets(profile, environ=app.env)))

        async def run(name, inputs=None, outcome=None):
            capability = load_capability(app.capability(name))
            result = await replay_with(
                capability, profile, inputs, env=app.env, surface=sessions[-1]
            )
            status = "business_outcome" if outcome else "success"
            assert (result.status, result.outcome) == (status, outcome), (inputs, result.error)
            return result

        return run

    yield start
    for session in sessions:
        await session.close()


@pytest.mark.debian
async def test_dokuwiki_holds_the_users_and_lists_them_all(session_with, some):
    rows = some(read_rows(DokuWiki.folder / "users.csv"))
    with DokuWiki() as wiki:
        for number in range(41):
            wiki.add_user(f"old{number}", f"Old Hand {number}", f"old{number}@example.test")
        before, run = wiki.users(), await session_with(wiki)
        for row in rows:
            await run("add-user", row)
        await run("add-user", rows[0], "already_exists")
        listed = (await run("list-users")).outputs["users"]
        users = wiki.users()
    assert users == before + [
        {"groups": "user", **{k: v for k, v in row.items() if k != "password"}} for row in rows
    ]
    assert len(listed) == len(users)
    assert {user["login"]: user for user in listed} == {
        user["login"]: {**user, "groups": user["groups"].replace(",", ", ")} for user in users
    }


@pytest.mark.long
@pytest.mark.debian
async def test_sql_ledger_holds_the_bills_and_lists_them_without_totals(session_with, some):
    head, line = ("vendor", "number", "date"), ("account", "amount", "memo")
    groups = groupby(read_rows(SqlLedger.folder / "bills.csv"), lambda r: {k: r[k] for k in head})
    rows = some([{**bill, "lines": [{k: r[k] for k in line} for r in rs]} for bill, rs in groups])
    periods = [{"first": f"2026-0{month}-01", "last": f"2026-0{month}-28"} for month in (1, 2, 3)]
    with SqlLedger() as ledger:
        run = await session_with(ledger)
        for row in rows:
            await run("post-bill", row)
        await run("post-bill", rows[0], "already_exists")
        report = await run("list-bills", {"periods": periods})
        bills = ledger.bills()
    assert bills == [
        {**row, "total": str(sum(Decimal(each["amount"]) for each in row["lines"]))} for row in rows
    ]
    assert {bill["number"]: bill for bill in report.outputs["bills"]} == {
        bill["number"]: {key: bill[key] for key in (*head, "total")} for bill in bills
    }
    assert len(report.outputs["bills"]) == len(bills)
    assert "as a total" in report.message


@pytest.mark.long
async def test_wagtail_holds_the_events_and_lists_those_that_are_live(session_with, some):
    rows = some(read_rows(Wagtail.folder / "events.csv"))
    with Wagtail(past_events=70) as wagtail:
        run = await session_with(wagtail)
        for row in rows:
            await run("publish-event", row)
        await run("publish-event", rows[0], "already_exists")
        listed = (await run("list-events")).outputs["events"]
        events = wagtail.events()
    for event, row in zip(events[70:], rows, strict=True):
        assert "<li" not in event["body"]
        text = html.unescape(re.sub("<.*?>", "", event["body"]))
        assert {**event, "body": text} == {"id": event["id"], "live": 1, "body": "", **row}
    live = [event["title"] for event in events if event["live"]]
    assert sorted(event["title"] for event in listed) == sorted(live)
