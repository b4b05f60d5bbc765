"""A scripted person teaches tasks in the console, on Django's admin. Its database is asked."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from deskhand.capabilities.loading.load import parse_capability
from deskhand.capabilities.model.profile import AppProfile
from support.apps.django_admin import DjangoAdmin
from support.console import own_console
from support.site import Reply
from support.teaching import SCREEN, WINDOW, Person
from support.waiting import PATIENCE_S, eventually

expect.set_options(timeout=PATIENCE_S * 1000)

CUSTOMERS, ADD = "/admin/shop/customer/", "/admin/shop/customer/add/"
MARKUP = "<img src=x onerror=alert(1)>"
NAME, EMAIL, CITY, SAVE = "#id_name", "#id_email", "#id_city", "[name=_save]"


@pytest.fixture(scope="module")
def shop():
    with DjangoAdmin() as app:
        yield app


@pytest.fixture(scope="module")
def console(tmp_path_factory, shop):
    with own_console(tmp_path_factory.mktemp("teaching")) as console:
        console.fleet.start_worker(env={**shop.env, "WRONG_PASSWORD": "not-the-password"})
        console.fleet.start_keeper()
        yield console
        print(console.fleet.logs())


@pytest.fixture
async def person(second_browser, console, shop):
    context = await second_browser.new_context(viewport=WINDOW)
    eyes = await second_browser.new_context(viewport=SCREEN)
    context.set_default_timeout(PATIENCE_S * 1000)
    page, twin, faults = await context.new_page(), await eyes.new_page(), []
    page.on("dialog", lambda dialog: dialog.accept())
    page.on("pageerror", faults.append)
    await twin.goto(f"{shop.url}/admin/")
    await twin.fill("#id_username", "admin")
    await twin.fill("#id_password", shop.password)
    await twin.click("[type=submit]")
    await twin.wait_for_url(f"{shop.url}/admin/")
    person = Person(page, twin, console)
    await person.sign_in()
    yield person
    await context.close()
    await eyes.close()
    assert faults == []


def records(shop, *names):
    return [(c["name"], c["email"], c["city"]) for c in shop.customers() if c["name"] in names]


async def test_an_admin_gets_from_an_address_to_a_batch_with_no_editor(person, console, shop):
    page, form = person.page, shop.url + ADD
    await person.checks_page("teach-empty")
    login = {"User name": "admin", "Password variable": "DJANGO_PASSWORD"}
    await person.fill_in({"Address": f"{shop.url}/admin/login/", "App name": "shop", **login})
    await page.get_by_label("Let published tasks write").check()
    await person.press("Add the app")
    await person.start("shop", "add customer", f"Add a customer {MARKUP}", "/shop/customer/")
    await person.press("Start")

    await person.click(shop.url + CUSTOMERS, ".object-tools a")
    await person.type(form, NAME, "Hanna Berg")
    await person.type(form, EMAIL, "hanna@example.test")
    await person.type(form, CITY, "Oslo")
    await person.has_taken("Add customer", "Enter name", "Enter email", "Enter city")
    await person.checks_page("doing")
    await person.click(form, SAVE)
    await person.sees("Is this the write?")
    await person.checks_page("held")
    assert records(shop, "Hanna Berg") == []
    await person.press("Approve the write")
    await expect(page.get_by_label("Words on the screen")).to_have_value("was added successfully")
    await person.press("The task is done")

    named = {"Input name": "customer", "Other value": "Ivo Novak"}
    await person.fill_in(named, person.value("Name Hanna Berg"))
    await person.fill_in({"Other value": "ivo@example.test"}, person.value("Email"))
    await person.value("City").get_by_label("Same every time").check()
    await person.checks_page("naming")
    await person.press("Prove it")
    await person.sees("Proven, and ready to publish")
    await person.sees("The app's search finds the record")
    await person.sees(MARKUP)
    await person.checks_page("proven")
    await person.press("Publish")

    rows = "customer,email\nJo Ek,jo@example.test\nHanna Berg,h@example.test\nZoë,z@example.test\n"
    sheet = {"name": "rows.csv", "mimeType": "text/csv", "buffer": rows.encode()}
    await page.locator("input[name=file]").set_input_files(sheet)
    await person.press("Start the batch")
    await person.sees("3 of 3 rows finished")
    client = console.fleet.client
    batch = client.get_batch(page.url.rpartition("/")[2])

    assert [row.outcome or row.status for row in batch.rows()] == [
        "success", "already_exists", "success",
    ]  # fmt: skip
    assert sorted(records(shop, "Hanna Berg", "Ivo Novak", "Jo Ek", "Zoë")) == [
        ("Hanna Berg", "hanna@example.test", "Oslo"),
        ("Jo Ek", "jo@example.test", "Oslo"),
        ("Zoë", "z@example.test", "Oslo"),
    ]
    audited = {(entry.action, entry.by) for entry in client.broker.lists.audit(100).items}
    done = ("app_added", "teaching_started", "teaching_write_approved", "published")
    assert {(action, "admin") for action in done} <= audited


def publish_app(console, shop, name, *rules):
    policy = {"rules": [*rules, {"id": "rest", "effect": "allow"}]}
    console.fleet.client.publish(shop.profile(app=name, policy=policy, settle_s=2))


async def run_of(console, capability, inputs):
    return await asyncio.to_thread(console.fleet.client.submit(capability, inputs).wait, PATIENCE_S)


@pytest.mark.long
async def test_a_paged_list_is_read_whole_after_a_wrong_step_is_undone(person, console, shop):
    publish_app(console, shop, "lists")
    for city, count in (("Rome", 130), ("Bern", 205)):
        for number in range(count):
            row = (f"{city} shop {number}", f"s{number}@example.test", city)
            shop.query("INSERT INTO shop_customer (name, email, city) VALUES (?, ?, ?)", *row)
    listed, found = shop.url + CUSTOMERS, f"{shop.url}{CUSTOMERS}?q=Rome"
    await person.start("lists", "find-customers", "List the customers of a name", CUSTOMERS)
    await person.press("Start")

    await person.type(listed, "#searchbar", "Rome")
    await person.click(listed, ".object-tools a")
    await person.has_taken("Enter q", "Add customer")
    await person.press("Undo the last step")
    await person.has_taken("Enter q")
    await person.click(listed, "#changelist-search [type=submit]")
    await person.has_taken("Enter q", "Search")
    await person.press("Reads a table")
    await person.sees("Click any row of the table")
    await person.checks_page("picking")
    await person.click(found, "td.field-email")
    await person.has_taken("Enter q", "Search", "100 on this page")
    await person.press("The task is done")
    await person.fill_in(
        {"Input name": "search", "Other value": "Bern shop 20", "Output name": "customers"}
    )
    await person.press("Prove it")
    await person.sees("Proven, and ready to publish")
    await person.checks_page("proven-read")
    await person.press("Publish")
    await person.sees("Start a run")

    result = await run_of(console, "find-customers", {"search": "Bern"})
    assert result.status == "success", result.error
    in_bern = [c["name"] for c in shop.customers() if c["city"] == "Bern"]
    assert sorted(row["name"] for row in result.outputs["customers"]) == sorted(in_bern)


@pytest.mark.long
async def test_the_teacher_takes_over_from_the_planner_shows_the_search_and_proves_twice(
    person, console, shop
):
    publish_app(console, shop, "planned", {"id": "w", "when": {"commit": True}, "effect": "allow"})
    page, form = person.page, shop.url + ADD
    await person.start("planned", "planned", 'Add a customer, until "was added successfully"', ADD)
    await page.get_by_label("The planner").check()
    await person.press("Add a value")
    for at, (name, sample) in enumerate({"name": "Kai Lund", "email": "kai@example.test"}.items()):
        await person.fill_in({"Name": name, "Sample": sample}, page.locator(".item").nth(at))
    await person.checks_page("new-goal")
    await person.press("Start")

    await person.sees("Is this the write?")
    await person.checks_page("planning")
    await person.press("Take over")
    await person.sees("Let the planner go on")
    assert records(shop, "Kai Lund") == []
    await person.type(form, CITY, "Turku")
    await person.has_taken("Enter name", "Enter email", "Enter city")
    await person.press("Let the planner go on")
    await person.press("Approve the write")
    await person.press("The task is done")
    await person.press("Show the search")
    await person.sees("Start the search again")
    await person.click(form, "#nav-sidebar .model-customer a")
    await person.type(shop.url + CUSTOMERS, "#searchbar", "Kai Lund")
    await page.keyboard.press("Enter")
    await person.sees("Press Enter")
    await person.checks_page("finding")
    await person.fill_in({"Other value": "x" * 81}, person.value("name Kai Lund"))
    await person.press("Prove it")
    await person.sees("do not fit the app's fields")
    await person.checks_page("unproven")
    await person.fill_in({"Other value": "Lea Moe"}, person.value("name Kai Lund"))
    await person.press("Prove it")
    await person.sees("The app's search finds the record")
    await person.press("Publish")
    await person.sees("Start a run")

    row = {"name": "Mo Nord", "email": "mo@example.test", "city": "Riga"}
    assert (await run_of(console, "planned", row)).status == "success"
    assert records(shop, "Kai Lund", "Lea Moe", "Mo Nord") == [
        ("Kai Lund", "kai@example.test", "Turku"),
        tuple(row.values()),
    ]


@pytest.mark.long
async def test_policy_binds_the_teacher_and_a_stopped_teaching_goes_on_from_its_draft(
    person, console, shop
):
    never = {"id": "never", "when": {"control": "Save and add another"}, "effect": "deny"}
    ask = {"id": "ask", "when": {"commit": True}, "effect": "require_approval"}
    publish_app(console, shop, "guarded", never, ask)
    page, form = person.page, shop.url + ADD
    await person.start("guarded", "guarded", "Add a customer", ADD)
    await person.press("Start")
    await person.type(form, NAME, "Nia Orr")
    await person.type(form, EMAIL, "nia@example.test")
    await person.click(form, "[name=_addanother]")
    await person.sees("Policy denies this")
    await person.checks_page("denied")
    await person.press("Stop teaching")
    await person.sees("The teaching ended early")
    await person.checks_page("draft")
    first = page.url
    draft = console.admin.get(f"/api/teachings/{first.rpartition('/')[2]}/yaml").text
    assert [step.value for step in parse_capability(draft, "").steps] == ["{name}", "{email}"]

    await person.press("Continue from the draft")
    await page.wait_for_url(lambda url: url != first)
    await person.has_taken("Enter name", "Enter email")
    await person.click(form, SAVE)
    await person.press("Approve the write")
    await person.sees("somebody else to approve")
    await person.checks_page("approver")
    run = page.url.rpartition("/")[2]
    digest = console.admin.get(f"/api/runs/{run}").json()["approval"]["digest"]
    assert console.admin.act(run, "approve", decision="approved", digest=digest).status_code == 403
    assert records(shop, "Nia Orr") == []
    approver = console.user("operator")
    approver.act(run, "approve", decision="approved", digest=digest).raise_for_status()
    await person.has_taken("Enter name", "Enter email", "The write")
    await person.press("The task is done")
    await person.fill_in({"Other value": "Ola Pihl"}, person.value("Name Nia Orr"))
    await person.value("Email").get_by_label("Sensitive").check()
    await person.press("Prove it")
    await person.sees("Proven, and ready to publish")

    assert records(shop, "Nia Orr", "Ola Pihl") == [("Nia Orr", "nia@example.test", "")]
    for path in (f"teachings/{run}", f"teachings/{run}/yaml", f"runs/{run}/events", "audit"):
        assert "nia@example.test" not in console.admin.get(f"/api/{path}").text, path


@pytest.mark.long
async def test_a_wrong_password_and_a_faulty_file_are_explained_on_the_page(person, shop):
    login = {"User name": "admin", "Password variable": "WRONG_PASSWORD"}
    await person.fill_in({"Address": f"{shop.url}/admin/login/", "App name": "locked", **login})
    await person.press("Add the app")
    await person.sees("did not accept the user name and password")
    text = f"schema_version: 1\napp: x\nbase_url: http://x.test\n'{MARKUP}': 1\n"
    file = {"name": "x.yaml", "mimeType": "text/yaml", "buffer": text.encode()}
    await person.page.get_by_label("A capability or an app profile").set_input_files(file)
    await person.press("Publish the file")
    await person.sees("x.yaml:4:")
    await person.checks_page("teach-faults")

    await person.fill_in({"Password variable": "DJANGO_PASSWORD"})
    await person.press("Add the app")
    await expect(person.page.get_by_role("link", name="Teach a task in locked")).to_be_visible()


@pytest.mark.long
async def test_an_order_with_lines_is_taught_with_its_refusal_and_runs_with_any_number_of_lines(
    person, console, shop
):
    publish_app(console, shop, "orders", {"id": "w", "when": {"commit": True}, "effect": "allow"})
    page, form = person.page, f"{shop.url}/admin/shop/order/add/"
    await person.start("orders", "add-order", "Add an order", "/admin/shop/order/add/")
    await page.get_by_text("It fills in the lines of a grid").click()
    await person.fill_in({"Sample lines": "Product;Quantity;Price\nBolt;20;1.25\nWasher;35;0.15"})
    await person.press("Start")

    for field, text in {"reference": "R-100", "customer": "2", "due": "2026-03-04"}.items():
        await person.type(form, f"#id_{field}", text)
    await person.click(form, "#id_shipping")
    await person.press("Courier")
    await expect(person.steps).to_have_count(4)
    for at, line in enumerate((("Bolt", "20", "1.25"), ("Washer", "35", "0.15"))):
        await person.click(form, ".add-row a")
        await person.twin.click(".add-row a")
        await expect(person.steps).to_have_count(5 + 4 * at)
        for field, text in zip(("product", "quantity", "price"), line, strict=True):
            await person.type(form, f"#id_lines-{at}-{field}", text)
        await expect(person.steps).to_have_count(8 + 4 * at)
    await person.checks_page("lines")
    await person.click(form, SAVE)
    await person.press("Approve the write")
    await expect(page.get_by_label("Words on the screen")).to_have_value("was added successfully")
    await person.press("The task is done")
    await person.fill_in({"Other value": "R-200"}, person.value("Reference R-100"))
    await page.get_by_text("Teach how the app says no").click()
    await person.fill_in({"Refused customer": "99999"})
    await person.press("Prove it")
    await person.sees("Send the value that the app should refuse?")
    await person.checks_page("refusing")
    await person.press("Approve the write")
    await person.sees("Customer refused")
    await person.checks_page("proven-lines")
    await person.press("Publish")
    await person.sees("Start a run")

    lines = [{"product": f"Nut {n}", "quantity": n, "price": f"{n}.50"} for n in (1, 2, 3)]
    order = {"customer": "1", "due": "2026-05-06", "shipping": "Pickup", "lines": lines}
    good = await run_of(console, "add-order", {**order, "reference": "R-300"})
    bad = await run_of(console, "add-order", {**order, "reference": "R-400", "customer": "88888"})
    assert (good.status, bad.status, bad.written) == ("success", "business_outcome", "none")
    assert [(each["reference"], each["shipping"]) for each in shop.orders()] == [
        ("R-100", "courier"),
        ("R-300", "pickup"),
    ]
    assert shop.orders()[1]["lines"] == lines


@pytest.mark.long
async def test_a_proof_that_is_tried_again_does_not_send_a_refused_value_again(
    person, console, site
):
    fields = "<label>Number <input name=n></label><label>Note <input name=t></label>"
    form = f"<form method=post action=/save>{fields}<button>Save</button></form>"
    refusal = Reply(f"<p class=form-error>That is not allowed.</p>{form}", 422)
    site.pages["/"] = form
    site.pages["/save"] = lambda r: refusal if "bad" in str(r.form) else "<h1>Order saved</h1>"
    console.fleet.client.publish(AppProfile(schema_version=1, app="notes", base_url=site.url))
    await person.start("notes", "add-note", "Add a note", "/")
    await person.press("Start")
    await person.type(f"{site.url}/", "[name=n]", "A-1")
    await person.type(f"{site.url}/", "[name=t]", "Urgent")
    await person.has_taken("Enter number", "Enter note")
    await person.click(f"{site.url}/", "button")
    await person.press("Approve the write")
    await expect(person.page.get_by_label("Words on the screen")).to_have_value("Order saved")
    await person.press("The task is done")
    await person.fill_in({"Other value": "B-2"}, person.value("Number A-1"))
    await person.page.get_by_text("Teach how the app says no").click()
    await person.fill_in({"Refused number": "bad-1", "Refused note": "bad note"})

    answered = set()

    async def answer_the_next_question(button):
        async with asyncio.timeout(PATIENCE_S):
            while True:
                shown = await person.page.locator("#question").inner_html()
                if ids := set(re.findall("[0-9a-f]{20}", shown)) - answered:
                    break
                await asyncio.sleep(0.05)
        answered.update(ids)
        await person.press(button)

    await person.press("Prove it")
    await answer_the_next_question("Approve the write")
    await answer_the_next_question("Don't do it")
    await person.sees("The step was held back")
    await person.press("Prove it")
    await answer_the_next_question("Approve the write")
    await asyncio.to_thread(eventually, lambda: len(site.saved) == 3)

    assert [(each["n"], each["t"]) for each in site.saved[1:]] == [
        ("bad-1", "Urgent"),
        ("B-2", "bad note"),
    ]
    await person.sees("Number refused")
    await person.sees("Note refused")
