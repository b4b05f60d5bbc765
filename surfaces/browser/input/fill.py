"""Putting text into a field."""

import re
import time

from ....capabilities.runs.result import Fault
from ...protocol import NotActed
from ..cdp.connection import Json
from . import keys
from .date_picker import pick_date
from .driver import InputDriver

_KEYED_LENGTH = 200
"""Of a longer text, only the end is sent as keys."""
_MASK_PAUSE_MS = 30
_SUGGESTIONS_S = 2.0
_DATE = re.compile(r"\w{1,9}[-./ ]\w{1,9}[-./, ]+\d{1,4}\b")


async def fill(hand: InputDriver, ref: int, text: str, *, slowly: bool) -> str | None:
    """Return what the field then holds."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    field = await hand.ask("openField", ref, text, _MASK_PAUSE_MS if slowly else 0)
    ref, stay = field["ref"], False
    if field.get("readOnly"):
        if not field["same"]:
            await pick_date(hand, ref, text)
    elif not field.get("set"):
        try:
            heard: Json = (field["scripted"] and await hand.in_page_world("listeners")) or {}
            suggests = heard.get("leaving") and (heard.get("typing") or field["suggests"])
            if suggests:
                await hand.ask("suggestions.watch", ref)
            hand.make_sure()
            await _enter(
                hand, field, text, by_keys=slowly or bool(heard.get("keys")), slowly=slowly
            )
        except BaseException:
            hand.document.send("disarm")
            raise
        if field["scripted"] and _DATE.match(text) and await hand.then("picker.dismiss", ref):
            await hand.keys(keys.chord("Tab"))
        elif suggests and text:
            # Leaving the field would close the list that the next step picks from.
            stay = await _suggestions_open(hand)
    left = await hand.then("closeField", ref, stay)
    if left is None:
        return None
    if left["strayed"] and not left["landed"]:
        raise NotActed("The field lost the focus.")
    return left["value"]


async def _enter(hand: InputDriver, field: Json, text: str, *, by_keys: bool, slowly: bool) -> None:
    if not field["empty"] and (slowly or not text):
        await hand.keys(keys.chord("Backspace"))
    # As keys, a tab would leave the field and a line break might send the form.
    pasted = max(len(text) - _KEYED_LENGTH, text.rfind("\t") + 1, text.rfind("\n") + 1)
    # An editor takes some keys for commands, as "- " for a list, but not a whole text.
    pasted = pasted if slowly or (by_keys and not field.get("rich")) else len(text)
    if pasted:
        await hand.send("Input.insertText", [{"text": text[:pasted]}])
    if by_keys and text and pasted == len(text):
        await hand.keys(keys.chord("Shift"))
    if slowly:
        await type_keys(hand, text[pasted:])
    else:
        await hand.keys(event for character in text[pasted:] for event in keys.typed(character))


async def type_keys(hand: InputDriver, text: str, field: int | None = None) -> None:
    """One key at a time, so that the page can move the caret in between.

    If something else takes the focus from `field`, the keys that are left do not follow it.
    """
    text = text.replace("\r\n", "\n")
    try:
        if field is not None:
            await hand.then("stay", field, True)
        for number, character in enumerate(text):
            if hand.interrupted():
                raise Fault("value_rejected", f"The page was left after {number} of the keys.")
            await hand.keys(keys.typed(character))
            if field is None:
                await hand.then("tick")
                continue
            more = character not in "\t\n" and number + 1 < len(text)
            if await hand.then("stay", field, more):
                raise Fault("target_blocked", f"The field lost the focus after {number} keys.")
            field = field if more else None
    finally:
        if field is not None:
            hand.document.send("disarm")


async def _suggestions_open(hand: InputDriver) -> bool:
    end = time.monotonic() + _SUGGESTIONS_S
    while state := await hand.then("suggestions.state"):
        waiting = hand.window.activity.busy_for(state["still"])
        if state["open"] or not waiting or time.monotonic() > end:
            return state["open"]
        await hand.session.pulse.next(0.02)
    return False
