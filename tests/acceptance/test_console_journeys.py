"""A scripted operator mends runs in the console's pages, and the app's database is asked."""

import asyncio

import pytest
from playwright.async_api import expect

from support.apps.credit_union import CreditUnion
from support.console import own_console
from support.counter import DISMISS, Counter
from support.network import Authority
from support.tls_proxy import tls_proxy
from support.waiting import PATIENCE_S

expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with own_console(tmp_path_factory.mktemp("journeys")) as console:
        console.fleet.start_worker(env={"CU_PASSWORD": CreditUnion().password})
        console.fleet.start_keeper()
        yield console


@pytest.fixture
async def page(second_browser):
    context = await second_browser.new_context(ignore_https_errors=True)
    context.set_default_timeout(PATIENCE_S * 1000)
    page, faults = await context.new_page(), []
    page.on("dialog", lambda dialog: dialog.accept())
    page.on("pageerror", faults.append)
    yield page
    await context.close()
    assert faults == []


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()


async def sign_in(page, user, url):
    await page.goto(url)
    await page.get_by_label("Token").fill(user.token)
    await press(page, "Sign in")
    await expect(page.get_by_role("button", name="Sign out")).to_be_visible()


async def test_a_clerk_reads_why_a_run_failed_and_runs_it_again_with_another_value(
    console, credit_union, page
):
    client, clerk = console.fleet.client, console.user("submitter")
    client.publish(credit_union.capability("create-savings-subaccount"))
    client.publish(credit_union.profile())
    credit_union.fault("permission_denied", times=1)
    inputs = {"member_id": "12345", "deposit": "250", "nickname": "Boat"}
    run = client.submit("create-savings-subaccount", inputs, by=clerk.name)

    await sign_in(page, clerk, f"{console.url}/runs/{run.id}")
    card = page.get_by_role("region", name="The app denied permission")
    await expect(card.locator("q")).to_have_text("Permission denied")
    await card.get_by_text("Change the values").click()
    await card.get_by_label("Deposit").fill("300")
    assert "12345" not in await page.content()
    await press(page, "Run with these values")
    await expect(page.locator("#status")).to_have_text("Success")
    (account,) = credit_union.accounts()
    assert (account["member"], float(account["deposit"])) == ("12345", 300)
    assert client.submit("create-savings-subaccount", inputs | {"deposit": "300"}).id in page.url


async def test_a_write_in_doubt_shows_its_values_and_leads_to_the_apps_search(console, site, page):
    app = Counter(site, console.fleet.client, max_attempts=1)
    site.pages["/save"], site.pages["/find"] = "Hmm", "Nothing"
    hasty = console.fleet.client.broker.registry.capability(app.id)
    steps = tuple(step.model_copy(update={"timeout_s": 3}) for step in hasty.steps)
    console.fleet.client.publish(hasty.model_copy(update={"version": 2, "steps": steps}))
    run = await asyncio.to_thread(app.parked, "Ada Byron", "in_doubt")

    await sign_in(page, console.user("operator"), f"{console.url}/runs/{run.id}")
    card = page.get_by_role("region", name="Did the write land?")
    await expect(card).to_contain_text("Ada Byron")
    async with page.expect_popup() as popup:
        await card.get_by_role("link", name="Look in the app").click()
    await expect(await popup.value).to_have_url(f"{site.url}/find")
    await card.get_by_label("Ref").fill("R-9")
    await card.get_by_label("What you found").fill("Under Byron")
    await press(page, "It is there")
    await expect(page.locator("#status")).to_have_text("Success")
    assert (run.result().outputs, len(site.saved)) == ({"ref": "R-9"}, 1)
    assert "Under Byron" in [event.detail.get("reason") for event in run.events()]


@pytest.mark.long
async def test_the_live_view_works_behind_a_tls_proxy_and_signing_out_frees_the_lock(
    console, site, page, tmp_path
):
    run = Counter(site, console.fleet.client).parked()
    operator, screen = console.user("operator"), page.locator("#live-screen")

    async def take_control():
        await page.get_by_role("button", name="Take control").dblclick()
        await expect(page.locator("#live-keys")).to_be_focused()

    async with tls_proxy(console.port, Authority(tmp_path / "ca").server()) as url:
        await sign_in(page, operator, f"{url}/runs/{run.id}")
        assert [cookie["secure"] for cookie in await page.context.cookies()] == [True]
        await take_control()
        await press(page, "Sign out")
        await page.wait_for_url("**/sign-in")
        assert (run.info().holder, run.result().status) == (None, "waiting_operator")

        await sign_in(page, operator, f"{url}/runs/{run.id}")
        await take_control()
        await screen.evaluate("image => image.decode().catch(() => {})")
        scale = (await screen.bounding_box())["width"] / 1280
        await screen.click(position={axis: at * scale for axis, at in DISMISS.items()})
        await screen.click(position={"x": 60 * scale, "y": 130 * scale})
        await expect(page.locator("#live-address")).to_contain_text("/save")
        await press(page, "Reload")
        await expect(page.get_by_text("could repeat a write").first).to_be_visible()
        await press(page, "Verify")
        await expect(page.locator("#status")).to_have_text("Success")
    assert site.saved == [{"name": "stop"}]
