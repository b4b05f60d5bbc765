"""The page that shows where an app has changed, and what is offered for it."""

from fastapi import Request
from starlette.responses import HTMLResponse

from ...capabilities.runs.result import Result
from ...jobs.discovery.repair.offers import Repairs
from ...jobs.fleet.drift import BROKEN
from ..routing import page_router
from ..services import Services
from .rendering import render

router = page_router()


@router.get("/repairs")
def repairs_page(request: Request, services: Services) -> HTMLResponse:
    broker = services.broker
    repairs = Repairs(broker)
    current = {each.id: each.version for each in broker.registry.capabilities()}
    broken: dict[tuple[str, str | None], Result] = {}
    for run in broker.lists.runs("failure", limit=100).items:
        if run.error and run.error.code in BROKEN and current.get(run.capability) == run.version:
            broken.setdefault((run.capability, run.error.step), run)
    fallbacks = [(name, use) for name in current for use in repairs.locators(name) if use.fallback]
    return render(
        request,
        "repairs.html",
        offers=repairs.offers(),
        current=current,
        broken=list(broken.values()),
        fallbacks=fallbacks,
    )
