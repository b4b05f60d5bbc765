"""What Deskhand's own `Client` needs besides the public routes. Not in the OpenAPI document."""

from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import Query
from pydantic import Field, ValidationError

from ...broker.accounts.users import User
from ...broker.errors import Forbidden
from ...broker.runs.batches import BatchLabel, FinishedRow, StoredRow
from ...broker.store import checked_id
from ...broker.views import Published, RunInfo
from ...capabilities.errors import LoadError
from ...capabilities.model.capability import Capability
from ...capabilities.model.fields import FieldSpec
from ...capabilities.model.profile import AppProfile
from ...capabilities.redaction import masked_inputs
from ...capabilities.runs.result import Result
from ...capabilities.values.convert import parse_inputs
from ...jobs.client.messages import Publication, QueuedBatch, QueuedRun, RunIds, SentSheet
from ...jobs.client.received_rows import ReceivedRows
from ...jobs.client.submission import Submission
from ..auth import Admin, Submitter, Viewer
from ..masking import capability_of, is_operator_or_submitter, result_for_user
from ..problems import describe_validation_error
from ..routing import api_router
from ..services import Backend, Services
from .definitions import check_secrets
from .parameters import Id, RunOptions

router = api_router("Client")
router.include_in_schema = False
Index = Annotated[int, Query(ge=0, le=2**31)]


class ClientRequest(RunOptions):
    """A submission that is safe to send again."""

    request_id: str = Field(min_length=16, max_length=100)

    def submission(self, backend: Backend, user: User, capability: str) -> Submission:
        request_id = f"{user.name} {self.request_id}"
        return Submission(backend.broker, capability, self.options(by=user.name), request_id)


class ClientRun(ClientRequest):
    """One run, with inputs in their canonical form."""

    inputs: dict[str, Any] = {}
    key: str | None = None


class ClientBatch(ClientRequest):
    """A batch to compare with earlier runs, or to queue."""

    sheet: SentSheet
    check: bool = False
    name: str = Field(default="", max_length=200)
    fed_by: str | None = Field(default=None, pattern=r"^(run|batch) [0-9a-f]{20}$")
    stop_after: int | None = Field(default=None, ge=1, le=2**31)


@router.get("/client/capabilities/{id}")
def get_definition(
    id: Id, services: Services, version: Annotated[int | None, Query(ge=1, le=2**31)] = None
) -> str:
    """The capability as JSON text, by which a client reads its files and inputs."""
    capability = services.broker.registry.capability(id, version)
    shown = capability.model_copy(update={"inputs": _without_secrets(capability.inputs)})
    return shown.model_dump_json(exclude_defaults=True)


@router.post("/client/publish")
def publish(body: Publication, services: Services, user: Admin) -> Published:
    model = Capability if body.kind == "capability" else AppProfile
    try:
        content = model.model_validate_json(body.content)
    except ValidationError as error:
        raise LoadError([describe_validation_error(fault) for fault in error.errors()]) from None
    if isinstance(content, AppProfile):
        check_secrets(content)
    return services.client.publish(content, by=user.name)


@router.post("/client/capabilities/{id}/runs")
def queue_run(id: Id, body: ClientRun, services: Services, user: Submitter) -> QueuedRun:
    submission = body.submission(services, user, id)
    specs = submission.capability.inputs
    inputs = parse_inputs(specs, body.inputs, read_files=False)
    run_id, created = submission.queue_run(inputs, body.key)
    return QueuedRun(id=run_id, created=created, warnings=tuple(submission.warnings))


@router.post("/client/capabilities/{id}/batches")
def queue_batch(id: Id, body: ClientBatch, services: Services, user: Submitter) -> QueuedBatch:
    submission = body.submission(services, user, id)
    rows = ReceivedRows(body.sheet, submission.capability)
    if body.check:
        submission.check_batch(rows)
        return QueuedBatch(remarks=tuple(rows.remarks))
    label = BatchLabel(name=body.name, fed_by=body.fed_by)
    return QueuedBatch(id=submission.queue_batch(rows, label, body.stop_after))


@router.get("/client/runs/{id}")
def get_run_info(id: Id, services: Services, user: Viewer) -> RunInfo:
    info = services.broker.runs.info(id)
    if is_operator_or_submitter(user, info.submitter, info.result.submitted_at):
        if info.submitter != user.name:
            services.broker.lists.record("revealed", id, user.name)
        return info
    inputs = masked_inputs(capability_of(services, info.result), info.inputs)
    result = result_for_user(services, user, info.result)
    return info.model_copy(update={"inputs": inputs, "result": result})


@router.post("/client/results")
def get_results(body: RunIds, services: Services, user: Viewer) -> list[Result]:
    records = services.broker.runs.records([checked_id(each, "run") for each in body.ids])
    return [result_for_user(services, user, record.result()) for record in records]


@router.get("/client/batches/{id}/rows")
def get_rows(id: Id, services: Services, start: Index = 0) -> list[StoredRow]:
    return services.broker.batches.rows(checked_id(id, "batch"), start)


@router.get("/client/batches/{id}/position")
def get_position(id: Id, services: Services) -> str:
    return services.broker.batches.position(checked_id(id, "batch"))


@router.get("/client/batches/{id}/finished")
def get_finished_rows(
    id: Id,
    services: Services,
    after: Annotated[str, Query(pattern=r"^[0-9]{1,15}(-[0-9]{1,14})?$")] = "0",
    wait: Annotated[float, Query(ge=0, le=2)] = 0,
) -> list[FinishedRow]:
    return services.broker.batches.finished_after(checked_id(id, "batch"), after, wait)


@router.get("/client/batches/{id}/table")
def get_table(id: Id, services: Services, user: Viewer, index: Index = 0) -> list[str]:
    status = services.broker.batches.status(id)
    if not is_operator_or_submitter(user, status.submitter, status.created_at):
        raise Forbidden("The rows are not masked, so only operators and their submitter get them.")
    if index == 0:
        services.broker.lists.record("downloaded", id, user.name)
    return services.broker.batches.table_chunk(id, index)


def _without_secrets(
    specs: Mapping[str, FieldSpec], inherited: bool = False
) -> dict[str, FieldSpec]:
    """An input with a sensitive default becomes optional, and the console fills it in."""

    def cleared(spec: FieldSpec) -> FieldSpec:
        changes: dict[str, object] = {
            "fields": _without_secrets(spec.fields, inherited or spec.sensitive)
        }
        if spec.default is not None:
            changes |= {"default": None, "required": False}
        return spec.model_copy(update=changes)

    return {n: cleared(s) if inherited or s.holds_sensitive else s for n, s in specs.items()}
