"""Working what is not one plain field: a code editor, a grid's cell, one-character boxes."""

import sys
import time
from collections.abc import Sequence

from ....capabilities.runs.result import Fault
from ..cdp.connection import Json
from . import keys
from .driver import InputDriver, raise_if_refused

_SELECT_ALL = "Meta+a" if sys.platform == "darwin" else "Control+a"
_AFTER_CLICK_S = 0.15
_OPENS_S = 1.0
_REACTION_MS = 30


async def fill_boxes(
    driver: InputDriver, ref: int, boxes: Sequence[int], characters: Sequence[str]
) -> str | None:
    """Each box is given the focus, whether or not the page moves it on."""
    for box, character in zip(boxes, characters, strict=True):
        await driver.call_before_input("editors.focusOn", box)
        driver.raise_if_replaced()
        await driver.keys(keys.typed(character))
        await driver.call_after_input("tick")
    return await driver.call_after_input("editors.valueNow", ref)


async def fill_drawn_editor(driver: InputDriver, ref: int, sink: int, text: str) -> str | None:
    """Select all and paste, then select all and copy to see what the editor holds."""
    await driver.call_before_input("editors.focusOn", sink)
    driver.raise_if_replaced()
    await driver.call_after_input("tick", _REACTION_MS)
    await driver.keys(keys.chord(_SELECT_ALL))
    if not text:
        await driver.keys(keys.chord("Backspace"))
    elif not await driver.call_after_input("editors.paste", sink, text):
        await driver.send("Input.insertText", [{"text": text}])
    await driver.call_after_input("tick", _REACTION_MS)
    await driver.keys(keys.chord(_SELECT_ALL))
    return await driver.call_after_input("editors.copied", ref, sink)


async def read_whole(driver: InputDriver, ref: int) -> str:
    """Select all and copy, since an editor may draw only the lines that are in view."""
    editor = await driver.call_before_input("editors.openToCopy", ref)
    if "text" in editor:
        return editor["text"]
    driver.raise_if_replaced()
    await driver.call_after_input("tick", _REACTION_MS)
    await driver.keys(keys.chord(_SELECT_ALL))
    await driver.call_after_input("tick", _REACTION_MS)
    copied = await driver.call_before_input("editors.wholeText", editor["face"], editor["sink"])
    return copied["text"]


async def open_cell(driver: InputDriver, cell: int) -> int:
    """Try a click, a double click and F2, until a field opens. Returns that field."""

    async def opened(patience_s: float) -> int | None:
        end = time.monotonic() + patience_s
        while True:
            state: Json = await driver.call_after_input("editors.cellEditor", cell) or {}
            if "field" in raise_if_refused(state) or time.monotonic() > end:
                return state.get("field")
            await driver.session.notifier.wait(0.03)

    await driver.call_before_input("editors.cellEditor", cell)
    await driver.click(cell)
    if field := await opened(_AFTER_CLICK_S):
        return field
    await driver.click(cell, count=2)
    if field := await opened(_OPENS_S):
        return field
    driver.raise_if_replaced()
    await driver.keys(keys.chord("F2"))
    if field := await opened(_OPENS_S):
        return field
    raise Fault("value_rejected", "The cell opens no editor on a click, a double click or F2.")


async def close_cell(driver: InputDriver, cell: int, field: int) -> str | None:
    """End the edit with Enter, and return what the cell then shows."""
    # Without its character, Enter reaches the grid's handlers and sends no form around the grid.
    down, *rest = keys.chord("Enter")
    silent = {name: value for name, value in down.items() if "text" not in name.lower()}
    await driver.keys([silent | {"type": "rawKeyDown"}, *rest])
    state: Json = await driver.call_after_input("editors.closeCell", cell, field) or {}
    return raise_if_refused(state).get("value")
