"""Masked screenshots."""

import asyncio
import base64
import contextlib

from ....capabilities.redaction import patterns
from ....capabilities.runs.result import Fault
from ...protocol import Capture, Mask, Scope
from ..cdp.connection import CdpError, Json
from ..page.document import PageFrame
from ..page.during_navigation import call, is_navigating
from ..page.query import inner_scope, query
from ..page.window import BrowserWindow
from ..session import BrowserSession
from .content_size import content_size
from .palette import with_palette

MAX_TEXT = 20_000
_TRIES = 4
_TRY_S = 8.0
_ANY_TEXT = r"\S[^]*"


async def capture(session: BrowserSession, mask: Mask) -> Capture:
    for _ in range(_TRIES):
        window = session.window
        if window.dialog:
            raise Fault("timeout", "A page can't be captured while it shows a dialog.")
        if is_navigating(window):
            session.drawing.resume()
        with contextlib.suppress(CdpError, TimeoutError):
            async with asyncio.timeout(_TRY_S):
                if shot := await _try(session, window, mask):
                    return shot
        session.drawing.resume()
        await session.notifier.wait(0.1)
    raise Fault("timeout", "The page kept changing, so no screenshot could be taken.")


async def _try(session: BrowserSession, window: BrowserWindow, mask: Mask) -> Capture | None:
    """Take one screenshot. None if a page loaded or lost its mask in the meantime."""
    masked: list[PageFrame] = []
    texts: list[str] = []
    sources = (
        [_ANY_TEXT] if mask.all_text else [p for value in mask.values for p in patterns(value)]
    )

    async def reachable(child: PageFrame) -> bool:
        try:
            if is_navigating(window):
                await call(session, window, child, "title")
            else:
                await child.register_with_parent()
        except CdpError:
            return False
        return not child.fault

    async def cover(frame: PageFrame, scopes: list[Scope]) -> Json:
        children = [child for child in window.children(frame) if await reachable(child)]
        queries = [query(find, scope) for find, scope in zip(mask.finds, scopes, strict=True)]
        masked.append(frame)
        ids = [child.id for child in children]
        seen = await call(
            session, window, frame, "mask", sources, queries, ids, mask.fields, mask.needs_text
        )
        # Chromium's own error page is not the app's text.
        texts.append("" if frame.fault else seen["text"])
        for child in children:
            if owner := seen["frames"].get(child.id):
                await cover(child, [inner_scope(s, child, owner, n) for n, s in enumerate(scopes)])
        return seen

    size = session.config.options.viewport
    try:
        top = await cover(window.main, [find.scope for find in mask.finds])
        shot = await _take(session, window, may_leave_room=top["mayLeaveRoom"])
        held = [await call(session, window, frame, "unmask") for frame in masked]
    except BaseException:
        for frame in masked:
            if frame.document:
                frame.document.send("unmask")
        raise
    if not all(held):
        return None
    png = await asyncio.to_thread(with_palette, base64.b64decode(shot["data"]), size)
    return Capture(png, "\n".join(filter(None, texts))[:MAX_TEXT])


async def _take(session: BrowserSession, window: BrowserWindow, *, may_leave_room: bool) -> Json:
    options: Json = {"optimizeForSpeed": True}
    if not session.drawing.has_shrunk(window):
        return await window.channel.send("Page.captureScreenshot", options)
    if may_leave_room and not is_navigating(window):
        width, height = await content_size(window, session.config.options.viewport)
        options["clip"] = {"x": 0, "y": 0, "width": width, "height": height, "scale": 1}
    reply = window.channel.send("Page.captureScreenshot", options)
    reply.add_done_callback(lambda _: session.drawing.restore_size(window))
    return await asyncio.shield(reply)
