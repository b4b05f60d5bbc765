"""What the fleet has learned of each reconcile: whether it finds a record that was just written."""

import json
import logging
import random
import time
from collections.abc import Collection
from typing import NamedTuple

from ..runs.records import moment
from ..store import PREFIX, Store
from ..views import DistrustedReconcile

SAMPLE_RATE = 0.01
"""The share of commits that are audited although their inputs hold nothing new."""
CLAIM_S = 120
"""How long other runs leave an audit to the run that began it."""

_log = logging.getLogger("deskhand")


class ReconcileId(NamedTuple):
    """One commit's reconcile, in one version of a capability."""

    capability: str
    version: int
    step: str

    @property
    def field(self) -> str:
        return f"{self.capability}|{self.version}|{self.step}"


class Reconciles:
    """Hands out audits, and keeps their results.

    A `kind` names something about a run's inputs, such as "name:apostrophe". Each kind is audited
    once. What Redis has said is remembered, so that most runs ask it nothing.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._distrusted: set[ReconcileId] = set()
        self._ask_again_at: dict[tuple[ReconcileId, str], float] = {}

    def may_need_audit(self, reconcile: ReconcileId, kinds: Collection[str]) -> bool:
        """Whether `claim_audit` is worth its round trip. Does no I/O."""
        if reconcile in self._distrusted:
            return False
        return bool(self._unaudited(reconcile, kinds)) or random.random() < SAMPLE_RATE

    def claim_audit(self, reconcile: ReconcileId, kinds: Collection[str]) -> bool:
        """True if the caller should audit. With no unaudited kind of input, the audit is a
        random sample."""
        unaudited = self._unaudited(reconcile, kinds)
        reply = self._store.call(
            "claim_audit", reconcile=reconcile.field, kinds=unaudited, claim_ms=CLAIM_S * 1000
        )
        if reply.get("distrusted"):
            self._distrusted.add(reconcile)
            return False
        for kind, wait_ms in zip(unaudited, reply["waits"], strict=True):
            wait_s = float("inf") if wait_ms < 0 else wait_ms / 1000
            self._ask_again_at[reconcile, kind] = time.monotonic() + wait_s
        return reply["claimed"] or not unaudited

    def record_audit(
        self, reconcile: ReconcileId, kinds: Collection[str], run_id: str, *, found: bool
    ) -> None:
        if not found:
            self._distrusted.add(reconcile)
        reply = self._store.call(
            "record_audit", reconcile=reconcile.field, kinds=list(kinds), run=run_id, found=found
        )
        if found:
            self._ask_again_at |= {(reconcile, kind): float("inf") for kind in kinds}
        elif reply["first"]:
            _log.warning(
                'The reconcile of step "%s" in %s version %s did not find the record that run %s '
                "had just written. From now on its not_done leaves a run in_doubt. Correct the "
                "reconcile in a new version.",
                reconcile.step,
                reconcile.capability,
                reconcile.version,
                run_id,
            )

    def distrusts(self, reconcile: ReconcileId) -> bool:
        """Whether the reconcile has ever missed a record. Only a yes is cached, since a no can
        change."""
        if reconcile not in self._distrusted:
            with self._store.translated():
                if self._store.redis.hexists(f"{PREFIX}distrusted", reconcile.field):
                    self._distrusted.add(reconcile)
        return reconcile in self._distrusted

    def distrusted(self) -> list[DistrustedReconcile]:
        with self._store.translated():
            stored: dict[str, str] = self._store.redis.hgetall(f"{PREFIX}distrusted")
        return [_distrusted(field, text) for field, text in sorted(stored.items())]

    def _unaudited(self, reconcile: ReconcileId, kinds: Collection[str]) -> list[str]:
        now = time.monotonic()
        return [kind for kind in kinds if self._ask_again_at.get((reconcile, kind), now) <= now]


def _distrusted(field: str, stored: str) -> DistrustedReconcile:
    capability, version, step = field.split("|", 2)
    audit = json.loads(stored)
    return DistrustedReconcile(
        capability=capability,
        version=int(version),
        step=step,
        run_id=audit["run"],
        since=moment(audit["at"]),
    )
