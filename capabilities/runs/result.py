"""What a run came to."""

from datetime import datetime
from typing import Literal

from pydantic import JsonValue

from ..errors import DeskhandError
from ..model.base import Model, Values
from ..model.targets import Locator

Status = Literal[
    "queued", "running", "waiting_operator", "waiting_approval",
    "success", "business_outcome", "rehearsed", "failure", "aborted", "in_doubt",
]  # fmt: skip
Written = Literal["none", "partial", "all", "unknown"]
ErrorCode = Literal[
    "target_not_found", "target_ambiguous", "target_blocked", "expectation_failed",
    "value_rejected", "output_mismatch", "output_unreadable", "unexpected_dialog",
    "interruption_persisted", "policy_denied", "approval_required", "approval_rejected",
    "permission_denied", "session_expired", "login_failed", "secret_missing", "app_changed",
    "app_unreachable", "app_error", "needs_operator", "timeout", "deadline_passed", "cancelled",
    "limit_exceeded", "surface_lost", "worker_lost", "partial_write", "discovery_failed",
    "app_refused", "incomplete_read", "internal_error",
]  # fmt: skip

EXIT_CODES: dict[Status, int] = {
    "success": 0,
    "business_outcome": 0,
    "rehearsed": 0,
    "failure": 1,
    "aborted": 1,
    "in_doubt": 3,
}
"""The final statuses, each with the command line's exit code."""


class ErrorInfo(Model):
    """Why a run did not succeed, and whether it is safe to run again."""

    code: ErrorCode
    step: str | None = None
    message: str
    expected: str | None = None
    observed: str | None = None
    screenshot: str | None = None
    """Relative to the evidence folder."""
    retry_safe: bool = False
    """True only if nothing was written."""
    candidates: tuple[str, ...] = ()
    """What was on the screen and is most like what was looked for, best first."""
    snapshot: str | None = None
    """The page as redacted text. Relative to the evidence folder."""


class Approval(Model):
    """What a run in `waiting_approval` asks for."""

    digest: str
    """Of the capability's version, the app, the step and the values."""
    step: str
    action: str
    """In plain words."""
    rule: str | None = None
    reason: str | None = None
    roles: tuple[str, ...] = ()
    ttl_s: float = 900
    values: Values = {}
    screenshot: str | None = None


class Handoff(Model):
    """What a run in `waiting_operator` asks for."""

    reason: str
    step: str | None = None
    screenshot: str | None = None


class Result(Model):
    """A run, finished or so far."""

    schema_version: int = 1
    run_id: str
    capability: str
    version: int
    app: str
    key: str | None = None
    batch_id: str | None = None
    row: int | None = None
    status: Status
    written: Written = "none"
    outputs: Values = {}
    outcome: str | None = None
    message: str | None = None
    """What else to know of a run with no error: the app's words when it refused, the outputs that
    could not be read, or the request that a rehearsal may have written with."""
    attempts: int = 0
    submitted_at: datetime
    finished_at: datetime | None = None
    duration_ms: int | None = None
    evidence: str | None = None
    error: ErrorInfo | None = None
    approval: Approval | None = None
    handoff: Handoff | None = None
    expired: bool = False
    """The run has passed its retention, and its key has kept only its id, status and `written`."""

    @property
    def finished(self) -> bool:
        return self.status in EXIT_CODES


class Event(Model):
    """One line of a run's timeline. It holds no sensitive value."""

    schema_version: int = 1
    at: datetime
    attempt: int
    kind: str
    step: str | None = None
    detail: dict[str, JsonValue] = {}


class Fault(DeskhandError):
    """Ends an attempt, for a reason from the closed list of error codes."""

    def __init__(
        self,
        code: ErrorCode,
        message: str,
        *,
        expected: str | None = None,
        observed: str | None = None,
        sought: tuple[Locator, ...] = (),
    ) -> None:
        super().__init__(message)
        self.code: ErrorCode = code
        self.expected = expected
        self.observed = observed
        self.sought = sought
        """What was looked for and not found."""
