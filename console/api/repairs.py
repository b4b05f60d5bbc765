"""Locator counts, and repairs: asking for one, and deciding on what it offers."""

from typing import Annotated, Any, Literal

from fastapi import Query

from ...broker.fleet.discoveries import Offer
from ...capabilities.model.base import Model
from ...capabilities.runs.result import Result
from ...jobs.discovery.repair.offers import Repairs, StepLocators
from ...jobs.discovery.request import PlannerName
from ..auth import Admin, Operator
from ..routing import api_router
from ..services import Services
from .parameters import Id

router = api_router("Repairs")


class RepairRequest(Model):
    """How to repair the capability of a run that broke."""

    prove: dict[str, Any] = {}
    """Inputs for the proof; those of another run if not given."""
    planner: PlannerName | None = None


class RepairDecision(Model):
    """An admin's answer to a repair offer."""

    decision: Literal["approved", "rejected"]


class RepairOffer(Model):
    """A proven new version of a capability, offered as a diff for approval."""

    id: str
    capability: str
    base: int
    """The version that it repairs."""
    diff: str
    state: Literal["offered", "approved", "rejected"]
    published: int | None
    """The version that it became."""
    weakened: list[str]
    """The checks that it drops, or replaces with ones that more screens pass."""


@router.get("/capabilities/{id}/locators")
def get_locator_counts(
    id: Id, services: Services, version: Annotated[int | None, Query(ge=1, le=2**31)] = None
) -> list[StepLocators]:
    """How often each locator of each step has found its target."""
    return Repairs(services.broker).locators(id, version)


@router.post("/runs/{id}/repair", status_code=202)
def repair_run(id: Id, body: RepairRequest, services: Services, user: Operator) -> Result:
    """Queue a repair with this run's inputs. An offer that it makes has its run id."""
    choices = {"planner": body.planner or services.settings.planner}
    return Repairs(services.broker).of_run(id, {}, body.prove, choices, user.name).result()


@router.get("/repairs")
def list_repairs(services: Services) -> list[RepairOffer]:
    repairs = Repairs(services.broker)
    return [_shown(repairs, offer) for offer in repairs.offers()]


@router.get("/repairs/{id}")
def get_repair(id: Id, services: Services) -> RepairOffer:
    repairs = Repairs(services.broker)
    return _shown(repairs, repairs.offer(id))


@router.post("/repairs/{id}/approve")
def decide_repair(id: Id, body: RepairDecision, services: Services, user: Admin) -> RepairOffer:
    """An approval makes it the current version. Runs that are already queued keep theirs."""
    repairs, approved = Repairs(services.broker), body.decision == "approved"
    return _shown(repairs, repairs.decide(id, approved=approved, by=user.name))


def _shown(repairs: Repairs, offer: Offer) -> RepairOffer:
    stored = offer.model_dump(include=set(RepairOffer.model_fields))
    return RepairOffer(**stored, weakened=repairs.weakened_checks(offer))
