"""Published capabilities, with the forms that start a run or a batch."""

from collections import Counter

from fastapi import Request, Response

from ...capabilities.values.json_schema import public_fields
from ..api.parameters import Id
from ..routing import page_router
from ..services import Services
from .rendering import render

router = page_router()


@router.get("/capabilities")
def capabilities(request: Request, services: Services) -> Response:
    finished: Counter[str] = Counter()
    for capability, _, _, count in services.broker.fleet.metrics().finished:
        finished[capability] += count
    published = services.broker.registry.capabilities()
    return render(request, "capabilities.html", capabilities=published, finished=finished)


@router.get("/capabilities/{id}")
def capability(
    request: Request, id: Id, services: Services, version: int | None = None
) -> Response:
    registry = services.broker.registry
    shown = registry.capability(id, version)
    return render(
        request,
        "capability.html",
        capability=shown,
        inputs=public_fields(shown.inputs),
        current=registry.capability(id).version,
        versions=registry.versions(id),
    )
