"""Keeps a request that may be a write from the app, if its step was not approved as one.

Words only ever clear a step. So a button in any language is held, unless they say it is harmless.
"""

import re
from collections.abc import Collection, Iterable
from urllib.parse import unquote, urlsplit

from ....capabilities.model.profile import AppProfile
from ....capabilities.model.steps import Step
from ....capabilities.model.targets import Condition
from ....capabilities.policy.decide import PolicySubject
from ....capabilities.values.text import folded
from ....surfaces.discovery_protocol import SentRequest
from ....surfaces.protocol import Request
from ...replay.commits.exchanges import SAFE_METHODS
from ...replay.policy.request_screen import Outgoing, Screening
from ..compile.samples import Samples
from ..compile.trail import SETS_FIELD, Move, scope_of
from ..compile.words import split
from .write_detection import SEARCH_WORDS, WRITE_WORDS, WriteDetector, only_goes_on, opens_a_form

_ASKS = SEARCH_WORDS | {
    "autocomplete", "calculate", "count", "fetch", "get", "load", "options", "suggest",
    "suggestions", "typeahead", "validate",
}  # fmt: skip
_KEEPS_ALIVE = {"heartbeat", "keepalive", "ping", "poll"}
_CHANGES = WRITE_WORDS | {"add", "autosave", "mutation", "post", "put", "set", "store", "write"}
_OPERATION = re.compile(rb'"(method|query)"\s*:\s*"\s*([\w.{]+)')
_TYPES = ("fill", "type")
_ONLY_LOADS = (None, "goto", "scroll")
_PAGE_NUMBER = re.compile(r"\d{1,4}|[<>\u00ab\u00bb\u2039\u203a]+")


class WriteHold:
    """The `RequestScreen` of a discovery and of its proofs."""

    def __init__(self, detector: WriteDetector, cleared: Collection[str] = ()) -> None:
        """`cleared` has the ids of steps whose requests are known to be harmless."""
        self._detector = detector
        self.cleared = set(cleared)
        self.replaces_steps = False
        """For a repair. Its new steps stand in for one that wrote nothing, so a form's "Add" or
        "New" is taken to open a page even if it names the record."""
        self._move: Move | None = None
        self._action: PolicySubject | None = None
        self._page_loaded = self._step_over = False
        self._autosaves: set[str] = set()
        self._held: list[SentRequest] = []
        self._calls: list[SentRequest] = []
        self.blocked: list[SentRequest] = []
        """The calls that a page has made by itself since the last move, and that were failed."""

    @property
    def is_holding(self) -> bool:
        """Whether a request of the latest step has had to wait for approval."""
        return bool(self._held)

    def begin(self, move: Move, detector: WriteDetector) -> None:
        """A discovery's step, of which the screen tells more than the name of its control."""
        self._detector = detector
        self._move = move
        self._held, self._calls, self._step_over = [], [], False

    def resume(self) -> None:
        """Steps follow that are no moves, so nothing will say when each is over."""
        self._move, self._held, self._step_over = None, [], False

    def end(self, move: Move) -> None:
        """Whatever the page sends from now on, no step has asked for."""
        self._step_over = True
        move.held, move.calls = self.is_holding, tuple(self._calls)
        move.blocked, self.blocked = tuple(self.blocked), []

    def left(self, sent: Iterable[SentRequest], move: Move) -> tuple[SentRequest, ...]:
        """Those of a move's requests that were not blocked."""
        remaining = list(sent)
        for request in move.blocked:
            if request in remaining:
                remaining.remove(request)
        return tuple(remaining)

    def __call__(self, outgoing: Outgoing) -> Screening:
        request = outgoing.request
        if outgoing.action is not self._action:
            self._action, self._page_loaded = outgoing.action, False
        verdict = "pass" if request.method in SAFE_METHODS else self._judge(outgoing)
        if verdict == "block":
            self._autosaves.add(_path(request))
            self.blocked.append(SentRequest(request.method, request.url))
        elif verdict == "hold":
            self._held.append(SentRequest(request.method, request.url))
        is_call = request.kind not in ("page", "frame")
        if is_call and verdict != "block" and not (self._page_loaded or self._step_over):
            self._calls.append(SentRequest(request.method, request.url))
        self._page_loaded |= request.kind == "page" and verdict != "block"
        return verdict

    def _judge(self, outgoing: Outgoing) -> Screening:
        request, step, action = outgoing.request, outgoing.step, outgoing.action
        is_call = request.kind not in ("page", "frame")
        is_autosave = is_call and _path(request) in self._autosaves
        move = self._move
        unasked = self._step_over or (move is not None and step is not move.step)
        if (action.commit or self._held) and not unasked:
            return "block" if is_autosave and self._page_loaded else "pass"
        if is_call and _call_only_asks(request):
            return "pass"
        if unasked:
            return "block" if outgoing.carries_values or _names_a_write(request) else "pass"
        if self._page_loaded or action.action in _ONLY_LOADS or step is None:
            return "pass"  # a page that is loading asks for its data, or hands a login on
        if step.id in self.cleared or self._detector.is_harmless(action.controls):
            return "pass"
        if is_autosave:
            return "block"
        by_screen = move is not None and (_only_asks(move) or _posts_back(move, request))
        if not _names_a_write(request) and (by_screen or _cleared(outgoing, self.replaces_steps)):
            return "pass"
        # Approving an autosave would make a commit of every field.
        is_typing = is_call and action.action in _TYPES
        return "block" if is_typing or "commit" not in step.spec.takes else "hold"


def _only_asks(move: Move) -> bool:
    item, step = move.item, move.step
    if item is None:
        return False
    if item.role in ("searchbox", "tab") or (item.role == "combobox" and not item.options):
        return True
    buttons = [
        other.name
        for other in move.before.items
        if other.kind == "control" and other.role != "link" and other.form == item.form
    ]
    sends_its_form = step.action == "press" and item.kind == "field" and bool(buttons)
    return sends_its_form and all(only_goes_on(name) for name in buttons)


def _posts_back(move: Move, request: Request) -> bool:
    """A field has its page redrawn, and the form's write is left to a button of its own."""
    item, screen = move.item, move.before
    if item is None or item.kind != "field" or move.step.action not in SETS_FIELD:
        return False
    pages = {unquote(urlsplit(url).path) for url in (screen.url, *screen.frames)}
    has_button = any(other.submits and other.form == item.form for other in screen.items)
    return request.kind in ("page", "frame") and _path(request) in pages and has_button


def _cleared(outgoing: Outgoing, opens_with_values: bool) -> bool:
    """Whether the name of the step's control says that it only looks or goes on."""
    action, is_form = outgoing.action, outgoing.request.kind in ("page", "frame")
    name = action.controls[0] if action.controls else ""
    if action.action not in ("click", "double_click", "download"):
        return bool(SEARCH_WORDS & set(split(name)))
    if _PAGE_NUMBER.fullmatch(name.strip()):
        return True
    if any(folded(name) == folded(str(value)) for value in action.inputs.values()):
        return True  # a record's own name opens it
    opens = is_form and opens_a_form(name) and (opens_with_values or not outgoing.carries_values)
    return opens or only_goes_on(name, by_script=not is_form)


def _path(request: Request | SentRequest) -> str:
    return unquote(urlsplit(request.url).path)


def _operation(request: Request) -> list[str]:
    """The words of what is asked for: a call's own name for it, or else the end of its address."""
    named = _OPERATION.search(request.body[:2000])
    if named and named[1] == b"method":
        return split(named[2].decode().rpartition(".")[2])
    if named and named[2].startswith((b"query", b"{", b"mutation")):
        return ["mutation" if named[2].startswith(b"mutation") else "query"]
    return split(_path(request).rstrip("/").rpartition("/")[2])


def _names_a_write(request: Request) -> bool:
    return request.method != "POST" or bool(_CHANGES & set(_operation(request)))


def _call_only_asks(request: Request) -> bool:
    words = _operation(request)
    asks = bool(words) and (words[0] in _ASKS or words[-1] in SEARCH_WORDS)
    return not _names_a_write(request) and (asks or bool(_KEEPS_ALIVE & set(split(_path(request)))))


def blocked_globs(
    blocked: Iterable[SentRequest],
    needed: Iterable[SentRequest],
    samples: Samples,
    profile: AppProfile,
) -> tuple[str, ...]:
    """For a capability's `block_requests`: the blocked calls, but those that a step needs too."""
    prefix = urlsplit(profile.base_url or "").path.rstrip("/")

    def glob(request: SentRequest) -> str:
        path = samples.template(_path(request).removeprefix(prefix))
        return re.sub(r"\{[^{}]+\}|(?<![^/])(\d+|[\da-f-]{16,})(?![^/])", "*", path)

    spared = set(map(glob, needed))
    return tuple(each for each in dict.fromkeys(map(glob, blocked)) if each not in spared)


def with_own_proof(step: Step) -> Step:
    """A field that writes, and that the app says nothing to, is proven by keeping its value."""
    if not step.commit or step.expect or step.action not in ("select", "check", "uncheck"):
        return step
    value = step.value or str(step.action == "check").lower()
    kept = Condition(value=step.target, equals=value, **scope_of(step))
    return step.model_copy(update={"expect": (kept,)})


def review_notes(moves: Collection[Move], blocked: Collection[str]) -> list[str]:
    notes = [
        f"{move.step.id} is a commit only because its request may be a write. If it writes "
        "nothing, name its control with --harmless"
        for move in moves
        if move.held and move.step.commit
    ]
    if not blocked and any(move.blocked for move in moves):
        notes.append(
            "The page posts by itself to an address that a step needs too. That was kept from the "
            "app while learning, but in a run it may save a draft"
        )
    if blocked:
        notes.append(
            f"The page posts to {', '.join(blocked)} by itself, as an autosave does. Those calls "
            "are kept from the app in every run (block_requests)"
        )
    return notes
