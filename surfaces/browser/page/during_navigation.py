"""Calls into a page while its window navigates.

Chromium holds back every command to a page until its navigation ends, which takes minutes if the
request waits for approval. Key events and dialogs still get through, so js/during_navigation.js
uses them to receive the call.
"""

import asyncio
import json
from typing import Any

from ..cdp.connection import CdpError, Json
from ..session import BrowserSession
from .document import CALL_TOKEN, PageFrame, result_of
from .window import BrowserWindow

_KEY: Json = {"type": "keyUp", "code": "F24", "key": "F24"}
_CALL_TIMEOUT_S = 3.0


def is_navigating(window: BrowserWindow) -> bool:
    return window.main.navigation is not None and window.main.navigation.loader is not None


async def call(
    session: BrowserSession, window: BrowserWindow, frame: PageFrame, name: str, *args: object
) -> Any:
    """Call a resolver function, navigating or not. It must be in `_CORE` and safe to run twice."""
    if not is_navigating(window) or frame.channel != window.channel:
        reply = (await frame.ready()).send(name, *args)
        reply.add_done_callback(session.notifier.notify)
        await session.notifier.until(
            lambda: reply.done() or (is_navigating(window) and frame.channel == window.channel)
        )
        if reply.done():
            return result_of(reply.result())
    path: list[str] = []
    while frame.parent:
        path, frame = [frame.id, *path], frame.parent
    answers: list[Json] = []

    def on_event(source: BrowserWindow, method: str, params: Json) -> None:
        signalled = source is window and method == "Runtime.bindingCalled"
        if signalled and params["payload"].startswith(CALL_TOKEN):
            answers.append(json.loads(params["payload"].removeprefix(CALL_TOKEN)))

    window.pending_call = json.dumps({"path": path, "name": name, "args": args})
    session.event_listeners.append(on_event)
    try:
        window.channel.post("Input.dispatchKeyEvent", _KEY)
        await asyncio.wait_for(session.notifier.until(lambda: answers), _CALL_TIMEOUT_S)
    finally:
        window.pending_call = None
        session.event_listeners.remove(on_event)
    if "value" not in answers[0]:
        raise CdpError("The frame can't be reached during a navigation.")
    return answers[0]["value"]
