"""Templates, and what every page knows."""

from contextlib import suppress
from typing import Any, NamedTuple, cast

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import URL, QueryParams
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse

from ...broker.accounts.users import User
from ...broker.runs.approvals import approvers
from ...capabilities.errors import DeskhandError
from ...capabilities.runs.result import Status
from ..auth import Caller
from ..field_labels import in_teaching_words
from ..services import Backend
from . import capability_text, formatting, timeline


class Link(NamedTuple):
    """An entry of the navigation bar, and the least role that sees it."""

    path: str
    label: str
    rank: str = "viewer"
    whole_fleet: bool = False
    """The page is refused to a limited token."""

    def is_for(self, user: User) -> bool:
        return user.ranks_as(self.rank) and not (self.whole_fleet and user.limited)


NAVIGATION = (
    Link("/", "Inbox"),
    Link("/runs", "Runs"),
    Link("/batches", "Batches"),
    Link("/schedules", "Schedules"),
    Link("/capabilities", "Capabilities"),
    Link("/teach", "Teach", "admin", whole_fleet=True),
    Link("/repairs", "Repairs", whole_fleet=True),
    Link("/workers", "Workers"),
    Link("/audit", "Audit", "operator", whole_fleet=True),
    Link("/settings", "Settings", "admin", whole_fleet=True),
)
INBOX_STATUSES: tuple[Status, ...] = ("waiting_operator", "waiting_approval", "in_doubt")


def _query_value(url: URL, name: str) -> str:
    return QueryParams(url.query).get(name, "")


_templates = Environment(
    loader=PackageLoader("deskhand.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
cast(dict[str, Any], _templates.filters).update(
    approvers=approvers,
    query_value=_query_value,
    ago=formatting.ago,
    span=formatting.span,
    number=formatting.number,
    counted=formatting.counted,
    words=timeline.words,
    status_label=timeline.STATUS_LABELS.__getitem__,
    briefly=timeline.briefly,
    in_the_console=in_teaching_words,
    with_names=capability_text.with_names,
    timeline_entry=timeline.timeline_entry,
    step_in_words=capability_text.step_in_words,
    conditions_in_words=capability_text.conditions_in_words,
    field_in_words=capability_text.field_in_words,
)


def render(
    request: HTTPConnection, template: str, *, status_code: int = 200, **context: object
) -> HTMLResponse:
    caller: Caller | None = getattr(request.state, "caller", None)
    waiting = 0
    # Skip the inbox count on error pages: they block the event loop, and Redis may be down.
    if caller and status_code == 200:
        backend: Backend = request.state.backend
        with suppress(DeskhandError):
            counts = backend.broker.lists.counts()
            waiting = sum(counts[status] for status in INBOX_STATUSES)
    page = _templates.get_template(template).render(
        user=caller and caller.user,
        csrf_token=caller and caller.csrf_token,
        navigation=[link for link in NAVIGATION if caller and link.is_for(caller.user)],
        section="/" + request.url.path.split("/")[1],
        url=request.url,
        waiting=waiting,
        **context,
    )
    return HTMLResponse(page.encode(errors="replace"), status_code)
