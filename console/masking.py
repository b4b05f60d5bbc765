"""Who may see a run's sensitive values: its submitter, operators and admins.

Pages are always masked, and fetch a value on request. `capabilities/redaction.py` does the masking.
"""

from collections.abc import Sequence
from datetime import datetime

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


def is_operator_or_submitter(user: User, submitter: str | None, at: datetime) -> bool:
    """`at` is when the run or the batch was submitted."""
    return user.ranks_as("operator") or user.is_submitter(submitter, at)


def may_approve(user: User, info: RunInfo) -> bool:
    """Whether to show the approval buttons. The broker checks again when one is used."""
    approval = info.result.approval
    if approval is None or user.name == info.submitter:
        return False
    return not set(user.roles).isdisjoint(approvers(approval.roles))


def may_reveal(user: User, info: RunInfo) -> bool:
    is_trusted = is_operator_or_submitter(user, info.submitter, info.result.submitted_at)
    return is_trusted or may_approve(user, info)


def result_for_user(backend: Backend, user: User, result: Result) -> Result:
    """The result as this user may see it: whole if they are trusted with the run, else masked."""
    if user.ranks_as("operator"):
        return result
    hidden = masked_result(capability_of(backend, result), result)
    if hidden == result:
        return result
    submitter = backend.broker.runs.record(result.run_id).by
    return result if is_operator_or_submitter(user, submitter, result.submitted_at) else hidden


class BatchForUser(Batch):
    """A batch whose results are masked for one user.

    A row whose key already had a run follows that run, which may be another user's.
    """

    def __init__(self, backend: Backend, user: User, batch_id: str) -> None:
        super().__init__(backend.broker, batch_id)
        self._backend = backend
        self._user = user

    def _results(self, rows: Sequence[StoredRow | FinishedRow]) -> list[Result | None]:
        results = super()._results(rows)
        return [result and result_for_user(self._backend, self._user, result) for result in results]


def capability_of(backend: Backend, result: Result) -> Capability | None:
    """None for a job that follows no published capability."""
    try:
        return backend.broker.registry.capability(result.capability, result.version)
    except NotFound:
        return None
