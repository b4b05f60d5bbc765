"""Says in words how a locator matches, for a person who tries one."""

from contextlib import suppress

from ....capabilities.model.targets import Locator
from ...protocol import Element
from ..cdp.connection import CdpError
from ..session import BrowserSession
from .query import locator_json


async def why_matched(session: BrowserSession, element: Element, locator: Locator) -> str:
    if place := session.locate(element.ref):
        with suppress(CdpError):
            return await place[1].call("explain.why", place[2], locator_json(locator))
    return "it is gone now"


async def matches_hidden(session: BrowserSession, locator: Locator) -> bool:
    for frame in list(session.window.frames.values()):
        with suppress(CdpError):
            if frame.document and await frame.document.call(
                "explain.hidden", locator_json(locator)
            ):
                return True
    return False
