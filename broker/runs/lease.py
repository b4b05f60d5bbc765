"""One attempt's hold on its run, and all that its worker may change under it."""

import json
import random
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any, Literal

from ...capabilities.model.base import Model
from ...capabilities.runs.live_view import Frame, OperatorInput
from ...capabilities.runs.progress import Progress
from ...capabilities.runs.result import Approval, ErrorInfo, Event, Handoff, Result, Status
from ..errors import LeaseLost, Unavailable
from ..store import PREFIX, Store, new_id
from .approvals import approvers
from .endings import ending_fields
from .records import EVENTS, RunRecord

USABLE = 0.8
"""The share of a lease in which its holder acts. The rest covers the time that a request takes
to leave, and clocks that run at different rates."""


def clock() -> float:
    """Seconds that never go back, and that go on while the machine sleeps."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    if sys.platform == "darwin":
        return time.clock_gettime(time.CLOCK_MONOTONIC)
    return time.monotonic()


class AttemptOutcome(Model):
    """The state of a run just after an attempt."""

    status: Status
    closing: bool
    """The run gets no further attempt, and `close_runs` must give it its final result."""


class ParkedState(Model):
    """What has happened to a run that waits for an operator, since the worker last asked."""

    state: Literal["parked", "resume", "verify", "cancelled", "unanswered"]
    epoch: int
    holder: str | None = None
    hand_back_request: Literal["resume", "verify"] | None = None
    hand_back_id: str | None = None
    inputs: tuple[OperatorInput, ...] = ()
    watchers: int = 0


class ApprovalState(Model):
    """What has become of an approval request."""

    state: Literal["waiting", "approved", "rejected", "expired", "cancelled"]
    reason: str = ""


class Lease:
    """A worker's exclusive, expiring right to act on one run.

    Every call to Redis blocks, retries while Redis is unreachable, and raises LeaseLost once the
    lease may have expired.
    """

    def __init__(self, store: Store, run: RunRecord, token: str, asked_at: float) -> None:
        self._store = store
        self.run = run
        self.token = token
        self.progress = run.read_progress()
        self.past_login = False
        """The attempt has got past the app's login, or has met none."""
        self.met_login = False
        self._until = asked_at + store.settings.lease_s * USABLE
        self._lost = False
        self._events: list[Event] = []
        self._in_order = threading.RLock()

    @property
    def left_s(self) -> float:
        """How long the lease certainly holds. Once 0, always 0."""
        left = self._until - clock()
        if left <= 0:
            self._lost = True
        return 0 if self._lost else left

    def renewed(self, asked_at: float) -> None:
        """Extend the lease from when the renewal was sent, so that it ends here before in Redis."""
        self._until = max(self._until, asked_at + self._store.settings.lease_s * USABLE)

    def lose(self) -> None:
        self._lost = True

    def add(self, event: Event) -> None:
        """Buffer an event. It is sent with the next call to Redis."""
        self._events.append(event)

    @property
    def unsent(self) -> bool:
        return bool(self._events)

    def flush(self) -> None:
        self._call("record", past_login=self.past_login, met_login=self.met_login)

    def save(self, progress: Progress, *, intent: bool) -> Literal["cancelled", "claimed"] | None:
        """Store the progress. Returns the reason if an intent was refused, else None."""
        pending = progress.pending
        reply = self._call(
            "record",
            intent=intent,
            progress=self._seal(progress),
            written=progress.written,
            pending=pending and ("reconcilable" if pending.reconcilable else "blind"),
            writes=pending is not None and (intent or pending != self.progress.pending),
        )
        if "blocked_by" not in reply:
            self.progress = progress
        return reply.get("blocked_by")

    def finish(self, result: Result, *, keep_session: bool) -> AttemptOutcome:
        with self._in_order:
            unsent = self._events[:]
            (ending,) = ending_fields(self._store, [result], unsent, self.token)
            if "packed" in ending:
                del self._events[: len(unsent)]
            reply = self._call(
                "finish",
                ending=ending,
                code=result.error and result.error.code,
                past_login=self.past_login,
                keep_session=keep_session,
            )
        return AttemptOutcome.model_validate(reply)

    def retry(self, error: ErrorInfo, wait_s: float | None) -> AttemptOutcome:
        """End the attempt and ask for another. With no `wait_s`, it counts as a fault and backs
        off."""
        reply = self._call(
            "retry",
            error=self._seal(error),
            code=error.code,
            past_login=self.past_login,
            wait_ms=None if wait_s is None else wait_s * 1000,
            jitter=random.uniform(0.5, 1),
        )
        return AttemptOutcome.model_validate(reply)

    def suspend(self) -> AttemptOutcome:
        """Let the run wait for its approval with no worker."""
        return AttemptOutcome.model_validate(self._call("suspend"))

    def park(self, handoff: Handoff, timeout_s: float, *, frees_slot: bool) -> ParkedState:
        return self._parked(
            handoff=self._seal(handoff), timeout_ms=round(timeout_s * 1000), frees_slot=frees_slot
        )

    def poll(self) -> ParkedState:
        return self._parked()

    def answer(self, hand_back_id: str, refusal: str | None) -> ParkedState:
        sealed = None if refusal is None else self._store.cipher.seal(refusal or "No.", "audit")
        return self._parked(answered=hand_back_id, refusal=sealed)

    def show(self, frame: Frame) -> int:
        """Send a frame to the run's viewers, and return how many there are."""
        with self._store.translated():
            return self._store.redis.publish(f"{PREFIX}frames:{self.run.id}", self._seal(frame))

    def request_approval(
        self, approval: Approval, timeout_s: float, *, frees_slot: bool
    ) -> ApprovalState:
        """Use up a matching approval, or else request one. Call again to poll for the decision."""
        # The engine's digest is a plain hash of values that may be few enough to guess.
        digest = self._store.cipher.digest("approval", self.run.id, approval.digest)
        reply = self._call(
            "request_approval",
            digest=digest,
            approval=self._seal(approval.model_copy(update={"digest": digest})),
            roles=json.dumps(approvers(approval.roles)),
            ttl_ms=round(approval.ttl_s * 1000),
            timeout_ms=round(timeout_s * 1000),
            frees_slot=frees_slot,
        )
        if "reason" in reply:
            reply["reason"] = self._store.cipher.open(reply["reason"], "audit")
        return ApprovalState.model_validate(reply)

    def withdraw(self) -> None:
        """Withdraw the pending approval request."""
        self._call("request_approval", withdraw=True)

    def _parked(self, **arguments: object) -> ParkedState:
        reply = self._call("park", **arguments)
        sealed: Sequence[str] = reply.get("inputs", ())
        reply["inputs"] = [json.loads(self._store.cipher.open(s, self.run.id)) for s in sealed]
        return ParkedState.model_validate(reply)

    def _seal(self, model: Model) -> str:
        return self._store.cipher.seal(model.model_dump_json(), self.run.id)

    def _call(self, script: str, **arguments: object) -> Any:
        with self._in_order:
            # Events are added from another thread, so the list is cut, not replaced.
            events = self._events[:]
            del self._events[: len(events)]
            if events:
                text = EVENTS.dump_json(events).decode()
                arguments["events"] = self._store.cipher.seal(text, self.run.id)
            arguments |= {"id": self.run.id, "token": self.token, "op": new_id()}
            # Renewals may go through while this call does not, and must not keep it up for ever.
            give_up_at = clock() + self._store.settings.lease_s
            while self.left_s:
                try:
                    return self._store.call(script, **arguments)
                except Unavailable:
                    if clock() > give_up_at:
                        self.lose()
                    time.sleep(0.1)
                except LeaseLost:
                    self.lose()
            raise LeaseLost("The lease on this run has expired.")
