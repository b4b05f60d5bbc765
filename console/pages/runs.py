"""Runs and batches."""

from collections.abc import Sequence
from contextlib import suppress
from typing import get_args

from fastapi import Request, Response

from ...broker.errors import NotFound
from ...broker.runs.reruns import Reruns
from ...broker.runs.search import RunQuery
from ...capabilities.redaction import masked_inputs, masked_result
from ...capabilities.runs.result import Result, Status
from ...jobs.client.retries import RETRIED, why_not_again
from ..api.fleet import get_fleet
from ..api.parameters import Cursor, Id
from ..api.searching import Name, Period, SearchText, search_runs
from ..auth import Viewer
from ..masking import capability_of, is_operator_or_submitter, may_approve, may_reveal
from ..routing import page_router
from ..services import Backend, Services
from .advice import advice_for, apps_words
from .batch_state import batch_state
from .captions import captions
from .rendering import render

router = page_router()

_STATUSES: tuple[Status, ...] = get_args(Status)
_PAGE = 25
_EVENTS_SHOWN = 400


@router.get("/runs")
def runs(
    request: Request,
    services: Services,
    user: Viewer,
    period: Period,
    q: SearchText = "",
    submitter: Name = "",
    status: str = "",
    capability: str = "",
    app: str = "",
    cursor: Cursor = None,
) -> Response:
    broker = services.broker
    filters = _chosen(status), capability or None, app or None
    query = RunQuery(q.strip(), submitter.strip(), period.since, period.before, *filters)
    page = search_runs(services, user, query, _PAGE, cursor)
    chosen = {"status": status, "capability": capability, "app": app}
    return render(
        request,
        "runs.html",
        page=page,
        captions=captions(services, page.items),
        chosen={**chosen, "q": q, "submitter": submitter, "period": period.since or period.before},
        statuses=_STATUSES,
        capabilities=[each.id for each in broker.registry.capabilities()],
        apps=[each.app for each in broker.registry.profiles()],
        counts=broker.lists.counts(),
        throughput=broker.fleet.throughput(),
    )


@router.get("/runs/{id}")
def run(request: Request, id: Id, services: Services, user: Viewer) -> Response:
    handle = services.client.run(id)
    info, events = handle.info(), handle.events()
    capability = capability_of(services, info.result)
    result, inputs = masked_result(capability, info.result), masked_inputs(capability, info.inputs)
    has_hidden = inputs != info.inputs or result.outputs != info.result.outputs
    may_control = is_operator_or_submitter(user, info.submitter, result.submitted_at)
    can_run_again = why_not_again(services.broker.runs.record(id)) is None
    may_retry = can_run_again and may_control and user.ranks_as("submitter")
    return render(
        request,
        "run.html",
        run=result,
        inputs=inputs,
        # Not `info` itself, so that no template can reach a value that is not masked.
        facts=info.model_dump(exclude={"result", "inputs"}),
        capability=capability,
        events=events[-_EVENTS_SHOWN:],
        earlier_events=max(0, len(events) - _EVENTS_SHOWN),
        may_approve=may_approve(user, info),
        may_reveal=has_hidden and may_reveal(user, info),
        may_control=may_control,
        may_retry=may_retry,
        rerun=_reruns(services, [result]).get(id),
        current=services.broker.registry.capability(result.capability) if may_retry else None,
        advice=advice_for(result),
        apps_words=apps_words(result, capability, events),
        has_address=result.status == "in_doubt" and _has_address(services, result),
    )


@router.get("/batches")
def batches(request: Request, services: Services, cursor: Cursor = None) -> Response:
    page, fleet = services.broker.lists.batches(_PAGE, cursor), get_fleet(services)
    return render(
        request,
        "batches.html",
        page=page,
        states={each.id: batch_state(services, fleet, each) for each in page.items},
        throughput=services.broker.fleet.throughput(),
    )


@router.get("/batches/{id}")
def batch(
    request: Request,
    id: Id,
    services: Services,
    user: Viewer,
    status: str = "",
    cursor: Cursor = None,
) -> Response:
    progress = services.broker.batches.status(id)
    page = services.broker.lists.runs(_chosen(status), batch=id, limit=_PAGE, cursor=cursor)
    return render(
        request,
        "batch.html",
        batch=progress,
        state=batch_state(services, get_fleet(services), progress),
        page=page,
        captions=captions(services, page.items),
        reruns=_reruns(services, page.items),
        chosen=status,
        statuses=_STATUSES,
        may_control=is_operator_or_submitter(user, progress.submitter, progress.created_at),
    )


def _reruns(backend: Backend, runs: Sequence[Result]) -> dict[str, Result]:
    """By the id of each run that was run again: the latest run in its place."""
    reruns, found = Reruns(backend.broker.store), dict[str, Result]()
    for run in (run for run in runs if run.status in RETRIED):
        with suppress(NotFound):
            if latest := reruns.latest(run.run_id):
                found[run.run_id] = backend.broker.runs.result(latest)
    return found


def _chosen(status: str) -> tuple[Status, ...]:
    return tuple(known for known in _STATUSES if known == status)


def _has_address(backend: Backend, run: Result) -> bool:
    return bool(run.version and backend.broker.registry.profile(run.app).base_url)
