"""What a run has written so far: the state that outlives an attempt."""

from typing import Self

from .model import Model, Values
from .result import ErrorInfo, Status, Written


class Intent(Model):
    """One commit, recorded before it is made."""

    step: str
    rounds: tuple[int, ...] = ()
    """Where it stands in the loops around it, outermost first."""
    last: bool
    """No commit can follow it."""
    reconcilable: bool


class Ending(Model):
    """The part of a result that the engine decides."""

    status: Status
    written: Written = "none"
    outputs: Values = {}
    outcome: str | None = None
    message: str | None = None
    error: ErrorInfo | None = None


class Progress(Model):
    schema_version: int = 1
    outputs: Values = {}
    """Those read before the latest commit."""
    earlier_outputs: Values = {}
    """What `outputs` goes back to if the pending commit did not land."""
    landed: Intent | None = None
    """The latest commit that is known to have landed."""
    pending: Intent | None = None
    """A commit that may have landed."""
    stop: ErrorInfo | None = None
    """What to end with, in place of starting again, if the pending commit did not land."""

    @property
    def written(self) -> Written:
        if self.pending is not None:
            return "unknown"
        if self.landed is None:
            return "none"
        return "all" if self.landed.last else "partial"

    def resolved(self, *, done: bool) -> Self:
        """The same, once it is known whether the pending commit landed."""
        if self.pending is None:
            return self
        known = {"landed": self.pending} if done else {"outputs": self.earlier_outputs}
        return self.model_copy(
            update={**known, "earlier_outputs": {}, "pending": None, "stop": None}
        )

    def give_up(self, error: ErrorInfo) -> Ending:
        """How a run ends that stops here for `error`. Nothing else may decide that."""
        written = self.written
        changes: dict[str, object] = {"retry_safe": written == "none"}
        status: Status = "aborted" if error.code == "cancelled" else "failure"
        if written == "unknown":
            status = "in_doubt"
        elif written == "partial":
            status = "failure"
            if self.landed is not None and error.code != "partial_write":
                changes["code"] = "partial_write"
                changes["message"] = (
                    f'Step "{self.landed.step}" was written, and the run could not go on '
                    f"({error.code}): {error.message}"
                )
        return Ending(
            status=status,
            written=written,
            outputs=self.outputs,
            error=error.model_copy(update=changes),
        )
