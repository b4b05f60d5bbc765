"""The shapes that replay gets through are also seen by discovery, and followed in a recording."""

import pytest

from deskhand.surfaces.protocol import Scope
from support.discovery import ScriptedPlanner
from support.shapes import SHAPES, form
from support.site import Reply

pytestmark = pytest.mark.slow


def long_only(*names):
    return [pytest.param(name, marks=pytest.mark.long) for name in names]


ONE_OF_EACH_KIND = [
    "a click in one frame of a frameset loads another",
    "a lookup pop-up fills its opener and closes",
    "open shadow roots and slots",
    "a declared confirm is accepted",
    "a select posts back and rebuilds the form",
    "a rich-text editor in a frame, in place of a textarea",
    "Ann Lee after Ann Leeds",
    *long_only("a cross-origin frame below the fold", "a prompt gets its value", "a hover menu"),
]
OBSERVED = ONE_OF_EACH_KIND + long_only(
    "twin forms told apart by frame",
    "a link opens a tab",
    "a scripted select with roles",
    "a hidden select behind a widget",
    "a rich-text editor",
    "ids change on every load",
    "labels in every old layout",
)
RECORDED = ONE_OF_EACH_KIND + long_only(
    "checkboxes and radio buttons named by the words after them"
)


def serve(shape, site, other_site):
    def served(page):
        def answer(request):
            reply = page(request) if callable(page) else page
            return reply.replace("OTHER", other_site.url) if isinstance(reply, str) else reply

        return answer

    for each in (site, other_site):
        each.pages |= {path: served(page) for path, page in shape.pages.items()}
    return {"base_url": site.url, "policy": {"origins": [other_site.url]}}


def goal_of(shape):
    rows = [step["row"] for step in shape.steps if "row" in step]
    return f'Do it {" ".join(rows)}, until "Saved"'


async def assert_it_replays(found, shape, profile, sites, replay_with):
    assert found.result.status == "success", found.result.error
    assert [saved for site in sites for saved in site.saved][:1] == [shape.saved]
    for site in sites:
        site.requests.clear()
    result = await replay_with(found.capability, profile, commit=True)
    assert result.status == "success", result.error
    assert [saved for site in sites for saved in site.saved] == [shape.saved]


@pytest.mark.parametrize("name", OBSERVED)
async def test_a_planner_finds_each_shape_in_the_observation(
    name, site, other_site, discover_with, replay_with
):
    shape, script = SHAPES[name], []
    for step in shape.steps:
        locator, dialog = step.get("target", [{}])[0], step.get("dialog", {})
        more = {key: step[key] for key in ("value", "row", "frame", "output") if key in step}
        more |= {"dialog": dialog.get("answer"), "dialog_value": dialog.get("value")}
        called = locator.get("name") or locator.get("label") or locator.get("text")
        script.append((step["action"], called, more))
    profile = serve(shape, site, other_site)

    found = await discover_with(
        goal_of(shape), profile, planner=ScriptedPlanner(script), commit=True
    )

    await assert_it_replays(found, shape, profile, (site, other_site), replay_with)


@pytest.mark.parametrize("name", RECORDED)
async def test_a_recording_follows_a_person_through_each_shape(
    name, site, other_site, discover_with, replay_with
):
    shape = SHAPES[name]

    async def person(hands):
        for step in shape.steps:
            locator, scope = step["target"][0], Scope(step.get("row"), step.get("frame"))
            if step["action"] == "fill":
                await hands.fill(locator["label"], step["value"], scope)
            elif step["action"] == "select":
                await hands.choose(locator["label"], step["value"])
            elif step["action"] == "hover":
                await hands.point("move", locator, scope)
            else:
                await hands.point("click", locator, scope)
            if dialog := step.get("dialog"):
                await hands.answer(dialog["answer"] == "accept", dialog.get("value", ""))

    profile = serve(shape, site, other_site)

    found = await discover_with(goal_of(shape), profile, person=person, mode="record", commit=True)

    await assert_it_replays(found, shape, profile, (site, other_site), replay_with)


@pytest.mark.parametrize("leader", ["planner", "person"])
async def test_files_go_up_and_come_down(leader, site, tmp_path, discover_with, replay_with):
    site.pages["/"] = "<a href=/terms download>Terms</a>" + form(
        "<label>Scan <input type=file name=scan></label>", "enctype=multipart/form-data"
    )
    site.pages["/terms"] = Reply(b"%PDF", headers={"Content-Type": "application/pdf"})
    for name in "abc":
        (tmp_path / f"{name}.txt").write_text(name)
    script = [
        ("download", "Terms", {"output": "file"}),
        ("upload", "Scan", {"value": "{scan}"}),
        ("click", "Save"),
    ]

    async def person(hands):
        await hands.click("Terms")
        await hands.point("click", {"label": "Scan"})
        await hands.click("Save")

    leads = {"planner": ScriptedPlanner(script)}
    if leader == "person":
        leads = {"person": person, "mode": "record"}
    samples = ({"scan": str(tmp_path / "a.txt")}, {"scan": str(tmp_path / "b.txt")})
    found = await discover_with(
        'Send it, until "Saved"', site.url, *samples, types={"scan": "file"}, commit=True, **leads
    )

    assert found.result.status == "success", found.result.error
    inputs = {"scan": str(tmp_path / "c.txt")}
    result = await replay_with(found.capability, site.url, inputs, commit=True)
    assert result.outputs["file"]["base64"] == "JVBERg=="
    assert [sent.files["scan"] for sent in site.received()] == [("a.txt", b"a"), ("c.txt", b"c")]
