"""The stream of runs that finished or need a person, shared out among its readers."""

from typing import Any

import redis

from ..runs.records import moment
from ..store import BLOCK_S, PREFIX, Store
from ..views import Notice

_STREAM = f"{PREFIX}notices"
_GROUP = "readers"
_COUNT = 100


class Notices:
    """Reads the stream of notices as a consumer group, so that consoles share the work."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def read(self, consumer: str, block_s: float = 5, again_after_s: float = 60) -> list[Notice]:
        """Each notice goes to one reader, and to another if it is not acknowledged in time.

        May return empty before `block_s` is over.
        """
        with self._store.translated():
            try:
                entries = self._read(consumer, block_s, again_after_s)
            except redis.ResponseError as error:
                if "NOGROUP" not in str(error):
                    raise
                try:
                    self._store.redis.xgroup_create(_STREAM, _GROUP, "0", mkstream=True)
                except redis.ResponseError as raced:
                    if "BUSYGROUP" not in str(raced):
                        raise
                entries = self._read(consumer, block_s, again_after_s)
        return [
            Notice(
                id=position,
                at=moment(int(position.partition("-")[0])),
                kind=entry["kind"],
                run_id=entry["run"],
                status=entry["status"],
            )
            for position, entry in entries
        ]

    def ack(self, notice_id: str) -> None:
        with self._store.translated():
            self._store.redis.xack(_STREAM, _GROUP, notice_id)

    def _read(self, consumer: str, block_s: float, again_after_s: float) -> list[tuple[str, Any]]:
        client = self._store.redis
        idle = round(again_after_s * 1000)
        if forgotten := client.xautoclaim(_STREAM, _GROUP, consumer, idle, count=_COUNT)[1]:
            return forgotten
        block = round(min(block_s, BLOCK_S) * 1000) or None
        streams = client.xreadgroup(_GROUP, consumer, {_STREAM: ">"}, _COUNT, block)
        return streams[0][1] if streams else []
