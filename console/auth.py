"""Who is calling, and the rank that a route asks of them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from ..broker.accounts.users import User
from ..broker.errors import Forbidden
from .services import Backend


@dataclass(frozen=True, slots=True)
class Caller:
    """The user behind a request, known by a bearer token or a sign-in cookie."""

    user: User
    csrf_token: str | None
    """Set for a sign-in by cookie, which a browser also sends on another site's behalf."""


def cookie_name(connection: HTTPConnection) -> str:
    """A browser does not keep cookies apart by port, and one machine may run several fleets."""
    return f"deskhand_{connection.url.port or 'session'}"


def identify(connection: HTTPConnection, backend: Backend) -> Caller | None:
    token_hash = csrf_token = None
    if (header := connection.headers.get("authorization")) is not None:
        scheme, _, token = header.partition(" ")
        token_hash = backend.users.hash_of(token) if scheme.lower() == "bearer" else None
    elif cookie := connection.cookies.get(cookie_name(connection)):
        token_hash = backend.sign_ins.token_hash(cookie)
        csrf_token = backend.sign_ins.csrf_token(cookie)
    user = backend.user_with_hash(token_hash) if token_hash else None
    return user and Caller(user, csrf_token)


def require(user: User, rank: str) -> None:
    if not user.ranks_as(rank):
        raise Forbidden(f"This needs the role {rank}, and you have: {', '.join(user.roles)}.")


def require_own_or_operator(user: User, submitter: str | None, at: datetime) -> None:
    require(user, "submitter" if user.is_submitter(submitter, at) else "operator")


def _requiring(rank: str) -> Callable[[HTTPConnection], Awaitable[User]]:
    async def check(connection: HTTPConnection) -> User:
        caller: Caller = connection.state.caller
        require(caller.user, rank)
        return caller.user

    return check


Viewer = Annotated[User, Depends(_requiring("viewer"))]
Submitter = Annotated[User, Depends(_requiring("submitter"))]
Operator = Annotated[User, Depends(_requiring("operator"))]
Admin = Annotated[User, Depends(_requiring("admin"))]
