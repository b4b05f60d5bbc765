"""The server of the generated order-entry app. Its records are what the oracle asks."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import parse_qsl

from ...surfaces.memory.network import Response
from ...surfaces.protocol import Request
from . import pages
from .scenario import Scenario, WriteBehaviour

BASE_URL = "http://orders.test"
_LOGIN = Response(302, location="/login")
_POLL_S = 60


@dataclass(slots=True)
class Record:
    """One order, with its values as the app received them."""

    ref: str
    amount: str | None
    """None for a header with no lines."""
    by_this_run: bool = True


class OrderApp:
    """Behaves as its scenario says."""

    def __init__(self, scenario: Scenario, log: Callable[[str], None]) -> None:
        self._scenario = scenario
        self._log = log
        self._fates = list(scenario.fates)
        self._list_failures = scenario.list_failures
        self._signed_in = True
        self._signed_off = scenario.operator is None
        self.drafts = 0
        self.records = [
            Record(ref, amount, by_this_run=False)
            for ref, amount in scenario.orders.items()
            if scenario.exists
        ]

    def stale_lists(self) -> dict[str, Response]:
        """What a warm session may have kept from before the orders were there."""
        path = "/api/orders" if self._scenario.list_by_script else "/orders"
        empty = Response(text=pages.EMPTY, max_age_s=300)
        refs = self._scenario.orders if self._scenario.list_cached else ()
        return {f"{BASE_URL}{path}?Reference={ref}": empty for ref in refs}

    async def serve(self, request: Request) -> Response | None:
        path, _, query = request.url.removeprefix(BASE_URL).partition("?")
        sent = request.body.decode() or query
        self._log(f"app gets {request.method} {path} {sent}")
        response = await self._route(request.method, path, dict(parse_qsl(sent)) if sent else {})
        self._log(f"app answers {path}: {response and response.status}")
        return response

    async def _route(self, method: str, path: str, form: dict[str, str]) -> Response | None:
        scenario, ref = self._scenario, form.get("Reference", "")
        match path:
            case "/login":
                self._signed_in = method == "POST"
                return Response(302, location="/new") if self._signed_in else pages.LOGIN
            case "/collect":
                return Response(scenario.analytics or 204)
            case "/poll":
                await asyncio.sleep(_POLL_S)
                return Response()
            case _ if not self._signed_in:
                return _LOGIN
            case "/new":
                blocked = not self._signed_off
                return Response(render=partial(pages.OrderForm, scenario, blocked=blocked))
            case "/saved":
                return pages.reply(scenario, 200, ref, saved=True)
            case "/home":
                return Response(text="Welcome")
            case "/orders" if scenario.list_by_script:
                return Response(render=partial(pages.order_list, scenario, ref))
            case "/orders" | "/api/orders":
                return await self._list(ref)
            case "/draft":
                self.drafts += 1
                return Response()
            case "/sign-off":
                self._signed_off = True
                return Response()
            case _:
                return await self._write(path, ref, form.get("Amount"))

    async def _list(self, ref: str) -> Response:
        scenario = self._scenario
        found = [r for r in self.records if r.ref == ref and not scenario.blind]
        rows = [f"Found {r.ref} " + (f"for {r.amount}" if r.amount else "empty") for r in found]
        await asyncio.sleep(scenario.list_lag_s)
        if self._list_failures:
            self._list_failures -= 1
            return Response(503, "Service unavailable")
        return Response(text=" ".join(rows) or pages.EMPTY, max_age_s=300 * scenario.list_cached)

    async def _write(self, path: str, ref: str, amount: str | None) -> Response | None:
        scenario = self._scenario
        faulty = path == "/header" if scenario.header_fails else path != "/header"
        fate = self._fates.pop(0) if faulty and self._fates else WriteBehaviour()
        refusal = scenario.refuses if faulty else None
        if scenario.unique and path != "/lines" and any(r.ref == ref for r in self.records):
            refusal = 409
        if fate.writes and not refusal:
            asyncio.get_running_loop().call_later(fate.write_s, self._store, path, ref, amount)
        await asyncio.sleep(fate.reply_s + 0.001)
        if fate.status is None:
            return None
        if fate.status == 302:
            self._signed_in = False
            return _LOGIN
        if fate.status != 200:
            return pages.reply(scenario, fate.status, ref)
        if refusal:
            return pages.reply(scenario, refusal, ref, refused=True)
        if scenario.redirects:
            return Response(303, location=f"/saved?Reference={ref}")
        return pages.reply(scenario, 200, ref, saved=True)

    def _store(self, path: str, ref: str, amount: str | None) -> None:
        self._log(f"app WRITES {path} {ref} {amount}")
        headers = (r for r in self.records if r.ref == ref and r.amount is None)
        if path == "/lines" and (header := next(headers, None)):
            header.amount = amount
        else:
            self.records.append(Record(ref, amount))
