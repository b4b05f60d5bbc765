"""Finds runs by id, key, value, submitter and date, and audit entries by who, what and when."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from ...capabilities.model.capability import Capability
from ...capabilities.redaction import REDACTED, masked_inputs, masked_result
from ...capabilities.runs.result import Result, Status
from ..accounts.users import User
from ..errors import NotFound
from ..fleet.registry import Registry
from ..store import PREFIX, Store, checked_id
from ..views import AuditEntry, Page
from .lists import STATUSES, Lists, check_page
from .records import SPEC, RunRecord, milliseconds, moment
from .runs import Runs
from .search_terms import InputTerms, normalized, output_terms, term, texts_of

_ID_START = re.compile("[0-9a-f]{8,20}")
_AUDIT_STEP = 5000
_AUDIT_STEPS = 6
"""One page looks through so many steps of the audit record at most."""


@dataclass(frozen=True, slots=True)
class RunQuery:
    """What a run must fit. A part that is not given fits every run."""

    text: str | None = None
    """An id or its first 8 digits, a key, or the whole value of an input or an output."""
    submitter: str | None = None
    since: datetime | None = None
    before: datetime | None = None
    statuses: Collection[Status] = ()
    capability: str | None = None
    app: str | None = None
    batch: str | None = None


@dataclass(frozen=True, slots=True)
class AuditQuery:
    """What an audit entry must fit. A part that is not given fits every entry."""

    subject: str | None = None
    """The subject, or its beginning."""
    by: str | None = None
    action: str | None = None
    since: datetime | None = None
    before: datetime | None = None


class Search:
    """Searches the runs and the audit record, a page at a time, newest first."""

    def __init__(self, store: Store, registry: Registry) -> None:
        self._store, self._registry = store, registry

    def runs(
        self,
        query: RunQuery,
        limit: int = 50,
        cursor: str | None = None,
        masked_for: User | None = None,
    ) -> Page[Result]:
        """For the user `masked_for`, other users' runs fit only by what their masks leave shown.

        The page and its cursor are then the same whether or not a hidden value fits.
        """
        if not (query.text or query.submitter or query.since or query.before):
            filters = query.statuses, query.capability, query.app, query.batch
            return Lists(self._store).runs(*filters, limit, cursor)
        check_page(limit, cursor, r"[0-9]{1,14}")
        found = (
            record
            for record in self._candidates(query, limit + 1, cursor, masked_for and masked_for.name)
            if masked_for is None
            or masked_for.is_submitter(record.by, moment(record.submitted))
            or self._fits_when_masked(record, query.text)
        )
        records = list(islice(found, limit + 1))
        return Page[Result](
            items=tuple(record.result() for record in records[:limit]),
            cursor=str(records[limit - 1].seq) if len(records) > limit else None,
        )

    def audit(
        self, query: AuditQuery, limit: int = 50, cursor: str | None = None
    ) -> Page[AuditEntry]:
        """A page may be short, or empty, and still have a cursor to go on from."""
        if query == AuditQuery():
            return Lists(self._store).audit(limit, cursor)
        check_page(limit, cursor, r"[1-9][0-9]{0,14}-[0-9]{1,14}")
        newest = str(max(0, milliseconds(query.before) - 1)) if query.before else "+"
        found: list[dict[str, str]] = []
        for _ in range(_AUDIT_STEPS):
            reply = self._store.call(
                "search_audit",
                newest=f"({cursor}" if cursor else newest,
                oldest=str(max(0, milliseconds(query.since))) if query.since else "-",
                subject=query.subject,
                by=query.by,
                action=query.action,
                count=_AUDIT_STEP,
                limit=limit + 1,
            )
            found += reply["entries"]
            cursor = found[limit - 1]["id"] if len(found) > limit else reply.get("cursor")
            if len(found) > limit or cursor is None:
                break
        return Page[AuditEntry](
            items=tuple(map(Lists(self._store).audit_entry, found[:limit])), cursor=cursor
        )

    def index_older(self, count: int = 200) -> bool:
        """Index some runs of a release that had no search. True if more are left."""
        with self._store.translated():
            mark: str | None = self._store.redis.hget(f"{PREFIX}fleet", "indexed_from")
        if mark == "0":
            return False
        cipher, page = self._store.cipher, Lists(self._store).runs(limit=count, cursor=mark)
        entries: list[dict[str, str]] = []
        for record in Runs(self._store).records([run.run_id for run in page.items], SPEC):
            result = record.result()
            terms = term(cipher, "submitter", record.by) if record.by else ""
            if capability := self._capability(record):
                key = None if result.key == REDACTED else result.key
                terms += InputTerms(cipher, capability).of(record.read_spec().inputs, key)
            entries.append({"id": record.id, "terms": terms + output_terms(cipher, result.outputs)})
        if entries or mark:
            self._store.call("index_terms", runs=entries, indexed_from=page.cursor or "0")
        return page.cursor is not None

    def _candidates(
        self, query: RunQuery, limit: int, cursor: object, masked_for: str | None
    ) -> Iterator[RunRecord]:
        while True:
            reply = self._store.call(
                "search",
                clauses=self._clauses(query, masked_for),
                statuses=list(set(query.statuses or STATUSES)),
                capability=query.capability,
                app=query.app,
                batch=query.batch and checked_id(query.batch, "batch"),
                since=query.since and milliseconds(query.since),
                before=query.before and milliseconds(query.before),
                limit=limit,
                cursor=cursor,
            )
            yield from (RunRecord.load(run, self._store) for run in reply["runs"])
            if (cursor := reply.get("cursor")) is None:
                return

    def _clauses(self, query: RunQuery, masked_for: str | None) -> list[list[str]]:
        cipher = self._store.cipher
        clauses: list[list[str]] = [[]]
        if query.text:
            own = [] if masked_for is None else [term(cipher, "submitter", masked_for)]
            clauses = [[term(cipher, "value", query.text)]]
            clauses.append([term(cipher, "sensitive", query.text), *own])
            if _ID_START.fullmatch(start := normalized(query.text)):
                clauses.append([f"={start}"])
        by = [term(cipher, "submitter", query.submitter)] if query.submitter else []
        return [[*clause, *by] for clause in clauses]

    def _fits_when_masked(self, record: RunRecord, text: str | None) -> bool:
        if not text or record.id.startswith(wanted := normalized(text)):
            return True
        capability = self._capability(record)
        result = masked_result(capability, record.result())
        inputs = masked_inputs(capability, record.read_spec().inputs)
        shown = texts_of([result.key, *inputs.values(), *result.outputs.values()])
        return any(each != REDACTED and normalized(each) == wanted for each in shown)

    def _capability(self, record: RunRecord) -> Capability | None:
        with suppress(NotFound):
            return self._registry.capability(record.capability, record.version)
        return None
