"""Batches, as a client sees and steers them."""

import base64
import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from ...capabilities.model.base import Model
from ...capabilities.runs.result import EXIT_CODES
from ..errors import NotFound
from ..store import BLOCK_S, PREFIX, Store, checked_id, new_id
from ..views import BatchStatus
from .records import moment
from .runs import NewBatch

_CHUNK = 200
_ABANDONED_MS = 60_000


class BatchLabel(Model):
    """The part of a batch that may tell something about its data."""

    schema_version: int = 1
    name: str = ""
    rehearsal: bool = False
    skipped: int = 0
    left_out: int = 0
    fed_by: str | None = None
    """In a chain, "run ID" or "batch ID": the source whose list output gave the rows."""


@dataclass(frozen=True, slots=True)
class StoredRow:
    """A row of a batch: its run, and its number in the submitted file."""

    run_id: str
    number: int


@dataclass(frozen=True, slots=True)
class FinishedRow:
    """An entry in a batch's stream of finished rows."""

    position: str
    """The entry's id in the stream."""
    run_id: str
    index: int
    number: int


class Batches:
    """Reads a batch's status and rows, and pauses, resumes or cancels it."""

    page_size = _CHUNK

    def __init__(self, store: Store) -> None:
        self._store = store

    def new_batch(self, label: BatchLabel, stop_after: int | None) -> NewBatch:
        """A batch with a new id. `Runs.submit` stores it, with its first rows."""
        batch_id = new_id()
        sealed = self._store.cipher.seal(label.model_dump_json(exclude_none=True), batch_id)
        return NewBatch(batch_id, sealed, stop_after)

    def statuses(self, ids: Sequence[str]) -> list[BatchStatus]:
        statuses: list[BatchStatus] = []
        for batch in self._store.call("read_batches", ids=ids)["batches"]:
            text = self._store.cipher.open(batch["label"], batch["id"])
            label = BatchLabel.model_validate_json(text)
            kind, _, source = (label.fed_by or "").partition(" ")
            complete, counts = "complete" in batch, dict(batch["counts"])
            statuses.append(
                BatchStatus(
                    id=batch["id"],
                    name=label.name,
                    capability=batch["capability"],
                    version=batch["version"],
                    app=batch["app"],
                    submitter=batch.get("by"),
                    created_at=moment(int(batch["created"])),
                    total=batch["total"],
                    counts=counts,
                    followed=batch["followed"],
                    paused="paused" in batch and any(s not in EXIT_CODES for s in counts),
                    source_run=source if kind == "run" else None,
                    source_batch=source if kind == "batch" else None,
                    complete=complete,
                    cancelled="cancelled" in batch
                    and any(s == "aborted" or s not in EXIT_CODES for s in counts),
                    paused_itself="paused" in batch
                    and int(batch.get("streak", 0)) >= int(batch.get("stop_after", 2**62)),
                    rehearsal=label.rehearsal,
                    skipped=label.skipped,
                    left_out=label.left_out,
                    abandoned=not complete and batch["now"] - int(batch["grown"]) > _ABANDONED_MS,
                )
            )
        return statuses

    def status(self, batch_id: str) -> BatchStatus:
        for status in self.statuses([checked_id(batch_id, "batch")]):
            return status
        raise NotFound(f"There is no batch {batch_id}. It may have passed its retention.")

    def stop_after(self, batch_id: str) -> int | None:
        with self._store.translated():
            limit: str | None = self._store.redis.hget(f"{PREFIX}batch:{batch_id}", "stop_after")
        return int(limit) if limit else None

    def rows(self, batch_id: str, start: int) -> list[StoredRow]:
        """One page of the batch's rows, in order, from index `start`."""
        with self._store.translated():
            key = f"{PREFIX}batch:{batch_id}:rows"
            entries: list[str] = self._store.redis.lrange(key, start, start + _CHUNK - 1)
        return [StoredRow(run, int(number)) for run, number in map(str.split, entries)]

    def table(self, batch_id: str) -> Iterator[str]:
        for index in count():
            if not (lines := self.table_chunk(batch_id, index)):
                return
            yield from lines

    def table_chunk(self, batch_id: str, index: int) -> list[str]:
        """Empty past the last chunk."""
        with self._store.translated():
            sealed = self._store.redis.lindex(f"{PREFIX}batch:{batch_id}:table", index)
        if sealed is None:
            return []
        packed = base64.b64decode(self._store.cipher.open(sealed, batch_id))
        return json.loads(zlib.decompress(packed))

    def seal_table(self, batch_id: str, lines: Sequence[str]) -> str:
        packed = zlib.compress(json.dumps(lines).encode(), 1)
        return self._store.cipher.seal(base64.b64encode(packed).decode(), batch_id)

    def position(self, batch_id: str) -> str:
        """The stream position of the row that finished last."""
        with self._store.translated():
            last = self._store.redis.xrevrange(f"{PREFIX}batch:{batch_id}:done", count=1)
        return last[0][0] if last else "0"

    def finished_after(self, batch_id: str, position: str, wait_s: float) -> list[FinishedRow]:
        """The rows that finished after `position`. If there are none, waits briefly for one."""
        with self._store.translated():
            streams = self._store.redis.xread(
                {f"{PREFIX}batch:{batch_id}:done": position},
                count=_CHUNK,
                block=round(min(wait_s, BLOCK_S) * 1000) or None,
            )
        return [
            FinishedRow(at, row["run"], int(row["index"]), int(row["row"]))
            for _, entries in streams
            for at, row in entries
        ]

    def take_control(self, batch_id: str) -> int:
        """Take back the rows that a later batch with the same keys took over. Returns how many
        unfinished rows stay out of reach, because they are another user's runs."""
        return self._over_all_rows(batch_id, "take_control", None)

    def pause(self, batch_id: str, by: str | None) -> None:
        self._store.call("control_batch", id=batch_id, action="pause", by=by)
        self.take_control(batch_id)

    def resume(self, batch_id: str, by: str | None) -> None:
        self.take_control(batch_id)
        while self._store.call("control_batch", id=batch_id, action="resume", by=by)["more"]:
            pass

    def cancel(self, batch_id: str, by: str | None) -> int:
        return self._over_all_rows(batch_id, "cancel", by)

    def _over_all_rows(self, batch_id: str, action: str, by: str | None) -> int:
        start = total = 0
        while True:
            reply = self._store.call(
                "control_batch", id=batch_id, action=action, by=by, start=start, size=_CHUNK
            )
            start, total = start + _CHUNK, total + reply["count"]
            if not reply["more"]:
                return total
