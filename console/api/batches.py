"""Batches: rows or a spreadsheet in, and the results out again."""

import asyncio
import io
import re
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Annotated, Any

from fastapi import Form, Response, UploadFile
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from ...broker.accounts.users import User
from ...broker.errors import Forbidden, KeyConflict, NotFound
from ...broker.views import BatchStatus, Page
from ...capabilities.errors import UsageError
from ...capabilities.model.base import Model, OneOrMany
from ...capabilities.model.capability import Capability
from ...capabilities.values.locales import DateOrder
from ...capabilities.values.numerals import DecimalMark
from ...jobs.client.handles import Batch
from ...jobs.client.submission import Options
from ...jobs.sheets import OutputFormat, Sheet, SheetOptions, Upload, read_sheet
from ...jobs.sheets.attachments import unpacked
from ...jobs.sheets.options import Source
from ...jobs.sheets.preview import Preview, preview_columns
from ..auth import Admin, Submitter, Viewer, require_own_or_operator
from ..field_labels import with_field_labels
from ..masking import BatchForUser, is_operator_or_submitter
from ..problems import to_http_problem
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
    """CSV, TSV, xlsx, JSON or JSON Lines; or a zip with one of those and its attachments."""
    attachments: list[UploadFile] = []
    """The files that the rows name, loose or in zips."""
    preview: bool = False
    """For a person's screen: a check also returns the rows as they were read, and gives a refusal
    in `problems`. A date order that rests on one cell must be confirmed."""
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
    preview: Preview | None = None
    problems: list[str] = []
    """With `preview`: why the batch would be refused."""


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
    headers = as_download(f"{_file_stem(status)}-results.{format}")
    return Response(file.getvalue(), headers=headers, media_type=_MEDIA_TYPES[format])


@router.post("/batches/{id}/pause")
def pause_batch(id: Id, response: Response, services: Services, user: Submitter) -> BatchProgress:
    """Start no more of the batch's rows. Running ones finish."""
    batch = _own_batch(services, user, id)
    batch.pause(by=user.name)
    _warn_if_out_of_reach(services, id, response)
    return progress_of(batch.status())


@router.post("/batches/{id}/resume")
def resume_batch(id: Id, response: Response, services: Services, user: Submitter) -> BatchProgress:
    batch = _own_batch(services, user, id)
    batch.resume(by=user.name)
    _warn_if_out_of_reach(services, id, response)
    return progress_of(batch.status())


@router.post("/batches/{id}/cancel")
def cancel_batch(id: Id, response: Response, services: Services, user: Submitter) -> Affected:
    """Cancel every unfinished row, except those whose key led to another user's run."""
    cancelled = _own_batch(services, user, id).cancel(by=user.name)
    _warn_if_out_of_reach(services, id, response)
    return Affected(runs=cancelled)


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
    for_screen = upload is not None and upload.preview
    attachments = None
    if isinstance(body, SheetRequest):
        source, attachments = unpacked(_upload(body.file), map(_upload, body.attachments))
    else:
        source = body.rows
    options = SheetOptions(
        key_columns=body.key_column,
        group_by=body.group_by,
        rename=dict(map(_parse_map, upload.map if upload else ())),
        sheet=upload and upload.sheet,
        encoding=upload and upload.encoding,
        date_order=body.date_order,
        decimal=body.decimal,
        skip_invalid=body.skip_invalid,
        attachments=attachments if attachments or for_screen else None,
        confirm_date_order=for_screen,
        read_files=False,
    )
    name = body.name or (source.name[:200] if isinstance(source, Upload) else "")
    terms = body.options(by=user.name)
    terms["version"] = capability.version
    if body.check:
        response.status_code = 200
        if for_screen:
            return _preview(backend, capability, source, options, terms)
    with read_sheet(source, capability, options) as sheet:
        with suppress(NotFound):  # a mere check needs no profile; queueing names a missing one
            backend.client.check_batch(id, sheet, **terms)
        batch_id = None
        if not body.check:
            batch = backend.client.batch(id, sheet, stop_after=body.stop_after, name=name, **terms)
            batch_id = batch.id
            response.headers["Location"] = f"/api/batches/{batch_id}"
        return _receipt(sheet, batch_id, for_screen)


def _preview(
    backend: Backend, capability: Capability, source: Source, options: SheetOptions, terms: Options
) -> BatchReceipt:
    """Read and check the rows as a start would. If they are refused, still show what can be."""
    try:
        with read_sheet(source, capability, options) as sheet:
            backend.client.check_batch(capability.id, sheet, **terms)
            receipt = _receipt(sheet, None, for_screen=True)
            return receipt.model_copy(update={"preview": _labelled(sheet.preview())})
    except (UsageError, KeyConflict, NotFound) as refusal:
        problems = list(map(with_field_labels, to_http_problem(refusal).errors))
    try:
        with read_sheet(source, capability, options, to_preview=True) as sheet:
            with suppress(UsageError, KeyConflict, NotFound):
                backend.client.check_batch(capability.id, sheet, **terms)
            shown = _labelled(sheet.preview())
    except UsageError:
        shown = preview_columns(source, capability, options)
    return BatchReceipt(
        id=None, runs=0, notes=[], skipped=0, faults=[], preview=shown, problems=problems
    )


def _labelled(preview: Preview) -> Preview:
    rows = (r.model_copy(update={"remark": with_field_labels(r.remark)}) for r in preview.rows)
    return preview.model_copy(update={"rows": tuple(rows)})


def _receipt(sheet: Sheet, batch_id: str | None, for_screen: bool) -> BatchReceipt:
    def worded(messages: list[str]) -> list[str]:
        return list(map(with_field_labels, messages)) if for_screen else messages

    return BatchReceipt(
        id=batch_id,
        runs=len(sheet),
        notes=worded(sheet.notes),
        skipped=sheet.skipped,
        faults=worded(sheet.faults),
    )


def _upload(file: UploadFile) -> Upload:
    return Upload(file.filename or "upload", file.file.read())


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


def _warn_if_out_of_reach(backend: Backend, id: str, response: Response) -> None:
    if count := backend.broker.batches.take_control(id):
        response.headers["Deskhand-Warning"] = (
            f"Rows that this does not reach: {count:,}. Another user had queued them first, so "
            "only that user's batch controls them. An operator can cancel each on its own page."
        )


def _file_stem(status: BatchStatus) -> str:
    name = PurePosixPath(status.name).stem.removesuffix("-results")
    return re.sub(r"[^\w .()-]+", "-", name).strip(" .-")[:100] or status.capability


def progress_of(status: BatchStatus) -> BatchProgress:
    return BatchProgress(**dict(status), over=status.finished)
