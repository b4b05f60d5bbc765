"""What a person does for a run: take it over, give it back, approve it, settle a doubt."""

from contextlib import suppress
from typing import Any, Literal, cast

from pydantic import Field, model_validator

from ...broker.errors import WaitTimeout
from ...capabilities.model.base import Model
from ...capabilities.runs.result import Result
from ...jobs.discovery.fleet.teachings import TEACH
from ..auth import Operator, Viewer, require
from ..masking import result_for_user
from ..routing import api_router
from ..services import Services
from .aliases import normalize_resolution
from .parameters import Id, Reason

router = api_router("People")

_ABORT_WAIT_S = 5
"""How long the reply to an abort waits for the worker to end the run."""


class Lock(Model):
    """The ownership lock on a run's screen, which an operator holds after a claim."""

    epoch: int = Field(ge=0, le=2**31)
    """Rises whenever the screen changes hands."""


class ApprovalDecision(Model):
    """A person's answer to an approval request."""

    decision: Literal["approved", "rejected"]
    digest: str = Field(max_length=200)
    """`approval.digest` of the waiting run."""
    reason: Reason | None = None


class Resolution(Model):
    """What a person found in the app for a run that is `in_doubt`."""

    resolution: Literal["done", "not-done"]
    """What a look in the app has shown of the write."""
    reason: Reason | None = None
    attempt: int | None = Field(default=None, ge=0, le=2**31)
    """The result's `attempts` from before that look. If the run has moved on, the answer is 409."""
    outputs: dict[str, Any] | None = None
    """With `done`: the outputs that the run could not read, as the app shows them."""

    @model_validator(mode="before")
    @classmethod
    def _accept_aliases(cls, body: object) -> object:
        if not isinstance(body, dict):
            return body
        return normalize_resolution(cast(dict[str, object], body))


@router.post("/runs/{id}/claim")
def claim_run(id: Id, services: Services, user: Operator) -> Lock:
    """Take the ownership lock. A healthy run stops before its next step."""
    if services.broker.runs.record(id).capability.startswith(TEACH):
        require(user, "admin")
    return Lock(epoch=services.broker.operator_controls.claim(id, user.name))


@router.post("/runs/{id}/release")
def release_run(id: Id, lock: Lock, services: Services, user: Operator) -> Result:
    """Give up the lock, and leave the run for somebody else."""
    services.broker.operator_controls.release(id, lock.epoch, user.name)
    return services.broker.runs.result(id)


@router.post("/runs/{id}/resume")
def resume_run(id: Id, lock: Lock, services: Services, user: Operator) -> Result:
    """Give the run back. On the wrong screen this is refused with 409, and you keep the lock."""
    services.broker.operator_controls.hand_back(id, lock.epoch, "resume", user.name)
    return services.broker.runs.result(id)


@router.post("/runs/{id}/verify")
def verify_run(id: Id, lock: Lock, services: Services, user: Operator) -> Result:
    """After finishing by hand: check `success` and the outputs, and repeat no step."""
    services.broker.operator_controls.hand_back(id, lock.epoch, "verify", user.name)
    return services.broker.runs.result(id)


@router.post("/runs/{id}/abort")
def abort_run(id: Id, lock: Lock, services: Services, user: Operator) -> Result:
    """End the run that you hold."""
    services.broker.operator_controls.abort(id, lock.epoch, user.name)
    with suppress(WaitTimeout):
        return services.client.run(id).wait(_ABORT_WAIT_S)
    return services.broker.runs.result(id)


@router.post("/runs/{id}/approve")
def approve_run(id: Id, body: ApprovalDecision, services: Services, user: Viewer) -> Result:
    """Decide on exactly the write that the digest stands for. Never for a run of your own."""
    approved = body.decision == "approved"
    services.broker.approvals.decide(
        id, approved, body.digest, user.name, user.roles, body.reason or ""
    )
    return result_for_user(services, user, services.broker.runs.result(id))


@router.post("/runs/{id}/resolve")
def resolve_run(id: Id, body: Resolution, services: Services, user: Operator) -> Result:
    """Say whether the write of a run that is `in_doubt` landed. If not, it runs again."""
    done = body.resolution == "done"
    return services.client.run(id).resolve(
        done, by=user.name, reason=body.reason or "", attempt=body.attempt, outputs=body.outputs
    )
