"""A look that also answers for later steps saves round trips, and changes no run's result."""

import asyncio

from deskhand.jobs.replay.steps.act import Actor
from deskhand.surfaces.browser.page.query import PageQuery
from support.steps import click, form, read

OUTPUTS = {"first": {"type": "string"}, "second": {"type": "string"}}
RECORD = "Found <label>First <input value=1></label><label>Second <input id=second value=2></label>"
READING = {
    "outputs": OUTPUTS,
    "steps": [click("Find", "Found"), read("First", "first"), read("Second", "second")],
}


async def test_a_check_and_the_reads_after_it_are_one_look(replay_with, site, monkeypatch):
    monkeypatch.setattr("deskhand.jobs.replay.screen.prefetch._FRESH_S", 60)
    looked_at, look = [], PageQuery.look

    async def counted(self, texts, finds):
        view = await look(self, texts, finds)
        looked_at.append(view.url if view.settled else "")
        return view

    monkeypatch.setattr(PageQuery, "look", counted)
    site.pages |= {"/": form("/record", "Find"), "/record": RECORD}
    result = await replay_with(READING, site.url)
    assert result.outputs == {"first": "1", "second": "2"}
    assert looked_at.count(f"{site.url}/record") == 1


async def test_an_old_answer_is_not_used(replay_with, site, monkeypatch):
    perform = Actor.perform

    async def slowly(self, step, later=()):
        if step.id == "read-second":
            site.closing.set()
            while not site.received("/changed"):
                await asyncio.sleep(0.05)
        return await perform(self, step, later)

    monkeypatch.setattr(Actor, "perform", slowly)
    site.pages |= {
        "/": form("/record", "Find"),
        "/record": RECORD + "<script>const push = new EventSource('/push'); push.onerror = () => "
        "{ push.close(); second.value = 3; fetch('/changed') }</script>",
        "/push": site.never,
    }
    result = await replay_with(READING, site.url)
    assert result.outputs == {"first": "1", "second": "3"}


async def test_a_later_target_out_of_view_is_reached(replay_with, site):
    far = "Found <div style='height:4000px'></div>" + form("/save", "Save")
    site.pages |= {"/": form("/record", "Find"), "/record": far}
    result = await replay_with(
        {"steps": [click("Find", "Found"), click("Save", "Saved")]}, site.url
    )
    assert (result.status, len(site.saved)) == ("success", 1)


async def test_a_later_steps_bad_selector_is_that_steps_fault(replay_with, site):
    site.pages |= {"/": form("/record", "Find"), "/record": RECORD}
    broken = {**click("Save"), "target": [{"css": "button:no-such"}]}
    result = await replay_with({"steps": [click("Find", "Found"), broken]}, site.url)
    assert (result.error.code, result.error.step) == ("target_not_found", "save")
