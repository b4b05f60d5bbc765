"""Repair follows the old steps, mends the one that broke, and keeps all that they checked."""

import json

import pytest

from deskhand.capabilities.loading.load import parse_capability
from support.discovery import ScriptedPlanner
from support.shapes import NAME, button, fill, form, sees, step

pytestmark = pytest.mark.slow

SOON = {"timeout_s": 0.3}
NEW = step("click", {"role": "link", "name": "New"}, id="new", **sees("New record"))
ENTER = fill("Name", "{name}", id="name")
SAVE = step("click", button("Save"), id="save", commit=True, **sees("Saved"))
PAGES = {"/": "<a href=/new>New</a>", "/new": "<h1>New record</h1>" + form(NAME)}


def capability(*steps, **more):
    given = {"schema_version": 1, "id": "add", "app": "app", "entry": "/", "steps": steps}
    return parse_capability(json.dumps(given | {"inputs": {"name": {}}} | more), "test")


@pytest.mark.parametrize(
    ("broken", "change", "ids"),
    [
        ("name", {"/new": PAGES["/new"].replace("Name", "Full name")}, "new name save"),
        ("save", {"/new": PAGES["/new"].replace("=Save", "=Submit")}, "new name save"),
        ("new", {"/new": PAGES["/new"].replace("New record", "Details")}, "new name save"),
        (
            "new",
            {"/new": "<h1>Terms</h1><button onclick=location='/n'>Continue</button>"}
            | {"/n": PAGES["/new"]},
            "new continue name save",
        ),
    ],
    ids=["a label", "the commit's button", "a heading", "a page in between"],
)
async def test_a_change_is_mended_with_no_write(
    broken, change, ids, site, discover_with, replay_with
):
    site.pages |= PAGES | change
    # Only the wait for what has gone is cut short; a slow machine gets its time in the proof.
    old = capability(
        *({**s, "timeout_s": 2} if s["id"] == broken else s for s in (NEW, ENTER, SAVE))
    )

    found = await discover_with("", site.url, {"name": "Ann Lee"}, {"name": "Bob"}, repair=old)

    assert found.result.status == "success", found.result.error
    mended = found.capability
    assert [s.id for s in mended.steps] == ids.split()
    assert (mended.version, mended.provenance.repair_of, site.saved) == (2, 1, [])
    assert mended.commits[0].expect == old.commits[0].expect
    await replay_with(mended, site.url, {"name": "Cy"}, commit=True)
    assert site.saved == [{"name": "Cy"}]


async def test_a_mended_step_keeps_its_time_and_its_id_in_the_notes(site, discover_with):
    start = "<form method=post action=/new><button>Start new</button></form>"
    site.pages |= PAGES | {"/": "<a href=/a>New</a> <a href=/b>New</a>" + start}
    planner = ScriptedPlanner([("click", "Start new")])
    old = capability(NEW | {"timeout_s": 11}, ENTER, SAVE)

    found = await discover_with("", site.url, {"name": "Ann Lee"}, repair=old, planner=planner)

    first = found.capability.steps[0]
    assert (first.id, first.target[0].name, first.timeout_s) == ("new", "Start new", 11)
    assert found.capability.provenance.review == ("new (no commit) sent POST /new",)


async def test_a_fallback_that_has_taken_over_gives_way_to_a_new_first_locator(site, discover_with):
    site.pages |= PAGES | {"/new": PAGES["/new"].replace("Name", "Called")}
    old = capability(NEW, ENTER | {"target": [{"label": "Name"}, {"css": "[name=name]"}]}, SAVE)

    found = await discover_with("", site.url, {"name": "Ann Lee"}, repair=old)

    assert found.capability.steps[1].target[0].label == "Called"


async def test_a_repair_makes_no_write_and_offers_nothing_for_what_works(site, discover_with):
    site.pages |= PAGES
    whole = await discover_with("", site.url, {"name": "Ann"}, repair=capability(NEW, ENTER, SAVE))
    assert "Nothing needs repair" in whole.result.error.message

    site.pages["/"] = form("")
    planner = ScriptedPlanner([("click", "Save"), ("give_up", None)])
    old = capability(NEW | SOON, ENTER, SAVE)
    found = await discover_with(
        "", site.url, {"name": "Ann"}, repair=old, planner=planner, commit=True
    )

    assert "makes no write" in planner.feedback[0]
    assert (found.capability, site.saved) == (None, [])
