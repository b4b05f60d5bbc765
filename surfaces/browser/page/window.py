"""One window: its frames and their navigations, kept current from Chromium's events."""

import time
from collections.abc import Callable
from functools import partial
from typing import Protocol

from ....capabilities.runs.live_view import Dialog
from ....capabilities.runs.result import Fault
from ..cdp.connection import Channel, Json, Listener
from ..cdp.events import ChangeNotifier
from ..network.config import NetworkConfig, forbidden, unreachable
from ..network.traffic import RequestRouter
from .document import (
    CALL_TOKEN,
    WORLD,
    FrameDocument,
    Navigation,
    PageFrame,
)
from .settling import SettleDetector
from .setup import prepare_target

_NAVIGATION_START_S = 3.0
"""A requested navigation that has not started after this long is taken as cancelled."""
_BACKGROUND_FRAME_S = 2.0
"""How long a frame that loads by itself may hold up a look."""
_LARGE_BYTES = 500_000


class WindowOwner(Protocol):
    """What a window needs from its `BrowserSession`."""

    config: NetworkConfig
    notifier: ChangeNotifier
    traffic: RequestRouter
    fresh: bool
    frame_ids: set[str]
    origins_seen: set[str]
    long_polls: dict[str, bool]
    event_listeners: list[Callable[["BrowserWindow", str, Json], None]]

    def report(self, fault: Fault) -> None: ...

    def set_size(self, window: "BrowserWindow") -> None: ...

    def start_worker(self, channel: Channel, owner: object) -> None: ...

    def on_dialog(self, window: "BrowserWindow", dialog: Dialog) -> None: ...

    def expect_window(self, url: str) -> None: ...

    def lose(self, fault: Fault) -> None: ...

    def explain(self, error: str) -> str: ...


class BrowserWindow:
    """A tab or pop-up, with its frames, its open dialog and its background activity."""

    def __init__(
        self, owner: WindowOwner, channel: Channel, target: str, opener: "BrowserWindow | None"
    ) -> None:
        self._owner = owner
        self._replies: dict[str, Json] = {}
        self._errors: dict[str, str] = {}
        self._page_dialog_open = False
        self.channel = channel
        self.opener = opener
        self.main = PageFrame(target, None, channel)
        self.frames = {target: self.main}
        self.activity = SettleDetector(owner.long_polls)
        self.large_loaders: set[str] = set()
        self.loads = 0
        """Incremented when a frame starts or ends a navigation, or is removed."""
        self.commits = 0
        """How many documents its frames have loaded."""
        self.pages = 0
        """How many documents the main frame has loaded."""
        self.committed_at = 0.0
        self.dialog: Dialog | None = None
        self.pending_call: str | None = None
        """A resolver call for the page to collect (see during_navigation.py)."""
        self.closed = False
        owner.set_size(self)
        # Each window behaves as the one in front.
        channel.post("Emulation.setFocusEmulationEnabled", {"enabled": True})
        self._attach(channel)

    def children(self, parent: PageFrame) -> list[PageFrame]:
        return [frame for frame in self.frames.values() if frame.parent is parent]

    def navigating_for(self) -> float:
        """Seconds for which a look must wait, unless an event comes first."""
        now, longest = time.monotonic(), 0.0
        for frame in self.frames.values():
            if (navigation := frame.navigation) is None or (
                frame.hidden and not navigation.by_step
            ):
                continue
            if navigation.loader is None and now - navigation.since >= _NAVIGATION_START_S:
                frame.navigation = None
            elif navigation.loader is None:
                longest = max(longest, navigation.since + _NAVIGATION_START_S - now)
            elif frame is self.main or navigation.by_step:
                longest = 60
            else:
                longest = max(longest, navigation.since + _BACKGROUND_FRAME_S - now)
        return longest

    def _attach(self, channel: Channel) -> None:
        listener: Listener = partial(self._on_event, channel)
        channel.connection.listeners[channel.id] = listener
        prepare_target(channel, self._owner.config, fresh=self._owner.fresh)

    def _on_event(self, channel: Channel, method: str, params: Json) -> None:
        domain, _, event = method.partition(".")
        if domain == "Network":
            self._on_network(event, params)
        elif domain == "Page":
            self._on_page(channel, event, params)
        elif domain == "Runtime":
            self._on_runtime(channel, event, params)
        elif event == "attachedToTarget":
            self._on_target(Channel(channel.connection, params["sessionId"]), params["targetInfo"])
        elif event == "targetCrashed":
            channel.connection.end(channel.id)
            self._owner.lose(Fault("surface_lost", "The page crashed."))
        for listener in self._owner.event_listeners:
            listener(self, method, params)

    def _on_target(self, channel: Channel, target: Json) -> None:
        self._owner.frame_ids.add(target["targetId"])
        if target["type"] == "iframe":
            self._frame(channel, target["targetId"], target.get("parentFrameId")).channel = channel
            self._attach(channel)
        else:
            self._owner.start_worker(channel, self)

    def _on_runtime(self, channel: Channel, event: str, params: Json) -> None:
        if event == "executionContextCreated":
            context = params["context"]
            frame = self.frames.get(context.get("auxData", {}).get("frameId"))
            if frame and context["name"] == WORLD:
                frame.document = FrameDocument(channel, context["id"], context["uniqueId"])
            elif frame and context["auxData"].get("isDefault"):
                frame.page_context = context["uniqueId"]
        elif event in ("executionContextDestroyed", "executionContextsCleared"):
            gone = params.get("executionContextUniqueId")
            for frame in self.frames.values():
                document = frame.document
                if document and document.channel == channel:
                    frame.document = None if gone in (None, document.unique_context) else document
        self._owner.notifier.mark_changed()

    @property
    def is_large(self) -> bool:
        """Whether a frame's document is so long that the browser may need a while for it."""
        return any(frame.loader in self.large_loaders for frame in self.frames.values())

    def _on_network(self, event: str, params: Json) -> None:
        if params.get("encodedDataLength", 0) > _LARGE_BYTES:
            self.large_loaders.add(params["requestId"])  # A document's request has its loader's id.
        request = params.get("requestId", "")
        if event == "requestWillBeSent":
            self.activity.began(params)
        elif event == "responseReceived" and params["type"] == "Document":
            self._replies[request] = params["response"]
            # Allow requests again now: the new page has run no script yet, and the old one is about
            # to go.
            self._owner.traffic.stale &= self._owner.traffic.next_url is None
        elif event.startswith("webSocket"):
            self._owner.traffic.sockets.on_event(event, params, self)
        elif event in ("loadingFinished", "loadingFailed"):
            if params.get("type") == "Document":
                self._on_failed_load(request, params)
            awaited = self.activity.ended(request, event == "loadingFinished")
            # While others are open the page can't settle, and it signals its own changes.
            if awaited and not self.activity.has_open_requests:
                self._owner.notifier.mark_changed()

    def _on_failed_load(self, loader: str, params: Json) -> None:
        for frame in self.frames.values():
            if frame.navigation and frame.navigation.loader == loader:
                if params["errorText"] == "net::ERR_ABORTED":  # A download, or no content.
                    self._replies.pop(loader, None)
                    self._end_navigation(frame)
                else:
                    self._errors[loader] = params["errorText"]
            elif frame.loader == loader and not params.get("canceled") and not frame.fault:
                # A partly loaded page could be mistaken for a complete one that lacks a record.
                self._fail(frame, unreachable(frame.url, params["errorText"]), by_step=False)

    def _on_page(self, channel: Channel, event: str, params: Json) -> None:
        frame = self.frames.get(params.get("frameId", ""))
        if event == "frameNavigated":
            self._on_commit(channel, params["frame"])
        elif event == "documentOpened":
            if (frame := self.frames.get(params["frame"]["id"])) and frame.document:
                frame.document.send("rewritten")
        elif event == "frameAttached":
            self._frame(channel, params["frameId"], params["parentFrameId"])
        elif event == "frameStartedNavigating":
            if "ameDocument" not in params["navigationType"]:
                frame = frame or self._frame(channel, params["frameId"], None)
                self._begin_navigation(frame, params["url"], params["loaderId"])
        elif event == "javascriptDialogOpening" and params["message"] == CALL_TOKEN:
            call, self.pending_call = self.pending_call, None
            channel.post("Page.handleJavaScriptDialog", {"accept": True, "promptText": call or ""})
        elif event == "javascriptDialogOpening":
            self._page_dialog_open, default = True, params.get("defaultPrompt", "")
            dialog = Dialog(kind=params["type"], text=params["message"], default=default)
            self._owner.on_dialog(self, dialog)
        elif event == "javascriptDialogClosed":
            if self._page_dialog_open:
                self._on_dialog_closed(params["result"])
        elif event == "windowOpen":
            self._owner.expect_window(params["url"])
        elif frame is None:
            return
        elif event == "frameRequestedNavigation":
            if params["disposition"] == "currentTab" and params["url"].startswith("http"):
                self._on_request_to_navigate(frame, params["url"], params["reason"])
        elif event == "navigatedWithinDocument":
            frame.url = params["url"]
            if frame.navigation and frame.navigation.loader is None:
                self._end_navigation(frame)
            self._owner.notifier.mark_changed()
        elif event == "frameStoppedLoading":
            if frame.navigation and frame.navigation.loader:
                self._end_navigation(frame)
            self._owner.notifier.mark_changed()
        elif event == "frameDetached" and params["reason"] == "remove":
            self._remove(frame)

    def _on_request_to_navigate(self, frame: PageFrame, url: str, reason: str) -> None:
        # The "started" event can arrive before this "requested" event.
        if frame.navigation is None or frame.navigation.loader is None:
            self._begin_navigation(frame, url, None)
        if frame.navigation and reason.startswith(("form", "anchor")):
            frame.navigation.by_step |= self._follows_input(frame)

    def _follows_input(self, frame: PageFrame) -> bool:
        return frame.born < self.activity.input_at and self.activity.follows_input()

    def _on_dialog_closed(self, accepted: bool) -> None:
        if not accepted:
            for frame in self.frames.values():
                if frame.navigation and frame.navigation.loader is None:
                    frame.navigation.since = min(
                        frame.navigation.since, time.monotonic() - _NAVIGATION_START_S + 0.3
                    )
        self._page_dialog_open, self.dialog = False, None
        self.activity.note_input()
        self._owner.notifier.mark_changed()

    def _frame(self, channel: Channel, frame_id: str, parent_id: str | None) -> PageFrame:
        self._owner.frame_ids.add(frame_id)
        if frame_id not in self.frames:
            self.frames[frame_id] = PageFrame(frame_id, self.main, channel)
        frame = self.frames[frame_id]
        frame.parent = self.frames.get(parent_id or "", frame.parent)
        return frame

    def _remove(self, frame: PageFrame) -> None:
        for child in self.children(frame):
            self._remove(child)
        frame.document = None
        del self.frames[frame.id]
        self._end_navigation(frame)

    def _begin_navigation(self, frame: PageFrame, url: str, loader: str | None) -> None:
        by_step = not frame.hidden and self._follows_input(frame)
        by_step = by_step or bool(frame.navigation and frame.navigation.by_step)
        frame.navigation = Navigation(url, by_step, loader)
        self.loads += 1
        self._owner.notifier.mark_changed()

    def _end_navigation(self, frame: PageFrame) -> None:
        frame.navigation = None
        self.loads += 1
        self._owner.notifier.mark_changed()

    def _on_commit(self, channel: Channel, info: Json) -> None:
        frame = self._frame(channel, info["id"], info.get("parentId"))
        for child in self.children(frame):
            self._remove(child)
        navigation, loader = frame.navigation, info["loaderId"]
        reply, error = self._replies.pop(loader, {}), self._errors.pop(loader, "")
        frame.url = info.get("unreachableUrl") or info["url"] + info.get("urlFragment", "")
        frame.channel, frame.loader, frame.name = channel, loader, info.get("name", "")
        by_step = bool(navigation and navigation.by_step)
        status: int | None = reply.get("status")
        frame.status = status if by_step or frame is self.main else None
        frame.from_cache, frame.fault = reply.get("fromDiskCache", False), None
        inline = frame is not self.main and frame.url.startswith(("data:", "blob:", "chrome-ext"))
        if not inline and not self._owner.config.allows(frame.url):
            self._fail(frame, forbidden(frame.url), by_step)
        elif "unreachableUrl" in info and not 400 <= (status or 0) != 407:
            self._fail(frame, unreachable(frame.url, self._owner.explain(error)), by_step)
        elif frame.url.startswith("http"):
            self._owner.origins_seen.add(info["securityOrigin"])
        if frame is self.main:
            self.pages, self.committed_at = self.pages + 1, time.monotonic()
            self.activity.new_page()
            self._owner.traffic.sockets.close_those_of(self)
        if frame is self.main or by_step:
            self.activity.restart()
        self.commits += 1
        self._end_navigation(frame)
        if navigation and navigation.loader not in (None, loader):
            frame.navigation = navigation  # The next one is already under way.

    def _fail(self, frame: PageFrame, fault: Fault, by_step: bool) -> None:
        frame.fault = fault
        if by_step and frame is not self.main:
            self._owner.report(fault)
        self._owner.notifier.mark_changed()
