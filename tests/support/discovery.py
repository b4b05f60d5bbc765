"""Scripted stand-ins for those who lead a discovery: a planner, and a person at the screen."""

import asyncio
from dataclasses import dataclass, field

from deskhand.capabilities.model.targets import Locator
from deskhand.capabilities.runs.live_view import OperatorInput
from deskhand.capabilities.values.text import folded
from deskhand.jobs.discovery.planners.protocol import Decision, Usage
from deskhand.surfaces.protocol import Find, Scope

REVIEW_GOAL = 'Open a savings sub-account for a member and stop at "Review New Account"'
CREATE_GOAL = 'Open a savings sub-account for a member and create it, until "Account Created"'
SAMPLE = {"member_id": "12345", "deposit": "250.00", "nickname": "Holiday fund"}
OTHER = {"member_id": "10001", "deposit": "75.50", "nickname": "New roof"}
TO_THE_REVIEW = [
    ("fill", "Member ID", {"value": "{member_id}"}),
    ("click", "Search"),
    ("click", "Open Sub-Account"),
    ("fill", "Nickname", {"value": "{nickname}"}),
    ("fill", "Opening Deposit", {"value": "{deposit}"}),
    ("click", "Continue"),
]


def pairs(flag, values):
    return [part for name, value in values.items() for part in (flag, f"{name}={value}")]


@dataclass
class ScriptedPlanner:
    """Follows `(action, the item's name, further keys)`, and then says that it is done."""

    script: list
    name: str = "scripted"
    model: str | None = None
    usage: Usage = field(default_factory=Usage)
    prompts: list = field(default_factory=list)

    async def decide(self, prompt):
        self.prompts.append(prompt)
        if len(self.prompts) > len(self.script):
            return Decision(action="done")
        action, name, *rest = self.script[len(self.prompts) - 1]
        more = dict(*rest)
        row, frame = more.pop("row", None), more.pop("frame", None)
        found = [
            item
            for item in prompt.items
            if name
            and folded(name) in (folded(item.name), "" if item.name else _unnamed(item))
            and (row is None or row in item.row)
            and frame in (None, item.frame)
        ]
        assert found or not name, f"{name} is not in:\n{prompt.observation}"
        found.sort(key=lambda item: (item.kind != "field", item.kind == "text"))
        return Decision(action=action, ref=found[0].ref if name else None, **more)

    async def close(self):
        pass

    @property
    def feedback(self):
        return [prompt.feedback for prompt in self.prompts if prompt.feedback]


def _unnamed(item):
    """A list with no name goes by its role, and any other item by its text."""
    return item.role if item.kind == "table" else folded(item.value)


class ScriptedPerson:
    """Works the screen with the mouse and the keys, as the live view does."""

    def __init__(self, surface, visit):
        self._surface, self._visit = surface, visit

    async def send(self, type, **fields):
        await self._visit.apply(OperatorInput(epoch=0, type=type, **fields))

    async def point(self, type, locator, scope=None, **fields):
        await self.pause()
        find = Find((Locator(**locator),), scope or Scope(), "act")
        async with asyncio.timeout(60):
            while not (seen := (await self._surface.look([], [find])).found[0].matches[0]):
                await self._surface.changed(1)
            if seen[0].box[1] > 780:
                await self.send("wheel", x=1200, y=5, dy=seen[0].box[1])
                while seen[0].box[1] > 780:
                    seen = (await self._surface.look([], [find])).found[0].matches[0]
        x, y, width, height = seen[0].box
        x, y = x + min(width / 2, 15), y + min(height / 2, 8)
        await self.send(type, x=x, y=y, **fields)

    async def click(self, text):
        await self.point("click", {"text": text})

    async def fill(self, label, text, scope=None):
        await self.point("click", {"label": label}, scope)
        await self.send("key", key="Control+a")
        await self.send("text", text=text)

    async def choose(self, label, option):
        await self.point("click", {"label": label})
        choices = (await self._frame(lambda frame: frame.choices)).choices
        await self.send("choose", index=[choice.label for choice in choices].index(option))

    async def answer(self, accept, text=""):
        await self._frame(lambda frame: frame.dialog)
        await self.send("dialog", accept=accept, text=text)

    async def pause(self):
        """Until what was done so far has been taken."""
        assert await self._visit.refusal("resume") is None

    async def _frame(self, fits):
        frames = self._visit.frames()
        try:
            async with asyncio.timeout(60):
                return await anext(frame async for frame in frames if fits(frame))
        finally:
            await frames.aclose()
