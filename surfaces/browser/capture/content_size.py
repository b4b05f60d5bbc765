"""How much of a window a small page fills.

A screenshot costs by the pixel, and many business pages fill only a corner of the window. The rest
is background, which `with_palette` can add for nothing.
"""

import math

from ..cdp.connection import Json
from ..page.during_navigation import call
from ..page.window import BrowserWindow
from ..session import BrowserSession

_MARGIN = 24
"""Pixels beyond the last box, for its outline and shadow."""
_WHOLE_PAGE = ("#document", "HTML", "BODY")


async def content_size(session: BrowserSession, window: BrowserWindow) -> tuple[int, int] | None:
    """The width and height beyond which there is only background. None for the whole window."""
    if not await call(session, window, window.main, "mayLeaveRoom"):
        return None
    # Unlike a script, this lists the boxes of generated content and of closed shadow roots too.
    snapshot = await window.channel.send("DOMSnapshot.captureSnapshot", {"computedStyles": []})
    page: Json = snapshot["documents"][0]
    names = [snapshot["strings"][name] for name in page["nodes"]["nodeName"]]
    nodes: list[int] = page["layout"]["nodeIndex"]
    boxes: list[list[float]] = [
        box
        for node, box in zip(nodes, page["layout"]["bounds"], strict=True)
        if names[node] not in _WHOLE_PAGE
    ]
    right = max((x + width for x, _, width, _ in boxes), default=0)
    bottom = max((y + height for _, y, _, height in boxes), default=0)
    width, height = viewport = session.config.options.viewport
    size = _within(right, width), _within(bottom, height)
    return None if size == viewport else size


def _within(edge: float, limit: int) -> int:
    return min(math.ceil(max(edge, 0)) + _MARGIN, limit)
