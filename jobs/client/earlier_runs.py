"""Finds the earlier runs that a submission would repeat, and explains conflicts with them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from ...broker.runs.records import SPEC, RunRecord
from ...broker.runs.runs import NewBatch, NewRun, QueueOptions, Repeat
from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability
from ...capabilities.values.keys import carried_over, differing_inputs, fingerprint, record_key
from .chunks import Lookahead, chunked

if TYPE_CHECKING:
    from ...broker.broker import Broker
    from ..sheets import SpooledRun

_PAGE = 200


class Digests(NamedTuple):
    """The fields of `NewRun` that tie it to other runs, in its order."""

    key: str | None = None
    own_key: str | None = None
    seen: str | None = None
    inputs: str | None = None
    sent_back: str | None = None
    resend_key: str | None = None


class SubmitResult(NamedTuple):
    """What became of some rows. If there is a conflict, none of them was queued."""

    ids: Sequence[str]
    conflicts: dict[int, str]
    """By a row's index: the reason, as the end of a sentence about its key or its run_id."""
    repeats: Sequence[Repeat]
    follows: Sequence[Repeat]


class EarlierRuns:
    """Submits rows while matching them, by key, against earlier runs of the capability and app."""

    def __init__(
        self, broker: "Broker", capability: Capability, queue_options: QueueOptions
    ) -> None:
        self._broker, self._capability, self._queue_options = broker, capability, queue_options
        self._notes_repeats = bool(capability.commits) and not capability.key
        runs, place = broker.runs, (queue_options.capability, queue_options.app)
        self._key, self._own_key, self._resend_key, self._seen = (
            runs.digester(kind, *place) for kind in ("key", "record", "resend", "seen")
        )
        self._inputs = runs.inputs_digester(capability)

    def digests(
        self, inputs: Values, key: str | None, own_key: str | None, run_id: str | None
    ) -> Digests:
        """By which a run finds an earlier one, and is found later."""
        key, own_key, seen = self._lookups(inputs, key, own_key)
        digest = self._inputs(inputs) if key or own_key or run_id else None
        resend_key = run_id and self._resend_key(f"{run_id} {digest}")
        return Digests(key, own_key, seen, digest, run_id, resend_key)

    def with_a_past(self, entries: Iterable["SpooledRun"]) -> Iterator[list["SpooledRun"]]:
        """In chunks, the rows that lead to an earlier run. Others have none to be compared with."""
        chunks = Lookahead(
            (chunk, [self._lookups(each.inputs, each.key, each.own_key) for each in chunk])
            for chunk in chunked(entries, attrgetter("size"))
        )
        for chunk, lookups in chunks:
            asked = list(filter(None, chain.from_iterable(lookups)))
            known = self._broker.runs.known_keys(self._queue_options, asked, chunks.prepare)
            pairs = zip(chunk, lookups, strict=True)
            if found := [each for each, keys in pairs if each.run_id or not known.isdisjoint(keys)]:
                yield found

    def _lookups(
        self, inputs: Values, key: str | None, own_key: str | None
    ) -> tuple[str | None, ...]:
        seen = (
            self._seen(fingerprint(inputs, self._capability.inputs))
            if self._notes_repeats
            else None
        )
        return key and self._key(key), own_key and self._own_key(own_key), seen

    def submit(
        self,
        rows: Sequence[NewRun],
        inputs: Sequence[Values],
        batch: NewBatch | None = None,
        *,
        check: bool = False,
        meanwhile: Callable[[], None] | None = None,
    ) -> SubmitResult:
        """Redis compares inputs by their digests. Where those differ, the values are compared
        here, and the rows that agree after all are sent again with the run to follow."""
        rows = list(rows)
        while True:
            reply = self._broker.runs.submit(
                self._queue_options, rows, batch, check=check, meanwhile=meanwhile
            )
            if not reply.conflicts:
                return SubmitResult(reply.ids, {}, reply.repeats, reply.follows)
            found = self._broker.runs.records([each.run_id for each in reply.conflicts], SPEC)
            records = {record.id: record for record in found}
            conflicts: dict[int, str] = {}
            for index, run_id, by, expired in reply.conflicts:
                if expired is not None:
                    if self._had_inputs(expired, inputs[index]):
                        rows[index] = rows[index]._replace(same_as=run_id)
                    else:
                        conflicts[index] = self._conflict(expired, by, ())
                    continue
                if (record := records.get(run_id)) is None:  # it has just passed its retention
                    continue
                spec = record.read_spec()
                specs, loose = self._capability.inputs, self._capability.key
                if spec.rehearse:
                    rows[index] = rows[index]._replace(sent_back=None)
                elif names := differing_inputs(spec.inputs, inputs[index], specs, loose):
                    conflicts[index] = self._conflict(record, by, names)
                else:
                    rows[index] = rows[index]._replace(same_as=run_id)
            if len(conflicts) == len(reply.conflicts):
                return SubmitResult((), conflicts, reply.repeats, reply.follows)

    def index(self) -> None:
        """Make the capability's key cover the runs of versions that had none, or another."""
        runs, queue_options = self._broker.runs, self._queue_options
        if not self._capability.key or runs.are_keyed(queue_options):
            return
        cursor = None
        while True:
            page = self._broker.lists.runs(
                capability=queue_options.capability,
                app=queue_options.app,
                limit=_PAGE,
                cursor=cursor,
            )
            ids = [run.run_id for run in page.items if not run.finished or run.written != "none"]
            keys: dict[str, str] = {}
            for record in runs.records(ids, SPEC):
                spec = record.read_spec()
                if record.kind == "replay" and not spec.rehearse:
                    inputs = carried_over(spec.inputs, self._capability.inputs)
                    own = record_key(self._capability, inputs) or ""
                    keys[record.id] = self._own_key(own)
            cursor = page.cursor
            runs.add_keys(queue_options, keys, done=cursor is None)
            if cursor is None:
                return

    def _had_inputs(self, expired: RunRecord, inputs: Values) -> bool:
        """An expired run has only the digest of its inputs, as its own version took them."""
        then = self._broker.registry.capability(expired.capability, expired.version)
        as_then = carried_over(inputs, then.inputs)
        if differing_inputs(as_then, inputs, self._capability.inputs, self._capability.key):
            return False
        digest = self._broker.runs.inputs_digester(then)(as_then)
        return bool(expired.inputs_digest) and digest.startswith(expired.inputs_digest or "")

    def _conflict(self, run: RunRecord, by: str, names: Sequence[str]) -> str:
        subject = {
            "key": "key belongs to",
            "own_key": f"key ({', '.join(self._capability.key)}) belongs to",
            "successor": "run_id names a run whose key has passed to",
        }.get(by, "run_id names")
        # Naming the inputs that differ would let a user test a guess at another's sensitive value.
        specs = self._capability.inputs
        secret = any(spec.holds_sensitive for spec in specs.values())
        which = "" if secret or not names else f" ({', '.join(names)})"
        if run.finished is None:
            advice = "That run is not over. To replace it, cancel it and then retry (--retry)."
        elif run.written != "none":
            verb = "may have written" if run.written == "unknown" else "wrote"
            advice = f"That run {verb}, so make the change in the app: a new run could write again."
        elif run.status == "success" and not run.expired:
            advice = "That run wrote nothing, and keeps its key until its retention ends."
        else:
            advice = "That run wrote nothing, so retry (--retry) replaces it."
        if by not in ("key", "own_key"):
            advice += " If the row is a different record, clear its run_id."
        return f"{subject} run {run.id} ({run.status}), which has other inputs{which}. {advice}"
