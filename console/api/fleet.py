"""Workers, queues and apps."""

from ...broker.views import AppStatus, DistrustedReconcile, LostWorker, QueueStatus, WorkerInfo
from ...capabilities.model.base import Model
from ...capabilities.runs.result import Status
from ..auth import Operator
from ..routing import api_router
from ..services import Services
from .parameters import Id

router = api_router("Fleet")


class FleetStatus(Model):
    """The state of the whole fleet: runs, workers, queues and apps."""

    runs: dict[Status, int]
    workers: list[WorkerInfo]
    lost_workers: list[LostWorker]
    keeper_alive: bool
    queues: list[QueueStatus]
    apps: list[AppStatus]
    distrusted_reconciles: list[DistrustedReconcile]
    storage_faults: list[str]


@router.get("/fleet")
def get_fleet(services: Services) -> FleetStatus:
    fleet = services.broker.fleet
    return FleetStatus(
        runs=services.broker.lists.counts(),
        workers=fleet.workers(),
        lost_workers=fleet.lost_workers(),
        keeper_alive=fleet.keeper_alive(),
        queues=fleet.queues(),
        apps=fleet.apps(),
        distrusted_reconciles=services.broker.reconciles.distrusted(),
        storage_faults=fleet.storage_faults(),
    )


@router.post("/apps/{id}/pause", status_code=204)
def pause_app(id: Id, services: Services, user: Operator) -> None:
    """Start no more of this app's runs. Those under way go on."""
    services.broker.fleet.pause(id, by=user.name)


@router.post("/apps/{id}/resume", status_code=204)
def resume_app(id: Id, services: Services, user: Operator) -> None:
    """Start this app's runs again. Also closes its circuit breaker."""
    services.broker.fleet.resume(id, by=user.name)
