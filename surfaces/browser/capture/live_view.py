"""The operator's live view: streams pictures of the page and applies the operator's input."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from dataclasses import dataclass

from ....capabilities.runs.live_view import Choice, Frame, OperatorInput
from ....capabilities.runs.result import Fault
from ...protocol import DialogAnswer
from ..cdp.connection import CdpError, Json
from ..input import keys
from ..input.driver import InputDriver
from ..page.document import FrameDocument, PageFrame
from ..page.window import BrowserWindow
from ..session import BrowserSession, answer_dialog
from .screencast import Screencast

_BUTTONS = {"left": 1, "right": 2, "middle": 4}
_FIRST_PICTURE_S = 0.5
_INPUT_S = 2.0
# One grey pixel, for a page that a dialog froze before its first picture.
_BLANK = (
    "/9j/2wBDAAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
    "AQH/wAALCAABAAEBAREA/8QAFAABAAAAAAAAAAAAAAAAAAAAAP/EABQQAQAAAAAAAAAAAAAAAAAAAAD/2gAIAQEAAD8A"
    "P//Z"
)


@dataclass(frozen=True, slots=True)
class _OpenSelect:
    driver: InputDriver
    ref: int
    choices: tuple[Choice, ...]


class LiveView:
    """Lets an operator watch and control a session. Native select lists do not appear in
    pictures, so their options are sent with the frame."""

    def __init__(self, session: BrowserSession, screencast: Screencast) -> None:
        self._session = session
        self._screencast = screencast
        self._select: _OpenSelect | None = None
        self._pressed: str | None = None

    async def frames(self) -> AsyncGenerator[Frame]:
        session, cast = self._session, self._screencast
        last: Frame | None = None
        title, titled = "", None
        with cast.watched(session.notifier.notify):
            await session.notifier.until(lambda: cast.latest, _FIRST_PICTURE_S)
            while True:
                window = session.window
                if titled is not window.main.document or not title:
                    titled, title = window.main.document, await self._title(window)
                jpeg = cast.latest or await self._picture(window) or (last.jpeg if last else _BLANK)
                select = self._open_select()
                frame = Frame(
                    jpeg=jpeg,
                    width=session.config.options.viewport[0],
                    height=session.config.options.viewport[1],
                    url=window.main.url,
                    title=title,
                    dialog=window.dialog,
                    choices=select.choices if select else (),
                )
                if frame != last:
                    yield (last := frame)
                elif cast.latest in (None, jpeg) and window is session.window:
                    await session.notifier.wait(None if cast.latest else _FIRST_PICTURE_S)

    async def apply(self, event: OperatorInput) -> None:
        window, select = self._session.window, self._open_select()
        if window.dialog:
            if event.type == "dialog":
                answer_dialog(window, window.dialog, DialogAnswer(event.accept, event.text))
                await self._session.notifier.until(lambda: not window.dialog, _INPUT_S)
            return
        if event.type not in ("move", "up") and select:
            self._select = None
            self._session.notifier.notify()
        if event.type != "move":
            window.activity.note_input()
        if event.type == "choose":
            if select and any(not c.disabled for c in select.choices[event.index :][:1]):
                await select.driver.call_after_input(
                    "select.finish", select.ref, [event.index], "set"
                )
        elif event.type in ("back", "reload"):
            with contextlib.suppress(CdpError, TimeoutError):
                async with asyncio.timeout(_INPUT_S):
                    await (_go_back(window) if event.type == "back" else _reload(window))
        elif event.type == "key":
            # Ignore keys that cannot be sent to a page.
            with contextlib.suppress(Fault):
                await self._send(window, "dispatchKeyEvent", keys.chord(event.key))
        elif event.type == "text" and len(event.text) == 1:
            await self._send(window, "dispatchKeyEvent", keys.typed(event.text))
        elif event.type == "text":
            await self._send(window, "insertText", [{"text": event.text}])
        elif event.type != "dialog":
            pressing = event.type in ("click", "down") and event.button == "left"
            if not (pressing and await self._opens_select(window, event)):
                await self._send(window, "dispatchMouseEvent", self._pointer_events(event))

    def _pointer_events(self, event: OperatorInput) -> list[Json]:
        at: Json = {"x": event.x, "y": event.y}
        if event.type == "wheel":
            return [{"type": "mouseWheel", **at, "deltaX": event.dx, "deltaY": event.dy}]
        held = (
            {"button": self._pressed, "buttons": _BUTTONS[self._pressed]} if self._pressed else {}
        )
        events: list[Json] = [{"type": "mouseMoved", **at, **held}]
        for count in range(1, event.count + 1) if event.type == "click" else (event.count,):
            press: Json = {**at, "button": event.button, "clickCount": count}
            if event.type in ("click", "down"):
                events.append({"type": "mousePressed", "buttons": _BUTTONS[event.button], **press})
                self._pressed = event.button
            if event.type in ("click", "up") and self._pressed:
                events.append({"type": "mouseReleased", **press})
                self._pressed = None
        return events

    async def _send(self, window: BrowserWindow, method: str, events: list[Json]) -> None:
        notifier = self._session.notifier
        last = [window.channel.send(f"Input.{method}", event) for event in events][-1]
        last.add_done_callback(notifier.notify)
        await notifier.until(lambda: last.done() or window.dialog, _INPUT_S)

    async def _opens_select(self, window: BrowserWindow, event: OperatorInput) -> bool:
        frame: PageFrame | None = window.main
        point: Json = {"x": event.x, "y": event.y}
        with contextlib.suppress(CdpError, TimeoutError):
            async with asyncio.timeout(_INPUT_S):
                while frame and not window.main.navigation:
                    driver = InputDriver(self._session, window, frame, await frame.ready())
                    for child in window.children(frame):
                        await child.register_with_parent()
                    point = await driver.call_after_input("select.at", point["x"], point["y"]) or {}
                    if "choices" in point:
                        choices = tuple(Choice(**choice) for choice in point["choices"])
                        self._select = _OpenSelect(driver, point["ref"], choices)
                        self._session.notifier.notify()
                        return True
                    frame = window.frames.get(point.get("frame", ""))
        return False

    def _open_select(self) -> _OpenSelect | None:
        select = self._select
        if select is None or select.driver.window is not self._session.window:
            return None
        return select if select.driver.frame.document is select.driver.document else None

    async def _title(self, window: BrowserWindow) -> str:
        document: FrameDocument | None = window.main.document
        with contextlib.suppress(CdpError, TimeoutError):
            if document and not window.dialog and not window.main.navigation:
                return await asyncio.wait_for(document.call("title"), _FIRST_PICTURE_S)
        return ""

    async def _picture(self, window: BrowserWindow) -> str | None:
        if window.dialog:
            return None
        with contextlib.suppress(CdpError, TimeoutError):
            shot = window.channel.send("Page.captureScreenshot", {"format": "jpeg", "quality": 70})
            return (await asyncio.wait_for(shot, _INPUT_S))["data"]
        return None


async def _go_back(window: BrowserWindow) -> None:
    history = await window.channel.send("Page.getNavigationHistory", {})
    earlier = history["entries"][: history["currentIndex"]]
    if earlier and earlier[-1]["url"].startswith("http"):
        await window.channel.send("Page.navigateToHistoryEntry", {"entryId": earlier[-1]["id"]})


async def _reload(window: BrowserWindow) -> None:
    await window.channel.send("Page.reload", {})
