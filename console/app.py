"""The console as one ASGI application."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from ..capabilities.errors import DeskhandError
from .api import (
    admin,
    batches,
    capabilities,
    client,
    definitions,
    fleet,
    live,
    monitoring,
    openapi,
    operator,
    repairs,
    retries,
    runs,
    schedules,
    tasks,
    teaching,
)
from .pages import administration, assets, catalog, inbox, look_up, sign_in
from .pages import repairs as repair_pages
from .pages import runs as run_pages
from .pages import schedules as schedule_pages
from .pages import teaching as teaching_pages
from .problems import respond
from .security import SecurityMiddleware
from .services import Backend
from .webhooks import WebhookSender

ROUTERS = (
    runs.router,
    retries.router,
    operator.router,
    live.router,
    batches.router,
    capabilities.router,
    client.router,
    tasks.router,
    teaching.router,
    definitions.router,
    repairs.router,
    schedules.router,
    fleet.router,
    admin.router,
    monitoring.router,
    openapi.router,
    sign_in.router,
    assets.router,
    inbox.router,
    run_pages.router,
    look_up.router,
    schedule_pages.router,
    catalog.router,
    teaching_pages.router,
    repair_pages.router,
    administration.router,
)


def create_app(backend: Backend) -> FastAPI:
    @asynccontextmanager
    async def sending_webhooks(_: FastAPI) -> AsyncGenerator[None]:
        sending = asyncio.create_task(WebhookSender(backend).run())
        yield
        sending.cancel()
        await asyncio.gather(sending, return_exceptions=True)

    app = FastAPI(
        title="Deskhand",
        summary="A typed API for business software that has none.",
        version=version("deskhand"),
        lifespan=sending_webhooks,
        # The built-in document never changes, and its viewers load outside scripts.
        openapi_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    for router in ROUTERS:
        app.include_router(router)
    for kind in (HTTPException, RequestValidationError, DeskhandError, Exception):
        app.add_exception_handler(kind, respond)
    app.add_middleware(SecurityMiddleware, backend=backend)
    return app
