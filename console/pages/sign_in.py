"""Trades a token for a cookie that scripts can't read."""

import re
from typing import Annotated

from fastapi import Form, Request, Response
from fastapi.responses import RedirectResponse

from ...broker.accounts.sign_ins import LIFETIME_S
from ..auth import Viewer, cookie_name
from ..routing import page_router
from ..services import Services
from .rendering import render

router = page_router()

_OWN_PATH = re.compile(r"/(?!/)[\w/?=&%.+-]*", re.ASCII)


@router.get("/sign-in")
def sign_in_page(request: Request) -> Response:
    return render(request, "sign_in.html", then="/")


@router.post("/sign-in")
def sign_in(
    request: Request,
    services: Services,
    token: Annotated[str, Form()] = "",
    then: Annotated[str, Form()] = "/",
) -> Response:
    then = then if _OWN_PATH.fullmatch(then) else "/"
    address = request.client.host if request.client else ""
    if wait_s := services.sign_ins.count_try(address):
        refusal = f"Too many tries. Wait {wait_s} seconds."
        page = render(request, "sign_in.html", status_code=429, then=then, refusal=refusal)
        page.headers["Retry-After"] = str(wait_s)
        return page
    token_hash = services.users.hash_of(token)
    user = services.users.with_hash(token_hash)
    if user is None:
        refusal = "That token is not known, or has been revoked."
        return render(request, "sign_in.html", status_code=401, then=then, refusal=refusal)
    services.sign_ins.count_try(address, -1)
    services.broker.lists.record("signed_in", user.name, user.name, f"from {address}")
    response = RedirectResponse(then, 303)
    response.set_cookie(
        cookie_name(request),
        services.sign_ins.begin(token_hash),
        max_age=LIFETIME_S,
        httponly=True,
        samesite="lax",
        secure=request.headers.get("origin", str(request.url)).startswith("https:"),
    )
    return response


@router.post("/sign-out")
def sign_out(request: Request, services: Services, user: Viewer) -> Response:
    services.sign_ins.end(request.cookies.get(cookie_name(request), ""))
    services.broker.operator_controls.release_all(user.name)
    response = Response(status_code=204)
    response.delete_cookie(cookie_name(request))
    return response
