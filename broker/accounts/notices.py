"""The stream of news about runs and batches, from which webhooks and alerts are made."""

import json
from typing import Any

import redis

from ...capabilities.runs.alert_kinds import AlertKind
from ..runs.records import moment
from ..store import BLOCK_S, PREFIX, Store
from ..views import BatchNotice, Notice, RaisedAlert

AnyNotice = Notice | BatchNotice | RaisedAlert
_STREAM = f"{PREFIX}notices"
_GROUP = "readers"
_COUNT = 100


class Notices:
    """Reads the stream of notices as a consumer group, so that consoles share the work."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def read(self, consumer: str, block_s: float = 5, again_after_s: float = 60) -> list[AnyNotice]:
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
        return [self._notice(*entry) for entry in entries]

    def after(self, position: str) -> list[AnyNotice]:
        """The next notices, for a reader that keeps its own place."""
        with self._store.translated():
            entries = self._store.redis.xrange(_STREAM, f"({position}", count=10 * _COUNT)
        return [self._notice(*entry) for entry in entries]

    def raise_alert(self, kind: AlertKind, text: str) -> None:
        """Add a line to the next alert. It must hold no input or output of a run."""
        self._store.call("raise_alert", kind=kind, text=self._store.cipher.seal(text, "alerts"))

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

    def _notice(self, position: str, entry: dict[str, str]) -> AnyNotice:
        if "text" in entry:
            text = self._store.cipher.open(entry["text"], "alerts")
            return RaisedAlert.model_validate({"id": position, "kind": entry["kind"], "text": text})
        common = {"id": position, "at": moment(int(position.partition("-")[0]))}
        if "batch" in entry:
            batch = json.loads(entry["batch"])
            batch |= {"kind": entry["kind"], "counts": dict(batch["counts"])}
            return BatchNotice.model_validate(common | batch)
        return Notice.model_validate(
            common | {"kind": entry["kind"], "run_id": entry["run"], "status": entry["status"]}
        )
