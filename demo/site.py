"""What the demo apps share: pages, signing in, the request log and the faults around a write."""

import json
import re
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import ClassVar
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..capabilities.errors import UsageError
from .amounts import dollars
from .database import Database
from .faults import Faults
from .messages import DemoRequest, HangUp, Reply, plain, redirect

PageHandler = Callable[[DemoRequest], Reply]

_HERE = Path(__file__).parent
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


class Site:
    """The base of a demo app. A subclass sets the class attributes and defines `pages`."""

    name: ClassVar[str]
    folder: ClassVar[Path]
    """Holds the app's schema, templates, profile and capabilities."""
    home: ClassVar[str]
    password_variable: ClassVar[str]
    default_port: ClassVar[int]
    known_faults: ClassVar[Mapping[str, str]]
    faults_that_strike_once: ClassVar[tuple[str, ...]] = ()

    def __init__(self, database: Path, password: str) -> None:
        self.db = Database(database, _HERE / "schema.sql", self.folder / "schema.sql")
        self.faults = Faults(self.known_faults, self.faults_that_strike_once)
        self.sessions: set[str] = set()
        self._password = password
        self._cookie = re.compile(rf"(?:^|; ){self.name}=(\w+)")
        self._pages = self.pages()
        self._counting = threading.Lock()
        self._in_flight = self._peak_requests = 0
        self._templates = Environment(
            loader=FileSystemLoader([self.folder / "templates", _HERE / "templates"]),
            autoescape=True,
            auto_reload=False,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )

    def pages(self) -> Mapping[str, PageHandler]:
        """The pages behind the login, by method and path, as in `GET /members`."""
        raise NotImplementedError

    def render(self, template: str, status: int = 200, /, **values: object) -> Reply:
        page = self._templates.get_template(f"{template}.html")
        return Reply(page.render(values, fault=self.faults.fires, dollars=dollars), status)

    def handle(self, request: DemoRequest) -> Reply:
        if request.path == "/_faults":
            return self._control(request)
        if request.path == "/healthz":
            return plain(200, "ok")
        if (cookie := self._cookie.search(request.cookie)) and cookie[1] in self.sessions:
            request.session = cookie[1]
        keep_form = request.method == "POST" and request.path != "/login"
        self.db.insert(
            "requests",
            time=time.time(),
            session=request.session,
            method=request.method,
            path=request.target,
            form=json.dumps(request.fields) if keep_form else None,
        )
        with self._counting:
            self._in_flight += 1
            self._peak_requests = max(self._peak_requests, self._in_flight)
        try:
            return self._route(request)
        finally:
            with self._counting:
                self._in_flight -= 1

    def write(self, request: DemoRequest, page: PageHandler) -> Reply:
        """Runs the page that makes the irreversible write, among the faults that surround one."""
        self.faults.hold("hold_write")
        if self.faults.fires("error_before_write"):
            return self.render("gateway", 502, title="Bad Gateway")
        with self.db.transaction():
            reply = page(request)
        self.faults.hold("hold_reply")
        if self.faults.fires("drop_reply"):
            raise HangUp
        if self.faults.fires("error_after_write"):
            return self.render("gateway", 502, title="Bad Gateway")
        if self.faults.fires("late_reply"):
            time.sleep(self.faults.delay_s)
        return reply

    def sign_out(self, request: DemoRequest) -> Reply:
        self.sessions.discard(request.session or "")
        return redirect("/login")

    def _route(self, request: DemoRequest) -> Reply:
        if self.faults.fires("slow_pages"):
            time.sleep(self.faults.delay_s)
        if self.faults.fires("down"):
            raise HangUp
        if self.faults.fires("unavailable"):
            return self.render("gateway", 503, title="Service Unavailable")
        if request.path == "/login":
            return self._sign_in(request)
        if request.path == "/logout":
            return self.sign_out(request)
        if request.path == "/":
            return redirect(self.home)
        page = self._pages.get(f"{request.method} {request.path}")
        if page is None:
            return self.render("gateway", 404, title="Not Found")
        if request.session is None:
            back = request.target if request.method == "GET" else self.home
            return redirect(f"/login?next={quote(back, safe='')}")
        return page(request)

    def _sign_in(self, request: DemoRequest) -> Reply:
        back = request.get("next") if _LOCAL_PATH.fullmatch(request.get("next")) else self.home
        if request.method == "GET":
            return self.render("login", back=back, problem=None)
        right = self._is_password(next(iter(request.get_all("password")), ""))
        accepted = right and not self.faults.fires("reject_login")
        session = secrets.token_hex(16) if accepted else None
        self.db.insert("logins", time=time.time(), user=request.get("user"), session=session)
        if session is None:
            return self.render("login", back=back, problem="Invalid user ID or password.")
        self.sessions.add(session)
        return redirect(back, f"Set-Cookie: {self.name}={session}; Path=/; HttpOnly; SameSite=Lax")

    def _is_password(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(), self._password.encode())

    def _control(self, request: DemoRequest) -> Reply:
        if not self._is_password(request.authorization.removeprefix("Bearer ")):
            return plain(401, "Send the app's password as `Authorization: Bearer PASSWORD`.")
        try:
            for key, value in request.fields if request.method == "POST" else ():
                self._apply(key, value)
        except (UsageError, ValueError) as error:
            return plain(400, str(error))
        state = {
            "active": self.faults.active,
            "fired": {name: count for name, count in self.faults.fired.items() if count},
            "held": self.faults.held,
            "open_sessions": len(self.sessions),
            "peak_requests": self._peak_requests,
        }
        return Reply(json.dumps(state) + "\n", content_type="application/json")

    def _apply(self, key: str, value: str) -> None:
        match key:
            case "set":
                self.faults.set(value)
            case "clear":
                self.faults.clear(value)
            case "seed":
                self.faults.seed(int(value))
            case "delay":
                if not 0 <= float(value) <= 3600:
                    raise UsageError("The delay must be from 0 to 3600 seconds.")
                self.faults.delay_s = float(value)
            case "sign_out":
                self.sessions.clear()
            case _:
                raise UsageError(f'"{key}" is not one of set, clear, seed, delay and sign_out.')
