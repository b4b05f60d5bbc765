"""The measured flows, each written by hand twice, with its check against the app's database."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from playwright.async_api import Page

from ...tests.support.apps.credit_union import CreditUnion
from ...tests.support.apps.launcher import Launcher
from ...tests.support.apps.roundup import Roundup
from .cdp import Tab

Row = dict[str, str]
Outputs = Mapping[str, object]

_serial = itertools.count(1)


class Flow(Protocol):
    """A task that every contender performs, and the check of its results."""

    capability_id: str

    @property
    def app(self) -> Launcher: ...

    def profile(self) -> Path: ...

    def capability(self) -> Path: ...

    def rows(self, count: int) -> list[Row]:
        """Inputs that no earlier run has had."""
        ...

    async def script_login(self, page: Page) -> None: ...

    async def script(self, page: Page, row: Row) -> Outputs: ...

    async def floor_login(self, tab: Tab) -> None: ...

    async def floor(self, tab: Tab, row: Row) -> Outputs: ...

    def wrong(self, rows: Sequence[Row], outputs: Sequence[Outputs]) -> list[Row]:
        """The rows whose outputs the app's database does not bear out."""
        ...


class SubAccount:
    """Nine steps over four pages of the demo credit union, up to the review."""

    capability_id = "open-savings-subaccount"

    def __init__(self, *faults: str) -> None:
        self.app = CreditUnion(*faults)

    def profile(self) -> Path:
        return self.app.profile()

    def capability(self) -> Path:
        return self.app.capability(self.capability_id)

    def rows(self, count: int) -> list[Row]:
        return [
            {"member_id": str(10001 + n % 100), "nickname": f"Fund {n}", "deposit": f"{25 + n}.50"}
            for n in itertools.islice(_serial, count)
        ]

    async def script_login(self, page: Page) -> None:
        await page.goto(f"{self.app.url}/login")
        await page.locator("input[name=password]").fill(self.app.password)
        await page.get_by_role("button", name="Sign in").click()
        await page.wait_for_url("**/members")

    async def script(self, page: Page, row: Row) -> Outputs:
        await page.goto(f"{self.app.url}/members")
        await page.locator("input[name=member]").fill(row["member_id"])
        await page.get_by_role("button", name="Search").click()
        name = await page.locator("//td[.='Name:']/following-sibling::td").inner_text()
        await page.get_by_role("button", name="Open Sub-Account").click()
        await page.locator("select[name=kind]").select_option("Savings")
        await page.locator("input[name=nickname]").fill(row["nickname"])
        await page.locator("input[name=deposit]").fill(row["deposit"])
        await page.get_by_role("button", name="Continue").click()
        shown = await page.locator("//td[.='Opening Deposit:']/../td/b").inner_text()
        return {"member_name": name, "reviewed_deposit": re.sub("[$,]", "", shown)}

    async def floor_login(self, tab: Tab) -> None:
        await tab.goto(f"{self.app.url}/login")
        await tab.fill("input[name=password]", self.app.password)
        await tab.submit("input[type=submit]")

    async def floor(self, tab: Tab, row: Row) -> Outputs:
        await tab.goto(f"{self.app.url}/members")
        await tab.fill("input[name=member]", row["member_id"])
        await tab.submit("input[type=submit]")
        name = await tab.read("table[cellpadding='4'] tr:nth-child(2) b")
        await tab.submit("input[type=submit]")
        await tab.select("select[name=kind]", "Savings")
        await tab.fill("input[name=nickname]", row["nickname"])
        await tab.fill("input[name=deposit]", row["deposit"])
        await tab.submit("input[type=submit]")
        shown = await tab.read("table[cellpadding='4'] b")
        return {"member_name": name, "reviewed_deposit": re.sub("[$,]", "", shown)}

    def wrong(self, rows: Sequence[Row], outputs: Sequence[Outputs]) -> list[Row]:
        names = {member["id"]: member["name"] for member in self.app.query("SELECT * FROM members")}
        forms = (request["form"] for request in self.app.requests("POST", "/accounts/review"))
        reviewed = {(form["member"], form["nickname"], form["deposit"]) for form in forms}
        return [
            row
            for row, got in zip(rows, outputs, strict=True)
            if (row["member_id"], row["nickname"], row["deposit"]) not in reviewed
            or got != {"member_name": names[row["member_id"]], "reviewed_deposit": row["deposit"]}
        ]


class FileIssue:
    """A form and its commit in Roundup's classic tracker."""

    capability_id = "file-issue"

    def __init__(self) -> None:
        self.app = Roundup()

    def profile(self) -> Path:
        return self.app.profile()

    def capability(self) -> Path:
        # The shipped one first searches for the title, a page that the scripts don't load.
        text = self.app.capability(self.capability_id).read_text()
        path = self.app.home / "file-issue.yaml"
        path.write_text(text.replace("precheck: true", "precheck: false"))
        return path

    def rows(self, count: int) -> list[Row]:
        return [
            {"title": f"Printer {n} jams", "priority": ("bug", "wish")[n % 2], "note": f"Tray {n}"}
            for n in itertools.islice(_serial, count)
        ]

    async def script_login(self, page: Page) -> None:
        await page.goto(self.app.url)
        await page.locator("input[name=__login_name]").fill("admin")
        await page.locator("input[name=__login_password]").fill(self.app.password)
        await page.get_by_role("button", name="Login").click()
        await page.get_by_role("link", name="Logout").wait_for()

    async def script(self, page: Page, row: Row) -> Outputs:
        await page.goto(f"{self.app.url}/issue?@template=item")
        await page.locator("input[name=title]").fill(row["title"])
        await page.locator("select[name=priority]").select_option(label=row["priority"])
        await page.locator("textarea[name='@note']").fill(row["note"])
        await page.get_by_role("button", name="Submit New Entry").click()
        return _issue_id(await page.locator(".ok-message").inner_text())

    async def floor_login(self, tab: Tab) -> None:
        await tab.goto(self.app.url)
        await tab.fill("input[name=__login_name]", "admin")
        await tab.fill("input[name=__login_password]", self.app.password)
        await tab.submit("input[type=submit][value=Login]")

    async def floor(self, tab: Tab, row: Row) -> Outputs:
        await tab.goto(f"{self.app.url}/issue?@template=item")
        await tab.fill("input[name=title]", row["title"])
        await tab.select("select[name=priority]", row["priority"])
        await tab.fill("textarea[name='@note']", row["note"])
        await tab.submit("input[name=submit_button]")
        return _issue_id(await tab.read(".ok-message"))

    def wrong(self, rows: Sequence[Row], outputs: Sequence[Outputs]) -> list[Row]:
        filed = {issue.pop("id"): issue for issue in self.app.issues()}
        pairs = zip(rows, outputs, strict=True)
        return [row for row, got in pairs if filed.get(got.get("issue_id")) != row]


class FileIssueUnskipped(FileIssue):
    """The same without the profile's `skip_urls`, so Deskhand loads all that the scripts do."""

    def profile(self) -> Path:
        return self.app.profile(browser=None)


def _issue_id(message: str) -> Outputs:
    return {"issue_id": int(re.findall(r"issue (\d+) created", message)[0])}
