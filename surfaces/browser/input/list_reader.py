"""Drives js/list.js, which scrolls through a list, and waits for the page between its moves."""

import asyncio
import json
import time

from ....capabilities.runs.result import Fault
from ...protocol import ListQuery, NotActed, Table, Timer
from ..cdp.connection import CdpError, Json
from ..page.query import locator_json
from .driver import REPLACED, InputDriver

_SLICE_S = 1.0
"""How long one call scrolls before the engine gets to check for a cancel or a lost lease."""
_POLL_S = 0.02
_LOADER_TIMER_S = 5.0
"""A timer that a scroll has set, and that is due this soon, may be about to add rows."""
_WATCHER_TIMER_S = 0.5
"""A timer that repeats this often may be watching the scroll position."""


async def read_list(
    driver: InputDriver, ref: int, query: ListQuery, timeout_s: float
) -> Table | None:
    """None if the end has not been reached yet."""
    began = moved_at = time.monotonic()
    pending = driver.window.activity.pending_urls
    # A restart keeps the requests for one page after another from being taken for a poll.
    driver.window.activity.restart()
    if query.resume:
        reply = await driver.call_before_input("list.next")
    else:
        await driver.call_before_input("table.load")  # list.js builds on it
        asked = {
            "items": [locator_json(locator) for locator in query.items],
            "parts": [[locator_json(locator) for locator in part] for part in query.parts],
            "most": query.most,
            "timeoutMs": timeout_s * 1000,
        }
        reply = await driver.call_before_input("list.start", ref, asked)
    while "wait" in reply:
        try:
            await _catch_up(driver, moved_at, timeout_s, loading=reply["wait"] == "loading")
        except CdpError:
            raise NotActed(REPLACED) from None
        if (moved_at := time.monotonic()) - began > _SLICE_S:
            return None
        driver.window.activity.restart()
        reply = await driver.call_before_input("list.next")
    return _table(json.loads(reply["table"]), pending)


async def _catch_up(
    driver: InputDriver, moved_at: float, timeout_s: float, *, loading: bool
) -> None:
    """Wait for the requests that a move caused. With `loading`, wait for its timers too."""
    activity, document = driver.window.activity, driver.document
    began, least_s = time.monotonic(), None
    while True:
        timers = [Timer(*facts) for facts in await document.call("timers")] if loading else []
        still_s = await document.call("idleSeconds")
        now = time.monotonic()
        if least_s is None:
            watchers = (t.due_s for t in timers if t.repeats and t.due_s <= _WATCHER_TIMER_S)
            least_s = max(watchers, default=0) + 2 * _POLL_S * loading
        is_due = any(
            not t.repeats and t.age_s <= now - moved_at and t.due_s <= _LOADER_TIMER_S
            for t in timers
        )
        is_late = now - began > timeout_s
        if activity.awaits_answer_since(moved_at):
            if is_late:
                message = f"The app did not send the list's next rows within {timeout_s:g} s."
                raise Fault("incomplete_read", message)
        elif is_late or not (is_due or now - began < least_s or activity.busy_for(still_s)):
            return
        await asyncio.sleep(_POLL_S)


def _table(read: Json, pending: tuple[str, ...]) -> Table:
    return Table(
        tuple(read["headers"]),
        tuple(map(tuple, read["rows"])),
        parts=tuple(tuple(map(tuple, row)) for row in read["parts"]),
        stated=read["stated"],
        seen=read["seen"],
        failed=tuple(read["failed"]),
        pending=pending,
        has_notice=read["notice"],
    )
