"""The Redis side of the keeper, whose process is in `workers/keeper.py`."""

from collections.abc import Sequence

from ...capabilities.model.base import Model
from ..store import Store
from ..views import KeeperInfo

_KEEPER_MS = 5000


class SweepResult(Model):
    """What one round of the keeper found."""

    lost: tuple[str, ...]
    """Runs whose lease had expired."""
    resent: tuple[str, ...]
    """Runs whose message no worker took."""
    closing: bool
    """Some runs wait for their ending."""
    wait_ms: float | None = None
    """How long until the next timer is due."""


class KeeperCalls:
    """The keeper's calls to Redis: recover what is overdue, and purge what is past retention."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def sweep(self, keeper: KeeperInfo | None = None) -> SweepResult:
        """With `keeper`, also list that process as alive for the next few seconds."""
        reply = self._store.call(
            "sweep", keeper=keeper and keeper.model_dump_json(), keeper_ms=_KEEPER_MS
        )
        return SweepResult.model_validate(reply)

    def set_aside(self, run_id: str, reason: str) -> None:
        """Keep a closing run that can't be read from holding up the others."""
        self._store.call("set_aside", id=run_id, reason=reason)

    def forget(self, ids: Sequence[str]) -> Sequence[str]:
        """Remove these runs, and old batches. Returns the next runs that are past retention."""
        retention_ms = round(self._store.settings.retention_days * 86_400_000)
        return self._store.call("purge", ids=ids, retention_ms=retention_ms)["ids"]
