"""The errors that the broker raises."""

from ..capabilities.errors import DeskhandError, UsageError


class NotFound(UsageError):
    """No such run, batch, capability or app."""


class Conflict(UsageError):
    """The run, batch or other object is not in a state that allows the request."""


class KeyConflict(Conflict):
    """An idempotency key was used before, with other inputs."""


class Forbidden(UsageError):
    """The user lacks the role for this request, or may not decide on their own run."""


class WrongKey(UsageError):
    """DESKHAND_KEY, here or on the console, is not the one that encrypted the fleet's data."""

    def __init__(
        self,
        problem: str = "DESKHAND_KEY is not the key that this fleet's data is encrypted with. "
        "Use the same key as its other processes.",
    ) -> None:
        super().__init__(problem)


class Unavailable(DeskhandError):
    """Redis is unreachable or out of memory."""

    summary = "Redis is away"
    """For a log."""


class ScriptError(Unavailable):
    """Redis answers, but a command failed on what is stored there."""

    summary = "a Redis script failed"


class LeaseLost(DeskhandError):
    """The caller's lease has expired, and nothing was changed."""


class WaitTimeout(DeskhandError, TimeoutError):
    """The wait timed out. The run or batch itself goes on."""


class BatchPaused(DeskhandError):
    """No further result will come until the batch is resumed."""
