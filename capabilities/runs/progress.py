"""What a run has written so far: the state that outlives an attempt."""

from typing import Literal, Self

from ..model.base import Model, Values
from .result import ErrorInfo, Status, Written


class Intent(Model):
    """One commit, recorded before it is made."""

    step: str
    rounds: tuple[int, ...] = ()
    """Where it stands in the loops around it, outermost first."""
    last: bool
    """No commit can follow it."""
    reconcilable: bool


Delivery = Literal[
    "unknown", "unseen", "unjudged", "none", "accepted", "mixed", "split", "rejected", "lost"
]
"""What became of a commit's requests.

- `unknown`: the attempt ended before it could say.
- `unseen`: the surface shows no requests, as on a desktop.
- `unjudged`: only something left whose answer tells nothing, such as a WebSocket's frame.
- `none`: nothing left, and nothing can.
- `accepted`: each was answered below 400.
- `mixed`: the write was answered below 400, and another request failed or was held back.
- `split`: one was accepted, and one with other values of the run failed: a header, then its lines.
- `rejected`: the write got a 4xx.
- `lost`: the write got no answer, a 5xx or the login screen.
"""


class CommitFacts(Model):
    """What was seen of a pending commit. The defaults are what is known after a crash."""

    delivery: Delivery = "unknown"
    all_answered: bool = False
    """Every request that left got an answer below 500."""
    failed_request: str | None = None
    """The first that was not accepted, in words."""
    proof: bool = False
    """The screen showed what proves the commit."""
    refusal: bool = False
    """The screen showed a declared refusal, or the browser blocked the form."""
    outcome: str | None = None
    """The business outcome that the refusal stands for."""
    words: str | None = None
    """What the app said in reply, redacted."""
    sent_again: bool = False
    """An earlier sending got no answer, and the reconcile did not find it."""
    by_hand: bool = False
    """An operator did something that may be the write."""


class Ending(Model):
    """The part of a result that the engine decides."""

    status: Status
    written: Written = "none"
    outputs: Values = {}
    outcome: str | None = None
    message: str | None = None
    error: ErrorInfo | None = None


class Progress(Model):
    """What a run has written, or may have. Each new attempt starts from it."""

    schema_version: int = 1
    outputs: Values = {}
    """Those read before the latest commit."""
    earlier_outputs: Values = {}
    """What `outputs` goes back to if the pending commit did not land."""
    landed: Intent | None = None
    """The latest commit that is known to have landed."""
    pending: Intent | None = None
    """A commit that may have landed."""
    facts: CommitFacts | None = None
    """Of the pending commit, if its attempt lived to record any."""
    unanswered: Intent | None = None
    """A commit that got no answer and is being sent again, on the word of its reconcile."""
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
        cleared = dict.fromkeys(("pending", "facts", "unanswered", "stop"))
        return self.model_copy(update={**known, **cleared, "earlier_outputs": {}})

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
