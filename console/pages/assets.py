"""The style sheet, the scripts and the icon."""

import mimetypes
from pathlib import Path

from fastapi import Request, Response
from starlette.exceptions import HTTPException

from ..routing import page_router

router = page_router()

_FILES = {path.name: path for path in (Path(__file__).parent.parent / "static").iterdir()}


@router.get("/static/{name}")
def asset(name: str, request: Request) -> Response:
    if name not in _FILES:
        raise HTTPException(404, "There is no such file.")
    facts = _FILES[name].stat()
    headers = {"ETag": f'"{facts.st_mtime_ns:x}-{facts.st_size:x}"', "Cache-Control": "no-cache"}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(_FILES[name].read_bytes(), 200, headers, mimetypes.guess_type(name)[0])


@router.get("/sign-in/{name}")
def sign_in_asset(name: str, request: Request) -> Response:
    """The style sheet and the icon, which the sign-in page needs without a cookie."""
    return asset(name if name in ("base.css", "icon.svg") else "", request)
