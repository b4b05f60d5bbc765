"""Renews a worker's leases, and listens for notifications from Redis.

Each has its own thread, so that a busy event loop can't cost a lease.
"""

import asyncio
import threading
import time

import structlog

from ...broker.errors import Unavailable
from ...broker.fleet.worker_registration import HeartbeatReply, WorkerRegistration
from ...capabilities.errors import DeskhandError
from ...jobs.fleet.runner import AttemptRunner
from .session_pool import SessionPool
from .slots import Slots

_AGAIN_S = 0.1
_log = structlog.get_logger()


class Heartbeat:
    """Renews a worker's leases, and passes cancels and claims on to its attempts."""

    def __init__(
        self,
        registration: WorkerRegistration,
        slots: Slots,
        attempts: AttemptRunner,
        pool: SessionPool,
        loop: asyncio.AbstractEventLoop,
        lease_s: float,
    ) -> None:
        self._registration = registration
        self._slots = slots
        self._attempts = attempts
        self._pool = pool
        self._loop = loop
        self._period_s = lease_s / 4
        self._due = threading.Event()
        self._stopped = threading.Event()
        self._beat_twice = False
        self._beating = threading.Thread(target=self._beat_for_ever, name="beat", daemon=True)
        self.refusal: DeskhandError | None = None
        """Why this worker can't go on, such as a wrong key."""

    def start(self) -> None:
        self._beating.start()
        threading.Thread(target=self._listen, name="notifications", daemon=True).start()

    def beat_now(self) -> None:
        self._due.set()

    def stop(self) -> None:
        self._stopped.set()
        self._due.set()
        if self._beating.is_alive():
            self._beating.join()

    def _beat_for_ever(self) -> None:
        away = False
        while not self._stopped.is_set():
            self._due.clear()
            began, again, self._beat_twice = time.monotonic(), self._beat_twice, False
            leases = [
                journal.lease_guard.lease for journal in list(self._attempts.journals.values())
            ]
            try:
                beat = self._registration.beat(self._slots.offered, leases, self._slots.fault)
            except Unavailable as error:
                if not away:
                    _log.warning(error.summary, reason=str(error))
                away = True
            except DeskhandError as error:
                self.refusal = error
                return
            else:
                if away:
                    _log.info("Redis is back")
                away = False
                self._loop.call_soon_threadsafe(self._deliver, beat)
            pause_s = _AGAIN_S if away or again else self._period_s - (time.monotonic() - began)
            self._due.wait(max(0, pause_s))

    def _deliver(self, beat: HeartbeatReply) -> None:
        for renewal in beat.leases:
            if journal := self._attempts.journals.get(renewal.token):
                journal.renewed(renewal)
        self._pool.evict(beat)

    def _listen(self) -> None:
        while not self._stopped.is_set():
            try:
                with self._registration.notifications() as receive:
                    self.beat_now()
                    while not self._stopped.is_set():
                        if (text := receive(self._period_s)) is not None:
                            self._loop.call_soon_threadsafe(self._notified, text)
            except DeskhandError:
                self._stopped.wait(_AGAIN_S * 2)

    def _notified(self, text: str) -> None:
        run_id, _, hint = text.partition(" ")
        for journal in list(self._attempts.journals.values()):
            if journal.lease_guard.lease.run.id == run_id:
                if hint == "watched":
                    journal.parking.watched()
                journal.lease_guard.notify()
                if not journal.parking.depth:
                    self.beat_now()
                return
        # The run may be one whose lease is being taken right now, so a second beat follows shortly.
        self._beat_twice = bool(run_id)
        self.beat_now()
