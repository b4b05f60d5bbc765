"""Member search, a new sub-account, its review and Create Account."""

import sqlite3
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from ..amounts import parse_amount
from ..faults import SHARED_FAULTS
from ..messages import DemoRequest, Reply
from ..site import PageHandler, Site

FAULTS = {
    "notice": "a page with a System Notice follows the search",
    "endless_notice": "the notice comes back each time it is dismissed",
    "review_notice": "a System Notice covers the review page",
    "permission_denied": "the search is refused",
    "slow": "the search answers after the delay",
    "expired_login": "the login expires part-way, once",
    "expired_login_always": "the login expires part-way, every time",
    "supervisor": "a supervisor must confirm before the review",
    "ambiguous": "the search page has two Search buttons",
    "changed_version": "the footer names another release",
    "wrong_amount": "the review shows ten times the deposit that was typed",
    "redesigned": "Open Sub-Account is renamed, and a page of terms follows it",
    **SHARED_FAULTS,
}
KINDS = ("Savings", "Holiday Club", "Money Market")
MINIMUM_DEPOSIT = 25


@dataclass(frozen=True, slots=True)
class Application:
    """A request for a new sub-account that has passed the form's checks."""

    member: sqlite3.Row
    kind: str
    nickname: str
    deposit: Decimal


class CreditUnion(Site):
    """The credit union demo: a member search, and a form that opens a sub-account."""

    name = "credit-union"
    folder = Path(__file__).parent
    home = "/members"
    password_variable = "CU_PASSWORD"
    default_port = 8000
    known_faults = FAULTS
    faults_that_strike_once = ("expired_login",)

    def pages(self) -> Mapping[str, PageHandler]:
        return {
            "GET /members": lambda _: self.render("search"),
            "POST /members/search": self._search,
            "POST /accounts/new": self._new_account,
            "POST /accounts/review": self._review,
            "POST /accounts/create": lambda request: self.write(request, self._create),
            "GET /accounts": self._inquiry,
        }

    def _search(self, request: DemoRequest) -> Reply:
        if self.faults.fires("slow"):
            time.sleep(self.faults.delay_s)
        if self.faults.fires("permission_denied"):
            return self.render("denied", 403)
        if self.faults.fires("endless_notice") or self._interrupts(request, "notice"):
            return self.render("notice", request=request)
        member = self._member(request)
        if member is None:
            return self._no_member()
        (count,) = self.db.query("SELECT count(*) FROM accounts WHERE member = ?", member["id"])[0]
        redesigned = self.faults.fires("redesigned")
        return self.render("details", member=member, count=count, redesigned=redesigned)

    def _new_account(self, request: DemoRequest) -> Reply:
        if self.faults.fires("expired_login") or self.faults.fires("expired_login_always"):
            return self.sign_out(request)
        if request.get("terms") == "show":
            return self.render("terms", request=request)
        return self._form(request)

    def _review(self, request: DemoRequest) -> Reply:
        application = self._application(request)
        if isinstance(application, Reply):
            return application
        if application.nickname and self._accounts(request):
            return self._form(request, "This nickname is already in use.")
        if self._interrupts(request, "supervisor"):
            return self.render("supervisor", request=request)
        if self.faults.fires("wrong_amount"):
            application = replace(application, deposit=application.deposit * 10)
        return self.render("review", application=application)

    def _create(self, request: DemoRequest) -> Reply:
        application = self._application(request)
        if isinstance(application, Reply):
            return application
        row = self.db.insert(
            "accounts",
            member=application.member["id"],
            kind=application.kind,
            nickname=application.nickname,
            deposit=str(application.deposit),
            created_at=time.time(),
        )
        (account,) = self.db.query("SELECT * FROM accounts WHERE id = ?", row)
        return self.render("created", account=account)

    def _inquiry(self, request: DemoRequest) -> Reply:
        accounts = self._accounts(request) if request.get("member") else None
        return self.render("inquiry", request=request, accounts=accounts)

    def _interrupts(self, request: DemoRequest, fault: str) -> bool:
        """Whether to show a page in between, whose button posts the same form again."""
        return request.get("seen") != fault and self.faults.fires(fault)

    def _member(self, request: DemoRequest) -> sqlite3.Row | None:
        found = self.db.query("SELECT * FROM members WHERE id = ?", request.get("member"))
        return found[0] if found else None

    def _no_member(self) -> Reply:
        return self.render("search", problem="No member found with that ID.")

    def _accounts(self, request: DemoRequest) -> list[sqlite3.Row]:
        member, nickname = request.get("member"), request.get("nickname")
        if nickname:
            sql = "SELECT * FROM accounts WHERE member = ? AND nickname = ?"
            return self.db.query(sql, member, nickname)
        return self.db.query("SELECT * FROM accounts WHERE member = ? ORDER BY id", member)

    def _form(self, request: DemoRequest, problem: str | None = None) -> Reply:
        member = self._member(request)
        if member is None:
            return self._no_member()
        return self.render("form", request=request, member=member, kinds=KINDS, problem=problem)

    def _application(self, request: DemoRequest) -> Application | Reply:
        """The posted application, or the page that says what is wrong with it."""
        member, deposit = self._member(request), parse_amount(request.get("deposit"))
        if member is None:
            return self._no_member()
        if request.get("kind") not in KINDS:
            return self._form(request, "Choose an account type.")
        if deposit is None:
            return self._form(request, "The deposit is not a valid amount.")
        if deposit < MINIMUM_DEPOSIT:
            return self._form(request, f"The deposit is below the minimum of ${MINIMUM_DEPOSIT}.")
        return Application(member, request.get("kind"), request.get("nickname"), deposit)
