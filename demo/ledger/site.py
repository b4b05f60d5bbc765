"""Invoice entry, Post and the search: as plain forms, and under /js as script-driven pages."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from ..faults import SHARED_FAULTS
from ..messages import DemoRequest, Reply, plain, redirect
from ..site import PageHandler, Site
from .draft import Draft, Refused, read_draft, read_line

FAULTS = {
    "no_duplicate_check": "the same number can be posted again",
    "late_duplicate_check": "a duplicate number is refused only in reply to Post",
    "list_error": "the request that fills the script-driven list gets 503",
    **SHARED_FAULTS,
}
MAX_LISTED = 200


class Ledger(Site):
    """The ledger demo: enter, post and search invoices."""

    name = "ledger"
    folder = Path(__file__).parent
    home = "/invoices/new"
    password_variable = "LEDGER_PASSWORD"
    default_port = 8001
    known_faults = FAULTS

    def pages(self) -> Mapping[str, PageHandler]:
        return {
            "GET /invoices": self._search,
            "GET /invoices/new": lambda request: self.render("header", request=request),
            "POST /invoices/lines": self._or_refusal(self._lines),
            "POST /invoices/review": self._or_refusal(self._review),
            "POST /invoices/post": lambda request: self.write(
                request, self._or_refusal(self._post)
            ),
            "GET /invoices/posted": self._posted,
            "GET /vendors": self._vendors,
            "GET /js/new": lambda _: self.render("js_entry"),
            "GET /js/list": lambda _: self.render("js_list"),
            "GET /js/entry.js": self._script,
            "GET /js/list.js": self._script,
            "GET /js/check": _as_json(self._check),
            "POST /js/post": lambda request: self.write(request, _as_json(self._voucher)),
            "GET /js/rows": self._rows,
        }

    def _or_refusal(self, page: PageHandler) -> PageHandler:
        def guarded(request: DemoRequest) -> Reply:
            try:
                return page(request)
            except Refused as refusal:
                return self.render("header", request=request, problem=str(refusal))

        return guarded

    def _draft(self, request: DemoRequest) -> Draft:
        draft = read_draft(request)
        vendors = self.db.query("SELECT * FROM vendors WHERE name = ?", draft.vendor)
        if not vendors:
            raise Refused("Unknown vendor.")
        if vendors[0]["on_hold"]:
            raise Refused("Vendor is on hold. Nothing can be entered for it.")
        draft.vendor = vendors[0]["name"]
        return draft

    def _refuse_duplicate(self, draft: Draft) -> None:
        if self._find(draft.vendor, draft.number) and not self.faults.fires("no_duplicate_check"):
            raise Refused("Duplicate invoice number for this vendor. Nothing was saved.")

    def _lines(self, request: DemoRequest) -> Reply:
        draft = self._draft(request)
        if not request.get("add"):
            if not self.faults.fires("late_duplicate_check"):
                self._refuse_duplicate(draft)
            return self.render("lines", draft=draft)
        try:
            line = read_line(request.get("description"), request.get("qty"), request.get("price"))
        except Refused as refusal:
            return self.render("lines", draft=draft, problem=f"Line rejected. {refusal}")
        draft.lines.append(line)
        return self.render("lines", draft=draft, added=line)

    def _review(self, request: DemoRequest) -> Reply:
        draft = self._draft(request)
        if not draft.lines:
            return self.render("lines", draft=draft, problem="An invoice needs a line.")
        return self.render("review", draft=draft)

    def _post(self, request: DemoRequest) -> Reply:
        return redirect(f"/invoices/posted?id={self._store(request)}")

    def _store(self, request: DemoRequest) -> int:
        draft, upload = self._draft(request), request.upload
        if not draft.lines:
            raise Refused("An invoice needs a line.")
        self._refuse_duplicate(draft)
        invoice = self.db.insert(
            "invoices",
            vendor=draft.vendor,
            number=draft.number,
            date=draft.day.isoformat(),
            total=str(draft.total),
            attachment_name=upload and upload.name,
            attachment_size=upload and len(upload.content),
            attachment_sha256=upload and hashlib.sha256(upload.content).hexdigest(),
            session=request.session,
            posted_at=time.time(),
        )
        for line in draft.lines:
            self.db.insert(
                "lines",
                invoice=invoice,
                description=line.description,
                qty=line.qty,
                price=str(line.price),
            )
        return invoice

    def _posted(self, request: DemoRequest) -> Reply:
        found = self.db.query("SELECT * FROM invoices WHERE id = ?", request.get("id"))
        if not found:
            return self.render("gateway", 404, title="Not Found")
        return self.render("posted", invoice=found[0])

    def _search(self, request: DemoRequest) -> Reply:
        found = self._find(request.get("vendor"), request.get("number"))
        return self.render("search", request=request, count=len(found), invoices=found[:MAX_LISTED])

    def _vendors(self, _: DemoRequest) -> Reply:
        return self.render("vendors", vendors=self.db.query("SELECT * FROM vendors ORDER BY name"))

    def _script(self, request: DemoRequest) -> Reply:
        source = (self.folder / request.path.removeprefix("/")).read_text(encoding="utf-8")
        return Reply(source, content_type="text/javascript")

    def _check(self, request: DemoRequest) -> object:
        draft = self._draft(request)
        if not self.faults.fires("late_duplicate_check"):
            self._refuse_duplicate(draft)
        return {}

    def _voucher(self, request: DemoRequest) -> object:
        (row,) = self.db.query("SELECT voucher FROM invoices WHERE id = ?", self._store(request))
        return dict(row)

    def _rows(self, request: DemoRequest) -> Reply:
        if self.faults.fires("list_error"):
            return plain(503, "The list is not available.")
        found = self._find(request.get("vendor"), request.get("number"))
        columns = ("voucher", "vendor", "number", "date", "total")
        rows = [[invoice[name] for name in columns] for invoice in found[:MAX_LISTED]]
        return _json({"count": len(found), "rows": rows})

    def _find(self, vendor: str, number: str) -> list[sqlite3.Row]:
        given = {key: value for key, value in (("vendor", vendor), ("number", number)) if value}
        where = " AND ".join(f"{key} = ?" for key in given) or "1"
        sql = f"SELECT * FROM invoices WHERE {where} ORDER BY id DESC"
        return self.db.query(sql, *given.values())


def _json(answer: object, status: int = 200) -> Reply:
    return Reply(json.dumps(answer), status, "application/json")


def _as_json(answer: Callable[[DemoRequest], object]) -> PageHandler:
    def page(request: DemoRequest) -> Reply:
        try:
            return _json(answer(request))
        except Refused as refusal:
            return _json({"problem": str(refusal)}, 422)

    return page
