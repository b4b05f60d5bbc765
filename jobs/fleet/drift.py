"""A worker's watch for a changing app: which locators its runs use, and which steps break."""

import logging
import threading
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from ...broker.broker import Broker
from ...broker.fleet.broken_steps import BrokenSteps, Replayed
from ...broker.fleet.discoveries import Discoveries, Use
from ...capabilities.errors import DeskhandError
from ...capabilities.runs.error_groups import UNEXPECTED_SCREEN
from ...capabilities.runs.result import Result
from ..replay.journal import LocatorUsed

BROKEN = (
    *UNEXPECTED_SCREEN,
    "app_changed",
)
_GATHER_S = 1.0
"""Counts are sent together, so that a run pays for no write of its own."""
_log = logging.getLogger("deskhand")


class DriftMonitor:
    """Counts the locators that runs use, and records each step that breaks or is mended."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._store = Discoveries(broker.store)
        self._lock = threading.Lock()
        self._uses: Counter[Use] = Counter()
        self._broken = BrokenSteps(broker.store)
        self._succeeded: dict[Replayed, datetime] = {}

    def note(self, result: Result, locators: Sequence[LocatorUsed]) -> None:
        """For each finished replay."""
        with self._lock:
            was_idle = not (self._uses or self._succeeded)
            if result.status in ("success", "rehearsed") and result.finished_at:
                self._succeeded[result.capability, result.version, result.app] = result.finished_at
            for locator in locators:
                use = (result.capability, result.version, locator.step, locator.index)
                self._uses[use] = self._uses.pop(use, 0) + 1
            if was_idle and (self._uses or self._succeeded):
                threading.Timer(_GATHER_S, self._send).start()
        broke = result.error and result.error.code in BROKEN and result.written == "none"
        if not broke:
            return
        try:
            self._broken.add(result)
        except DeskhandError as error:
            _log.warning("The broken step of run %s was not stored: %s", result.run_id, error)
        if self._broker.store.settings.auto_repair:
            self._ask_for_repair(result)

    def _send(self) -> None:
        with self._lock:
            uses, self._uses = self._uses, Counter[Use]()
            succeeded, self._succeeded = self._succeeded, {}
        try:
            self._store.count_locators(uses)
            self._broken.clear(succeeded)
        except DeskhandError as error:
            _log.warning("Some locator counts were not stored: %s", error)

    def _ask_for_repair(self, result: Result) -> None:
        from ..discovery.repair.offers import Repairs

        choices = {"planner": self._broker.store.settings.planner}
        try:
            if self._store.first_to_repair(result.capability, result.version):
                Repairs(self._broker).of_run(result.run_id, {}, {}, choices, "auto-repair")
        except DeskhandError as error:
            _log.warning("No repair was queued for run %s: %s", result.run_id, error)
