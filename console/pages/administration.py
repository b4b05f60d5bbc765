"""Workers and queues, the audit record, users and webhooks."""

from fastapi import Request, Response

from ..api.fleet import get_fleet
from ..api.parameters import Cursor
from ..auth import Admin, Operator
from ..routing import page_router
from ..services import Services
from .rendering import render

router = page_router()


@router.get("/workers")
def workers(request: Request, services: Services) -> Response:
    flower_url = services.settings.flower_url
    return render(request, "workers.html", fleet=get_fleet(services), flower_url=flower_url)


@router.get("/audit")
def audit(request: Request, services: Services, _: Operator, cursor: Cursor = None) -> Response:
    return render(request, "audit.html", page=services.broker.lists.audit(50, cursor))


@router.get("/settings")
def settings(request: Request, services: Services, _: Admin) -> Response:
    users, webhooks = services.users.all(), services.webhooks.all()
    return render(request, "settings.html", users=users, webhooks=webhooks)
