"""Running again what wrote nothing."""

from typing import Any

from fastapi import Response

from ...broker.runs.reruns import Reruns
from ...capabilities.model.base import Model
from ...capabilities.runs.result import Result
from ...jobs.client import retries
from ..auth import Submitter, require_own_or_operator
from ..masking import result_for_user
from ..routing import api_router
from ..services import Services
from .batches import BatchProgress, progress_of
from .parameters import Id

router = api_router("Runs")


class RetryRequest(Model):
    """What to change when a run is run again."""

    inputs: dict[str, Any] = {}
    """These replace the run's inputs of the same name, and null leaves one out. Others stay."""


@router.post("/runs/{id}/retry", status_code=202)
def retry_run(
    id: Id,
    response: Response,
    services: Services,
    user: Submitter,
    body: RetryRequest | None = None,
) -> Result:
    """Queue a run that wrote nothing again, on the current version. The new run takes its keys."""
    broker = services.broker
    info = broker.runs.info(id)
    require_own_or_operator(user, info.submitter, info.result.submitted_at)
    new_id = retries.retry_run(broker, id, body.inputs if body else {}, user.name)
    Reruns(broker.store).note(id, new_id)
    broker.lists.record("retried", id, user.name, f"as {new_id}")
    response.headers["Location"] = f"/api/runs/{new_id}"
    return result_for_user(services, user, broker.runs.result(new_id))


@router.post("/batches/{id}/retry", status_code=202)
def retry_batch(id: Id, response: Response, services: Services, user: Submitter) -> BatchProgress:
    """Make a batch of the same rows, in which only those that wrote nothing get a new run."""
    broker = services.broker
    status = broker.batches.status(id)
    require_own_or_operator(user, status.submitter, status.created_at)
    new_id = retries.retry_batch(broker, id, user.name)
    broker.lists.record("batch_retried", id, user.name, f"as {new_id}")
    response.headers["Location"] = f"/api/batches/{new_id}"
    return progress_of(broker.batches.status(new_id))
