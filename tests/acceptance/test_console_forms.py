"""A scripted clerk checks, mends and starts a batch in a real browser, and finds its runs."""

import asyncio
import os
import re
import zipfile
from zoneinfo import ZoneInfo

import pytest
from playwright.async_api import expect

from deskhand.capabilities.model.capability import Capability
from support.apps.credit_union import CreditUnion
from support.console import own_console
from support.counter import Counter
from support.rig import capability, profile
from support.waiting import PATIENCE_S

expect.set_options(timeout=PATIENCE_S * 1000)
HEADER = "vendor,Beleg,date,description,qty,price,attachment\n"


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with own_console(tmp_path_factory.mktemp("forms")) as console:
        console.fleet.start_worker(env={"LEDGER_PASSWORD": CreditUnion().password})
        yield console


@pytest.fixture
def client(console):
    return console.fleet.client


@pytest.fixture
async def page(second_browser):
    context = await second_browser.new_context(timezone_id="Pacific/Kiritimati", locale="en-GB")
    context.set_default_timeout(PATIENCE_S * 1000)
    page, faults = await context.new_page(), []
    page.on("pageerror", faults.append)
    yield page
    await context.close()
    assert faults == []


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()


async def sign_in(page, user, path):
    await page.goto(user.url + path)
    await page.get_by_label("Token").fill(user.token)
    await press(page, "Sign in")
    await expect(page.get_by_role("button", name="Sign out")).to_be_visible()


async def test_a_clerk_sees_the_rows_mends_them_and_finds_the_run_of_an_invoice(
    console, client, ledger, page, tmp_path
):
    client.publish(ledger.capability("post-invoice"))
    client.publish(ledger.profile())
    vendor, sheet = ledger.inputs("K-1")["vendor"], tmp_path / "April bills.csv"
    rows = "".join(
        f'"{vendor}",K-{n},{day}/04/2026,Bolts,{qty},1.10,scans/{n}.pdf\n'
        for n, day, qty in ((1, "03", "1"), (2, "05", "two"), (3, "14", "3"))
    )
    sheet.write_text(HEADER + rows)
    with zipfile.ZipFile(tmp_path / "scans.zip", "w") as scans:
        for n in (1, 2, 3):
            scans.writestr(f"scans/{n}.pdf", f"%PDF {n}")
    await sign_in(page, console.user("submitter"), "/capabilities/post-invoice")
    form = page.get_by_role("form", name="Start a batch")
    alert = form.get_by_role("alert")
    await form.get_by_label("Spreadsheet").set_input_files(sheet)
    await form.get_by_label("Files that the rows name").set_input_files(tmp_path / "scans.zip")
    await press(page, "Check the rows")
    await expect(alert).to_contain_text('no column holds the input "number"')
    assert "--" not in await alert.inner_text()

    await form.get_by_label("Number column").select_option(label="Beleg")
    await form.get_by_label("Number", exact=True).first.check()
    for button in ("Check the rows", "Start the batch"):
        await press(page, button)
        await expect(alert).to_contain_text("this cell alone")
    await form.get_by_text("How to read the file").click()
    await form.get_by_label("Date order").select_option("dmy")
    await press(page, "Check the rows")
    await expect(form.get_by_role("row", name="K-2")).to_contain_text("Refused")
    await expect(form.get_by_role("row", name="K-1")).to_contain_text("3 Apr 2026")
    await expect(form.get_by_role("row", name="K-1")).to_contain_text("No fault")

    sheet.write_text(HEADER + rows.replace("two", "2"))
    os.utime(sheet, (1e9, 1e9))
    await expect(form.get_by_role("status")).to_contain_text("has changed since you chose it")
    await form.get_by_label("Spreadsheet").set_input_files(sheet)
    await press(page, "Check the rows")
    await expect(form.get_by_text("Will run: 3")).to_be_visible()
    assert ledger.invoices() == []
    await press(page, "Start the batch")
    await expect(page.locator("h1 + .badge")).to_have_text("Finished")
    posted = {row["number"]: row["attachment_name"] for row in ledger.invoices()}
    assert posted == {f"K-{n}": f"{n}.pdf" for n in (1, 2, 3)}
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Download CSV").click()
    assert (await download.value).suggested_filename == "April bills-results.csv"

    await page.get_by_role("link", name="Runs", exact=True).click()
    await page.get_by_label("Search").fill("k-2")
    await press(page, "Filter")
    await expect(page.locator("#list tbody tr")).to_have_text([re.compile("K-2")])

    await page.goto(f"{console.url}/capabilities/post-invoice")
    await form.get_by_label("Spreadsheet").set_input_files(
        {
            "name": "results.csv",
            "mimeType": "text/csv",
            "buffer": (await (await download.value).path()).read_bytes(),
        }
    )
    await form.get_by_label("Files that the rows name").set_input_files(tmp_path / "scans.zip")
    await form.get_by_text("How to read the file").click()
    await form.get_by_label("Renamed columns").fill("Beleg=number")
    await form.get_by_label("Date order").select_option("dmy")
    await form.get_by_label("Number", exact=True).first.check()
    await press(page, "Check the rows")
    await expect(form.get_by_text("Has a run already: 3")).to_be_visible()


async def test_a_page_that_is_open_during_a_rollback_starts_the_current_version(
    console, client, site, page
):
    app = Counter(site, client)
    first = client.broker.registry.capability(app.id).model_dump(exclude_defaults=True)
    client.publish(Capability.model_validate(first | {"version": 2, "description": "Second"}))
    await sign_in(page, console.user("submitter"), f"/capabilities/{app.id}")
    console.admin.post(f"/api/capabilities/{app.id}/current", json={"version": 1})
    await expect(page.locator("#run-version")).to_contain_text("current version, 1")
    await page.get_by_role("textbox", name="Name", exact=True).fill("Ada")
    await press(page, "Start the run")
    await expect(page.locator("#status")).to_have_text("Success")
    assert [run.version for run in client.broker.lists.runs(capability=app.id).items] == [1]
    assert site.saved == [{"name": "Ada"}]


async def test_lists_page_both_ways_in_local_time_and_are_whole_on_a_phone(console, client, page):
    client.publish(profile())
    client.publish(capability())
    client.broker.fleet.pause("books")
    rows = [{"number": f"N{number}"} for number in range(60)]
    batch = await asyncio.to_thread(client.batch, "pay", rows, name="Sixty")
    console.admin.post(
        "/api/webhooks", json={"url": f"{console.url}/none", "events": ["run.needs_person"]}
    )
    await sign_in(page, console.admin, "/runs?capability=pay")
    first = page.locator("#list tbody tr").first
    for link, number in (("Older", 34), ("Older", 9), ("Previous", 34), ("Previous", 59)):
        await page.get_by_role("link", name=link, exact=True).click()
        await expect(first).to_contain_text(f"N{number}")

    at = (
        client.broker.lists.runs(limit=1)
        .items[0]
        .submitted_at.astimezone(ZoneInfo("Pacific/Kiritimati"))
    )
    await expect(first).to_contain_text(f"{at:%H:%M:%S}")
    for label in ("From", "To"):
        await page.get_by_label(label, exact=True).fill(f"{at:%Y-%m-%d}")
    await press(page, "Filter")
    await page.wait_for_url("**/*Kiritimati*")
    await expect(first).to_contain_text("N59")
    assert console.admin.get("/api/runs?until=2001-01-01").json()["items"] == []
    assert console.admin.get("/api/runs?since=soon").status_code == 422

    await page.set_viewport_size({"width": 360, "height": 700})
    cut_off = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
    for path in ("/runs", "/batches", f"/batches/{batch.id}", "/workers", "/audit", "/settings"):
        await page.goto(console.url + path)
        assert await page.locator("html, .scroll").evaluate_all(cut_off) == 0, path
