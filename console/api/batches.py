"""Batches: rows or a spreadsheet in, and the results out again."""

import asyncio
import io
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Form, Response, UploadFile
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from ...broker.accounts.users import User
from ...broker.errors import Forbidden, NotFound
from ...broker.views import BatchStatus, Page
from ...capabilities.errors import UsageError
from ...capabilities.model.base import Model, OneOrMany
from ...capabilities.values.locales import DateOrder
from ...capabilities.values.numerals import DecimalMark
from ...jobs.client.handles import Batch
from ...jobs.sheets import OutputFormat, SheetOptions, Upload, read_sheet
from ..auth import Admin, Submitter, Viewer, require_own_or_operator
from ..masking import BatchForUser, is_operator_or_submitter
from ..routing import api_router
from ..services import Backend, Services
from .parameters import Cursor, Id, Limit, Reason, RunOptions, Wait
from .runs import as_download

router = api_router("Batches")

_POLL_S = 0.25
_MEDIA_TYPES: dict[OutputFormat, str] = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/jsonl",
    "json": "application/json",
}


class BatchOptions(RunOptions):
    """The options that a batch takes, whether its rows come as JSON or as a file."""

    name: str = Field(default="", max_length=200)
    stop_after: int | None = Field(default=None, ge=1, le=2**31)
    """Pause after so many failures in a row."""
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    skip_invalid: bool = False
    check: bool = False
    """Only check the rows, and queue nothing."""


class BatchRequest(BatchOptions):
    """A batch whose rows are given as JSON."""

    rows: list[dict[str, Any]]
    key_column: OneOrMany[str] = ()
    """The columns that make each row's idempotency key, besides the capability's own."""
    group_by: OneOrMany[str] = ()
    """Rows that agree in these columns are one run, and the items of its list input."""


class SheetRequest(BatchOptions):
    """A batch whose rows are in an uploaded file."""

    file: UploadFile
    """CSV, TSV, xlsx, JSON or JSON Lines."""
    key_column: list[str] = []
    group_by: list[str] = []
    map: list[str] = []
    """Each is COLUMN=INPUT."""
    sheet: str | None = None
    encoding: str | None = None


class BatchReceipt(Model):
    """What was queued, or would be, and which rows were left out."""

    id: str | None
    """Null if `check` was set."""
    runs: int
    notes: list[str]
    skipped: int
    faults: list[str]
    """Why rows were skipped."""


class BatchProgress(BatchStatus):
    """A batch, with the count of its runs in each status."""

    over: bool
    """Every row has its final result."""


class BatchApproval(Model):
    """An admin's approval of all the waiting rows of a batch."""

    reason: Reason = ""


class Affected(Model):
    """How many runs a request changed."""

    runs: int


@router.post("/capabilities/{id}/batches", status_code=202)
def start_batch(
    id: Id, body: BatchRequest, response: Response, services: Services, user: Submitter
) -> BatchReceipt:
    """Queue a run for each row. All rows are checked before any is queued."""
    return _queue(services, user, id, body, response)


@router.post("/capabilities/{id}/sheets", status_code=202)
def start_batch_from_sheet(
    id: Id,
    body: Annotated[SheetRequest, Form(media_type="multipart/form-data")],
    response: Response,
    services: Services,
    user: Submitter,
) -> BatchReceipt:
    """Queue a run for each row of a spreadsheet. All rows are checked before any is queued."""
    return _queue(services, user, id, body, response)


@router.get("/batches")
def list_batches(
    services: Services, limit: Limit = 50, cursor: Cursor = None
) -> Page[BatchProgress]:
    """List batches, newest first."""
    page = services.broker.lists.batches(limit, cursor)
    return Page[BatchProgress](items=tuple(map(progress_of, page.items)), cursor=page.cursor)


@router.get("/batches/{id}")
async def get_batch(id: Id, services: Services, wait: Wait = 0) -> BatchProgress:
    """The count of each status. A wait also ends when the batch is paused."""
    clock = asyncio.get_running_loop()
    deadline = clock.time() + wait
    while True:
        status = await run_in_threadpool(services.broker.batches.status, id)
        if status.finished or status.paused or clock.time() >= deadline:
            return progress_of(status)
        await asyncio.sleep(_POLL_S)


@router.get("/batches/{id}/results", response_class=Response)
def get_batch_results(
    id: Id, services: Services, user: Viewer, format: OutputFormat = "csv"
) -> Response:
    """The rows as they were given, each with its run's status and outputs as they stand."""
    status = services.broker.batches.status(id)
    if not is_operator_or_submitter(user, status.submitter, status.created_at):
        raise Forbidden("The rows are not masked, so only operators and their submitter get them.")
    services.broker.lists.record("downloaded", id, user.name)
    file = io.BytesIO()
    batch = BatchForUser(services, user, id) if status.followed else Batch(services.broker, id)
    batch.write(file, format=format)
    headers = as_download(f"results-{id}.{format}")
    return Response(file.getvalue(), headers=headers, media_type=_MEDIA_TYPES[format])


@router.post("/batches/{id}/pause")
def pause_batch(id: Id, services: Services, user: Submitter) -> BatchProgress:
    """Start no more of the batch's rows. Running ones finish."""
    batch = _own_batch(services, user, id)
    batch.pause(by=user.name)
    return progress_of(batch.status())


@router.post("/batches/{id}/resume")
def resume_batch(id: Id, services: Services, user: Submitter) -> BatchProgress:
    batch = _own_batch(services, user, id)
    batch.resume(by=user.name)
    return progress_of(batch.status())


@router.post("/batches/{id}/cancel")
def cancel_batch(id: Id, services: Services, user: Submitter) -> Affected:
    """Cancel every unfinished row, except those whose key led to another user's run."""
    return Affected(runs=_own_batch(services, user, id).cancel(by=user.name))


@router.post("/batches/{id}/approve")
def approve_batch(
    id: Id, services: Services, user: Admin, body: BatchApproval | None = None
) -> Affected:
    """Approve the rows that wait now, and those that ask within their rule's `ttl_s`.

    A row whose rule names a role that you lack goes on waiting.
    """
    reason = body.reason if body else ""
    return Affected(runs=services.broker.approvals.approve_batch(id, user.name, reason, user.roles))


def _queue(
    backend: Backend, user: User, id: str, body: BatchRequest | SheetRequest, response: Response
) -> BatchReceipt:
    capability = backend.broker.registry.capability(id, body.version)
    upload = body if isinstance(body, SheetRequest) else None
    options = SheetOptions(
        key_columns=body.key_column,
        group_by=body.group_by,
        rename=dict(map(_parse_map, upload.map if upload else ())),
        sheet=upload and upload.sheet,
        encoding=upload and upload.encoding,
        date_order=body.date_order,
        decimal=body.decimal,
        skip_invalid=body.skip_invalid,
        read_files=False,
    )
    if isinstance(body, SheetRequest):
        source = Upload(body.file.filename or "upload", body.file.file.read())
    else:
        source = body.rows
    name = body.name or (source.name[:200] if isinstance(source, Upload) else "")
    with read_sheet(source, capability, options) as sheet:
        batch_id = None
        terms = body.options(by=user.name)
        terms["version"] = capability.version
        with suppress(NotFound):  # a mere check needs no profile; queueing names a missing one
            backend.client.check_batch(id, sheet, **terms)
        if body.check:
            response.status_code = 200
        else:
            batch = backend.client.batch(id, sheet, stop_after=body.stop_after, name=name, **terms)
            batch_id = batch.id
            response.headers["Location"] = f"/api/batches/{batch_id}"
        return BatchReceipt(
            id=batch_id,
            runs=len(sheet),
            notes=sheet.notes,
            skipped=sheet.skipped,
            faults=sheet.faults,
        )


def _parse_map(pair: str) -> tuple[str, str]:
    column, _, name = pair.rpartition("=")
    if not column or not name:
        raise UsageError('Each "map" is written as COLUMN=INPUT.')
    return column.strip(), name.strip()


def _own_batch(backend: Backend, user: User, id: str) -> Batch:
    batch = backend.client.get_batch(id)
    status = batch.status()
    require_own_or_operator(user, status.submitter, status.created_at)
    return batch


def progress_of(status: BatchStatus) -> BatchProgress:
    return BatchProgress(**dict(status), over=status.finished)
