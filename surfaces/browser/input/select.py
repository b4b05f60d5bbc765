"""Selects, checkboxes and radio buttons."""

import sys
import time
from collections.abc import Sequence

from ....capabilities.runs.result import Fault
from ...protocol import NotActed
from ..cdp.connection import Json
from . import keys
from .driver import InputDriver, raise_if_refused
from .fill import type_keys

_LIST_S = 0.5
"""How long to wait for a scripted select's option before typing into its search box."""
_SHOWN_S = 2.0


async def select(driver: InputDriver, ref: int, texts: Sequence[str], timeout_s: float) -> str:
    """Return the labels of the chosen options."""
    # On macOS an arrow key opens the native list, which DevTools input cannot reach.
    plan = await driver.call_before_input("select.plan", ref, texts, sys.platform != "darwin")
    if plan.get("scripted"):
        end = time.monotonic() + timeout_s * 0.8
        if "native" in plan:
            return await _select_through_widget(driver, ref, plan["native"], texts, end)
        return ", ".join([await _select_scripted(driver, ref, text, end) for text in texts])
    if plan.get("done"):
        return plan["labels"]
    how = "key" if "key" in plan else "clicks" if "clicks" in plan else "set"
    driver.window.activity.note_input()
    if how == "key":
        await driver.keys(keys.chord(plan["key"]))
    for option in plan.get("clicks", ()):
        await driver.click(option, modifiers=keys.SHORTCUT_MODIFIER if plan["toggling"] else 0)
    state = await driver.call_after_input("select.finish", plan["ref"], plan["indexes"], how)
    if state and not state["kept"]:
        raise Fault(
            "value_rejected",
            "The select did not keep the option.",
            expected=plan["labels"],
            observed=state["labels"],
        )
    return plan["labels"]


async def _select_through_widget(
    driver: InputDriver, ref: int, native: int, texts: Sequence[str], end: float
) -> str:
    """Choose in the widget, and ask the native select behind it what came of that."""

    async def behind() -> Json | None:
        return await driver.call_after_input("select.behind", native, texts)

    state = await behind()
    while state and state.get("remover") and time.monotonic() < end:
        await driver.click(state["remover"])
        await driver.call_after_input("select.leave", native)
        state = await behind()
    lacking: Sequence[str] = state["lacks"] if state else texts
    labels = [await _select_scripted(driver, ref, text, end) for text in lacking]
    await driver.call_after_input("select.leave", native)
    state = await behind()
    if state and state["extra"]:
        message = "The list keeps a choice that was not asked for, and has no button to remove it."
        raise Fault("value_rejected", message, observed=state["labels"])
    return state["labels"] if state and not state["lacks"] else ", ".join(labels)


async def _select_scripted(driver: InputDriver, ref: int, text: str, end: float) -> str:
    widget = await driver.call_before_input("select.remember", ref, text)
    if not widget["open"]:
        await driver.click(ref)
    search_at = time.monotonic() + _LIST_S
    while True:
        offer: Json = raise_if_refused(
            await driver.call_after_input("select.offered", ref, text) or {}
        )
        if "option" in offer:
            try:
                if not offer["chosen"]:
                    await driver.click(offer["option"])
                break
            except NotActed:  # The list may still be unfolding.
                pass
        elif offer.get("search") and time.monotonic() > search_at:
            search_at = float("inf")
            await driver.keys(keys.chord("Control+a"))
            await type_keys(driver, text)
        if time.monotonic() > end:
            raise Fault("value_rejected", f'The list offers no option "{text}".', expected=text)
        await driver.session.notifier.wait(0.05)
    end = time.monotonic() + _SHOWN_S
    while (
        await driver.call_after_input("select.shows", ref, offer["option"], offer["label"]) is False
    ):
        if time.monotonic() > end:
            raise Fault("value_rejected", "The list did not take the option.", expected=text)
        await driver.session.notifier.wait(0.05)
    return offer["label"]


async def set_checked(driver: InputDriver, ref: int, on: bool) -> None:
    box = await driver.call_before_input("toggleState", ref)
    if box["on"] == on:
        return
    if box["radio"] and not on:
        raise Fault("value_rejected", "A radio button can't be unchecked. Check another one.")
    await driver.click(box["ref"])
    end = time.monotonic() + _SHOWN_S
    while (state := await driver.call_after_input("toggleState", box["ref"])) and state.get(
        "on", on
    ) != on:
        if time.monotonic() > end:
            raise Fault("value_rejected", f"The box did not stay {'' if on else 'un'}checked.")
        await driver.session.notifier.wait(0.05)
