"""Every error as an RFC 9457 problem, or as a page for a person's browser."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import Response

from ..broker.errors import Conflict, Forbidden, NotFound, Unavailable, WrongKey
from ..capabilities.errors import DeskhandError, UsageError
from ..capabilities.model.base import Model
from .field_labels import with_field_labels
from .pages.rendering import render

MEDIA_TYPE = "application/problem+json"
_MAX_LISTED = 200
_STATUSES = (
    (NotFound, 404), (Conflict, 409), (Forbidden, 403), (WrongKey | Unavailable, 503),
    (UsageError, 422),
)  # fmt: skip


class HttpProblem(Model):
    """The body of every error reply, as RFC 9457 describes it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: tuple[str, ...] = ()
    """The lines of `detail`, one for each error."""


def to_http_problem(error: BaseException) -> HttpProblem:
    if isinstance(error, HTTPException):
        return _problem(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        if isinstance(error.body, bytes):
            return _problem(415, "Send the body with Content-Type: application/json.")
        return _problem(422, *map(describe_validation_error, error.errors()))
    for kind, status in _STATUSES:
        if isinstance(error, kind):
            faults = error.problems if isinstance(error, UsageError) else (str(error),)
            return _problem(status, *faults)
    return _problem(500, "The console failed. Its log has the cause.")


def describe_validation_error(fault: Mapping[str, Any]) -> str:
    """One of Pydantic's errors, without the value, which may be sensitive."""
    said = fault["msg"].removeprefix("Value error, ")
    stop = "" if said.endswith((".", "?")) else "."
    return f"{'.'.join(map(str, fault['loc'])) or 'message'}: {said}{stop}"


async def respond(connection: HTTPConnection, error: Exception) -> Response:
    problem = to_http_problem(error)
    caller = getattr(connection.state, "caller", None)
    if caller and caller.csrf_token and connection.url.path.startswith("/api/"):
        of_one_run = connection.url.path.endswith("/runs")
        worded = (with_field_labels(line, of_one_run=of_one_run) for line in problem.errors)
        problem = _problem(problem.status, *worded)
    is_page = connection.scope["type"] == "http" and not connection.url.path.startswith("/api/")
    if is_page and "text/html" in connection.headers.get("accept", ""):
        if problem.status == 401:
            here = connection.url.path + f"?{connection.url.query}".rstrip("?")
            response = render(connection, "sign_in.html", status_code=401, then=here)
        else:
            response = render(connection, "error.html", status_code=problem.status, problem=problem)
    else:
        response = Response(problem.model_dump_json(), problem.status, media_type=MEDIA_TYPE)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    if isinstance(error, DeskhandError):  # so that `Client` raises the same class
        response.headers["Deskhand-Error"] = type(error).__name__
    if problem.status == 503:
        response.headers["Retry-After"] = "5"
    return response


def _problem(status: int, *faults: str) -> HttpProblem:
    if len(faults) > _MAX_LISTED + 1:  # one more may itself be a count of further faults
        faults = (*faults[:_MAX_LISTED], f"And {len(faults) - _MAX_LISTED:,} more faults.")
    # A message may quote half of a surrogate pair, which UTF-8 can't carry.
    listed = tuple(fault.encode(errors="replace").decode() for fault in faults)
    title = HTTPStatus(status).phrase
    return HttpProblem(title=title, status=status, detail="\n".join(listed), errors=listed)
