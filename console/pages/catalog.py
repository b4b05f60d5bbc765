"""Published capabilities, with the forms that start a run or a batch."""

from collections import Counter

from fastapi import Request, Response

from ...capabilities.values.files import MAX_FILE_BYTES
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
        column_targets=[
            target
            for name, spec in shown.inputs.items()
            for target in [f"{name}.{field}" for field in spec.fields] or [name]
        ],
        takes_files=any(
            each.type == "file"
            for spec in shown.inputs.values()
            for each in (spec, *spec.fields.values())
        ),
        max_file_mib=MAX_FILE_BYTES // 2**20,
        versions=registry.versions(id),
    )
