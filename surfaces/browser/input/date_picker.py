"""Setting a read-only date field as a person does: by clicks in its picker."""

import time

from ....capabilities.runs.result import Fault
from ...protocol import NotActed
from ..cdp.connection import Json
from .driver import InputDriver

_MAX_TURNS = 1300
_OPENING_S = 1.5


async def pick_date(hand: InputDriver, ref: int, text: str) -> None:
    plan = await hand.ask("picker.plan", ref, text)
    # 03/04 can be read both ways. The field's own spelling of the pick shows which was meant.
    for date in plan["dates"]:
        picker = await _open(hand, ref, plan["openers"])
        if picker is None:
            break
        await _turn_to(picker, date)
        if await _holds(hand, ref, text):
            return
    raise Fault(
        "target_blocked", "The field is read-only, and no date picker beside it gives this value."
    )


async def _open(hand: InputDriver, ref: int, openers: list[int]) -> InputDriver | None:
    """The document that shows a calendar: the field's own, or a pop-up's."""
    for opener in openers:
        await hand.ask("picker.note", ref)
        try:
            await hand.click(opener)
        except NotActed:
            continue
        end = time.monotonic() + _OPENING_S
        while time.monotonic() < end:
            shown = await _current(hand)
            if await shown.then("picker.isOpen"):
                return shown
            await hand.session.pulse.next(0.05)
    return None


async def _current(hand: InputDriver) -> InputDriver:
    window = await hand.session.at_rest()
    if window is hand.window and hand.frame.document is hand.document:
        return hand
    return InputDriver(hand.session, window, window.main, await window.main.ready())


async def _turn_to(hand: InputDriver, date: list[int]) -> None:
    waits = 0
    for _ in range(_MAX_TURNS):
        hand = await _current(hand)
        move: Json = await hand.then("picker.next", date) or {}
        try:
            if "click" not in move:
                raise NotActed
            await hand.click(move["click"])
        except NotActed:  # It may be sliding into place.
            if (waits := waits + 1) > 20:
                return
            await hand.session.pulse.next(0.05)
            continue
        if move["last"]:
            return
        waits = 0


async def _holds(hand: InputDriver, ref: int, text: str) -> bool:
    end = time.monotonic() + 0.5
    while not await hand.then("picker.holds", ref, text):
        if time.monotonic() > end:
            return False
        await hand.session.pulse.next(0.05)
    return True
