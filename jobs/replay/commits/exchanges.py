"""A request with its redirects and its answer, and the requests that have no bearing on a write."""

import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote, urlsplit

from ....capabilities.model.profile import AppProfile
from ....capabilities.policy.urls import url_matches
from ....surfaces.protocol import Request

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
REDIRECTS = (301, 302, 303, 307, 308)
_TRY_AGAIN = (401, 407, 408, 429)
"""The app has not looked at the request, and asks for a login or for patience."""
_NOT_THERE = (404, 405, 410)
"""405 comes from a server that hands every unknown path to a route for POST."""
_STATIC_FILE = re.compile(r"\.(m?js|css|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf|otf)$", re.I)
_ANY_FILE = re.compile(r"\.(json|xml|html?|txt|map|po|svg|m?js|css)$")
_PUSH_CHANNEL = re.compile(r"/(bus|comet\w*|long-?_?poll\w*|socket\.io|signalr|sockjs)(/|$)", re.I)
_BOUNDARY = re.compile(rb"-{2,}\w*Boundary\w+")
_CLOCK = re.compile(r"\d{9,}")
_SERIAL = re.compile(rb"[\w.:-]*\d[\w.:-]*")


@dataclass(slots=True, eq=False)
class Exchange:
    """One request, counted together with its redirects."""

    request: Request
    values: frozenset[str]
    """The run's values that it carries."""
    left: bool = False
    resent: bool = False
    """A redirect had it sent to the same address again, so its last answer is to a repeat."""
    open: bool = True
    statuses: list[int | None] = field(default_factory=list[int | None])
    """Of each hop; None for one that got no answer."""

    @property
    def status(self) -> int | None:
        return None if self.open or not self.statuses else self.statuses[-1]

    @property
    def succeeded(self) -> bool:
        return self.status is not None and self.status < 400

    @property
    def was_redirected(self) -> bool:
        return any(status in REDIRECTS for status in self.statuses)

    @property
    def result(self) -> Literal["accepted", "rejected", "lost"]:
        """What the app made of the request itself, whatever the page that it redirected to did."""
        own = next((status for status in self.statuses if status not in (307, 308)), None)
        if own is None or own >= 500 or own in _TRY_AGAIN:
            return "lost"
        return "accepted" if own < 400 else "rejected"

    @property
    def is_absent(self) -> bool:
        """A 404 that is an answer: to an optional file, or to a record asked for by its address."""
        path = unquote(urlsplit(self.request.url).path).casefold()
        names_record = any(value in path.split("/") for value in self.values)
        names_file = not self.values and _ANY_FILE.search(path) is not None
        return self.status in _NOT_THERE and not self.is_unsafe and (names_record or names_file)

    @property
    def is_unsafe(self) -> bool:
        return self.request.method not in SAFE_METHODS

    @property
    def is_navigation(self) -> bool:
        return self.request.kind in ("page", "frame")

    def same_as(self, other: "Exchange") -> bool:
        return fingerprint(self.request) == fingerprint(other.request)

    def retries(self, other: "Exchange") -> bool:
        """The same but for a counter, a time or a token, as a page's second try is."""
        if self.values != other.values or _route(self.request) != _route(other.request):
            return False
        # Once the write has failed, nothing more of its kind may go. While it is still under way,
        # other calls to the same address may be the page's ordinary work.
        return not other.open or _shape(self.request) == _shape(other.request)

    def __str__(self) -> str:
        answer = "no answer" if self.status is None else f"HTTP {self.status}"
        return f"{in_words(self.request)} got {answer}"


def in_words(request: Request) -> str:
    """Without the query, which may hold a value or a token."""
    return " ".join(_route(request))


def fingerprint(request: Request) -> tuple[str, str, bytes]:
    """Equal for two sendings of one request."""
    return request.method, request.url, _BOUNDARY.sub(b"", request.body)


def poll_address(request: Request) -> str:
    """Equal for the rounds of a poll, which often adds the time to its address."""
    return _CLOCK.sub("", request.url)


def is_ignored(url: str, profile: AppProfile) -> bool:
    return any(url_matches(glob, url, profile.base_url or "") for glob in profile.ignore_requests)


def is_static_file(request: Request) -> bool:
    parts = urlsplit(request.url)
    is_part = request.kind == "asset" or (request.kind == "script" and not parts.query)
    return is_part and request.method == "GET" and _STATIC_FILE.search(parts.path) is not None


def may_bring_data(request: Request) -> bool:
    """A script tag may load a list too, and its address then names no script file."""
    is_file = _STATIC_FILE.search(urlsplit(request.url).path) is not None
    return request.kind != "asset" and not (request.kind == "script" and is_file)


def is_push_channel(request: Request) -> bool:
    """By its name a stand-in for a WebSocket, whose answers say nothing about any one message."""
    return request.kind == "fetch" and _PUSH_CHANNEL.search(urlsplit(request.url).path) is not None


def _route(request: Request) -> tuple[str, str]:
    return request.method, urlsplit(request.url).path


def _shape(request: Request) -> bytes:
    return _SERIAL.sub(b"", request.url.encode() + _BOUNDARY.sub(b"", request.body))
