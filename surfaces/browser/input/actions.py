"""Carries out one `Act`."""

import contextlib
from dataclasses import replace
from typing import assert_never

from ....capabilities.policy.urls import origin
from ....capabilities.runs.result import Fault
from ...protocol import Act, Acted, NotActed
from ..cdp.connection import CdpError
from ..network.config import forbidden, unreachable
from ..page.window import BrowserWindow
from ..session import BrowserSession
from . import keys
from .driver import REPLACED, InputDriver
from .editors import read_whole
from .file_transfer import download, upload
from .fill import fill, type_keys
from .gestures import drag, scroll
from .list_reader import read_list
from .select import select, set_checked


async def perform(
    session: BrowserSession, act: Act, last: InputDriver | None
) -> tuple[Acted, InputDriver | None]:
    """Perform the action. Also returns the driver that was used, since a later `press` or `type`
    with no target goes to the same document."""
    if act.kind == "goto":
        await goto(session, act.text)
        return Acted(), None
    driver, ref = await _driver_for(session, act, last)

    def element() -> int:
        if ref is None:
            raise Fault("internal_error", f"{act.kind} needs an element.")
        return ref

    acted = Acted()
    match act.kind:
        case "press" | "type":
            await _send_keys(driver, ref, act)
        case "click":
            await driver.click(element())
        case "double_click":
            await driver.click(element(), count=2)
        case "right_click":
            await driver.click(element(), right=True)
        case "drag":
            onto, onto_ref = await _driver_for(session, replace(act, element=act.to), None)
            if onto_ref is None:
                raise Fault("internal_error", "drag needs a place to drop.")
            await drag(driver, element(), onto, onto_ref)
        case "scroll":
            await scroll(driver, element(), act.wheel)
        case "hover":
            await driver.hover(element())
        case "fill" | "fill_by_keys":
            acted = Acted(
                await fill(driver, element(), act.text, slowly=act.kind == "fill_by_keys")
            )
        case "select":
            acted = Acted(
                await select(driver, element(), act.options or (act.text,), act.timeout_s)
            )
        case "check" | "uncheck":
            await set_checked(driver, element(), act.kind == "check")
        case "upload":
            if act.file is None:
                raise Fault("internal_error", "upload needs a file.")
            await upload(driver, element(), act.file)
        case "download":
            acted = Acted(file=await download(driver, element(), act.timeout_s))
        case "read_table":
            acted = Acted(table=await read_list(driver, element(), act.listing, act.timeout_s))
        case "read":
            acted = Acted(await read_whole(driver, element()))
        case _:
            assert_never(act.kind)
    return acted, driver


async def _driver_for(
    session: BrowserSession, act: Act, last: InputDriver | None
) -> tuple[InputDriver, int | None]:
    """The driver of the document that gets the input, and the element's number in it, if any."""
    window = await session.stable_window()
    if act.element is not None:
        if (located := session.locate(act.element.ref)) is None:
            raise NotActed(REPLACED)
        frame, document, ref = located
        return InputDriver(session, window, frame, document), ref
    if last and last.window is window and last.frame.document is last.document:
        return last, None
    try:
        return InputDriver(session, window, window.main, await window.main.ready()), None
    except CdpError:
        raise NotActed(REPLACED) from None


async def _send_keys(driver: InputDriver, ref: int | None, act: Act) -> None:
    chord = keys.chord(act.text) if act.kind == "press" else None
    focus = await driver.call_before_input("focus", ref)
    if focus.get("unfocused") and ref is not None:
        # Some elements, such as a grid's cell, take keys only after a click.
        await driver.click(ref)
    driver.raise_if_replaced()
    if chord is None:
        await type_keys(driver, act.text, focus.get("field"))
    else:
        await driver.keys(chord)
        await driver.call_after_input("tick")


async def goto(session: BrowserSession, url: str) -> None:
    if origin(url) not in session.config.origins:
        raise forbidden(url)
    window = session.window
    session.forget_faults()
    # Going to a fragment of the page that is open would load nothing.
    if "#" in url and origin(url) == origin(window.main.url):
        await _navigate(session, window, "about:blank")
    session.traffic.next_url = url
    try:
        await _navigate(session, window, url)
    finally:
        session.traffic.next_url = None
    session.traffic.stale = False
    # A page from the cache may show a record as it was before the last write.
    if window.main.from_cache and not window.closed:
        pages = window.pages
        # Reload by script: DevTools' reload may still apply to the previous page, even a POST.
        with contextlib.suppress(CdpError):
            (await window.main.ready()).send("reload")
        await _next_page(session, window, pages)
    session.leaving = False
    await session.stable_window()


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
        # Fail, or the old page would be mistaken for the requested one.
        raise unreachable(url, "the address gave no page")
    await _next_page(session, window, pages)


async def _next_page(session: BrowserSession, window: BrowserWindow, pages: int) -> None:
    await session.notifier.until(lambda: window.pages != pages or window.closed or session.lost)
