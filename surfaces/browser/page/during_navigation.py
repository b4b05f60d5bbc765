"""Calls to the resolver that get through while a window navigates.

Until a navigation ends, Chromium holds back all that is sent to the page, and a request that waits
for approval makes that minutes. Input and dialogs still work, so js/knock.js builds on those.
"""

import asyncio
import json
from typing import Any

from ..cdp.connection import CdpError, Json
from ..session import BrowserSession
from .document import KNOCK, PageFrame, returned
from .window import BrowserWindow

_KEY: Json = {"type": "keyUp", "code": "F24", "key": "F24"}
_KNOCK_S = 3.0


def is_navigating(window: BrowserWindow) -> bool:
    return window.main.navigation is not None and window.main.navigation.loader is not None


async def call(
    session: BrowserSession, window: BrowserWindow, frame: PageFrame, name: str, *args: object
) -> Any:
    """For functions of the core alone, and only such as may run twice."""
    if not is_navigating(window) or frame.channel != window.channel:
        reply = (await frame.ready()).send(name, *args)
        reply.add_done_callback(session.pulse.beat)
        await session.pulse.until(
            lambda: reply.done() or (is_navigating(window) and frame.channel == window.channel)
        )
        if reply.done():
            return returned(reply.result())
    path: list[str] = []
    while frame.parent:
        path, frame = [frame.id, *path], frame.parent
    answers: list[Json] = []

    def hear(source: BrowserWindow, method: str, params: Json) -> None:
        signalled = source is window and method == "Runtime.bindingCalled"
        if signalled and params["payload"].startswith(KNOCK):
            answers.append(json.loads(params["payload"].removeprefix(KNOCK)))

    window.knock = json.dumps({"path": path, "name": name, "args": args})
    session.taps.append(hear)
    try:
        window.channel.post("Input.dispatchKeyEvent", _KEY)
        await asyncio.wait_for(session.pulse.until(lambda: answers), _KNOCK_S)
    finally:
        window.knock = None
        session.taps.remove(hear)
    if "value" not in answers[0]:
        raise CdpError("The frame can't be reached during a navigation.")
    return answers[0]["value"]
