"""Who sees sensitive values: a run's submitter, operators and admins. No page holds one."""

from collections.abc import Sequence

from ..broker.accounts.users import User
from ..broker.errors import NotFound
from ..broker.runs.approvals import approvers
from ..broker.runs.batches import FinishedRow, StoredRow
from ..broker.views import RunInfo
from ..capabilities.model.base import Values
from ..capabilities.model.capability import Capability
from ..capabilities.redaction import REDACTED, masked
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
    if user.ranks_as("operator") or (hidden := concealed(backend, result)) == result:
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


def concealed(backend: Backend, result: Result) -> Result:
    capability = capability_of(backend, result)
    # A key is often made from inputs, in ways that a search for their values would miss.
    secret_key = capability is None or any(s.holds_sensitive for s in capability.inputs.values())
    outputs = masked(capability.outputs, result.outputs) if capability else _blank(result.outputs)
    key = REDACTED if result.key is not None and secret_key else result.key
    return result.model_copy(update={"outputs": outputs, "key": key})


def concealed_inputs(backend: Backend, info: RunInfo) -> Values:
    capability = capability_of(backend, info.result)
    return masked(capability.inputs, info.inputs) if capability else _blank(info.inputs)


def capability_of(backend: Backend, result: Result) -> Capability | None:
    """None for a job that follows no published capability."""
    try:
        return backend.broker.registry.capability(result.capability, result.version)
    except NotFound:
        return None


def _blank(values: Values) -> Values:
    return dict.fromkeys(values, REDACTED)
