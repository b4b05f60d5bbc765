"""The page that shows where an app has changed, and what is offered for it."""

from fastapi import Request
from starlette.responses import HTMLResponse

from ...jobs.discovery.repair.offers import Repairs
from ..routing import page_router
from ..services import Services
from .rendering import render

router = page_router()


@router.get("/repairs")
def repairs_page(request: Request, services: Services) -> HTMLResponse:
    broker = services.broker
    repairs = Repairs(broker)
    current = {each.id: each.version for each in broker.registry.capabilities()}
    fallbacks = [(name, use) for name in current for use in repairs.locators(name) if use.fallback]
    offers = repairs.offers()
    return render(
        request,
        "repairs.html",
        offers=[(offer, repairs.weakened_checks(offer)) for offer in repairs.open_offers()],
        history=[o for o in offers if o.state != "offered" or current.get(o.capability) != o.base],
        broken=repairs.broken_steps(),
        fallbacks=fallbacks,
        samples={name: repairs.sample_run(name, current[name]) for name in dict(fallbacks)},
    )
