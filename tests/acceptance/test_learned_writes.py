"""On apps that are not ours: `connect`, one learned write, and a batch on a line that loses some.

No file is edited. `rules` leads the discovery in Django's admin and in Roundup. In the others, a
scripted planner names the items that it is shown.
"""

import pytest

from deskhand.capabilities.loading.load import dump_yaml
from support.apps.dokuwiki import DokuWiki
from support.apps.wagtail import Wagtail
from support.discovery import ScriptedPlanner
from support.learning import connect, endings, posts_a_page, run_rows

pytestmark = pytest.mark.timeout(1800)

WORDS = ("O'Neil & Søn", "Zoë <b>", "Save", "漢字 100%", "plain {name}")
LOSSES = {0: "reply", 1: "request", 7: "reply", 12: "request", 16: "reply"}


@pytest.fixture
def learn_and_run(discover_with, replay_with, browser, tmp_path, monkeypatch):
    async def run(app, login_path, goal, sample, other, rows, is_write=posts_a_page, **options):
        monkeypatch.setenv(app.password_variable, app.password)
        profile = await connect(app, login_path, tmp_path)
        found = await discover_with(goal, profile, sample, other, commit=True, **options)
        assert found.result.status == "success", found.result.error
        print(profile.read_text(), dump_yaml(found.capability))
        assert found.capability.commits[0].reconcile, found.capability.provenance.review
        results = await run_rows(
            replay_with, browser, app, found.capability, profile, rows, LOSSES, is_write=is_write
        )
        for row, result in zip(rows, results, strict=True):
            print(row, result.status, result.message, result.error and result.error.message)
        return results

    return run


def all_but(count, others):
    return [others.get(index, "success") for index in range(count)]


def taken(rows, results):
    return [row for row, result in zip(rows, results, strict=True) if result.status == "success"]


async def test_customers_in_djangos_admin(django_admin, learn_and_run, long_form):
    before = len(django_admin.customers())
    sample = {"name": "Zed Quill", "email": "zed@example.com", "city": "Bern"}
    rows = [
        {"name": f"{WORDS[n % 5]} {n}", "email": f"n{n}@example.com", "city": WORDS[~n % 5]}
        for n in range(20)
    ]
    rows[2]["email"] = rows[9]["email"] = "no@dot"
    rows[5]["name"], rows[14]["name"] = "Ann Lee", "Ann"  # one is there; one is part of two others
    rows = rows[: 20 if long_form else 3]
    goal = 'Add a customer, until "was added successfully"'

    results = await learn_and_run(
        django_admin, "/admin/", goal, sample, {"name": "Yan"}, rows, key=["name"]
    )

    assert endings(results) == all_but(len(rows), {2: "refused", 5: "already_exists", 9: "refused"})
    stored = [{key: row[key] for key in sample} for row in django_admin.customers()[before:]]
    assert stored == [sample, *taken(rows, results)]


@pytest.mark.long
async def test_issues_in_roundup(roundup, learn_and_run):
    sample = {"title": "Printer jams", "priority": "urgent", "note": "Upstairs", "nosy": "admin"}
    priorities = ("critical", "urgent", "bug", "feature", "wish")
    rows = [
        sample
        | {"title": f"{WORDS[n % 5]} {n}", "priority": priorities[n % 5], "note": WORDS[~n % 5]}
        for n in range(20)
    ]
    rows[2]["nosy"] = rows[9]["nosy"] = "nobody"
    rows[3]["nosy"] = "anonymous"  # the list's Creator showed the sample's only by chance
    # Roundup would take a title twice. "Printer" is only a part of another.
    rows[5]["title"], rows[14]["title"] = "Printer jams", "Printer"
    goal = 'Create a new issue, until it says "created"'

    results = await learn_and_run(
        roundup, "/", goal, sample, {"title": "Door"}, rows, key=["title"]
    )

    assert endings(results) == all_but(20, {2: "refused", 5: "already_exists", 9: "refused"})
    wanted = [sample, *taken(rows, results)]
    assert [(i["title"], i["priority"], i["note"]) for i in roundup.issues()] == [
        (row["title"], row["priority"], row["note"]) for row in wanted
    ]


@pytest.mark.long
@pytest.mark.debian
async def test_users_in_dokuwiki(learn_and_run):
    def user(login, name):
        return {
            "user": login,
            "real_name": name,
            "email": f"{login[:1]}@example.com",
            "groups": "staff",
        }

    secret = {"password": "Correct-Horse-9"}
    sample = user("zed", "Zed Quill")
    rows = [
        user(f"clerk.{n}", f"{WORDS[n % 5].replace('<b>', 'B').replace('&', 'and')} {n}")
        for n in range(20)
    ]
    rows[2]["user"], rows[9]["email"] = "zed#", "no address"  # it would store the first as zed
    rows[5], rows[14] = user("admin", "Another"), user("x#y", "Sharp")
    rows[18]["groups"] = "Night Shift"
    goal = 'Add a user, until "User added successfully"'
    script = [
        ("fill", label, {"value": f"{{{name}}}", "row": f"{label}:"})
        for label, name in {
            "User": "user", "Password": "password", "once again": "password",
            "Real Name": "real_name", "Email": "email", "Groups": "groups",
        }.items()
    ]  # fmt: skip

    with DokuWiki() as wiki:
        results = await learn_and_run(
            wiki,
            "/doku.php?do=login",
            goal,
            sample | secret,
            {"user": "yan"},
            [row | secret for row in rows],
            is_write=lambda _, body: b"fn%5Badd%5D" in body,  # its search is a POST too
            key=["user"],
            entry="/doku.php?do=admin&page=usermanager",
            planner=ScriptedPlanner([*script, ("click", "Add")]),
        )
        stored = [tuple(each.values()) for each in wiki.users()[1:]]

    others = {2: "refused", 5: "already_exists", 9: "value_rejected"}
    assert endings(results) == all_but(20, others | {14: "in_doubt", 18: "output_mismatch"})
    rows[14]["user"], rows[18]["groups"] = "x_y", "night_shift"
    assert stored == [
        tuple(r.values()) for n, r in enumerate([sample, *rows], -1) if n not in others
    ]


@pytest.mark.long
async def test_events_in_wagtail(learn_and_run):
    sample = {"title": "Spring fair", "date": "2027-03-20"}
    rows = [
        {"title": f"{WORDS[n % 5]} evening {n}", "date": f"2027-04-{n + 1:02}"} for n in range(20)
    ]
    # A title's slug must be free. The second is part of other titles.
    rows[2]["title"], rows[9]["title"] = "Spring, fair!", "Talk-1"
    rows[5]["title"], rows[14]["title"] = "Talk 2", "Talk"
    script = [
        ("fill", "Title", {"value": "{title}"}),
        ("fill", "Event date", {"value": "{date}"}),
        ("click", "More actions"),
        ("click", "Publish"),
    ]

    with Wagtail(past_events=3) as site:
        results = await learn_and_run(
            site,
            "/admin/",
            'Publish an event, until "created and published"',
            sample,
            {"title": "Autumn market"},
            rows,
            key=["title"],
            entry="/pages/add/events/eventpage/3/",
            planner=ScriptedPlanner(script),
        )
        stored = [(e["title"], e["date"], e["live"]) for e in site.events()[3:]]

    assert endings(results) == all_but(20, {2: "refused", 5: "already_exists", 9: "refused"})
    assert stored == [(row["title"], row["date"], 1) for row in [sample, *taken(rows, results)]]
