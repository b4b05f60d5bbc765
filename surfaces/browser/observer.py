"""What discovery sees of a browser session, and of a person who works in it."""

from contextlib import suppress

from ...capabilities.model.targets import Locator
from ..discovery_protocol import Candidates, Gesture, Item, LinePlace, Screen, SentRequest
from ..protocol import DialogAnswer
from .cdp.connection import CdpError, Json
from .page.document import FrameDocument, PageFrame
from .page.window import BrowserWindow
from .session import BrowserSession

_ASKING = ("GET", "HEAD", "OPTIONS")
_CLICKS = {"click": 1, "download": 1, "check": 1, "uncheck": 1, "double_click": 2}


class BrowserObserver:
    """The `Observer` and `GestureRecorder` for a browser session."""

    def __init__(self, session: BrowserSession) -> None:
        self._session = session
        self._sent: list[SentRequest] = []
        self._answer: DialogAnswer | None = None
        session.event_listeners.append(self._on_event)

    async def observe(self) -> Screen:
        session = self._session
        while True:
            window = await session.stable_window()
            try:
                seen, items = await self._page(window, window.main, None)
            except CdpError:
                await session.notifier.wait(0.05)
                continue
            frames = tuple(frame.url for frame in window.frames.values() if frame.parent)
            return Screen(seen["url"], seen["title"], tuple(items), frames)

    async def candidates(self, item: Item) -> Candidates:
        if place := self._session.locate(item.ref):
            with suppress(CdpError):
                found: Json = await place[1].call("observe.candidates", place[2])
                return _candidates(found)
        return Candidates()

    def sent(self) -> tuple[SentRequest, ...]:
        sent, self._sent = tuple(self._sent), []
        return sent

    async def gestures(self) -> tuple[Gesture, ...]:
        gestures: list[Gesture] = []
        for frame in list((await self._session.stable_window()).frames.values()):
            with suppress(CdpError):
                document = await _observed(frame)
                for seen in await document.call("record.drain"):
                    item = _item(document, seen["item"], frame.name)
                    to = _item(document, seen["to"], frame.name) if "to" in seen else None
                    gestures.append(Gesture(seen["action"], item, seen["text"], to))
        return tuple(gestures)

    async def let_through(self, gesture: Gesture | None) -> None:
        clicks = _CLICKS.get(gesture.action) if gesture else None
        # The step's effects may reach any window, as when a pop-up fills its opener.
        for frame in [frame for w in self._session.windows for frame in w.frames.values()]:
            if frame.document and "record" in frame.document.addons:
                with suppress(CdpError):
                    await frame.document.call("record.pass", clicks)

    def answered(self) -> DialogAnswer | None:
        return self._answer

    async def _page(
        self, window: BrowserWindow, frame: PageFrame, name: str | None
    ) -> tuple[Json, list[Item]]:
        document = await _observed(frame)
        for child in window.children(frame):
            await child.register_with_parent()
        seen: Json = await document.call("observe.page")
        items: list[Item] = []
        for facts in seen["items"]:
            if "child" not in facts:
                items.append(_item(document, facts, name))
            elif (child := window.frames.get(facts["child"])) and not child.fault:
                items += (await self._page(window, child, facts["name"] or name))[1]
        return seen, items

    def _on_event(self, _window: BrowserWindow, method: str, params: Json) -> None:
        if method == "Network.requestWillBeSent" and params["request"]["method"] not in _ASKING:
            self._sent.append(SentRequest(params["request"]["method"], params["request"]["url"]))
        elif method == "Page.javascriptDialogClosed":
            self._answer = DialogAnswer(params["result"], params.get("userInput") or None)


async def _observed(frame: PageFrame) -> FrameDocument:
    document = await frame.ready()
    for addon in ("editors", "structure", "observe"):
        if addon not in document.addons:
            await document.call(f"{addon}.ready")
    return document


def _candidates(found: Json) -> Candidates:
    def locators(holder: Json, key: str) -> tuple[Locator, ...]:
        return tuple(map(Locator.model_validate, holder.get(key, ())))

    place: Json = found.get("place", {})
    return Candidates(
        locators(found, "locators"),
        locators(found, "containers"),
        LinePlace(
            grids=locators(place, "grids"),
            numbers=tuple(place.get("numbers", ())),
            in_line=locators(place, "in_line"),
            numbered=locators(place, "numbered"),
            anonymous=place.get("anonymous", False),
        ),
        locators(found, "items"),
        tuple((name, one and Locator.model_validate(one)) for name, one in found.get("parts", ())),
    )


def _item(document: FrameDocument, facts: Json, frame: str | None) -> Item:
    form, line = facts.get("form"), facts.get("line")
    return Item(
        ref=f"{document.serial}:{facts['ref']}",
        kind=facts["kind"],
        role=facts["role"],
        name=facts["name"],
        value=facts.get("value", ""),
        hint=facts.get("hint", ""),
        options=tuple(facts.get("options", ())),
        states=tuple(facts.get("states", ())),
        takes=facts.get("takes", "text"),
        max_length=facts.get("max_length"),
        form=form and f"{document.serial}:{form}",
        submits=facts.get("submits"),
        destination=facts.get("destination"),
        row=tuple(facts["row"]),
        frame=frame or None,
        line=line and f"{document.serial}:{line}",
    )
