"""What needs a person now."""

from fastapi import Request, Response

from ..api.fleet import get_fleet
from ..routing import page_router
from ..services import Services
from .rendering import INBOX_STATUSES, render

router = page_router()

_SHOWN = 20


@router.get("/")
def inbox(request: Request, services: Services) -> Response:
    broker = services.broker
    asking = {status: broker.lists.runs(status, limit=_SHOWN).items for status in INBOX_STATUSES}
    return render(
        request,
        "inbox.html",
        asking=asking,
        fleet=get_fleet(services),
        throughput=broker.fleet.throughput(),
    )
