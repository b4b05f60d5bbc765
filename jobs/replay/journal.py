"""The Journal protocol: the engine's only tie to whoever runs it."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import JsonValue

from ...capabilities.errors import DeskhandError
from ...capabilities.model.steps import Step
from ...capabilities.model.targets import Scoped, Target
from ...capabilities.runs.live_view import Frame, OperatorInput
from ...capabilities.runs.progress import Progress
from ...capabilities.runs.result import Approval, ErrorInfo, Handoff

HandBack = Literal["resume", "verify"]


class Released(DeskhandError):
    """The attempt is over with no verdict: its lease is lost, or the run waits off the worker.

    The engine lets it pass and touches nothing more. The host closes the session.
    """


class Claimed(DeskhandError):
    """A person took the ownership lock before an intent could be recorded."""


class OperatorScreen(Protocol):
    """A parked run's screen, as the journal offers it to a person."""

    def frames(self) -> AsyncGenerator[Frame]: ...

    async def apply(self, event: OperatorInput) -> None:
        """The journal has checked the event's epoch."""
        ...

    async def refusal(self, hand_back: HandBack, /) -> str | None:
        """Why the run can't be given back in this way now; None if it can."""
        ...


class PausedRun(Protocol):
    """A run that waits for its debugger. All text from it is redacted."""

    step: Step | None
    error: ErrorInfo | None
    """None before the step is taken."""

    async def try_target(self, target: Target, scoped: Scoped) -> list[str]:
        """What each locator matches and why, in lines of words."""
        ...

    async def page(self) -> str: ...

    async def screenshot(self) -> str | None:
        """Its path in the evidence."""
        ...


Debugger = Callable[[PausedRun], Awaitable[None]]
"""Returns to let the run go on. Before a step it may raise a fault, to end the run."""


@dataclass(frozen=True, slots=True)
class LoginStarted:
    """The app has asked for its login, and the engine is about to enter the credentials."""


@dataclass(frozen=True, slots=True)
class PastLogin:
    """The app has shown something beyond its login, so it is up and the credentials work."""


@dataclass(frozen=True, slots=True)
class LocatorUsed:
    """A step was done on the control that the locator at `index` in its target found."""

    step: str
    index: int


Fact = LoginStarted | PastLogin | LocatorUsed


@dataclass(frozen=True, slots=True)
class CodeRequest:
    """A login's wish for a one-time code that no other login has."""

    seed_id: str
    base_url: str
    earliest: int
    """The first period that would do."""


class Journal(Protocol):
    """Where an attempt records events and intents, proves its lease, and asks for a person."""

    def event(self, kind: str, step: str | None, detail: dict[str, JsonValue]) -> None:
        """Add to the timeline. Already redacted; may be buffered."""
        ...

    def report(self, fact: Fact) -> None:
        """Tell the host something that it acts on. Events are only for people to read."""
        ...

    async def attach(self, name: str, data: bytes) -> str:
        """Store a file in the run's evidence, and return its path there."""
        ...

    def prove_ownership(self) -> None:
        """Raise `Released` unless the lease certainly still holds, by this process's own clock.

        Called before each action and as each guarded request leaves, so it does no I/O.
        """
        ...

    @property
    def cancelled(self) -> bool: ...

    @property
    def claimed(self) -> bool:
        """A person holds the ownership lock, and waits for the run to park."""
        ...

    async def intend(self, progress: Progress) -> None:
        """Durably record the robot's intent to commit. It is refused, in the same atomic step,
        with `Released`, `Claimed` or a `cancelled` fault."""
        ...

    async def save(self, progress: Progress) -> None:
        """Durably record any other progress, or raise `Released`."""
        ...

    async def hand_over(self, handoff: Handoff, visit: OperatorScreen) -> HandBack:
        """Park until a person gives the run back in a way that `visit` does not refuse.

        Raises a fault: `needs_operator` if nobody came or can come, `cancelled` on an abort.
        """
        ...

    async def approve(self, approval: Approval) -> None:
        """Return once this digest is approved, and use the approval up.

        Raises a fault (`approval_required`, `approval_rejected`, `cancelled`), or `Released` if
        the run goes on waiting without its screen.
        """
        ...

    async def reserve_code(self, request: CodeRequest) -> int:
        """The period whose code this login may use. No other caller gets it."""
        ...

    async def wants_audit(self, step: str) -> bool:
        """Whether to run the reconcile of this commit, which is verified, to see that it says done.

        Ask once per commit: a yes also tells other runs that this one does the audit.
        """
        ...

    async def record_audit(self, step: str, *, found: bool) -> None:
        """Keep what the reconcile said of a verified commit. One miss distrusts it for good, so
        do not call this when the reconcile gave no answer."""
        ...

    async def distrusts(self, step: str) -> bool:
        """Whether this step's reconcile has missed a record. Its `not_done` then proves nothing."""
        ...
