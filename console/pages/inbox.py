"""What needs a person now."""

from datetime import datetime
from typing import NamedTuple

from fastapi import Request, Response

from ...broker.runs.records import SPEC, RunRecord, moment
from ...capabilities.model.base import Values
from ...capabilities.policy.urls import origin
from ...capabilities.redaction import REDACTED, masked_inputs, masked_result
from ...capabilities.runs.result import Result
from ...jobs.discovery.repair.offers import Repairs
from ..api.fleet import get_fleet
from ..auth import Viewer
from ..masking import capability_of
from ..routing import page_router
from ..services import Backend, Services
from .rendering import INBOX_STATUSES, render

router = page_router()

_SHOWN = 20
_VALUES_SHOWN = 3


class _Row(NamedTuple):
    run: Result
    values: Values
    """The first inputs that are not sensitive, the key's before the others."""
    submitter: str | None
    holder: str | None
    expires_at: datetime | None


@router.get("/")
def inbox(request: Request, services: Services, user: Viewer) -> Response:
    broker = services.broker
    oldest = {status: broker.lists.oldest(status, _SHOWN) for status in INBOX_STATUSES}
    asking = {
        status: [_row(services, run) for run in broker.runs.records(ids, SPEC)]
        for status, ids in oldest.items()
    }
    repairs = None if user.limited else Repairs(broker)
    is_admin = user.ranks_as("admin") and not user.limited
    return render(
        request,
        "inbox.html",
        asking=asking,
        broken=repairs.broken_steps() if repairs else [],
        offers=repairs.open_offers() if repairs and is_admin else [],
        failing=_failing_webhooks(services) if is_admin else [],
        fleet=get_fleet(services),
        throughput=broker.fleet.throughput(),
    )


def _row(backend: Backend, run: RunRecord) -> _Row:
    result = run.result()
    capability = capability_of(backend, result)
    inputs = masked_inputs(capability, run.read_spec().inputs)
    names = dict.fromkeys([*(capability.key if capability else ()), *inputs])
    plain = [n for n in names if isinstance(inputs.get(n), str | int) and inputs[n] != REDACTED]
    until = run.asked_until if result.approval else None if run.holder else run.parked_until
    return _Row(
        masked_result(capability, result),
        {name: inputs[name] for name in plain[:_VALUES_SHOWN]},
        run.by,
        run.holder,
        moment(until) if until else None,
    )


def _failing_webhooks(backend: Backend) -> list[tuple[str | None, str]]:
    """Each one's origin, as the rest of its address may hold a secret, and its last answer."""
    return [
        (
            origin(hook.url.replace("***@", "")),
            f"{hook.failing:,} to be tried again. Last answer: {last}",
        )
        for hook in backend.webhooks.all()
        if (last := hook.last_answer) and (hook.failing or not last.startswith("HTTP 2"))
    ]
