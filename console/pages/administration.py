"""Workers and queues, the audit record, users and webhooks."""

import re

from fastapi import Request, Response

from ...broker.views import AuditEntry
from ..api.fleet import get_fleet
from ..api.parameters import Cursor
from ..auth import Admin, Operator
from ..routing import page_router
from ..services import Services
from .rendering import render

router = page_router()

_ID = re.compile("[0-9a-f]{20}")
_SUBJECT_PAGES: dict[str, str | None] = {
    "batch_approved": "/batches",
    "batch_cancelled": "/batches",
    "batch_paused": "/batches",
    "batch_resumed": "/batches",
    "downloaded": "/batches",
    "webhook_added": None,
    "webhook_given_up": None,
    "webhook_removed": None,
}
"""Where an audit action's subject is shown. The id in any other action is a run's."""


def subject_link(entry: AuditEntry) -> str | None:
    """The path of the page about an audit entry's run or batch, if it has one."""
    page = _SUBJECT_PAGES.get(entry.action, "/runs")
    return f"{page}/{entry.subject}" if page and _ID.fullmatch(entry.subject) else None


@router.get("/workers")
def workers(request: Request, services: Services) -> Response:
    flower_url = services.settings.flower_url
    return render(request, "workers.html", fleet=get_fleet(services), flower_url=flower_url)


@router.get("/audit")
def audit(request: Request, services: Services, _: Operator, cursor: Cursor = None) -> Response:
    page = services.broker.lists.audit(50, cursor)
    return render(request, "audit.html", page=page, subject_link=subject_link)


@router.get("/settings")
def settings(request: Request, services: Services, _: Admin) -> Response:
    users, webhooks = services.users.all(), services.webhooks.all()
    return render(request, "settings.html", users=users, webhooks=webhooks)
