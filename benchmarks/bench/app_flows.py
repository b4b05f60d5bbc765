"""Flows that commit in third-party apps, each with its check against the app's own records."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from playwright.async_api import Error, Page

from ...tests.support.apps.django_admin import DjangoAdmin
from ...tests.support.apps.dokuwiki import DokuWiki
from ...tests.support.apps.launcher import Launcher
from ...tests.support.apps.roundup import Roundup
from .cdp import Tab
from .flows import AroundCommit, Outputs, Row, serials

App = TypeVar("App", bound=Launcher)


class _OnEqualTerms(Generic[App]):
    """The shipped example, less what would make Deskhand load other pages than a script does."""

    capability_id: str
    app: App

    def profile(self) -> Path:
        return self.app.profile(browser=None, max_sessions=None)

    def capability(self) -> Path:
        text = self.app.capability(self.capability_id).read_text()
        path = self.app.home / f"{self.capability_id}.yaml"
        path.write_text(text.replace("precheck: true", "precheck: false"))
        return path


class FileIssue(_OnEqualTerms[Roundup]):
    """A form and its commit in Roundup's classic tracker."""

    capability_id = "file-issue"

    def __init__(self) -> None:
        self.app = Roundup()

    def rows(self, count: int) -> list[Row]:
        return [
            {"title": f"Printer {n} jams", "priority": ("bug", "wish")[n % 2], "note": f"Tray {n}"}
            for n in serials(count)
        ]

    async def script_login(self, page: Page) -> None:
        await page.goto(self.app.url)
        await page.locator("input[name=__login_name]").fill("admin")
        await page.locator("input[name=__login_password]").fill(self.app.password)
        await page.get_by_role("button", name="Login").click()
        await page.get_by_role("link", name="Logout").wait_for()

    async def script(self, page: Page, row: Row, commit: AroundCommit) -> Outputs:
        await page.goto(f"{self.app.url}/issue?@template=item")
        await page.locator("input[name=title]").fill(row["title"])
        await page.locator("select[name=priority]").select_option(label=row["priority"])
        await page.locator("textarea[name='@note']").fill(row["note"])
        async with commit():
            await page.get_by_role("button", name="Submit New Entry").click()
            return _issue_id(await page.locator(".ok-message").inner_text())

    async def floor_login(self, tab: Tab) -> None:
        await tab.goto(self.app.url)
        await tab.fill("input[name=__login_name]", "admin")
        await tab.fill("input[name=__login_password]", self.app.password)
        await tab.submit("input[type=submit][value=Login]")

    async def floor(self, tab: Tab, row: Row, commit: AroundCommit) -> Outputs:
        await tab.goto(f"{self.app.url}/issue?@template=item")
        await tab.fill("input[name=title]", row["title"])
        await tab.select("select[name=priority]", row["priority"])
        await tab.fill("textarea[name='@note']", row["note"])
        async with commit():
            await tab.submit("input[name=submit_button]")
            return _issue_id(await tab.read(".ok-message"))

    def wrong(self, rows: Sequence[Row], outputs: Sequence[Outputs]) -> list[Row]:
        filed = self.app.issues()
        return [
            row
            for row, got in zip(rows, outputs, strict=True)
            if _having(filed, "title", row) != [{**row, "id": got["issue_id"]}]
        ]


class AddOrder(_OnEqualTerms[DjangoAdmin]):
    """An order in Django's admin: a customer from a pop-up, and one inline line."""

    capability_id = "add-order"

    def __init__(self) -> None:
        self.app = DjangoAdmin()

    def rows(self, count: int) -> list[Row]:
        usual = {"customer": "Ann Lee", "due": "2026-02-11", "shipping": "Courier"}
        return [
            {
                **usual,
                "reference": f"R-{n}",
                "lines": [{"product": f"Label {n}", "quantity": 1 + n % 9, "price": "0.98"}],
            }
            for n in serials(count)
        ]

    async def script_login(self, page: Page) -> None:
        await page.goto(f"{self.app.url}/admin/login/")
        await page.locator("#id_username").fill("admin")
        await page.locator("#id_password").fill(self.app.password)
        await page.get_by_role("button", name="Log in").click()
        await page.get_by_role("button", name="Log out").wait_for()

    async def script(self, page: Page, row: Row, commit: AroundCommit) -> Outputs:
        await page.goto(f"{self.app.url}/admin/shop/order/add/")
        await page.locator("#id_reference").fill(row["reference"])
        async with page.expect_popup() as opening:
            await page.locator("#lookup_id_customer").click()
        popup = await opening.value
        await popup.wait_for_load_state()
        link = popup.locator("#result_list").get_by_role("link", name=row["customer"], exact=True)
        async with popup.expect_event("close"):
            # The click closes its own window, which Playwright may report as an error.
            with suppress(Error):
                await link.click()
        await page.locator("#id_due").fill(row["due"])
        await page.locator("#id_shipping").select_option(label=row["shipping"])
        for line in row["lines"]:
            await page.get_by_text("Add another Line").click()
            added = page.locator("tr.dynamic-lines").last
            for name, value in line.items():
                await added.locator(f".field-{name} input").fill(str(value))
        async with commit():
            await page.locator("input[name=_save]").click()
            listed = page.locator(f"//tr[th/a[.='{row['reference']}']]/td[@class='field-id']")
            return {"order_id": int(await listed.inner_text())}

    def wrong(self, rows: Sequence[Row], outputs: Sequence[Outputs]) -> list[Row]:
        orders = self.app.orders()
        return [
            row
            for row, got in zip(rows, outputs, strict=True)
            if _having(orders, "reference", row)
            != [{**row, "id": got["order_id"], "shipping": "courier", "gift": 0}]
        ]


class AddUser(_OnEqualTerms[DokuWiki]):
    """Six fields and their commit in DokuWiki's user manager, below a list of up to 20 users."""

    capability_id = "add-user"

    def __init__(self) -> None:
        self.app = DokuWiki()

    def rows(self, count: int) -> list[Row]:
        return [
            {
                "login": f"clerk{n}",
                "name": f"Clerk Number {n}",
                "mail": f"clerk{n}@example.test",
                "groups": "user,editors",
                "password": f"change-me-{n}",
            }
            for n in serials(count)
        ]

    async def script_login(self, page: Page) -> None:
        await page.goto(f"{self.app.url}/doku.php?do=login")
        await page.locator("input[name=u]").fill("admin")
        await page.locator("input[name=p]").fill(self.app.password)
        await page.get_by_role("button", name="Log In").click()
        await page.locator("#dokuwiki__usertools .logout").wait_for()

    async def script(self, page: Page, row: Row, commit: AroundCommit) -> Outputs:
        await page.goto(f"{self.app.url}/doku.php?do=admin&page=usermanager")
        for field, name in (
            *(("id", "login"), ("pass", "password"), ("pass2", "password")),
            *(("name", "name"), ("mail", "mail"), ("groups", "groups")),
        ):
            await page.locator(f"#add_user{field}").fill(row[name])
        async with commit():
            await page.locator("button[name='fn[add]']").click()
            await page.locator("div.success").wait_for()
        return {}

    def wrong(self, rows: Sequence[Row], outputs: Sequence[Outputs]) -> list[Row]:
        users = self.app.users()
        return [
            row
            for row in rows
            if [{**user, "password": row["password"]} for user in _having(users, "login", row)]
            != [row]
        ]


def _having(records: Sequence[Mapping[str, Any]], key: str, row: Row) -> list[Mapping[str, Any]]:
    return [record for record in records if record[key] == row[key]]


def _issue_id(message: str) -> Outputs:
    return {"issue_id": int(re.findall(r"issue (\d+) created", message)[0])}
