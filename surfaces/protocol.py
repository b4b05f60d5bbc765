"""The Surface protocol.

A surface reports facts and sends input. It judges nothing: which locator wins, what a condition
means, how long to wait and what policy allows are the engine's, and so the same everywhere.

Any call may raise `Fault`: `surface_lost` (the browser or window is gone, or hangs),
`app_unreachable` (a page could not be loaded), `policy_denied` (a window was sent to a forbidden
origin). A library's own exceptions never come through. Any call may be cancelled.
"""

from collections.abc import AsyncGenerator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

from pydantic import JsonValue

from ..capabilities.errors import DeskhandError
from ..capabilities.model.surfaces import Traits
from ..capabilities.model.targets import Locator, RowNumber
from ..capabilities.runs.live_view import Dialog, Frame, OperatorInput


@dataclass(frozen=True, slots=True)
class Scope:
    """The part of the current window to search. Its templates are already filled in."""

    row: str | None = None
    frame: str | None = None
    within: tuple[Locator, ...] | None = None
    row_number: RowNumber | None = None
    """Counts from 1, below the header. With `row`, it counts only the rows that fit."""
    column: str | None = None
    """A header. `row`'s text, or else a target, does not count if it is surely under another."""


@dataclass(frozen=True, slots=True)
class TextProbe:
    """Does the visible text contain this, with case and runs of white space ignored?"""

    text: str
    scope: Scope = Scope()


@dataclass(frozen=True, slots=True)
class Find:
    """Which visible elements does each locator match?"""

    locators: tuple[Locator, ...]
    scope: Scope = Scope()
    purpose: Literal["see", "act", "upload"] = "see"
    """For `act`, a lone match is scrolled into view and hit-tested. `upload` also finds a file
    field that is hidden behind its label or button."""
    selectors: tuple[str, ...] = ()
    """Policy's CSS selectors, to be tried on each match and its ancestors."""
    to_read: bool = False
    """A step needs it, as for `act`, so it is worth a costly search."""
    in_place: bool = False
    """Nothing is moved for it, so for `act` an element that is out of view is `covered`."""
    ref: str | None = None
    """In place of locators: the field that this element stands for, even if it is now hidden. A
    surface that can't follow an element matches nothing."""
    key: str | None = None
    """The key or chord that is about to be pressed, or "" for plain typing. With `see`, the
    locators ask for the focus, and a surface with no CSS answers with the control that gets it."""


@dataclass(frozen=True, slots=True)
class Element:
    """One thing on the screen that a locator matched."""

    ref: str
    """The same for the same element, for as long as it exists."""
    role: str
    names: tuple[str, ...]
    """What a person would call it: its accessible name first, then any other label or visible
    text, and those of the control that a click on it would activate. Never a field's content."""
    value: str
    """A field's content, a select's chosen labels, `true` or `false` for a checkbox or radio
    button, else the visible text."""
    box: tuple[float, float, float, float]
    """x, y, width and height, in the units of `OperatorInput`."""
    blocked: Literal["disabled", "covered"] | None = None
    """Why input would not reach it now. Only `act` looks for `covered`."""
    destination: str | None = None
    """Where activating it leads: a link's address or its form's action, made absolute."""
    selectors: tuple[str, ...] = ()
    """Those of `Find.selectors` that it matches."""
    url: str = ""
    """Of the frame that holds it."""
    found_by: str | None = None
    """For the record, where a surface has several ways to find and read an element."""
    exact: bool = True
    """False if `value` was read from pixels, or may be only the part that is drawn. The act `read`
    then tries for the exact one."""
    possible_names: tuple[str, ...] = ()
    """For a `Find.key`: those of other controls that the key may press."""
    reply: str | None = None
    """What a vision model said, if one found it."""
    change: Literal["by_input", "taken", "lost"] | None = None
    """For a `Find.ref`. `by_input`: the field is as the last real input left it. Otherwise, of the
    value that it had at an earlier such look: `taken` if the page has since shown it elsewhere or
    sent a request, and `lost` if it went with no such trace."""


@dataclass(frozen=True, slots=True)
class Found:
    """The answer to a `Find`."""

    matches: tuple[tuple[Element, ...], ...]
    """One entry per locator, each cut to five elements. The entries after a first locator that
    matched may be left off."""
    ambiguous_scope: bool = False
    """Several rows, frames or `within` elements fit the scope; `matches` covers them all."""


@dataclass(frozen=True, slots=True)
class View:
    """The current window at one instant, never one that a navigation is about to replace."""

    url: str
    title: str
    document: str
    """Changes whenever any frame of the window loads anew, or another window becomes current."""
    settled: bool
    """Nothing is loading, no recent background request is open, and the page has stopped
    changing. A page that polls or animates for ever still settles."""
    status: int | None
    """The worst HTTP status among the window's documents."""
    texts: tuple[bool, ...]
    found: tuple[Found, ...]
    invalid: str | None = None
    """The browser's message, if its own check of a field stopped the latest input's form."""
    awaits_answer: bool = False
    """A request that the latest input sent is still open, even if the page counts as settled."""


@dataclass(frozen=True, slots=True)
class File:
    """A file that is uploaded or was downloaded."""

    name: str
    """A bare name, safe as part of a path."""
    data: bytes


@dataclass(frozen=True, slots=True)
class Table:
    """The text of a table's cells."""

    headers: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    """An item is a row with one cell, which holds its text."""
    parts: tuple[tuple[tuple[str, ...], ...], ...] = ()
    """For each row and each of `ListQuery.parts`, the values of what it matches in the row."""
    stated: int | None = None
    """How many rows the screen says that the list has, over all of its pages."""
    seen: int | None = None
    """How many of those were read, if some are not in `rows`, as blank ones are not."""
    failed: tuple[str, ...] = ()
    """The addresses of requests that failed while it was scrolled, and may have held rows."""
    pending: tuple[str, ...] = ()
    """The addresses of requests that were open when it was read, and may bring its first rows."""
    has_notice: bool = False
    """No item matched, and the element shows a few words, as "No results" would be."""


@dataclass(frozen=True, slots=True)
class ListQuery:
    """What `read_table` reads. Its templates are already filled in."""

    items: tuple[Locator, ...] = ()
    """What makes a row, if the element is no table."""
    parts: tuple[tuple[Locator, ...], ...] = ()
    """Targets to search for inside each row."""
    most: int = 1_000_000
    """More rows than this are `limit_exceeded`."""
    resume: bool = False
    """Go on with the read that the act before left unfinished."""


ActKind = Literal[
    "goto", "click", "double_click", "hover", "fill", "fill_by_keys", "select", "check", "uncheck",
    "press", "type", "upload", "download", "read", "read_table", "right_click", "drag", "scroll",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class Act:
    """One input to send, or one costly read to make."""

    kind: ActKind
    element: Element | None = None
    text: str = ""
    """The absolute address, the text, the option or the chord."""
    options: tuple[str, ...] = ()
    """For a `select` of several options at once, in place of `text`."""
    file: File | None = None
    timeout_s: float = 10
    commit: bool = False
    """It makes a write, so even a fill may change the whole screen."""
    listing: ListQuery = ListQuery()
    to: Element | None = None
    """For a `drag`: where to drop `element`."""
    wheel: tuple[int, int] | None = None
    """For a `scroll`: pixels to the right and down. With none, `element` is brought into view."""


@dataclass(frozen=True, slots=True)
class Acted:
    """What came back from an `Act`."""

    value: str | None = None
    """After a fill: what the field holds once it has seen the change and lost the focus. None if
    the field was gone by then."""
    file: File | None = None
    table: Table | None = None
    """None after a `read_table` that has more to scroll through."""
    read_by: str | None = None
    """For the record, where a surface has several ways to get `value`."""


class NotActed(DeskhandError):
    """No input reached the app, and it may work on another look: the element was replaced,
    moved or covered, or a select does not have the option yet. The text says which."""


@dataclass(frozen=True, slots=True)
class Mask:
    """What a capture hides."""

    values: tuple[str, ...] = ()
    """Found as `redaction.patterns` finds them."""
    finds: tuple[Find, ...] = ()
    all_text: bool = False
    """For a screen that may show a sensitive value at a place that is not known."""
    fields: bool = True
    """The content of every field. Otherwise only of those for a password or a code, and of those
    that `values` or `finds` fit."""
    needs_text: bool = True
    """Otherwise the capture's text may be left empty."""


@dataclass(frozen=True, slots=True)
class Capture:
    """A masked screenshot, and the text on it."""

    png: bytes
    text: str
    """The visible text, at most 20,000 characters, without that of the mask's `finds`."""


@dataclass(frozen=True, slots=True)
class DialogAnswer:
    """How to close a native dialog; `text` is for a prompt."""

    accept: bool
    text: str | None = None


RequestKind = Literal["page", "frame", "fetch", "script", "asset"]
"""What asks for it: a window's or a frame's navigation, a script's call, a script tag, or
something whose answer no script acts on, such as an image, a style sheet or a beacon."""


@dataclass(frozen=True, slots=True, eq=False)
class Request:
    """One request that a page is about to send."""

    method: str
    url: str
    kind: RequestKind = "page"
    body: bytes = field(default=b"", repr=False)
    redirect_of: "Request | None" = None
    """The request whose answer redirected to this one."""


@dataclass(frozen=True, slots=True)
class SocketEvent:
    """What happened on a WebSocket, whose frames can be seen but not held back."""

    socket: str
    """The same for all events of one socket."""
    kind: Literal["opened", "sent", "received", "closed"]
    url: str
    text: str = field(default="", repr=False)
    """Of a frame that was sent."""


@dataclass(frozen=True, slots=True)
class Timer:
    """A timer of a page that has yet to fire."""

    age_s: float
    """How long ago it was set."""
    due_s: float
    page_age_s: float
    """How long ago its page was loaded."""
    by_input: bool = False
    """It was set by the handler of a click or a key, or by a timer that was."""
    repeats: bool = False
    """It has fired before, as a clock or a poll does."""


class InputGuard(Protocol):
    """The engine's side, for a surface whose input reaches the app with no request between."""

    @property
    def attended(self) -> bool:
        """A person holds the screen."""
        ...

    @property
    def sensitive(self) -> tuple[str, ...]:
        """The values that no model may get."""
        ...

    def before_input(self) -> None:
        """Raises unless the run is still ours. Asked from any thread, as each input leaves."""
        ...

    def untimed(self) -> AbstractContextManager[None]:
        """For work that has a time limit of its own, and so does not count against a step's."""
        ...

    def note(self, kind: str, **detail: JsonValue) -> None:
        """Add to the timeline."""
        ...


@runtime_checkable
class Learner(Protocol):
    """A surface that remembers where it found things."""

    async def learn(self, element: Element | None, *, right: bool) -> None:
        """The step on this element was verified, or failed. None stands for all of the run's."""
        ...


class RequestGate(Protocol):
    """The engine's side: what a surface must ask before it lets something happen."""

    @property
    def input_guard(self) -> InputGuard: ...

    def dialog(self, dialog: Dialog) -> DialogAnswer | None:
        """How to answer. None leaves it open, for a person."""
        ...

    async def admit(self, request: Request) -> bool:
        """Does policy let this request go? Asked first for every request; may take minutes."""
        ...

    def tracks(self, request: Request) -> bool:
        """Asked once a request is admitted. A tracked request goes past every cache and reaches
        the app at most once, and `answered` is then called for it exactly once, come what may."""
        ...

    def release(self, request: Request) -> bool:
        """May it leave now? Asked with nothing awaited between the answer and the first byte."""
        ...

    def answered(self, request: Request, status: int | None) -> None:
        """A tracked request is over. None if no whole answer came, or if it never left."""
        ...

    def socket(self, event: SocketEvent) -> None: ...


class Surface(Protocol):
    """One session with one app. It serves one attempt at a time."""

    @property
    def traits(self) -> Traits: ...

    async def begin(self, gate: RequestGate, *, fresh: bool = False) -> None:
        """Start with nothing left of earlier work but its login. The page that is still open
        sends nothing more. With `fresh`, no cache of any kind is used until the next `begin`."""
        ...

    async def end(self) -> None:
        """The attempt is over, and the session sends nothing until the next `begin`."""
        ...

    async def keep_login(self) -> None:
        """A login has just succeeded: this is the state that `begin` goes back to."""
        ...

    async def look(self, texts: Sequence[TextProbe], finds: Sequence[Find]) -> View:
        """Answer all probes in one round trip. Waits while a navigation is under way."""
        ...

    async def changed(self, timeout_s: float) -> None:
        """Return once a look may differ from the last one: the screen changed or settled, or a
        request or a dialog was answered. Also returns at the time-out."""
        ...

    async def act(self, act: Act) -> Acted:
        """Send trusted input. If it sets off a navigation, the next look sees the new page.

        Besides the usual faults: `NotActed`; `value_rejected` (the field would cut the text, or
        the control did not take the option or state); `target_ambiguous` (twin options);
        `limit_exceeded` (a download's size).
        """
        ...

    async def timers(self) -> Sequence[Timer]:
        """Those of the current window, where a surface can see them."""
        ...

    async def capture(self, mask: Mask) -> Capture:
        """Works on a page that is still loading or waits on a held request, too."""
        ...

    def frames(self) -> AsyncGenerator[Frame]:
        """The live screen: one frame at once, then one per change, until closed."""
        ...

    async def apply(self, event: OperatorInput) -> None:
        """Send a person's input. Returns without waiting for a dialog that it opens."""
        ...
