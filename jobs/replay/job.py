"""What goes into one attempt, and what comes out."""

from dataclasses import dataclass, field

from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability
from ...capabilities.model.profile import AppProfile
from ...capabilities.runs.progress import Ending, Progress
from ...capabilities.runs.result import ErrorInfo
from ...capabilities.secrets import Secrets
from .journal import Debugger
from .policy.request_screen import RequestScreen


@dataclass(frozen=True, slots=True)
class Job:
    """All that one attempt needs to know of its run."""

    capability: Capability
    profile: AppProfile
    inputs: Values = field(repr=False)
    secrets: Secrets
    rehearse: bool = False
    tags: tuple[str, ...] = ()
    screenshot_each_step: bool = False
    progress: Progress = field(default_factory=Progress, repr=False)
    """As the last attempt left it."""
    unsettled_s: float = 0
    """How long from now the pending commit may still land: `settle_s` past the end of the attempt
    (or of the lease) that recorded its intent."""
    cancelled: bool = False
    """The run was cancelled before this attempt, which may only find out what was written."""
    debugger: Debugger | None = None
    request_screen: RequestScreen | None = None


@dataclass(frozen=True, slots=True)
class Finished:
    """The run is over, with this ending."""

    ending: Ending
    keep_session: bool = False
    """The session is clean enough for another run."""


@dataclass(frozen=True, slots=True)
class Again:
    """The run needs another attempt, in a new session. Its progress is already saved.

    A host that will not make one ends the run with `progress.give_up(error)`.
    """

    progress: Progress
    error: ErrorInfo
    wait_s: float | None = None
    """Set when the run only waits for a write to settle, which is no fault and is not counted.
    Otherwise the host backs off, and counts the attempt against `max_attempts`."""


AttemptResult = Finished | Again
