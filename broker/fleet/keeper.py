"""The Redis side of the keeper, whose process is in `workers/keeper.py`."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ...capabilities.errors import UsageError
from ...capabilities.model.base import Model
from ..errors import ScriptError
from ..runs.records import SPEC
from ..runs.runs import Runs
from ..store import Store
from ..views import KeeperInfo
from .registry import Registry

_KEEPER_MS = 5000
_DAY_MS = 86_400_000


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
        reply = self._call("purge", ids=ids)
        if undigested := reply["undigested"]:
            digests = {run_id: self._inputs_digest(run_id) for run_id in undigested}
            reply = self._call("purge", ids=undigested, digests=digests)
        return reply["ids"]

    def forget_keys(self) -> bool:
        """Remove some keys that have passed their own retention. False if there were none."""
        return self._call("purge_keys")["found"]

    def _inputs_digest(self, run_id: str) -> str:
        """For a run that had no key when it was queued. Without a digest a repeat is still
        stopped, as a conflict."""
        runs = Runs(self._store)
        with suppress(UsageError, ScriptError, ValueError):
            run = runs.record(run_id, SPEC)
            capability = Registry(self._store).capability(run.capability, run.version)
            return runs.inputs_digester(capability)(run.read_spec().inputs)
        return ""

    def _call(self, script: str, **arguments: object) -> Any:
        settings = self._store.settings
        return self._store.call(
            script,
            retention_ms=round(settings.retention_days * _DAY_MS),
            key_retention_ms=round(settings.days_to_keep_keys * _DAY_MS),
            **arguments,
        )
