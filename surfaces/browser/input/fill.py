"""Putting text into a field."""

import re
import time

from ....capabilities.runs.result import Fault
from ...protocol import NotActed
from ..cdp.connection import Json
from . import editors, keys
from .date_picker import pick_date
from .driver import InputDriver

_KEYED_LENGTH = 200
"""Of a longer text, only the end is sent as keys."""
_MASK_PAUSE_MS = 30
_SUGGESTIONS_S = 2.0
_DATE = re.compile(r"\w{1,9}[-./ ]\w{1,9}[-./, ]+\d{1,4}\b")


async def fill(driver: InputDriver, ref: int, text: str, *, slowly: bool) -> str | None:
    """Return what the field then holds."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    field = await driver.call_before_input("openField", ref, text, _MASK_PAUSE_MS if slowly else 0)
    if "unfit" not in field:
        shown = await _fill_field(driver, field, text, slowly=slowly)
        is_short = (
            field.get("rich") and shown is not None and len(shown.split()) < len(text.split())
        )
        if is_short and await driver.call_after_input("editors.drawsPart", field["ref"]):
            return await editors.read_whole(driver, field["ref"])
        return shown
    plan = await driver.call_before_input("editors.plan", ref, text)
    if "boxes" in plan:
        return await editors.fill_boxes(driver, ref, plan["boxes"], plan["characters"])
    if "sink" in plan:
        return await editors.fill_drawn_editor(driver, ref, plan["sink"], text)
    if "cell" not in plan:
        raise Fault("value_rejected", field["unfit"])
    editor = await editors.open_cell(driver, plan["cell"])
    field = await driver.call_before_input("openField", editor, text, _MASK_PAUSE_MS)
    if "unfit" in field:
        raise Fault("value_rejected", field["unfit"])
    await _fill_field(driver, field, text, slowly=slowly, stay=True)
    return await editors.close_cell(driver, plan["cell"], editor)


async def _fill_field(
    driver: InputDriver, field: Json, text: str, *, slowly: bool, stay: bool = False
) -> str | None:
    """With `stay`, the field keeps the focus."""
    ref = field["ref"]
    if field.get("readOnly"):
        if not field["same"]:
            await pick_date(driver, ref, text)
    elif not field.get("set"):
        try:
            listeners: Json = (
                field["scripted"] and await driver.in_page_world("field_listeners")
            ) or {}
            suggests = listeners.get("leaving") and (listeners.get("typing") or field["suggests"])
            if suggests:
                await driver.call_before_input("suggestions.watch", ref)
            driver.raise_if_replaced()
            await _enter(
                driver, field, text, by_keys=slowly or bool(listeners.get("keys")), slowly=slowly
            )
        except BaseException:
            driver.document.send("disarm")
            raise
        if (
            field["scripted"]
            and not stay
            and _DATE.match(text)
            and await driver.call_after_input("date_picker.dismiss", ref)
        ):
            await driver.keys(keys.chord("Tab"))
        elif suggests and text and not stay:
            # Leaving the field would close the list that the next step picks from.
            stay = await _suggestions_open(driver)
    left = await driver.call_after_input("closeField", ref, stay)
    if left is None:
        return None
    if left["strayed"] and not left["landed"]:
        raise NotActed("The field lost the focus.")
    return left["value"]


async def _enter(
    driver: InputDriver, field: Json, text: str, *, by_keys: bool, slowly: bool
) -> None:
    if not field["empty"] and (slowly or not text):
        await driver.keys(keys.chord("Backspace"))
    # As keys, a tab would leave the field and a line break might send the form.
    pasted = max(len(text) - _KEYED_LENGTH, text.rfind("\t") + 1, text.rfind("\n") + 1)
    # A rich-text editor treats some keys as commands, such as "- " for a list, so paste instead.
    pasted = pasted if slowly or (by_keys and not field.get("rich")) else len(text)
    if pasted:
        await driver.send("Input.insertText", [{"text": text[:pasted]}])
    if by_keys and text and pasted == len(text):
        await driver.keys(keys.chord("Shift"))
    if slowly:
        await type_keys(driver, text[pasted:])
    else:
        await driver.keys(event for character in text[pasted:] for event in keys.typed(character))


async def type_keys(driver: InputDriver, text: str, field: int | None = None) -> None:
    """One key at a time, so that the page can move the caret in between.

    If something else takes the focus from `field`, the keys that are left do not follow it.
    """
    text = text.replace("\r\n", "\n")
    try:
        if field is not None:
            await driver.call_after_input("keepFocus", field, True)
        for number, character in enumerate(text):
            if driver.interrupted():
                raise Fault("value_rejected", f"The page was left after {number} of the keys.")
            await driver.keys(keys.typed(character))
            if field is None:
                await driver.call_after_input("tick")
                continue
            more = character not in "\t\n" and number + 1 < len(text)
            if await driver.call_after_input("keepFocus", field, more):
                raise Fault("target_blocked", f"The field lost the focus after {number} keys.")
            field = field if more else None
    finally:
        if field is not None:
            driver.document.send("disarm")


async def _suggestions_open(driver: InputDriver) -> bool:
    end = time.monotonic() + _SUGGESTIONS_S
    while state := await driver.call_after_input("suggestions.state"):
        waiting = driver.window.activity.busy_for(state["still"])
        if state["open"] or not waiting or time.monotonic() > end:
            return state["open"]
        await driver.session.notifier.wait(0.02)
    return False
