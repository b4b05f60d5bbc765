"""`Surface.look`: sends every probe to every frame of the current window, and joins the answers."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ....capabilities.model.targets import Locator
from ....capabilities.runs.result import Fault
from ...protocol import Element, Find, Found, Scope, TextProbe, Timer, View
from ..cdp.connection import CdpError, Json
from ..session import BrowserSession
from .document import PageFrame
from .window import BrowserWindow

_UNSEEN_CHANGE_S = 0.2
"""The longest wait for a change, since a style or a field's value can change with no event."""
_SLOW_FRAME_S = 5.0
_SEEKING_S = 0.01
_WHOLE = Scope()


@dataclass(slots=True)
class FrameReply:
    """One frame's answer."""

    frame: PageFrame
    serial: int
    offset: tuple[float, float]
    seen: Json


@dataclass(slots=True)
class PageQuery:
    """Finds text and elements in a session's current window, and waits for it to change."""

    session: BrowserSession
    _changes: int = field(default=-1, init=False)
    _settles_at: float | None = field(default=None, init=False)

    async def look(self, texts: Sequence[TextProbe], finds: Sequence[Find]) -> View:
        session, probes = self.session, (*texts, *finds)
        while True:
            window = await session.stable_window()
            loads, changes, began = window.loads, session.notifier.changes, time.monotonic()
            try:
                replies = await _query_frames(
                    window, window.main, probes, [p.scope for p in probes]
                )
                if await self._lacked_frames(window, replies[0]):
                    continue
            except CdpError:
                await session.notifier.until(lambda n=changes: session.notifier.changes != n, 0.05)
                continue
            if any(reply.seen["scrolledToEnd"] for reply in replies):
                window.activity.note_scroll_for_rows(began)
            # Never report a half-parsed page. A frame that no step loaded may be left out instead.
            parsing = [reply for reply in replies if reply.seen["parsing"]]
            if any(s.frame.parent is None or s.frame.status or s.seen["loading"] for s in parsing):
                continue
            replies = [reply for reply in replies if not reply.seen["parsing"]]
            if replies[0].seen["closing"]:
                await session.notifier.until(lambda closing=window: closing.closed, 1)
            elif await session.stable_window() is window and _same_pages(window, loads, replies):
                self._changes = changes if window.loads != loads else session.notifier.changes
                return self._view(window, replies, len(texts), finds)

    async def _lacked_frames(self, window: BrowserWindow, top: FrameReply) -> bool:
        """Whether the page answered while it was not drawn, and must be asked again."""
        drawing = self.session.drawing
        needs_frames = top.seen["needsFrames"] or len(self.session.windows) > 1
        drawing.note_page(window, tuple(top.seen["size"]), needs_frames=needs_frames)
        if not drawing.owes_frame:
            return False
        await (await window.main.ready()).call("drawn")
        drawing.owes_frame = False
        return True

    async def changed(self, timeout_s: float) -> None:
        notifier, wait = self.session.notifier, min(timeout_s, _UNSEEN_CHANGE_S)
        if self._settles_at is not None:
            wait = min(wait, self._settles_at - time.monotonic())
        await notifier.until(lambda: notifier.changes != self._changes, max(wait, 0.001))

    async def timers(self) -> list[Timer]:
        window = await self.session.stable_window()
        timers: list[Timer] = []
        for frame in list(window.frames.values()):
            if frame.document and not frame.navigation:
                with suppress(CdpError):
                    timers += [Timer(*facts) for facts in await frame.document.call("timers")]
        return timers

    def _view(
        self, window: BrowserWindow, replies: list[FrameReply], texts: int, finds: Sequence[Find]
    ) -> View:
        self.session.scripted |= any(reply.seen["scripted"] for reply in replies)
        now = time.monotonic()
        busy = window.activity.busy_for(min(reply.seen["still"] for reply in replies))
        if any(reply.seen["loading"] for reply in replies) or any(
            frame.navigation and not frame.hidden and now - frame.navigation.since < _SLOW_FRAME_S
            for frame in window.frames.values()
        ):
            busy = max(busy, _UNSEEN_CHANGE_S)
        if window.activity.awaits_rows and any(f.scope.row_number == "last" for f in finds):
            busy = max(busy, _UNSEEN_CHANGE_S)
        if any(reply.seen["seeking"] for reply in replies):
            # A grid is still being searched for a row, so look again at once.
            busy = _SEEKING_S
        self._settles_at = now + busy if busy else None
        if not busy and any(_is_under_menu(reply) for reply in replies):
            # Move the pointer away, in case a hover menu is what covers the target.
            width, height = self.session.config.options.viewport
            corner = {"type": "mouseMoved", "x": width - 1, "y": height - 1}
            window.channel.post("Input.dispatchMouseEvent", corner)
        top = replies[0].seen
        blocked: list[str] = [s.seen["blockedForm"] for s in replies if s.seen["blockedForm"]]
        return View(
            url=top["url"] if top["url"].startswith("http") else window.main.url or top["url"],
            title=top["title"],
            document=f"{window.main.id}:{window.commits}",
            settled=not busy,
            status=max((s.frame.status for s in replies if s.frame.status), default=None),
            texts=tuple(any(a["has"] for _, a in _answers(replies, n)) for n in range(texts)),
            found=tuple(_found(_answers(replies, texts + n), find) for n, find in enumerate(finds)),
            awaits_answer=window.activity.awaits_answer,
            invalid=blocked[0] if blocked else None,
        )


def _is_under_menu(reply: FrameReply) -> bool:
    answers: list[Json] = [answer for answer in reply.seen["answers"] if answer]
    return any("underMenu" in one for a in answers for some in a.get("matches", ()) for one in some)


def _same_pages(window: BrowserWindow, loads: int, replies: list[FrameReply]) -> bool:
    """Whether the frames that answered still hold the same documents. Hidden frames may reload."""
    return window.loads == loads or all(
        reply.frame.document
        and reply.frame.document.serial == reply.serial
        and reply.frame.navigation is None
        for reply in replies
    )


async def _query_frames(
    window: BrowserWindow,
    frame: PageFrame,
    probes: Sequence[TextProbe | Find],
    scopes: list[Scope],
    offset: tuple[float, float] = (0, 0),
) -> list[FrameReply]:
    document = await frame.ready()
    for child in window.children(frame):
        await child.register_with_parent()
    queries = [
        _by_ref(probe.ref, document.serial)
        if isinstance(probe, Find) and probe.ref
        else query(probe, scope)
        for probe, scope in zip(probes, scopes, strict=True)
    ]
    seen: Json = await document.call("look", queries)
    while "needs" in seen:
        await document.call(f"{seen['needs']}.ready")
        seen = await document.call("look", queries)
    if "invalid" in seen:
        raise Fault("target_not_found", seen["invalid"])
    if seen["large"]:
        window.large_loaders.add(frame.loader)
    children = {child.id: child for child in window.children(frame)}
    if children.keys() - seen["frames"].keys():
        raise CdpError("A frame was added while the page was examined.")
    for child in children.values():
        child.hidden = not seen["frames"][child.id]
    below = [
        _query_frames(
            window,
            child,
            probes,
            [inner_scope(s, child, owner, n) for n, s in enumerate(scopes)],
            (offset[0] + owner["x"], offset[1] + owner["y"]),
        )
        for child in children.values()
        if (owner := seen["frames"][child.id]) and not child.fault and not child.navigation
    ]
    replies = [FrameReply(frame, document.serial, offset, seen)]
    for result in await asyncio.gather(*below, return_exceptions=True) if below else ():
        if isinstance(result, BaseException):
            raise result
        replies += result
    return replies


def inner_scope(scope: Scope, child: PageFrame, owner: Json, number: int) -> Scope:
    """What is left of a scope inside a child frame."""
    if scope.frame is None:
        return _WHOLE if number in owner["inside"] else scope
    if scope.frame in (child.name, owner["name"], owner["id"]):
        return replace(scope, frame=None)
    return scope


def query(probe: TextProbe | Find, scope: Scope) -> Json | None:
    if scope.frame is not None:
        return None
    asked: Json = {}
    if scope.row is not None:
        asked["row"] = scope.row
    if scope.row_number is not None:
        asked["rowNumber"] = scope.row_number
    if scope.column is not None:
        asked["column"] = scope.column
    if scope.within is not None:
        asked["within"] = [locator_json(locator) for locator in scope.within]
    if isinstance(probe, TextProbe):
        asked["text"] = probe.text
    else:
        asked["locators"] = [locator_json(locator) for locator in probe.locators]
        asked["purpose"], asked["selectors"] = probe.purpose, probe.selectors
        asked["inPlace"], asked["toRead"] = probe.in_place, probe.to_read
    return asked


def _by_ref(ref: str, serial: int) -> Json | None:
    """Only the document that holds the element is asked."""
    owner, _, number = ref.partition(":")
    return {"ref": int(number)} if owner == str(serial) else None


def locator_json(locator: Locator) -> tuple[str, object, str | None]:
    kind = locator.kind
    return kind, getattr(locator, kind), locator.name


def _answers(replies: list[FrameReply], number: int) -> list[tuple[FrameReply, Json]]:
    """Each frame's answer to one probe, for the first `within` locator that matched anywhere."""
    answers = [(s, answer) for s in replies if (answer := s.seen["answers"][number])]
    best = min((answer["rank"] for _, answer in answers if answer["roots"]), default=0)
    return [(s, answer) for s, answer in answers if not answer["roots"] or answer["rank"] == best]


def _found(answers: list[tuple[FrameReply, Json]], find: Find) -> Found:
    matches: list[tuple[Element, ...]] = []
    for number in range(1 if find.ref else len(find.locators)):
        here = [
            (reply, facts)
            for reply, answer in answers
            for facts in (answer["matches"][number] if number < len(answer["matches"]) else ())
        ]
        matches.append(tuple(_element(reply, facts) for reply, facts in here[:5]))
        if number == 0 and here:
            break
    entered = {reply.frame for reply, _ in answers}
    twin_frames = find.scope.frame is not None and (
        sum(frame.parent not in entered for frame in entered) > 1
    )
    roots = sum(answer["roots"] for _, answer in answers)
    return Found(tuple(matches), ambiguous_scope=roots > 1 or twin_frames)


def _element(reply: FrameReply, facts: Json) -> Element:
    x, y, width, height = facts["box"]
    return Element(
        ref=f"{reply.serial}:{facts['ref']}",
        role=facts["role"],
        names=tuple(facts["names"]),
        value=facts["value"],
        box=(x + reply.offset[0], y + reply.offset[1], width, height),
        blocked=facts.get("blocked"),
        destination=facts.get("destination"),
        selectors=tuple(facts["selectors"]),
        url=reply.seen["url"],
        exact=not facts.get("partial"),
        change=facts.get("change"),
    )
