"""The connection to a console: a token, retries, and its problems as Deskhand's errors."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import httpx
from pydantic_core import to_json

from ...broker.errors import Conflict, Forbidden, KeyConflict, NotFound, Unavailable, WrongKey
from ...capabilities.errors import DeskhandError, InputError, LoadError, UsageError

if TYPE_CHECKING:
    from ...capabilities.settings import Settings

_PAUSES_S = (0.2, 0.5, 1, 2, 4)
"""Between the tries of a request that is safe to repeat."""
_TIMEOUT = httpx.Timeout(300, connect=5)
_AWAY = (502, 503, 504)
_ERRORS = {
    kind.__name__: kind
    for kind in (Conflict, Forbidden, InputError, KeyConflict, LoadError, NotFound)
}


def segment(text: str) -> str:
    """Any text as one part of a path."""
    return quote(text.replace("/", "\\"), safe="", errors="replace").replace(".", "%2E") or "%20"


class Connection:
    """Makes requests with DESKHAND_TOKEN to DESKHAND_CONSOLE_URL. Safe to share between threads."""

    def __init__(self, settings: "Settings") -> None:
        token = settings.token.get_secret_value().strip() if settings.token else ""
        if not (token.isascii() and token.isprintable()):
            raise UsageError("DESKHAND_TOKEN is not a token. Copy it again, on one line.")
        url = httpx.URL()
        with suppress(httpx.InvalidURL):
            url = httpx.URL((settings.console_url or "").strip())
        if url.scheme not in ("http", "https") or not url.host or url.userinfo:
            raise UsageError("DESKHAND_CONSOLE_URL is not an address such as https://host:8400.")
        self._where = f"The console at {url}"
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=_TIMEOUT)

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Any:
        given = {name: value for name, value in query.items() if value is not None}
        return self._send(self._http.build_request("GET", f"/api/{path}", params=given), True)

    def post(self, path: str, body: object = None, *, repeatable: bool = True) -> Any:
        """A request that is not `repeatable` is sent again only if it can't have left."""
        content = to_json(body or {})
        request = self._http.build_request("POST", f"/api/{path}", content=content)
        return self._send(request, repeatable)

    def _send(self, request: httpx.Request, repeatable: bool) -> Any:
        pauses = iter(_PAUSES_S)
        while True:
            try:
                response = self._http.send(request)
            except httpx.RequestError as error:
                unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                if not (repeatable or unsent) or (pause := next(pauses, None)) is None:
                    raise Unavailable(
                        f"{self._where} does not answer ({type(error).__name__}). Check that it "
                        "runs, and DESKHAND_CONSOLE_URL."
                    ) from None
            else:
                again = repeatable and response.status_code in _AWAY
                if not again or (pause := next(pauses, None)) is None:
                    return self._read(response)
            time.sleep(pause)

    def _read(self, response: httpx.Response) -> Any:
        status = response.status_code
        try:
            if response.is_success:
                return None if status == 204 else response.json()
            problems: list[str] = response.json()["errors"]
        except (ValueError, LookupError, TypeError):
            kind = Unavailable if status in _AWAY else UsageError
            raise kind(
                f"{self._where} answers {status}, and not as a console does. Check "
                "DESKHAND_CONSOLE_URL."
            ) from None
        name = response.headers.get("deskhand-error", "")
        if name == WrongKey.__name__:
            raise WrongKey(
                f"{self._where} runs with a DESKHAND_KEY that is not the fleet's. Ask its admin "
                "to start it again with the current key."
            )
        if status == 401:
            raise Forbidden(f"{self._where} does not know DESKHAND_TOKEN. It may be revoked.")
        if status >= 500:
            raise (Unavailable if status in _AWAY else DeskhandError)("\n".join(problems))
        raise _ERRORS.get(name, NotFound if status == 404 else UsageError)(problems)
