"""How much of a window a small page fills.

A screenshot costs by the pixel, and many business pages fill only a corner of the window. The rest
is background, which `with_palette` can add for nothing.
"""

import math

from ..cdp.connection import Json
from ..page.window import BrowserWindow

_MARGIN = 24
"""Pixels beyond the last box, for an outline or a letter that overhangs."""
_SHADOWS = ("box-shadow", "text-shadow", "filter")
"""A shadow may fall at any distance from its box."""
_WHOLE_PAGE = ("#document", "HTML", "BODY")


async def content_size(window: BrowserWindow, viewport: tuple[int, int]) -> tuple[int, int]:
    """The width and height beyond which there is only background, on a page that doesn't scroll
    and whose root and body are plain (see `mayLeaveRoom` in js/mask.js)."""
    # Unlike a script, this lists the boxes of generated content and of closed shadow roots too.
    snapshot = await window.channel.send(
        "DOMSnapshot.captureSnapshot", {"computedStyles": _SHADOWS}
    )
    page: Json = snapshot["documents"][0]
    strings: list[str] = snapshot["strings"]
    # A shadow's computed value has its offsets in pixels.
    if any("px" in strings[value] for values in page["layout"]["styles"] for value in values):
        return viewport
    names: list[int] = page["nodes"]["nodeName"]
    nodes: list[int] = page["layout"]["nodeIndex"]
    boxes: list[list[float]] = [
        box
        for node, box in zip(nodes, page["layout"]["bounds"], strict=True)
        if strings[names[node]] not in _WHOLE_PAGE
    ]
    right = max((x + width for x, _, width, _ in boxes), default=0)
    bottom = max((y + height for _, y, _, height in boxes), default=0)
    return _within(right, viewport[0]), _within(bottom, viewport[1])


def _within(edge: float, limit: int) -> int:
    return min(math.ceil(max(edge, 0)) + _MARGIN, limit)
