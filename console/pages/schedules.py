"""Schedules, with their next and last runs."""

from fastapi import Request, Response

from ...jobs.schedules.cron import time_zone
from ...jobs.schedules.views import list_schedules
from ..routing import page_router
from ..services import Services
from .rendering import render

router = page_router()


@router.get("/schedules")
def schedules(request: Request, services: Services) -> Response:
    return render(
        request,
        "schedules.html",
        schedules=list_schedules(services.broker),
        keeper_alive=services.broker.fleet.keeper_alive(),
        time_zone=time_zone,
    )
