"""Starting runs, and reading them."""

from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Header, Query, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from ...broker.accounts.users import User
from ...broker.errors import Forbidden, NotFound, Unavailable, WaitTimeout
from ...broker.runs.search import RunQuery
from ...broker.views import Page
from ...capabilities.errors import UsageError
from ...capabilities.model.base import Model, Values
from ...capabilities.runs.result import Event, Result, Status
from ...jobs.client.handles import Run
from ...jobs.client.submission import MAX_KEY
from ...jobs.evidence import Evidence
from ..auth import Submitter, Viewer, require_own_or_operator
from ..masking import is_operator_or_submitter, may_reveal, result_for_user
from ..routing import api_router
from ..services import Backend, Services
from .parameters import Cursor, Id, Limit, RunOptions, Wait
from .searching import Period, SearchText, search_runs

router = api_router("Runs")
Filter = Annotated[str | None, Query(max_length=100)]


class RunRequest(RunOptions):
    """One run to queue: its inputs, key and options."""

    inputs: dict[str, Any] = {}
    key: str | None = Field(default=None, min_length=1, max_length=MAX_KEY)
    """The idempotency key, for a caller that can't put it in the header."""


class Revealed(Model):
    """A run's inputs and outputs, with nothing masked."""

    inputs: Values
    outputs: Values


@router.post("/capabilities/{id}/runs", status_code=202)
async def start_run(
    id: Id,
    body: RunRequest,
    response: Response,
    services: Services,
    user: Submitter,
    idempotency_key: Annotated[
        str | None, Header(alias="Idempotency-Key", min_length=1, max_length=500)
    ] = None,
    wait: Wait = 0,
) -> Result:
    """Queue a run. The same key with the same inputs gives the first run again."""
    key = _one_key(idempotency_key, body.key)
    run = await run_in_threadpool(
        services.client.submit,
        id, body.inputs, key=key, read_files=False, **body.options(by=user.name),
    )  # fmt: skip
    response.headers["Location"] = f"/api/runs/{run.id}"
    # The run exists by now, and an error would invite the caller to submit it again.
    try:
        result = await _result(run, 0, services, user)
    except Unavailable as error:
        raise Unavailable(f"Run {run.id} is queued: do not submit it again. {error}") from None
    with suppress(Unavailable):
        result = await _result(run, wait, services, user) if wait else result
    return result


@router.get("/runs")
def list_runs(
    services: Services,
    user: Viewer,
    period: Period,
    status: Annotated[list[Status] | None, Query()] = None,
    capability: Filter = None,
    app: Filter = None,
    batch: Filter = None,
    q: SearchText = "",
    submitter: Filter = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[Result]:
    """Newest first; a batch's in the order of its rows, unless it is searched.

    `q` finds no run by a value that is hidden from you.
    """
    query = RunQuery(
        q.strip(), submitter, period.since, period.before, status or (), capability, app, batch
    )
    page = search_runs(services, user, query, limit, cursor)
    items = tuple(result_for_user(services, user, result) for result in page.items)
    return Page[Result](items=items, cursor=page.cursor)


@router.get("/runs/{id}")
async def get_run(id: Id, services: Services, user: Viewer, wait: Wait = 0) -> Result:
    """The result, finished or so far."""
    run = await run_in_threadpool(services.client.run, id)
    return await _result(run, wait, services, user)


@router.get("/runs/{id}/events")
def get_events(id: Id, services: Services) -> list[Event]:
    """The timeline, which holds no sensitive value."""
    return services.client.run(id).events()


@router.get("/runs/{id}/evidence/{name}", response_class=Response)
def get_evidence(id: Id, name: Id, services: Services, user: Viewer) -> Response:
    """One file of the run's evidence, such as a masked screenshot."""
    run = services.client.run(id)
    info = run.info()
    is_screenshot = any(e.kind == "screenshot" and e.detail["file"] == name for e in run.events())
    # Any other file may be a download, whose content nothing has masked.
    is_trusted = is_operator_or_submitter(user, info.submitter, info.result.submitted_at)
    if not (is_screenshot or is_trusted):
        raise Forbidden("Only operators and the run's submitter may fetch its other files.")
    with suppress(OSError):
        if info.result.evidence is not None:
            data = Evidence(info.result.evidence).read(name)
            if is_screenshot:
                return Response(data, media_type="image/png")
            return Response(data, headers=as_download(name), media_type="application/octet-stream")
    raise NotFound("The console finds no such file. Does it share DESKHAND_EVIDENCE with workers?")


@router.post("/runs/{id}/reveal")
def reveal_values(id: Id, services: Services, user: Viewer) -> Revealed:
    """The inputs and outputs with nothing masked. The audit record says who asked."""
    info = services.client.run(id).info()
    if not may_reveal(user, info):
        raise Forbidden("Only operators, the submitter and whoever must approve may see these.")
    services.broker.lists.record("revealed", id, user.name)
    return Revealed(inputs=info.inputs, outputs=info.result.outputs)


@router.post("/runs/{id}/cancel")
def cancel_run(id: Id, services: Services, user: Submitter) -> Result:
    """Stop a run before its next step. A finished run stays as it is."""
    run = services.client.run(id)
    info = run.info()
    require_own_or_operator(user, info.submitter, info.result.submitted_at)
    return run.cancel(by=user.name)


def as_download(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}


async def _result(run: Run, wait: float, backend: Backend, user: User) -> Result:
    if wait:
        with suppress(WaitTimeout):
            await run.wait_async(wait)
    return await run_in_threadpool(lambda: result_for_user(backend, user, run.result()))


def _one_key(in_header: str | None, in_body: str | None) -> str | None:
    if in_header is None:
        return in_body
    # Headers arrive as Latin-1, and the key must equal the same one given on the command line.
    with suppress(UnicodeError):
        in_header = in_header.encode("latin-1").decode()
    if in_body not in (None, in_header):
        raise UsageError('The Idempotency-Key header and "key" differ. Give one of them.')
    return in_header
