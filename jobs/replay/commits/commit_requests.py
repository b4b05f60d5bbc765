"""The requests sent under one intent: which are the commit's, and what became of them."""

from collections.abc import Container

from ....capabilities.runs.progress import Delivery
from ....surfaces.protocol import Request
from .exchanges import Exchange, is_push_channel, is_static_file, poll_address

_NOT_LOOKED_AT = (401, 403, 407, 408, 419, 429)
"""After these a page renews its token, or waits, and rightly sends the request again."""
_NO_SESSION = (401, 403, 419, 440)


class CommitRequests:
    """Sorts the requests that follow a commit's input, and sums them up as one `Delivery`."""

    def __init__(self, known_polls: Container[str] = ()) -> None:
        self._known_polls = known_polls
        self._judged: list[Exchange] = []
        self._unjudged: list[Exchange] = []
        self._repeat_held = False
        self._reply_was_redirected = False
        self.frames = 0
        """How many frames WebSockets have sent."""
        self.frame_values: set[str] = set()
        self.replied = False
        """The screen is no longer the one on which the commit was made."""
        self.activity = 0
        """Rises with each request or frame that could be the write."""

    def add(self, request: Request, values: frozenset[str]) -> Exchange | None:
        """Returns the exchange to follow, or None for a request that is only let through."""
        exchange = Exchange(request, values)
        if not values and is_static_file(request):
            return None
        if self._is_reply_pages_own(exchange):
            self._reply_was_redirected |= request.redirect_of is not None
            return None
        is_poll = not exchange.is_unsafe and poll_address(request) in self._known_polls
        if not values and (is_push_channel(request) or (is_poll and request.kind == "fetch")):
            exchange.left, exchange.open = True, False
            self._unjudged.append(exchange)
            return None
        if not values and request.kind == "asset":
            self._unjudged.append(exchange)
        else:
            self.activity += bool(exchange.is_unsafe or values or not self._judged)
            self._judged.append(exchange)
        return exchange

    def note_frame(self, values: frozenset[str]) -> None:
        self.activity += bool(values or not self.frames)
        self.frames += 1
        self.frame_values |= values

    def note_answer(self, exchange: Exchange) -> None:
        self.replied |= exchange.is_unsafe and exchange.is_navigation and not exchange.open

    def hold_if_repeat(self, exchange: Exchange) -> bool:
        """Asked as a request is about to leave. A repeat is dropped, and must not be sent."""
        group = self._judged if exchange in self._judged else self._unjudged
        for earlier in [each for each in group if each.left and each is not exchange]:
            if earlier.status in _NOT_LOOKED_AT and exchange.retries(earlier):
                group.remove(earlier)
            elif self._repeats(exchange, earlier):
                group.remove(exchange)
                # Two equal lines of one bill look like a repeat too, so a line may now be missing.
                may_differ = earlier.result != "lost" or earlier.open
                is_call = group is self._judged and not exchange.is_navigation
                self._repeat_held |= may_differ and is_call and exchange.is_unsafe
                return True
        return False

    def resends_write(self, request: Request, values: frozenset[str]) -> bool:
        """After the verdict: is this the write again, as when its reply page reloads itself?"""
        exchange = Exchange(request, values)
        forms = [each for each in self._judged if each.is_navigation and each.values]
        return any(
            exchange.same_as(write) and (write.is_navigation or (write.is_unsafe and values))
            for write in (*self._writes(), *forms)
        )

    @property
    def is_waiting(self) -> bool:
        return any(exchange.open for exchange in self._judged)

    @property
    def has_begun(self) -> bool:
        """Something has been asked for that could be the write."""
        return bool(self._judged or self.frames)

    @property
    def carries_values(self) -> bool:
        return bool(self.frame_values) or any(exchange.values for exchange in self._judged)

    @property
    def has_left(self) -> bool:
        return bool(self.frames) or any(exchange.left for exchange in self._judged)

    @property
    def all_answered(self) -> bool:
        sent = (each for each in self._judged if each.left)
        return all(each.status and each.status < 500 and not each.resent for each in sent)

    @property
    def first_failure(self) -> Exchange | None:
        failed = (each for each in (*self._writes(), *self._judged) if not each.succeeded)
        return next(failed, None)

    def delivery(self, *, socket_open: bool) -> Delivery:
        if not any(exchange.left for exchange in self._judged):
            unjudged = self.frames or socket_open or any(each.left for each in self._unjudged)
            if self._judged:  # asked for, and stopped before its first byte
                return "mixed" if self.frame_values else "lost" if unjudged else "none"
            return "unjudged" if unjudged else "none"
        writes = self._writes()
        if self.first_failure is None and not self._repeat_held:
            return "unjudged" if self.frame_values and not writes[0].values else "accepted"
        accepted = [write for write in writes if write.result == "accepted"]
        stored = frozenset[str]().union(*(write.values for write in accepted))
        if stored and any(w.result != "accepted" and w.values - stored for w in writes):
            return "split"
        if accepted or self.frame_values:
            return "mixed"
        likeliest = [write for write in writes if write.values] or writes
        return "lost" if any(write.result == "lost" for write in likeliest) else "rejected"

    @property
    def has_accepted_part(self) -> bool:
        """The app accepted some of the run's values before a last request brought others."""
        writes = self._writes()
        stored = frozenset[str]().union(*(w.values for w in writes[:-1] if w.result == "accepted"))
        return bool(stored and writes[-1].values - stored)

    @property
    def later_call_was_turned_away(self) -> bool:
        """The write got a plain answer, so a login screen is the reply to what came after it."""
        write = next((each for each in self._writes() if each.succeeded), None)
        if write is None or write.was_redirected:
            return False
        later = self._judged[self._judged.index(write) + 1 :]
        turned_away = (each.was_redirected or each.status in _NO_SESSION for each in later)
        return self._reply_was_redirected or any(turned_away)

    def has_room_for(self, characters: int) -> bool:
        """A body is long enough to hold that much, in a spelling that can't be recognised."""
        return any(len(each.request.body) >= characters for each in self._judged)

    def _writes(self) -> list[Exchange]:
        """Those that are most likely the write itself, and not a call beside it."""
        judged = self._judged
        return (
            [each for each in judged if each.is_unsafe and each.values]
            or sorted(
                (each for each in judged if each.is_unsafe or each.values),
                key=lambda each: not each.values,
            )
            or judged
        )

    def _is_reply_pages_own(self, exchange: Exchange) -> bool:
        may_write = exchange.is_unsafe and (exchange.is_navigation or exchange.values)
        return self.replied and not may_write

    def _repeats(self, exchange: Exchange, earlier: Exchange) -> bool:
        if exchange.is_navigation and exchange.values and exchange.same_as(earlier):
            return True  # a reload, which for a form sent by GET is the write again
        if not exchange.is_unsafe and earlier not in (*self._writes(), *self._unjudged):
            return False  # a read beside the write, such as a list or a job's progress
        if not exchange.is_unsafe and earlier.succeeded and self._has_other_write(earlier):
            return False
        return exchange.same_as(earlier) or (earlier.result == "lost" and exchange.retries(earlier))

    def _has_other_write(self, exchange: Exchange) -> bool:
        """A GET that follows a post and has been answered is that post's follow-up."""
        before = self._judged[: self._judged.index(exchange)] if exchange in self._judged else ()
        return any(each.is_unsafe for each in before)
