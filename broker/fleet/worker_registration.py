"""A worker's place in the fleet: its heartbeat, its session slots, and the leases that it takes."""

import os
import socket
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...capabilities.model.base import Model
from ...capabilities.model.profile import AppProfile
from ..pubsub import listening
from ..runs.lease import Lease, clock
from ..runs.records import RunRecord, RunSpec
from ..store import Store, new_id
from .registry import Registry


@dataclass(frozen=True, slots=True)
class Assignment:
    """All that one attempt starts from."""

    lease: Lease
    spec: RunSpec
    profile: AppProfile
    revision: str
    """The digest of the profile's content."""
    unsettled_s: float
    probe: bool
    """This run tests the app alone: the app's other runs wait until it is past the login."""
    offset_ms: float

    def now_ms(self) -> int:
        """Redis's time, as near as this process can tell."""
        return round(clock() * 1000 + self.offset_ms)


class LeaseRenewal(Model):
    """A heartbeat's news of one lease: whether it still holds, and any cancel or claim."""

    token: str
    held: bool
    epoch: int = 0
    cancelled: bool = False
    claimed: bool = False


class HeartbeatReply(Model):
    """Redis's answer to a worker's heartbeat."""

    known: bool
    """False on the first beat, and after a silence that cost the worker its session slots."""
    leases: tuple[LeaseRenewal, ...]
    closing: tuple[tuple[str, int], ...]
    """The app and slot of each idle session that must close, so that another worker can open
    one."""
    revisions: tuple[tuple[str, str], ...]
    """Each app, with its profile's revision."""


class WorkerRegistration:
    """One worker's calls to Redis: it takes leases, renews them, and frees session slots.

    A session slot is one of the numbered sessions that an app with a session limit allows.
    """

    def __init__(self, store: Store, queues: Sequence[str]) -> None:
        self._store = store
        self._registry = Registry(store)
        root = store.settings.evidence
        self._evidence = root.rstrip("/") if "://" in root else Path(root).expanduser().absolute()
        self.queues = tuple(queues)
        self.id = f"{socket.gethostname()}-{os.getpid()}-{new_id()[:4]}"

    @property
    def own_queue(self) -> str:
        """For runs that are sent to one of this worker's idle sessions."""
        return f"worker.{self.id}"

    def beat(
        self, slots: int, leases: Sequence[Lease] = (), fault: str | None = None
    ) -> HeartbeatReply:
        """Renew the worker's registration and leases. `slots=0` says that it takes no runs:
        it is draining, or has this storage `fault`."""
        asked_at = clock()
        held = [lease for lease in leases if lease.left_s]
        beat = HeartbeatReply.model_validate(
            self._store.call(
                "heartbeat",
                worker=self.id,
                host=socket.gethostname(),
                pid=os.getpid(),
                queues=self.queues,
                slots=slots,
                fault=fault,
                leases=[(lease.run.id, lease.token) for lease in held],
            )
        )
        for lease, renewal in zip(held, beat.leases, strict=True):
            if renewal.held:
                lease.renewed(asked_at)
            else:
                lease.lose()
        return beat

    def take(self, run_id: str) -> Assignment | None:
        """Take the run's lease. None if the run can't be taken now, as after a duplicate
        message."""
        token, asked_at = new_id(), clock()
        reply = self._store.call(
            "take", id=run_id, worker=self.id, token=token, evidence=f"{self._evidence}/{run_id}"
        )
        if not reply:
            return None
        run = RunRecord.load(reply["run"], self._store)
        return Assignment(
            lease=Lease(self._store, run, token, asked_at),
            spec=run.read_spec(),
            profile=self._registry.open_profile(reply["profile"]),
            revision=reply["revision"],
            unsettled_s=reply["unsettled_ms"] / 1000,
            probe=reply["probe"],
            offset_ms=reply["now"] - clock() * 1000,
        )

    def retire_session_slot(self, app: str, slot: int) -> Literal["retired", "in_use", "gone"]:
        """Keep runs off an idle session, so that it can be closed."""
        reply = self._store.call("retire_session_slot", worker=self.id, app=app, slot=slot)
        return "in_use" if "in_use" in reply else "retired" if reply["mine"] else "gone"

    def free_session_slot(self, app: str, slot: int) -> None:
        self._store.call("retire_session_slot", worker=self.id, app=app, slot=slot, closed=True)

    def notifications(self) -> AbstractContextManager[Callable[[float], str | None]]:
        """Listen for notifications: a run's id, perhaps followed by "watched", or "" to ask for
        a beat."""
        return listening(self._store, f"nudge:{self.id}")

    def sign_off(self) -> None:
        self._store.call("sign_off", worker=self.id)
