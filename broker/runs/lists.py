"""Paged lists of runs and batches, and the audit record."""

import re
from collections.abc import Collection, Mapping
from typing import get_args

from ...capabilities.errors import UsageError
from ...capabilities.runs.result import Result, Status
from ..store import PREFIX, Store, checked_id
from ..views import AuditEntry, BatchStatus, Page
from .batches import Batches
from .records import RunRecord, moment

MAX_PAGE = 500
_AUTOMATIC = ("webhook_given_up", "reconcile_distrusted")
STATUSES: tuple[Status, ...] = get_args(Status)


class Lists:
    """Reads runs, batches and the audit log a page at a time, and adds to the audit log."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def runs(
        self,
        status: Status | Collection[Status] | None = (),
        capability: str | None = None,
        app: str | None = None,
        batch: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
    ) -> Page[Result]:
        """Newest first; a batch's in the order of its rows."""
        check_page(limit, cursor, r"[0-9]{1,14}")
        wanted = {status} if isinstance(status, str) else set(status or STATUSES)
        if not wanted <= set(STATUSES):
            raise UsageError(f"A status is one of {', '.join(STATUSES)}.")
        reply = self._store.call(
            "list",
            statuses=list(wanted),
            capability=capability,
            app=app,
            batch=None if batch is None else checked_id(batch, "batch"),
            limit=limit,
            cursor=cursor,
        )
        results = (RunRecord.load(r, self._store).result() for r in reply["runs"])
        return Page[Result](items=tuple(results), cursor=reply.get("cursor"))

    def oldest(self, status: Status, limit: int) -> list[str]:
        """The ids of the runs of this status that were submitted first."""
        reply = self._store.call("list", statuses=[status], limit=limit, oldest=True)
        return [run["id"] for run in reply["runs"]]

    def counts(self) -> dict[Status, int]:
        counted = self._store.call("overview", statuses=STATUSES)["counts"]
        return dict.fromkeys(STATUSES, 0) | dict(counted)

    def batches(self, limit: int = 50, cursor: str | None = None) -> Page[BatchStatus]:
        """Newest first."""
        check_page(limit, cursor, r"[0-9]{1,14}")
        with self._store.translated():
            found: list[tuple[str, float]] = self._store.redis.zrevrangebyscore(
                f"{PREFIX}batches", f"({cursor or '+inf'}", "-inf", 0, limit + 1, withscores=True
            )
        return Page[BatchStatus](
            items=tuple(Batches(self._store).statuses([batch for batch, _ in found[:limit]])),
            cursor=str(int(found[limit - 1][1])) if len(found) > limit else None,
        )

    def audit(self, limit: int = 50, cursor: str | None = None) -> Page[AuditEntry]:
        """Newest first."""
        check_page(limit, cursor, r"[1-9][0-9]{0,14}-[0-9]{1,14}")
        with self._store.translated():
            found: list[tuple[str, dict[str, str]]] = self._store.redis.xrevrange(
                f"{PREFIX}audit", f"({cursor}" if cursor else "+", "-", limit + 1
            )
        entries = tuple(self.audit_entry({"id": at, **entry}) for at, entry in found[:limit])
        return Page[AuditEntry](
            items=entries, cursor=entries[-1].id if len(found) > limit else None
        )

    def audit_entry(self, stored: Mapping[str, str]) -> AuditEntry:
        return AuditEntry(
            id=stored["id"],
            at=moment(int(stored["id"].partition("-")[0])),
            by=stored["by"] or None,
            action=stored["action"],
            subject=stored["subject"],
            detail=stored["detail"] and self._store.cipher.open(stored["detail"], "audit"),
            automatic="automatic" in stored or stored["action"] in _AUTOMATIC,
        )

    def record(self, action: str, subject: str, by: str | None, detail: str = "") -> None:
        """Add to the audit record what was done outside the broker."""
        sealed = self._store.cipher.seal(detail, "audit")
        self._store.call("audit", action=action, subject=subject, by=by, detail=sealed)


def check_page(limit: int, cursor: str | None, form: str) -> None:
    if not 1 <= limit <= MAX_PAGE:
        raise UsageError(f"A page holds 1 to {MAX_PAGE} entries.")
    if cursor is not None and not re.fullmatch(form, cursor):
        raise UsageError("That cursor is not one that this list gave out.")
