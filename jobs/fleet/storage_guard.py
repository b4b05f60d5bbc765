"""Keeps a worker from committing what it could not keep a record of."""

import threading
import time
from collections.abc import Callable

import structlog

from ...broker.broker import Broker
from ...broker.errors import Unavailable
from ...capabilities.errors import DeskhandError, UsageError
from ..evidence import Evidence

_CHECK_S = 2
_log = structlog.get_logger()


class StorageGuard:
    """Knows whether evidence can be written, and whether Redis's replicas confirm changes."""

    def __init__(self, broker: Broker, on_change: Callable[[], None]) -> None:
        self._store = broker.store
        self._on_change = on_change
        self._evidence_fault: str | None = None
        self._replica_fault: str | None = None

    @property
    def fault(self) -> str | None:
        """Why this worker takes no runs now."""
        return self._evidence_fault or self._replica_fault

    def check_evidence(self) -> str | None:
        """Write and delete a file. Returns what went wrong, if anything."""
        fault = None
        try:
            Evidence(self._store.settings.evidence).require_writable()
        except UsageError as error:
            fault = str(error)
        before, self._evidence_fault = self._evidence_fault, fault
        self._report(before, fault)
        return fault

    def watch(self) -> None:
        """From now on, notice when a fault has passed, or the replicas have gone."""
        threading.Thread(target=self._check_for_ever, name="storage", daemon=True).start()

    def _check_for_ever(self) -> None:
        while True:
            time.sleep(_CHECK_S)
            if self._evidence_fault:
                self.check_evidence()
            if self._store.replicas:
                self._check_replicas()

    def _check_replicas(self) -> None:
        fault = None
        try:
            self._store.call("confirm")
        except Unavailable:
            fault = "Too few of Redis's replicas confirm changes."
        except DeskhandError:
            return  # the heartbeat meets the same refusal, and stops the worker
        before, self._replica_fault = self._replica_fault, fault
        self._report(before, fault)

    def _report(self, before: str | None, fault: str | None) -> None:
        if bool(before) == bool(fault):
            return
        if fault:
            _log.warning("runs are held", reason=fault)
        else:
            _log.info("the storage fault has passed")
        self._on_change()
