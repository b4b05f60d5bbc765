"""Dragging and scrolling."""

import asyncio
import math

from ....capabilities.runs.result import Fault
from ...protocol import NotActed
from ..cdp.connection import Json
from . import keys
from .driver import InputDriver

_MOUSE = "Input.dispatchMouseEvent"
_HELD: Json = {"button": "left", "buttons": 1}
_PICK_UP_S = 0.2
"""Some lists start a drag only once the button has been held."""
_MOVE_S = 0.06
"""Lists that follow the pointer look at it on a timer."""


async def scroll(driver: InputDriver, ref: int, wheel: tuple[int, int] | None) -> None:
    if wheel is None:
        await driver.call_before_input("gestures.show", ref)
        driver.window.activity.note_input()
        return
    point = await driver.aim(ref, None)
    # Chromium gives the wheel to whatever was at that point in the last frame that it drew.
    await driver.call_before_input("gestures.onScreen")
    turn = {"type": "mouseWheel", **point, "deltaX": wheel[0], "deltaY": wheel[1]}
    driver.raise_if_replaced()
    await driver.send(_MOUSE, [{"type": "mouseMoved", **point}, turn])
    await driver.call_after_input("gestures.atRest")


async def drag(driver: InputDriver, ref: int, onto: InputDriver, onto_ref: int) -> None:
    """Chromium makes HTML drag and drop of the same mouse events that a scripted list follows."""

    async def drop_point(*, dragging: bool) -> Json:
        point = await onto.call_before_input("gestures.dropPoint", onto_ref, dragging)
        return await onto.in_window(point)

    async def move(point: Json, towards: Json, pixels: float) -> Json:
        across, down = towards["x"] - point["x"], towards["y"] - point["y"]
        share = pixels / (math.hypot(across, down) or 1)
        reached = {"x": point["x"] + across * share, "y": point["y"] + down * share}
        await driver.send(_MOUSE, [{"type": "mouseMoved", **reached, **_HELD}])
        await asyncio.sleep(_MOVE_S)
        return reached

    end = await drop_point(dragging=False)
    try:
        start = await driver.aim(ref, "pointerdown")
        driver.raise_if_replaced()
    except BaseException:
        driver.document.send("disarm")
        raise
    press = {"type": "mousePressed", **start, **_HELD, "clickCount": 1}
    try:
        await driver.send(_MOUSE, [{"type": "mouseMoved", **start}, press])
        verdict = await driver.call_after_input("landed", 0)
        if not (verdict and verdict["landed"]):
            raise NotActed("Another element moved under the pointer.")
        await asyncio.sleep(_PICK_UP_S)
        for pixels in (3, 7, 12):
            await move(start, end, pixels)
        try:
            # The page may have made room, or the place may be a scroll away. From here on the
            # point is fixed, since a list moves its items aside as the pointer comes.
            end = await drop_point(dragging=True)
        except NotActed as reason:
            raise Fault("target_blocked", f"The drag was given up. {reason}") from None
        # End a little past the middle, which is where many lists swap two items.
        await move(end, start, 4)
        await move(end, start, 0)
        end = await move(end, start, -2)
    except BaseException:
        _give_up(driver, start)
        raise
    await driver.send(_MOUSE, [_release(end)])
    await driver.call_after_input("tick")


def _release(point: Json) -> Json:
    return {"type": "mouseReleased", **point, "button": "left", "clickCount": 1}


def _give_up(driver: InputDriver, start: Json) -> None:
    """Put the element back, and let go of the button without a drop or a click."""
    channel = driver.window.channel
    driver.document.send("gestures.blockClick")
    channel.post(_MOUSE, {"type": "mouseMoved", **start, **_HELD})
    channel.post("Input.cancelDragging")
    for event in keys.chord("Escape"):
        channel.post("Input.dispatchKeyEvent", event)
    released = channel.send(_MOUSE, _release(start))
    released.add_done_callback(lambda _: driver.document.send("disarm"))
