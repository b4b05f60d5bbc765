"""Setting a read-only date field as a person does: by clicks in its picker."""

import time

from ....capabilities.runs.result import Fault
from ...protocol import NotActed
from ..cdp.connection import Json
from .driver import InputDriver

_MAX_TURNS = 1300
_OPENING_S = 1.5


async def pick_date(driver: InputDriver, ref: int, text: str) -> None:
    plan = await driver.call_before_input("date_picker.plan", ref, text)
    # 03/04 is ambiguous, so pick each possible date until the field shows the wanted text.
    for date in plan["dates"]:
        picker = await _open(driver, ref, plan["openers"])
        if picker is None:
            break
        await _turn_to(picker, date)
        if await _holds(driver, ref, text):
            return
    raise Fault(
        "target_blocked", "The field is read-only, and no date picker beside it gives this value."
    )


async def _open(driver: InputDriver, ref: int, openers: list[int]) -> InputDriver | None:
    """Open the picker. Returns the driver for its document: the field's own, or a pop-up's."""
    for opener in openers:
        await driver.call_before_input("date_picker.note", ref)
        try:
            await driver.click(opener)
        except NotActed:
            continue
        end = time.monotonic() + _OPENING_S
        while time.monotonic() < end:
            shown = await _current(driver)
            if await shown.call_after_input("date_picker.isOpen"):
                return shown
            await driver.session.notifier.wait(0.05)
    return None


async def _current(driver: InputDriver) -> InputDriver:
    window = await driver.session.stable_window()
    if window is driver.window and driver.frame.document is driver.document:
        return driver
    return InputDriver(driver.session, window, window.main, await window.main.ready())


async def _turn_to(driver: InputDriver, date: list[int]) -> None:
    waits = 0
    for _ in range(_MAX_TURNS):
        driver = await _current(driver)
        move: Json = await driver.call_after_input("date_picker.next", date) or {}
        try:
            if "click" not in move:
                raise NotActed
            await driver.click(move["click"])
        except NotActed:  # The picker may still be animating.
            if (waits := waits + 1) > 20:
                return
            await driver.session.notifier.wait(0.05)
            continue
        if move["last"]:
            return
        waits = 0


async def _holds(driver: InputDriver, ref: int, text: str) -> bool:
    end = time.monotonic() + 0.5
    while not await driver.call_after_input("date_picker.holds", ref, text):
        if time.monotonic() > end:
            return False
        await driver.session.notifier.wait(0.05)
    return True
