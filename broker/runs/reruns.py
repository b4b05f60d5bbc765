"""Which run a person queued in place of a failed one. `rerun:RUN` holds its id, and expires."""

from ..store import PREFIX, Store

_MOST_IN_A_ROW = 20


class Reruns:
    """Leads from a run that was run again to the latest run in its place."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def note(self, run_id: str, new_id: str) -> None:
        keep_s = max(1, round(self._store.settings.retention_days * 86_400))
        self._store.call("note_rerun", id=run_id, new_id=new_id, keep_s=keep_s)

    def latest(self, run_id: str) -> str | None:
        latest = None
        with self._store.translated():
            for _ in range(_MOST_IN_A_ROW):
                if not (later := self._store.redis.get(f"{PREFIX}rerun:{latest or run_id}")):
                    break
                latest = later
        return latest
