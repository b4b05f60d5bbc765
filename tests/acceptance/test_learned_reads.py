"""A list of several pages is learned on five apps that are not ours, with no file edited, and a
replay gives what the app's own records hold."""

import pytest

from support.apps.dokuwiki import DokuWiki
from support.apps.sql_ledger import SqlLedger
from support.apps.wagtail import Wagtail
from support.discovery import ScriptedPlanner
from support.learning import connect

pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def learn(discover_with, replay_with, monkeypatch, tmp_path):
    """`read = await learn(app, ...)`, and then `await read()` gives the list of a fresh replay."""

    async def learned(app, login, goal, entry, output, profile=None, **more):
        monkeypatch.setenv(app.password_variable, app.password)
        profile = profile or await connect(app, login, tmp_path)
        found = await discover_with(goal, profile, entry=entry, outputs=[output], **more)
        assert found.result.status == "success", found.result.error
        assert found.capability.provenance.proof == "replay"

        async def read():
            result = await replay_with(found.capability, profile)
            assert result.status == "success", result.error
            return result.outputs[output]

        return read

    return learned


def add_users(wiki, numbers):
    for number in numbers:
        wiki.add_user(f"old{number}", f"Old Hand {number}", f"old{number}@example.test")


@pytest.mark.debian
async def test_rules_learns_all_of_dokuwikis_users(learn):
    entry = "/doku.php?do=admin&page=usermanager"
    with DokuWiki() as wiki:
        add_users(wiki, range(29))
        read = await learn(wiki, entry, 'Read the users at "User List"', entry, "users")
        add_users(wiki, range(29, 44))

        listed = [(user["user"], user["real_name"], user["email"]) for user in await read()]

        assert sorted(listed) == sorted((u["login"], u["name"], u["mail"]) for u in wiki.users())


@pytest.mark.long
async def test_rules_learns_djangos_customers_on_one_page_and_later_reads_three(
    learn, django_admin
):
    goal = 'Read the customers at "Select customer to change"'
    read = await learn(django_admin, "/admin/", goal, "/", "customers")
    django_admin.query(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 230)"
        " INSERT INTO shop_customer (name, email, city)"
        " SELECT 'Buyer ' || i, 'b' || i || '@example.test', 'Bern' FROM n"
    )

    listed = [(one["name"], one["email"]) for one in await read()]

    assert sorted(listed) == sorted((c["name"], c["email"]) for c in django_admin.customers())


@pytest.mark.long
async def test_rules_learns_roundups_issues_without_their_group_headings(learn, roundup):
    roundup.query(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 120)"
        " INSERT INTO _issue (id, _title, _priority, _status, _creator, _actor, _creation,"
        " _activity, __retired__) SELECT i, 'Fault ' || i, 1 + i % 4, 1, 1, 1,"
        " '20260101000000.000', printf('20260101%02d%02d00.000', i / 60, i % 60), 0 FROM n"
    )
    read = await learn(roundup, "/", 'Read the issues at "List of issues"', "/", "issues")

    listed = [(int(issue["id"]), issue["title"]) for issue in await read()]

    assert sorted(listed) == [(issue["id"], issue["title"]) for issue in roundup.issues()]
    assert len(listed) == 120


@pytest.mark.long
async def test_rules_learns_wagtails_pages_under_a_header_that_counts_them(learn):
    with Wagtail(past_events=110) as wagtail:
        entry = "/pages/3/?ordering=title"
        read = await learn(wagtail, "/admin/", 'Read the events at "Events"', entry, "events")

        listed = [event["title"] for event in await read()]

        assert sorted(listed) == sorted(event["title"] for event in wagtail.events())


@pytest.mark.long
@pytest.mark.debian
async def test_a_scripted_planner_learns_sql_ledgers_report_without_its_total(learn):
    """SQL-Ledger has no pager: a report is one page, however long."""
    entry = "/ap.pl?login=admin@books&path=bin/mozilla&action=search&nextsub=transactions"
    planner = ScriptedPlanner([("click", "Continue"), ("read", "table", {"output": "bills"})])
    with SqlLedger() as ledger:
        ledger.add_bills(60)
        goal = 'Read the open bills at "AP Transactions"'
        read = await learn(ledger, None, goal, entry, "bills", ledger.profile(), planner=planner)

        listed = [(bill["invoice"], bill["vendor"], bill["total"]) for bill in await read()]

        assert sorted(listed) == sorted(
            (b["number"], b["vendor"], b["total"]) for b in ledger.bills()
        )
        assert len(listed) == 60
