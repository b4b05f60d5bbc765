"""A right click, a drag and the wheel, from a scripted planner or person, and in the live view."""

import pytest

from deskhand.capabilities.runs.live_view import OperatorInput
from support.discovery import ScriptedPlanner
from support.shapes import form

pytestmark = pytest.mark.slow

BOARD = form(
    "<input type=hidden name=did id=did>"
    "<p draggable=true ondragstart=\"event.dataTransfer.setData('text', 'moved')\">Card</p>"
    "<p id=done ondragover='event.preventDefault()' ondrop=\"event.preventDefault(); "
    "did.value += event.dataTransfer.getData('text'); this.after('Card is done')\">Done</p>"
    "<p oncontextmenu=\"did.value += ' menu'; this.after('Menu is open'); return false\">Report</p>"
    "<div style='height:60px;overflow:auto' onscroll=\"this.onscroll = null; did.value += ' more'; "
    "this.insertAdjacentHTML('beforeend', '<p>Older')\"><p>Latest</p><p style=height:300px></div>"
)
DONE = {"did": "moved menu more"}


class Planner(ScriptedPlanner):
    async def decide(self, prompt):
        if not self.prompts:
            done = next(item.ref for item in prompt.items if item.value == "Done")
            self.script[0] = ("drag", "Card", {"to": done})
        return await super().decide(prompt)


async def person(hands):
    await hands.point("down", {"text": "Card"})
    await hands.point("move", {"text": "Done"})
    await hands.point("up", {"text": "Done"})
    await hands.point("click", {"text": "Report"}, button="right")
    await hands.point("wheel", {"text": "Latest"}, dy=200)
    await hands.click("Save")


@pytest.mark.parametrize("leader", ["planner", "person"])
async def test_gestures_become_steps_that_replay(leader, site, discover_with, replay_with):
    site.pages["/"] = BOARD
    script = [None, ("right_click", "Report"), ("scroll", "Latest", {"value": "200"})]
    planner = Planner([*script, ("click", "Save")])
    led = {"planner": planner} if leader == "planner" else {"person": person, "mode": "record"}

    found = await discover_with('Work the board until "Saved"', site.url, commit=True, **led)

    assert found.result.status == "success", found.result.error
    actions = [step.action for step in found.capability.steps]
    assert actions == ["drag", "right_click", "scroll", "click"]
    await replay_with(found.capability, site.url, commit=True)
    assert site.saved == [DONE, DONE]


async def test_an_operator_can_drag_and_right_click(site, drive):
    site.pages["/"] = BOARD
    driver = await drive(site.url)
    await driver.goto()

    async def send(kind, text, offset=0, **more):
        x, y, _, _ = (await driver.find(text=text)).box
        await driver.surface.apply(
            OperatorInput(epoch=0, type=kind, x=x + 9 + offset, y=y + 6, **more)
        )

    await send("down", "Card")
    for text, offset in (("Card", 12), ("Done", 0), ("Done", 3)):
        await send("move", text, offset)
    await send("up", "Done", 3)
    await driver.see("Card is done")
    await send("click", "Report", button="right")
    await driver.see("Menu is open")
