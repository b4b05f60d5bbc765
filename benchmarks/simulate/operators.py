"""A scripted operator, who answers a handoff through the live view."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from ...capabilities.runs.live_view import OperatorInput
from ...capabilities.runs.result import Fault
from ...jobs.replay.journal import HandBack, OperatorScreen
from ...surfaces.memory.surface import MemorySurface
from ...surfaces.protocol import NotActed
from .scenario import Scenario

_PAUSE_S = 0.4
_WAIT_FOR_THE_APP_S = 2


class ScriptedOperator:
    """Follows the scenario on the first visit, and only signs off on later ones.

    When one way of giving the run back is refused, it tries the other, and then aborts.
    """

    def __init__(self, scenario: Scenario, log: Callable[[str], None]) -> None:
        self._scenario = scenario
        self._log = log
        self._visits = 0

    async def attend(self, visit: OperatorScreen, surface: MemorySurface) -> HandBack:
        scenario = self._scenario
        self._visits += 1
        script = scenario.operator if self._visits == 1 else "resume"
        if script == "absent":
            await asyncio.sleep(5)
            raise Fault("needs_operator", "No operator came.")
        hands = _LiveViewInput(visit, surface)
        await hands.click("Sign off")
        if scenario.by_hand and self._visits == 1:
            await self._enter_the_order(hands)
        wishes: tuple[HandBack, ...] = ("verify", "resume")
        for wish in () if script == "abort" else wishes if script == "verify" else wishes[::-1]:
            refusal = await visit.refusal(wish)
            self._log(f"operator asks to {wish}: {refusal or 'granted'}")
            if refusal is None:
                return wish
        raise Fault("cancelled", "The run was aborted while it waited for an operator.")

    async def _enter_the_order(self, hands: "_LiveViewInput") -> None:
        scenario = self._scenario
        ((ref, amount),) = scenario.orders.items()
        await hands.fill("Reference", "PO-1471" if scenario.by_hand == "wrong_ref" else ref)
        await hands.fill("Email", "buyer@example.com")
        await hands.fill("Amount", "52.00" if scenario.by_hand == "wrong_amount" else amount)
        self._log("operator saves")
        if scenario.saves_by_key:
            await hands.send(OperatorInput(epoch=0, type="key", key="Enter"))
        else:
            await hands.click("Save")
        await asyncio.sleep(_WAIT_FOR_THE_APP_S)
        if surface_dialog := hands.surface.window.dialog:
            self._log(f"operator dismisses {surface_dialog.text}")
            await hands.send(OperatorInput(epoch=0, type="dialog"))


class _LiveViewInput:
    def __init__(self, visit: OperatorScreen, surface: MemorySurface) -> None:
        self._visit = visit
        self.surface = surface

    async def send(self, event: OperatorInput, pause_s: float = _PAUSE_S) -> None:
        with suppress(NotActed):
            await self._visit.apply(event)
        if pause_s:
            await asyncio.sleep(pause_s)

    async def click(self, name: str) -> None:
        if centre := self.surface.centre_of(name):
            await self.send(OperatorInput(epoch=0, type="click", x=centre[0], y=centre[1]))

    async def fill(self, label: str, value: str) -> None:
        held = self.surface.window.page.values().get(label, value)
        if held != value:
            await self.click(label)
            for _ in held:
                await self.send(OperatorInput(epoch=0, type="key", key="Backspace"), 0)
            await self.send(OperatorInput(epoch=0, type="text", text=value))
