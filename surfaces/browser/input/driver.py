"""Sends trusted mouse and key events to one document, and checks where they landed."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ....capabilities.runs.result import Fault
from ...protocol import NotActed
from ..cdp.connection import CdpError, Json
from ..page.document import FrameDocument, PageFrame, result_of, script
from ..page.window import BrowserWindow
from ..session import BrowserSession

REPLACED = "The page was replaced."
_FRAME_S = 0.05
_BLOCK_POINTER_S = 1.0


@dataclass(frozen=True, slots=True)
class InputDriver:
    """Sends input to one document, and calls the page scripts that prepare and verify it."""

    session: BrowserSession
    window: BrowserWindow
    frame: PageFrame
    document: FrameDocument

    async def call_before_input(self, name: str, *args: object) -> Json:
        """Call a page script. Raises `NotActed` if the document is gone, so the step can retry."""
        try:
            return raise_if_refused(await self.document.call(name, *args))
        except CdpError:
            raise NotActed(REPLACED) from None

    async def call_after_input(self, name: str, *args: object) -> Any:
        """Call a page script. Returns None if the input led away from the document."""
        if self.interrupted():
            self.document.send(name, *args)
            return None
        reply = await self.unless_interrupted(self.document.send(name, *args))
        return None if reply is None else result_of(reply)

    def interrupted(self) -> bool:
        """Chromium holds calls back while a window navigates or shows a dialog."""
        window = self.window
        leaving = window.main.navigation and window.main.navigation.loader
        return bool(leaving or window.dialog or window.closed or self.session.lost)

    def raise_if_replaced(self) -> None:
        """Call just before the first input, which a new page would receive unguarded."""
        going = self.frame.navigation or self.window.main.navigation
        if going or self.frame.document is not self.document:
            raise NotActed(REPLACED)

    async def unless_interrupted(self, reply: asyncio.Future[Json]) -> Json | None:
        notifier = self.session.notifier
        reply.add_done_callback(notifier.notify)
        await notifier.until(lambda: reply.done() or self.interrupted())
        try:
            return reply.result() if reply.done() else None
        except CdpError:
            return None

    async def send(self, method: str, events: Iterable[Json]) -> None:
        """The events leave together, and Chromium keeps their order."""
        self.window.activity.note_input()
        replies = [self.window.channel.send(method, event) for event in events]
        if replies:
            await self.unless_interrupted(replies[-1])
        self.window.activity.note_input()

    async def keys(self, events: Iterable[Json]) -> None:
        await self.send("Input.dispatchKeyEvent", events)

    async def in_page_world(self, name: str) -> Any:
        """Run js/NAME.js in the page's own world, the only one where its listeners are visible."""
        if self.frame.page_context is None:
            return None
        reply = await self.unless_interrupted(
            self.document.channel.send(
                "Runtime.evaluate",
                {
                    "expression": script(name),
                    "uniqueContextId": self.frame.page_context,
                    "includeCommandLineAPI": True,
                    "returnByValue": True,
                },
            )
        )
        return reply and reply["result"].get("value")

    async def hover(self, ref: int) -> None:
        point = await self.aim(ref, None)
        await self.send("Input.dispatchMouseEvent", [{"type": "mouseMoved", **point}])
        await self.call_after_input("landed", 0)

    async def click(
        self, ref: int, count: int = 1, modifiers: int = 0, *, right: bool = False
    ) -> None:
        others = [
            frame.document
            for frame in self.window.frames.values()
            if frame.document and frame is not self.frame and not frame.hidden
        ]
        try:
            if others:
                await asyncio.wait(
                    [other.send("blockPointer") for other in others], timeout=_BLOCK_POINTER_S
                )
            last = "contextmenu" if right else "click" if count == 1 else "dblclick"
            button, buttons = ("right", 2) if right else ("left", 1)
            point = await self.aim(ref, last)
            events: list[Json] = [{"type": "mouseMoved", **point}]
            for number in range(1, count + 1):
                press = {**point, "button": button, "clickCount": number, "modifiers": modifiers}
                events += [
                    {"type": "mousePressed", "buttons": buttons, **press},
                    {"type": "mouseReleased", **press},
                ]
            self.raise_if_replaced()
            await self.send("Input.dispatchMouseEvent", events)
        except BaseException:
            self.document.send("disarm")
            raise
        finally:
            unblocking = [other.send("disarm") for other in others]
        verdict = await self.call_after_input("landed", 0)
        if verdict is None or not verdict["known"]:
            return
        if verdict["slipped"] and verdict["landed"]:
            raise Fault("target_blocked", "The element moved away while it was being clicked.")
        if verdict["landed"]:
            return
        replies = [await self.unless_interrupted(reply) for reply in unblocking]
        if verdict["strayed"] or any(reply and result_of(reply)["strayed"] for reply in replies):
            raise NotActed("Another element moved under the pointer.")
        # Something unknown may have received the click, so it is not safe to retry.
        raise Fault("target_blocked", "The click was sent, but may not have reached the element.")

    async def aim(self, ref: int, last: str | None) -> Json:
        """The element's point in the window. Until the event `last`, stray input is stopped."""
        try:
            return await self._point(ref, last)
        except NotActed:
            if self.frame.parent is None:
                raise
        # The frame itself may be out of view. Scroll, and give a cross-process frame time to
        # follow.
        await self.call_before_input("aim", ref, None, True)
        await asyncio.sleep(_FRAME_S)
        return await self._point(ref, last)

    async def _point(self, ref: int, last: str | None) -> Json:
        return await self.in_window(await self.call_before_input("aim", ref, last, False))

    async def in_window(self, point: Json) -> Json:
        """The point in window coordinates. Each enclosing frame must be uncovered there."""
        frame = self.frame
        while parent := frame.parent:
            if parent.document is None:
                raise NotActed(REPLACED)
            outer = InputDriver(self.session, self.window, parent, parent.document)
            point, frame = await outer.call_before_input("toParentPoint", frame.id, point), parent
        return point


def raise_if_refused(answer: Json) -> Json:
    """Turn a page script's `retry` answer into `NotActed`, and `refuse` into a `Fault`."""
    if "retry" in answer:
        raise NotActed(answer["retry"])
    if "refuse" in answer:
        raise Fault(*answer["refuse"])
    return answer
