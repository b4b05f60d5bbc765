"""Carries out one `Act`."""

import contextlib

from ....capabilities.policy.urls import origin
from ....capabilities.runs.result import Fault
from ...protocol import Act, Acted, NotActed, Table
from ..cdp.connection import CdpError
from ..network.config import forbidden, unreachable
from ..page.window import BrowserWindow
from ..session import BrowserSession
from . import keys
from .driver import REPLACED, InputDriver
from .file_transfer import download, upload
from .fill import fill, type_keys
from .select import select, set_checked


async def perform(
    session: BrowserSession, act: Act, last: InputDriver | None
) -> tuple[Acted, InputDriver | None]:
    """Also returns the document that got the input, where keys with no target go next."""
    if act.kind == "goto":
        await goto(session, act.text)
        return Acted(), None
    window = await session.at_rest()
    if act.element is not None:
        if (place := session.locate(act.element.ref)) is None:
            raise NotActed(REPLACED)
        hand, ref = InputDriver(session, window, *place[:2]), place[2]
    elif last and last.window is window and last.frame.document is last.document:
        hand, ref = last, None
    else:
        try:
            hand, ref = InputDriver(session, window, window.main, await window.main.ready()), None
        except CdpError:
            raise NotActed(REPLACED) from None
    if act.kind in ("press", "type"):
        await _send_keys(hand, ref, act)
        return Acted(), hand
    if ref is None:
        raise Fault("internal_error", f"{act.kind} needs an element.")
    return await _act_on(hand, ref, act), hand


async def _act_on(hand: InputDriver, ref: int, act: Act) -> Acted:
    match act.kind:
        case "click" | "double_click":
            await hand.click(ref, 1 if act.kind == "click" else 2)
        case "hover":
            await hand.hover(ref)
        case "fill" | "fill_by_keys":
            return Acted(await fill(hand, ref, act.text, slowly=act.kind == "fill_by_keys"))
        case "select":
            return Acted(await select(hand, ref, act.options or (act.text,), act.timeout_s))
        case "check" | "uncheck":
            await set_checked(hand, ref, act.kind == "check")
        case "upload" if act.file:
            await upload(hand, ref, act.file)
        case "download":
            return Acted(file=await download(hand, ref, act.timeout_s))
        case "read_table":
            grid = await hand.ask("table.read", ref)
            return Acted(table=Table(tuple(grid["headers"]), tuple(map(tuple, grid["rows"]))))
        case _:
            raise Fault("internal_error", f"{act.kind} needs a file.")
    return Acted()


async def _send_keys(hand: InputDriver, ref: int | None, act: Act) -> None:
    chord = keys.chord(act.text) if act.kind == "press" else None
    focus = await hand.ask("focus", ref)
    if focus.get("unfocused") and ref is not None:
        # Such as a grid's cell, which takes keys once it has been clicked.
        await hand.click(ref)
    hand.make_sure()
    if chord is None:
        await type_keys(hand, act.text, focus.get("field"))
    else:
        await hand.keys(chord)
        await hand.then("tick")


async def goto(session: BrowserSession, url: str) -> None:
    if origin(url) not in session.access.origins:
        raise forbidden(url)
    window = session.window
    session.forget_faults()
    # Going to a fragment of the page that is open would load nothing.
    if "#" in url and origin(url) == origin(window.main.url):
        await _navigate(session, window, "about:blank")
    session.traffic.way_out = url
    try:
        await _navigate(session, window, url)
    finally:
        session.traffic.way_out = None
    session.traffic.stale = False
    # A page from the cache may show a record as it was before the last write.
    if window.main.from_cache and not window.closed:
        pages = window.pages
        # From inside, since the browser's own reload may still mean the page before, a POST even.
        with contextlib.suppress(CdpError):
            (await window.main.ready()).send("reload")
        await _next_page(session, window, pages)
    session.leaving = False
    await session.at_rest()


async def leave_pages(session: BrowserSession) -> None:
    """Close every window but the first, and empty that one."""
    for window in session.windows[1:]:
        session.close_window(window)
    await _navigate(session, session.window, "about:blank")


async def _navigate(session: BrowserSession, window: BrowserWindow, url: str) -> None:
    pages = window.pages
    try:
        reply = await window.channel.send("Page.navigate", {"url": url})
    except CdpError as error:
        if session.lost or window.closed:
            return
        raise unreachable(url, str(error)) from None
    if reply.get("errorText") == "net::ERR_ABORTED" or "loaderId" not in reply:
        session.check()
        # The old page must not be taken for the one that was asked for.
        raise unreachable(url, "the address gave no page")
    await _next_page(session, window, pages)


async def _next_page(session: BrowserSession, window: BrowserWindow, pages: int) -> None:
    await session.pulse.until(lambda: window.pages != pages or window.closed or session.lost)
