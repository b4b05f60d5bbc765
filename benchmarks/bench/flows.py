"""What a measured flow is, and the two on the demo credit union."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from playwright.async_api import Page

from ...tests.support.apps.credit_union import CreditUnion
from ...tests.support.apps.launcher import Launcher
from .cdp import Tab

Row = dict[str, Any]
Outputs = Mapping[str, object]
AroundCommit = Callable[[], AbstractAsyncContextManager[None]]
"""A script makes its commit and reads the reply inside this, where screenshots may be taken."""

_serial = itertools.count(1)


def serials(count: int) -> list[int]:
    """Numbers that no earlier run has had."""
    return list(itertools.islice(_serial, count))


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

    async def script(self, page: Page, row: Row, commit: AroundCommit) -> Outputs: ...

    def wrong(self, rows: Sequence[Row], outputs: Sequence[Outputs]) -> list[Row]:
        """The rows whose outputs the app's database does not bear out."""
        ...


@runtime_checkable
class FloorFlow(Protocol):
    """A flow that is also written in raw CDP."""

    async def floor_login(self, tab: Tab) -> None: ...

    async def floor(self, tab: Tab, row: Row, commit: AroundCommit) -> Outputs: ...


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
            {
                "member_id": str(10001 + n % 100),
                "nickname": f"Fund {n}",
                "deposit": f"{25 + n % 9000}.50",
            }
            for n in serials(count)
        ]

    async def script_login(self, page: Page) -> None:
        await page.goto(f"{self.app.url}/login")
        await page.locator("input[name=password]").fill(self.app.password)
        await page.get_by_role("button", name="Sign in").click()
        await page.wait_for_url("**/members")

    async def script(self, page: Page, row: Row, commit: AroundCommit) -> Outputs:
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

    async def floor(self, tab: Tab, row: Row, commit: AroundCommit) -> Outputs:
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


class CreateSubAccount(SubAccount):
    """The same, and then its commit: eleven steps over five pages."""

    capability_id = "create-savings-subaccount"

    async def script(self, page: Page, row: Row, commit: AroundCommit) -> Outputs:
        reviewed = await super().script(page, row, commit)
        async with commit():
            await page.get_by_role("button", name="Create Account").click()
            number = await page.locator("//td[.='Confirmation:']/../td/b").inner_text()
        return {**reviewed, "confirmation": number}

    async def floor(self, tab: Tab, row: Row, commit: AroundCommit) -> Outputs:
        reviewed = await super().floor(tab, row, commit)
        async with commit():
            await tab.submit("input[type=submit]")
            return {**reviewed, "confirmation": await tab.read("table[cellpadding='4'] b")}

    def wrong(self, rows: Sequence[Row], outputs: Sequence[Outputs]) -> list[Row]:
        names, accounts = self.app.members(), self.app.accounts()

        def is_right(row: Row, got: Outputs) -> bool:
            made = [
                (one["member"], one["kind"], one["deposit"], one["confirmation"])
                for one in accounts
                if one["nickname"] == row["nickname"]
            ]
            member, deposit = row["member_id"], row["deposit"]
            read = (got["member_name"], got["reviewed_deposit"]) == (names[member], deposit)
            return read and made == [(member, "Savings", deposit, got["confirmation"])]

        return [row for row, got in zip(rows, outputs, strict=True) if not is_right(row, got)]
