"""Who sees sensitive values: a run's submitter, operators and admins. No page holds one."""

from collections.abc import Sequence

from ..broker.accounts.users import User
from ..broker.errors import NotFound
from ..broker.runs.approvals import approvers
from ..broker.runs.batches import FinishedRow, StoredRow
from ..broker.views import RunInfo
from ..capabilities.model.capability import Capability
from ..capabilities.redaction import masked_result
from ..capabilities.runs.result import Result
from ..jobs.client.handles import Batch
from .services import Backend


def is_trusted(user: User, submitter: str | None) -> bool:
    return user.ranks_as("operator") or user.name == submitter


def may_decide(user: User, info: RunInfo) -> bool:
    """For showing or hiding a choice. The broker has the last word."""
    approval = info.result.approval
    if approval is None or user.name == info.submitter:
        return False
    return not set(user.roles).isdisjoint(approvers(approval.roles))


def may_reveal(user: User, info: RunInfo) -> bool:
    return is_trusted(user, info.submitter) or may_decide(user, info)


def disclosed(backend: Backend, user: User, result: Result) -> Result:
    """The result as this user may see it: whole if they are trusted with the run, else masked."""
    if user.ranks_as("operator"):
        return result
    hidden = masked_result(capability_of(backend, result), result)
    if hidden == result:
        return result
    submitter = backend.broker.runs.record(result.run_id).by
    return result if is_trusted(user, submitter) else hidden


class DisclosedBatch(Batch):
    """As one user may see it. A row whose key was taken stands for a run that may be another's."""

    def __init__(self, backend: Backend, user: User, batch_id: str) -> None:
        super().__init__(backend.broker, batch_id)
        self._backend = backend
        self._user = user

    def _results(self, rows: Sequence[StoredRow | FinishedRow]) -> list[Result | None]:
        results = super()._results(rows)
        return [result and disclosed(self._backend, self._user, result) for result in results]


def capability_of(backend: Backend, result: Result) -> Capability | None:
    """None for a job that follows no published capability."""
    try:
        return backend.broker.registry.capability(result.capability, result.version)
    except NotFound:
        return None
