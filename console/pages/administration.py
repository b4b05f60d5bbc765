"""Workers and queues, the audit record, users and webhooks."""

import re

from fastapi import Request, Response

from ...broker.runs.search import AuditQuery
from ...broker.views import AuditEntry
from ..api.admin import unused_roles
from ..api.fleet import get_fleet
from ..api.parameters import Cursor
from ..api.searching import Name, Period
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
    "batch_retried": "/batches",
    "downloaded": "/batches",
    "webhook_added": None,
    "webhook_given_up": None,
    "webhook_removed": None,
}
"""Where an audit action's subject is shown. The id in any other action is a run's."""
_ACTIONS = (
    "aborted", "app_paused", "app_resumed", "approved", "approved_repair", "cancelled", "claimed",
    "key_rotated", "lock_lapsed", "made_current", "published", "reconcile_distrusted", "rejected",
    "rejected_repair", "released", "repair_requested", "resolved_done", "resolved_not_done",
    "resume_refused", "resumed", "retried", "revealed", "schedule_added", "schedule_removed",
    "signed_in", "user_added", "user_revoked", "verified", "verify_refused", "app_added",
    "teaching_started", "teaching_steered", "teaching_write_approved", "teaching_write_declined",
    "teaching_declared_harmless", "yaml_downloaded",
)  # fmt: skip


def subject_link(entry: AuditEntry) -> str | None:
    """The path of the page about an audit entry's run or batch, if it has one."""
    page = _SUBJECT_PAGES.get(entry.action, "/runs")
    return f"{page}/{entry.subject}" if page and _ID.fullmatch(entry.subject) else None


@router.get("/workers")
def workers(request: Request, services: Services) -> Response:
    flower_url = services.settings.flower_url
    return render(request, "workers.html", fleet=get_fleet(services), flower_url=flower_url)


@router.get("/audit")
def audit(
    request: Request,
    services: Services,
    _: Operator,
    period: Period,
    subject: Name = "",
    by: Name = "",
    action: Name = "",
    cursor: Cursor = None,
) -> Response:
    named = subject.strip() or None, by.strip() or None, action or None
    query = AuditQuery(*named, period.since, period.before)
    page = services.broker.search.audit(query, 50, cursor)
    actions = sorted({*_ACTIONS, *_SUBJECT_PAGES, *(entry.action for entry in page.items)})
    return render(
        request, "audit.html", page=page, query=query, actions=actions, subject_link=subject_link
    )


@router.get("/settings")
def settings(request: Request, services: Services, _: Admin) -> Response:
    users, webhooks = services.users.all(), services.webhooks.all()
    return render(
        request,
        "settings.html",
        unused_roles=unused_roles(services, (role for each in users for role in each.roles)),
        users=users,
        webhooks=webhooks,
    )
