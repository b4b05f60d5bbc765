"""Runs, as a client sees and steers them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, get_args

from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability
from ...capabilities.runs.progress import Progress
from ...capabilities.runs.result import Event, Result, Status
from ..errors import NotFound, Unavailable
from ..store import MAKE_ROOM, PREFIX, Store, checked_id
from ..views import Priority, RunInfo
from .endings import ending_fields
from .inputs_digest import inputs_digester
from .records import SPEC, RunRecord, milliseconds
from .search_terms import InputTerms, term

_PRIORITIES: tuple[Priority, ...] = get_args(Priority)
_PRIORITY_STEP = 10**12


@dataclass(frozen=True, slots=True)
class QueueOptions:
    """The options that decide where and when the runs of one submission are queued."""

    queue: str
    capability: str
    version: int
    app: str
    priority: Priority = "normal"
    retry: bool = False
    not_before: datetime | None = None
    deadline: datetime | None = None
    by: str | None = None
    key_inputs: str | None = None
    """The names in the capability's own key. None for runs that take no key, as rehearsals."""


class NewRun(NamedTuple):
    """One run, ready for Redis: all but the ids and the number is sealed or a digest."""

    id: str
    spec: str
    label: str | None = None
    serial: str | None = None
    number: int | None = None
    terms: str | None = None
    """The digests by which a search finds it."""
    request_key: bool | None = None
    """Its key only makes one request safe to repeat, and need not outlive the run."""
    key: str | None = None
    own_key: str | None = None
    """The digest of the capability's own key. `key` is that of the submitter's."""
    seen: str | None = None
    """A digest of the inputs, used to warn of a repeat when the capability has no key."""
    inputs: str | None = None
    sent_back: str | None = None
    """For a row of a results file that is submitted again: the run that the row names."""
    resend_key: str | None = None
    """A digest of that row, so that submitting the results file twice makes one run."""
    same_as: str | None = None
    """A run whose inputs equal its own, though their digests differ."""


class Mismatch(NamedTuple):
    """A row that leads to a run whose inputs have another digest."""

    position: int
    run_id: str
    by: str
    """The field of `NewRun` that led to it."""
    expired: RunRecord | None
    """What the key knows of the run, if that has passed its retention."""


class Repeat(NamedTuple):
    """A row, and an earlier run with the same inputs."""

    position: int
    run_id: str
    status: Status


class NewBatch(NamedTuple):
    """The batch that a call to `Runs.submit` creates or adds rows to."""

    id: str
    label: str
    stop_after: int | None = None
    table: str | None = None
    """The next sealed chunk of the submitted file's cells."""
    complete: bool = False
    """This call brings the batch's last rows."""


@dataclass(frozen=True, slots=True)
class Submitted:
    """Redis's answer to a submission."""

    ids: Sequence[str]
    """Each row's run. Empty for a batch."""
    conflicts: Sequence[Mismatch]
    """If there is any conflict, nothing was queued."""
    repeats: Sequence[Repeat]
    follows: Sequence[Repeat]
    """Of a check: the rows that would get no new run, each with the run that it has."""


class Runs:
    """Queues, reads, cancels, resolves and closes runs."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def new_run(self, run_id: str, spec_json: str) -> NewRun:
        """A run with no key. Its `RunSpec` is given as JSON."""
        return NewRun(run_id, self._store.cipher.seal(spec_json, run_id))

    def sealer(self) -> Callable[[bytes, str], str]:
        """Seals a part of the run with this id: its `RunSpec` as JSON, or its key's label."""
        return self._store.cipher.sealer()

    def digest(self, *parts: str) -> str:
        """A keyed hash, by which Redis can match a value that it must not hold in the clear."""
        return self._store.cipher.digest(*parts)

    def digester(self, *first: str) -> Callable[[str], str]:
        return self._store.cipher.digester(*first)

    def inputs_digester(self, capability: Capability) -> Callable[[Values], str]:
        return inputs_digester(self._store.cipher, capability)

    def input_terms(self, capability: Capability) -> InputTerms:
        return InputTerms(self._store.cipher, capability)

    def submit(
        self,
        options: QueueOptions,
        rows: Sequence[NewRun],
        batch: NewBatch | None = None,
        *,
        check: bool = False,
        meanwhile: Callable[[], None] | None = None,
    ) -> Submitted:
        """Queue all these rows or none. With `check`, only look for conflicts."""
        columns = zip(NewRun._fields, zip(*rows, strict=True), strict=False)
        reply = self._store.call(
            "submit",
            meanwhile,
            queue=options.queue,
            capability=options.capability,
            version=options.version,
            app=options.app,
            priority=_PRIORITIES.index(options.priority),
            retry=options.retry,
            not_before=options.not_before and milliseconds(options.not_before),
            deadline=options.deadline and milliseconds(options.deadline),
            by=options.by,
            by_term=options.by and term(self._store.cipher, "submitter", options.by),
            key_inputs=options.key_inputs,
            columns={name: values for name, values in columns if values.count(None) < len(rows)},
            batch=batch and _without_none(batch),
            check=check,
        )
        return Submitted(
            reply.get("ids", ()),
            [self._mismatch(*each) for each in reply.get("conflicts", ())],
            [Repeat(*each) for each in reply.get("repeats", ())],
            [Repeat(*each) for each in reply.get("follows", ())],
        )

    def _mismatch(self, position: int, run_id: str, by: str, expired: object = None) -> Mismatch:
        record = RunRecord.load(expired, self._store) if expired else None
        return Mismatch(position, run_id, by, record)

    def known_keys(
        self, options: QueueOptions, digests: Sequence[str], meanwhile: Callable[[], None]
    ) -> set[str]:
        """Those of these digests that lead to a run, kept or expired."""
        place = {"queue": options.queue, "capability": options.capability, "app": options.app}
        return set(self._store.call("known_keys", meanwhile, keys=digests, **place)["keys"])

    def are_keyed(self, options: QueueOptions) -> bool:
        """Whether all runs of this capability and app can be found by `options.key_inputs`."""
        shard = f"{options.queue}|{options.capability}|{options.app}"
        with self._store.translated():
            return self._store.redis.hget(f"{PREFIX}keyed", shard) == options.key_inputs

    def add_keys(self, options: QueueOptions, keys: Mapping[str, str], *, done: bool) -> None:
        """Give older runs their keys, by run id. `done` says that no run is left without."""
        self._store.call(
            "index_keys",
            queue=options.queue,
            capability=options.capability,
            app=options.app,
            key_inputs=options.key_inputs,
            keys=[{"id": run_id, "key": key} for run_id, key in keys.items()],
            done=done,
        )

    def require_room(self, size: int) -> None:
        """Refuse a batch of `size` bytes up front if Redis would run out of memory part-way."""
        from redis import ResponseError

        memory: dict[str, int] = {}
        with self._store.translated(), suppress(ResponseError):  # an ACL user may lack INFO
            memory = self._store.redis.info("memory")
        limit = memory.get("maxmemory", 0)
        if limit and memory["used_memory"] + size > limit:
            raise Unavailable(
                f"Redis is too full for this batch, which needs about {size // 2**20 + 1} MB, so "
                f"nothing was queued. {MAKE_ROOM}"
            )

    def records(self, ids: Sequence[str], *extra: str) -> list[RunRecord]:
        """The runs that still exist. `extra` names further sealed parts to fetch, such as
        `SPEC`."""
        reply = self._store.call("read", ids=ids, extra=extra)
        return [RunRecord.load(fields, self._store) for fields in reply["runs"]]

    def record(self, run_id: str, *extra: str) -> RunRecord:
        for record in self.records([checked_id(run_id, "run")], *extra):
            return record
        raise NotFound(f"There is no run {run_id}. It may have passed its retention.")

    def result(self, run_id: str) -> Result:
        return self.record(run_id).result()

    def info(self, run_id: str) -> RunInfo:
        record = self.record(run_id, SPEC)
        spec = record.read_spec()
        result = record.result()
        return RunInfo(
            result=result,
            kind=record.kind,
            inputs=spec.inputs,
            tags=spec.tags,
            priority=_PRIORITIES[record.rank // _PRIORITY_STEP],
            submitter=record.by,
            worker=record.worker,
            epoch=record.epoch,
            holder=record.holder,
            cancelling=record.cancel and not result.finished,
        )

    def events(self, run_id: str) -> list[Event]:
        for fields in self._store.call("read", ids=[run_id], extra=(), timeline=True)["runs"]:
            return RunRecord.load(fields, self._store).read_events()
        return []

    def cancel(self, run_id: str, by: str | None) -> bool:
        """True if the run now waits to be closed."""
        return self._store.call("cancel", id=run_id, by=by)["closing"]

    def resolve(
        self,
        run: RunRecord,
        done: bool,
        progress: Progress,
        result: Result | None,
        by: str | None,
        reason: str = "",
    ) -> None:
        """End the run with `result`; with none, queue it again."""
        cipher = self._store.cipher
        self._store.call(
            "resolve",
            id=run.id,
            epoch=run.epoch,
            done=done,
            progress=cipher.seal(progress.model_dump_json(), run.id),
            written=progress.written,
            ending=result and ending_fields(self._store, [result])[0],
            by=by,
            reason=cipher.seal(reason, "audit") if reason else None,
        )

    def closing(self, limit: int) -> list[str]:
        """Runs that get no further attempt, and have no ending yet."""
        with self._store.translated():
            return self._store.redis.zrange(f"{PREFIX}closing", 0, limit - 1)

    def close(self, endings: Sequence[tuple[RunRecord, Result]]) -> None:
        fields = ending_fields(self._store, [result for _, result in endings])
        pairs = zip(fields, endings, strict=True)
        self._store.call("close", endings=[end | {"epoch": run.epoch} for end, (run, _) in pairs])


def _without_none(batch: NewBatch) -> dict[str, object]:
    pairs = zip(batch._fields, batch, strict=True)
    return {name: value for name, value in pairs if value is not None}
