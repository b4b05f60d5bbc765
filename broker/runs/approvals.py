"""People's decisions on runs that wait for approval."""

from collections.abc import Collection

from ..store import Store, checked_id


def approvers(named: tuple[str, ...]) -> tuple[str, ...]:
    """The roles that may decide an approval: those that its rule names, or else the defaults."""
    return named or ("operator", "admin")


class Approvals:
    """Records a person's approval or rejection of a run, or approval of a batch."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def decide(
        self,
        run_id: str,
        approved: bool,
        digest: str,
        by: str,
        roles: Collection[str],
        reason: str = "",
    ) -> None:
        """`roles` are those that `by` is known to have, never ones that a request claims."""
        self._store.call(
            "decide_approval",
            id=checked_id(run_id, "run"),
            approved=approved,
            digest=digest,
            by=by,
            roles=list(roles),
            reason=self._store.cipher.seal(reason, "audit"),
        )

    def approve_batch(
        self, batch_id: str, by: str, reason: str = "", roles: Collection[str] = ("admin",)
    ) -> int:
        """Approve the waiting rows, and return their number. The caller checks that `by` is an
        admin.

        Rows that ask later are approved too, within their rule's `ttl_s`. A row whose rule needs
        none of `roles` keeps waiting; if that is true of every row, this raises `Forbidden`.
        """
        batch = checked_id(batch_id, "batch")
        sealed = self._store.cipher.seal(reason, "audit")
        count, cursor, lacking = 0, -1, None
        while cursor is not None:
            reply = self._store.call(
                "decide_approval",
                batch=batch,
                by=by,
                roles=list(roles),
                reason=sealed,
                cursor=cursor,
                count=count,
                lacking=lacking,
            )
            count, cursor, lacking = reply["count"], reply.get("cursor"), reply.get("lacking")
        return count
