"""An attempt's requests and WebSockets, as facts for the tracker and for a reconcile."""

from ....capabilities.model.profile import AppProfile
from ....surfaces.protocol import Request, SocketEvent
from .commit_requests import CommitRequests
from .exchanges import (
    REDIRECTS,
    SAFE_METHODS,
    Exchange,
    fingerprint,
    in_words,
    is_ignored,
    is_push_channel,
    may_bring_data,
    poll_address,
)
from .run_values import RunValues

_REMEMBERED_POLLS = 1000


class RequestLog:
    """Hears of every request from the gate, and files it under a commit or a reconcile's page."""

    def __init__(self, profile: AppProfile, values: RunValues) -> None:
        self._profile = profile
        self._values = values
        self._hops: dict[Request, Exchange] = {}
        self._polls: set[str] = set()
        self._sockets: set[str] = set()
        self._unanswered_sockets: set[str] = set()
        self._typed: set[str] = set()
        self._carried: set[str] = set()
        self._page: list[Exchange] | None = None
        self._judged_commit: CommitRequests | None = None
        self.commit: CommitRequests | None = None
        """The requests of the intent under way."""
        self.unasked_write: str | None = None
        """The first call by which a page sent a value of the run with no step to ask for it."""

    def look_for(self, values: RunValues) -> None:
        self._values = values

    def begin_commit(self) -> CommitRequests:
        self.commit, self._judged_commit = CommitRequests(self._polls), None
        return self.commit

    def end_commit(self) -> None:
        self.commit, self._judged_commit = None, self.commit or self._judged_commit

    def follow_pages(self, on: bool) -> None:
        """While on, the requests that fill the current page are followed to their answers."""
        self._page, self._judged_commit = [] if on else None, None

    def note_typed(self, text: str) -> None:
        if value := self._values.sent_as_typed(text):
            self._typed.add(value)

    def values_in(self, request: Request) -> frozenset[str]:
        return self._values.carried_by(request.url.split("/", 3)[-1], request.body)

    def ignores(self, request: Request) -> bool:
        return is_ignored(request.url, self._profile)

    @property
    def has_unsent_values(self) -> bool:
        """Something was typed that no request has carried yet."""
        return bool(self._typed - self._carried)

    @property
    def write_is_to_come(self) -> bool:
        """Values were typed and none can have left, so what was answered is a call beside it."""
        unsent, sent = sum(map(len, self._typed - self._carried)), self.commit
        return bool(sent and unsent and not (sent.carries_values or sent.has_room_for(unsent)))

    @property
    def socket_open(self) -> bool:
        return bool(self._sockets)

    @property
    def first_loading(self) -> Exchange | None:
        """A request of the current page that has not been answered yet."""
        return next((exchange for exchange in self._page or () if exchange.open), None)

    @property
    def socket_is_waiting(self) -> bool:
        """The page has sent a frame and has heard nothing since."""
        return bool(self._unanswered_sockets)

    @property
    def page_failure(self) -> Exchange | None:
        """A call of the current page that failed, and has not succeeded since."""
        latest = {fingerprint(each.request): each for each in self._page or ()}
        # A page's own status is for the conditions to judge: "404 Not found" may be the answer.
        calls = (each for each in latest.values() if each.request.kind != "page")
        return next((each for each in calls if not (each.succeeded or each.is_absent)), None)

    def add(self, request: Request, *, asked_for: bool, logging_in: bool) -> bool:
        """Whether the request is followed. `asked_for`: a step that sends forms is under way."""
        if request.redirect_of in self._hops:
            exchange = self._hops[request] = self._hops[request.redirect_of]
            exchange.open = True
            exchange.resent |= fingerprint(request) == fingerprint(exchange.request)
            return True
        if logging_in or self.ignores(request):
            return False
        is_unsafe = request.method not in SAFE_METHODS
        wanted = is_unsafe or self.commit or self._page is not None
        values = self.values_in(request) if wanted else frozenset[str]()
        self._carried |= values
        exchange = None
        if self.commit is not None:
            exchange = self.commit.add(request, values)
        elif self._page is not None:
            exchange = self._add_to_page(self._page, request, values)
        elif not is_unsafe and request.kind == "fetch" and len(self._polls) < _REMEMBERED_POLLS:
            self._polls.add(poll_address(request))
        elif values and not asked_for and request.kind not in ("page", "frame"):
            self.unasked_write = self.unasked_write or in_words(request)
        if exchange is not None:
            self._hops[request] = exchange
        return exchange is not None

    def may_leave(self, request: Request) -> bool:
        """False for a second sending of a commit's request. Otherwise it counts as having left."""
        exchange = self._hops.get(request)
        if exchange is None:
            done = self._judged_commit
            is_call = request.method not in SAFE_METHODS or request.kind in ("page", "frame")
            return not (done and is_call and done.resends_write(request, self.values_in(request)))
        if not exchange.left and self.commit and self.commit.hold_if_repeat(exchange):
            return False
        exchange.left = True
        return True

    def answered(self, request: Request, status: int | None) -> None:
        if (exchange := self._hops.get(request)) is None:
            return
        exchange.statuses.append(status)
        # It stays open between a redirect and the request that follows it.
        exchange.open = status in REDIRECTS
        if self.commit is not None:
            self.commit.note_answer(exchange)

    def on_socket(self, event: SocketEvent) -> None:
        if is_ignored("http" + event.url.removeprefix("ws"), self._profile):
            return
        if event.kind == "closed":
            self._sockets.discard(event.socket)
        else:
            self._sockets.add(event.socket)
        if event.kind != "sent":
            self._unanswered_sockets.discard(event.socket)
            return
        self._unanswered_sockets.add(event.socket)
        values = self._values.carried_by(event.text)
        self._carried |= values
        if self.commit is not None:
            self.commit.note_frame(values)
        elif values and self._page is None:
            self.unasked_write = self.unasked_write or "a WebSocket's frame"

    def _add_to_page(
        self, page: list[Exchange], request: Request, values: frozenset[str]
    ) -> Exchange | None:
        if request.kind == "page":
            page.clear()
        is_data = may_bring_data(request) or (request.kind == "script" and values)
        if not is_data or (not values and is_push_channel(request)):
            return None
        page.append(Exchange(request, values))
        return page[-1]
