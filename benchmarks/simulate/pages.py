"""The pages of the generated app, and their scripts."""

from collections.abc import Callable
from functools import partial
from urllib.parse import urlencode

from ...surfaces.memory.network import Response
from ...surfaces.memory.nodes import button, text, textbox
from ...surfaces.memory.page import MemoryPage
from .scenario import Scenario

EMPTY = "No orders found"
_SAVED, _REFUSED, _FAILED = "saved", "refused", "failed"
_RETRY_S = 0.5


def _login(page: MemoryPage) -> None:
    page.show(text("Please sign in"), button("Sign in", lambda: page.submit("POST", "/login")))


LOGIN = Response(render=_login)


def reply(
    scenario: Scenario, status: int, ref: str, *, saved: bool = False, refused: bool = False
) -> Response:
    """A word for a script, or else a page."""
    word = _SAVED if saved else _REFUSED if refused else _FAILED

    def render(page: MemoryPage) -> None:
        OrderForm(scenario, page).report(word, ref)
        if scenario.reload_s:
            page.set_timer(scenario.reload_s, page.reload)

    return Response(status, word, render)


def order_list(scenario: Scenario, ref: str, page: MemoryPage) -> None:
    """Says that it is empty until a request has filled it."""

    def fill(response: Response | None) -> None:
        if response and response.status == 200 and not response.render:
            page.show(text(response.text))

    page.show(text(EMPTY))
    load = partial(page.fetch, "GET", "/api/orders", {"Reference": ref}, fill)
    if scenario.list_timer_s:
        page.set_timer(scenario.list_timer_s, load)
    else:
        load()
    _poll(scenario, page)


def _poll(scenario: Scenario, page: MemoryPage) -> None:
    if scenario.long_poll:
        page.fetch(scenario.long_poll, "/poll", then=lambda reply: reply and _poll(scenario, page))


class OrderForm:
    """The page on which an order is entered. When `blocked`, it asks for a supervisor."""

    def __init__(self, scenario: Scenario, page: MemoryPage, *, blocked: bool = False) -> None:
        self._scenario = scenario
        self._page = page
        self._blocked = blocked
        self._ref = ""
        self._retried = False
        self._banner, self._error = text(""), text("", id="error")
        self._amount = textbox("Amount", on_change=self._amount_changed)
        self._notice = text("Supervisor needed")
        self._notice.hidden = not blocked or scenario.late_handoff
        self._error.hidden = True
        is_form = scenario.transport in ("form", "get")
        page.show(
            textbox("Reference"),
            textbox("Email", check=lambda value: None if "@" in value else "Include an @."),
            self._amount,
            button("Details", self._open_details),
            button("Save", self._save, destination="/save" if is_form else None),
            button("Home", lambda: page.go("/home")),
            button("Sign off", self._sign_off),
            self._banner,
            self._error,
            self._notice,
        )
        page.on_key["Enter"] = self._save
        if scenario.transport == "socket":
            self._send_frame = page.open_socket("/socket", self._answered)
        _poll(scenario, page)

    def report(self, word: str, ref: str) -> None:
        scenario = self._scenario
        if word == _SAVED:
            self._show_banner(ref)
            if scenario.asks_to_print:
                self._page.dialog("confirm", "Print a receipt?")
        elif word == _REFUSED or scenario.errors_as_refusals:
            self._banner.name = ""
            self._error.name, self._error.hidden = "Not accepted. Check the order.", False
        elif not scenario.optimistic:
            self._banner.name = "Something went wrong"

    def _show_banner(self, ref: str) -> None:
        self._banner.name = "Thank you" if self._scenario.other_words else f"Order saved: {ref}"

    def _amount_changed(self) -> None:
        if self._blocked:
            self._notice.hidden = False
        if self._scenario.autosave:
            self._page.fetch("POST", "/draft", self._page.values())

    def _open_details(self) -> None:
        if self._scenario.tab_changes_amount:
            self._amount.value = "99.00"

    def _sign_off(self) -> None:
        def cleared(response: Response | None) -> None:
            if response:
                self._blocked, self._notice.hidden = False, True

        self._page.fetch("POST", "/sign-off", then=cleared)

    def _save(self) -> None:
        scenario, page = self._scenario, self._page
        if not page.passes_checks():
            return
        values = page.values()
        self._ref = values["Reference"]
        if scenario.analytics:
            page.fetch("POST", "/collect", {"event": "save"})
        if scenario.optimistic:
            self._show_banner(self._ref)
        if scenario.delay_s:
            page.set_timer(scenario.delay_s, partial(self._send, values))
        else:
            self._send(values)

    def _send(self, values: dict[str, str]) -> None:
        match self._scenario.transport:
            case "form":
                self._page.submit("POST", "/save")
            case "get":
                self._page.submit("GET", "/save")
            case "socket":
                self._resend: Callable[[], None] = partial(self._send_frame, urlencode(values))
                self._resend()
            case "two_part":
                lines = partial(self._call, "/lines", values)
                self._call("/header", {"Reference": self._ref}, lines)
            case _:
                self._call("/save", values)

    def _call(self, url: str, data: dict[str, str], then: Callable[[], None] | None = None) -> None:
        def answered(response: Response | None) -> None:
            if response is LOGIN:
                self._page.go("/login")
            elif then and response and response.text == _SAVED:
                then()
            else:
                self._answered(response.text if response else _FAILED)

        self._resend = partial(self._call, url, data, then)
        if self._scenario.transport == "script":
            self._page.fetch("GET", url, data, answered, "script")
        else:
            self._page.fetch("POST", url, data, answered)

    def _answered(self, word: str) -> None:
        if word == _FAILED and self._scenario.page_retries and not self._retried:
            self._retried = True
            self._page.set_timer(_RETRY_S, self._resend)
        else:
            self.report(word, self._ref)
