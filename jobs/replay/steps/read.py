"""The `read` action."""

import math
from dataclasses import replace
from urllib.parse import urlsplit

from ....capabilities.model.base import Values
from ....capabilities.model.steps import Step
from ....capabilities.model.targets import Locator, Scoped
from ....capabilities.policy.urls import url_matches
from ....capabilities.runs.result import Fault
from ....capabilities.values.convert import MAX_ITEMS
from ....surfaces.protocol import Act, Element, ListQuery, NotActed, Table
from ..attempt import Attempt
from ..policy.subjects import permit
from ..screen.waiting import GRACE_S, Waiter
from . import outputs
from .entries import FieldEntry
from .list_pages import follows_pager
from .list_records import parts_of
from .locate import locate
from .resolved_target import ResolvedTarget

_MOST_ROWS = 2 * MAX_ITEMS
"""Totals and `where` may leave out some of the rows."""
_IGNORE_HINT = 'If it has no bearing on the list, add it to the profile\'s "ignore_requests".'


async def read(attempt: Attempt, waiter: Waiter, step: Step) -> ResolvedTarget:
    name = step.output or ""
    is_list = attempt.capability.outputs[name].type == "list"
    return await (_read_list if is_list else _read_value)(attempt, waiter, step, name)


async def _read_value(attempt: Attempt, waiter: Waiter, step: Step, name: str) -> ResolvedTarget:
    bindings, spec = attempt.bindings, attempt.capability.outputs[name]
    taken: Values = {}

    def accept(element: Element, waited: float) -> bool:
        return not element.exact or take(element.value, waited)

    def take(text: str, waited: float) -> bool:
        try:
            value = outputs.from_text(text, step, spec, bindings)
            taken.clear()
            taken.update({} if value is None else {name: value})
            outputs.check(attempt.capability, bindings, {**bindings.outputs, **taken}, lists=False)
        except Fault:
            # A script may still be about to fill it in.
            if waited > GRACE_S:
                raise
            return False
        return value != "" or waited > GRACE_S

    resolved = await waiter.until(locate(attempt, step, accept))
    await permit(attempt, step, resolved)
    assert resolved.hit and resolved.find
    shown = resolved.hit.element.value
    if not resolved.hit.element.exact:
        acted = await attempt.act(
            Act("read", resolved.hit.element), attempt.deadline(step.timeout_s)
        )
        attempt.recorder.event("read", step, by=acted.read_by)
        take(shown := acted.value or "", math.inf)
    public = None if spec.sensitive else shown
    attempt.entries.remember(
        FieldEntry(step.id, resolved.find, resolved.hit.element.ref, public, shown.__eq__)
    )
    if spec.sensitive and step.pattern is None:
        bindings.redactor.add(shown)
    bindings.store(taken)
    return resolved


async def _read_list(attempt: Attempt, waiter: Waiter, step: Step, name: str) -> ResolvedTarget:
    def filled(target: tuple[Locator, ...]) -> tuple[Locator, ...]:
        return attempt.bindings.find(target, Scoped()).locators

    parts = parts_of(step, attempt.capability.outputs[name])
    query = ListQuery(filled(step.items or ()), tuple(map(filled, parts)), _MOST_ROWS)
    give_up = attempt.deadline(step.timeout_s)
    while True:
        resolved = await waiter.until(locate(attempt, step))
        await permit(attempt, step, resolved)
        element = resolved.hit and resolved.hit.element
        try:
            table = await _scroll_through(
                attempt, Act("read_table", element, timeout_s=step.timeout_s, listing=query)
            )
        except NotActed:
            if attempt.clock.now() >= give_up:
                raise Fault("incomplete_read", "The page kept replacing the list.") from None
            await attempt.changed(give_up)
            continue
        if not table.rows and (path := _first_relevant_path(attempt, table.pending)):
            if attempt.clock.now() >= give_up:
                raise Fault(
                    "incomplete_read",
                    f"The list is empty, and a request for {path} got no answer within "
                    f"{step.timeout_s:g} s (timeout_s). {_IGNORE_HINT}",
                )
            await attempt.changed(give_up)
            continue
        _require_answers(attempt, table)
        turned = any(follows_pager(each.loop) for each in attempt.cursor.rounds[-1:])
        attempt.lists.add(step, table, turned=turned)
        return resolved


async def _scroll_through(attempt: Attempt, act: Act) -> Table:
    """A long list may take all the time that the run has. The step's own is for each part of it."""
    run_s = attempt.capability.timeout_s
    try:
        while (table := (await attempt.act(act, run_s)).table) is None:
            await attempt.may_go_on()
            act = replace(act, listing=replace(act.listing, resume=True))
    except Fault as fault:
        if fault.code != "timeout" or not act.listing.resume:
            raise
        message = f"The list's end was not reached within the run's {run_s:g} s (timeout_s)."
        raise Fault("incomplete_read", message) from None
    return table


def _require_answers(attempt: Attempt, table: Table) -> None:
    """A list whose next rows failed to load looks just like one that has ended."""
    if path := _first_relevant_path(attempt, table.failed):
        message = f"A request for {path} failed after {len(table.rows):,} rows. {_IGNORE_HINT}"
        raise Fault("incomplete_read", message)


def _first_relevant_path(attempt: Attempt, urls: tuple[str, ...]) -> str | None:
    profile = attempt.profile
    ignored = (*profile.ignore_requests, *profile.browser.skip_urls)
    for url in urls:
        if not any(url_matches(glob, url, profile.base_url or "") for glob in ignored):
            return urlsplit(url).path
    return None
