"""Decides when a window has settled after input or a page load."""

import re
import time
from collections import Counter
from urllib.parse import urlsplit

from ..cdp.connection import Json

QUIET_S = 0.05
"""How long a page that has changed, or had a reply, must stay as it is."""
_CAUSED_S = 1.0
"""A navigation that starts this soon after input is taken for its effect."""
_CHAIN_S = 20.0
"""A request this soon after input or a page load is waited for, unless it is a poll."""
_REQUEST_S = 7.0
"""A request that stays open longer is taken for a long poll."""
_LONG_POLL_S = 0.3
_MAX_CHANGING_S = 1.5
"""A page that is seen to change for longer is taken to animate for ever."""
_MAX_S_PER_LOOK = 0.1
"""The most that one look counts towards `_MAX_CHANGING_S`, so a slow page is still waited for."""
_AWAITED = ("XHR", "Fetch", "Script", "Stylesheet")
_LONG_POLL = re.compile(r"/(bus|comet\w*|long-?_?poll\w*|socket\.io|signalr|sockjs)(/|$)", re.I)
_MAX_REMEMBERED = 500


class SettleDetector:
    """Tracks a window's background requests and changes, ignoring polls and endless animation."""

    def __init__(self, long_polls: dict[str, bool]) -> None:
        """`long_polls` says which URL paths are long polls. All windows of a session share it."""
        self._long_polls = long_polls
        self._restarted_at = time.monotonic()
        self._answered_at = 0.0
        self._watched_s = self._looked_at = 0.0
        self._open: dict[str, tuple[str, float]] = {}
        self._began: dict[str, float] = {}
        """When each open request began that is not known as a long poll."""
        self._pending: dict[str, str] = {}
        """The address of each open request for data, even if it has been taken for a long poll."""
        self._fetches: dict[str, float] = {}
        """When each open request for data began, even if it has been taken for a poll."""
        self._for_rows: set[str] = set()
        self._repeats = Counter[int]()
        self._caused: set[str] = set()
        self._input_answered = False
        self.input_at = 0.0

    @property
    def awaits_answer(self) -> bool:
        """A request that the latest input sent is still open, however long it has taken."""
        return bool(self._caused)

    @property
    def has_open_requests(self) -> bool:
        """A request is open that the page still has to wait for before it can settle."""
        now = time.monotonic()
        return any(due > now for _, due in self._open.values())

    @property
    def pending_urls(self) -> tuple[str, ...]:
        return tuple(self._pending.values())

    @property
    def awaits_rows(self) -> bool:
        """A request that began while a grid was scrolled to its end is still open."""
        return not self._for_rows.isdisjoint(self._fetches)

    def note_scroll_for_rows(self, since: float) -> None:
        self._for_rows = {
            r for r, at in self._fetches.items() if at >= since or r in self._for_rows
        }

    def restart(self) -> None:
        self._restarted_at, self._watched_s = time.monotonic(), 0.0
        self._repeats.clear()

    def note_input(self) -> None:
        self.restart()
        if not self.follows_input():
            self._caused.clear()
        self.input_at, self._input_answered = self._restarted_at, False

    def new_page(self) -> None:
        self._open.clear()
        self._began.clear()
        self._pending.clear()
        self._fetches.clear()
        self._caused.clear()
        self.input_at = 0.0

    def follows_input(self) -> bool:
        """Whether input, or the reply to a request after input, came within the last
        `_CAUSED_S`."""
        last = max(self.input_at, self._answered_at) if self.input_at else 0
        return time.monotonic() - last < _CAUSED_S

    def began(self, params: Json) -> None:
        now = time.monotonic()
        if params.get("type") in ("XHR", "Fetch"):
            asked = urlsplit(str(params["request"]["url"])).path
            if not _LONG_POLL.search(asked):
                self._fetches[params["requestId"]] = now
        if params.get("type") not in _AWAITED or now - self._restarted_at > _CHAIN_S:
            return
        request = params["request"]
        if params["type"] in ("XHR", "Fetch") and self._is_poll(request):
            return
        path = urlsplit(str(request["url"])).path
        at_once = now - self.input_at < _CAUSED_S and not self._input_answered
        if at_once and not _LONG_POLL.search(path):
            self._caused.add(params["requestId"])
        if params["type"] in ("XHR", "Fetch") and not _LONG_POLL.search(path):
            self._pending[params["requestId"]] = str(request["url"])
        is_long = self._long_polls.get(path, _LONG_POLL.search(path))
        self._open[params["requestId"]] = path, now + (_LONG_POLL_S if is_long else _REQUEST_S)
        if not is_long:
            self._began[params["requestId"]] = now

    def awaits_answer_since(self, moment: float) -> bool:
        """Whether a request that began after this moment is still open, however long it takes."""
        return any(began >= moment for began in self._began.values())

    def ended(self, request: str, answered: bool) -> bool:
        self._began.pop(request, None)
        self._pending.pop(request, None)
        if self._fetches.pop(request, None) and request in self._for_rows:
            self.note_answer()
        self._input_answered |= request in self._caused
        self._caused.discard(request)
        path, due = self._open.pop(request, ("", 0))
        if time.monotonic() < due:
            self._answered_at, self._watched_s = time.monotonic(), 0.0
            if answered:
                self._learn(path, is_long=False)
        return bool(due)

    def note_answer(self) -> None:
        """Note that a request sent by `send_once` has finished, however long it took."""
        self._answered_at, self._watched_s = time.monotonic(), 0.0

    def busy_for(self, still_s: float) -> float:
        """Seconds until it may have settled, given how long its pages have done nothing."""
        now = time.monotonic()
        for request, (path, due) in list(self._open.items()):
            if due > now:
                return due - now
            del self._open[request]
            # A path that has ever answered in time is just slow, and not a long poll.
            self._learn(path, is_long=self._long_polls.get(path, True))
        self._watched_s += min(now - self._looked_at, _MAX_S_PER_LOOK)
        self._looked_at = now
        if self._watched_s > _MAX_CHANGING_S:
            return 0
        return max(0, QUIET_S - min(still_s, now - self._answered_at))

    def _is_poll(self, request: Json) -> bool:
        """Whether the request keeps repeating, apart from a timestamp or counter in it."""
        text = f"{request['url']} {request.get('postData', '')}"
        same, alike = hash(re.sub(r"\d{9,}", "", text)), hash((re.sub(r"\d+", "", text),))
        self._repeats.update((same, alike))
        unseen_body = request.get("hasPostData") and "postData" not in request
        return not unseen_body and (self._repeats[same] > 2 or self._repeats[alike] > 6)

    def _learn(self, path: str, is_long: bool) -> None:
        if len(self._long_polls) >= _MAX_REMEMBERED:
            self._long_polls.clear()
        if not _LONG_POLL.search(path):
            self._long_polls[path] = is_long
