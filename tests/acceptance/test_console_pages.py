"""A scripted operator uses the console's pages in a real second browser."""

import asyncio
import time

import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from deskhand.capabilities.loading.load import load_capability
from deskhand.capabilities.model.capability import Capability, Interruption
from support.apps.credit_union import CreditUnion
from support.console import Caller, own_console
from support.counter import BUTTON, DISMISS, FORM, NAME, SAVE, Counter
from support.site import DROP
from support.waiting import PATIENCE_S, eventually

MARKUP = "<img src=x onerror=alert(1)></td>\"'&amp;"
ASK = {"id": "ask", "when": {"commit": True}, "effect": "require_approval", "reason": MARKUP}
expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with own_console(tmp_path_factory.mktemp("pages"), flower_url="http://127.0.0.1:1") as console:
        password = CreditUnion().password
        console.fleet.start_worker(env={"CU_PASSWORD": password, "LEDGER_PASSWORD": password})
        console.fleet.start_keeper()
        yield console


@pytest.fixture
def client(console):
    return console.fleet.client


@pytest.fixture
async def page(second_browser):
    """Fails its test on a script error, a breach of the content security policy or an alert."""
    context = await second_browser.new_context(viewport={"width": 1280, "height": 1000})
    context.set_default_timeout(PATIENCE_S * 1000)
    page, faults = await context.new_page(), []

    async def on_dialog(dialog):
        faults.extend([dialog.message] if dialog.type == "alert" else [])
        await dialog.accept()

    page.on("dialog", on_dialog)
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield page
    await context.close()
    assert faults == []


async def sign_in(page, user, path):
    await page.goto(user.url + path)
    await page.get_by_label("Token").fill(user.token)
    await press(page, "Sign in")
    await expect(page.get_by_role("button", name="Sign out")).to_be_visible()


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()


async def take_control(page):
    await press(page, "Take control")
    await expect(page.locator("#live-keys")).to_be_focused()


async def until(condition):
    await asyncio.to_thread(eventually, condition)


async def give_back(page, name):
    """Returns when the accepted try began. A page that is still loading gets a refusal first."""
    for _ in range(10):
        began = time.time()
        async with page.expect_response(f"**/{name.lower()}") as reply:
            await press(page, name)
        if (await reply.value).ok:
            return began
    raise AssertionError(await page.locator("#live-refusal").inner_text())


async def click_on_screen(page, x, y):
    """At a point of the run's own page, however large its picture is drawn."""
    screen = page.locator("#live-screen")
    await screen.evaluate("image => image.decode().catch(() => {})")
    scale = (await screen.bounding_box())["width"] / 1280
    await screen.click(position={"x": x * scale, "y": y * scale})


async def place_of_dismiss(browser):
    """Found on a twin of the app, so that the app under test sees no other visitor."""
    with CreditUnion("notice") as twin:
        page = await browser.new_page(viewport={"width": 1280, "height": 800})
        await page.goto(f"{twin.url}/members")
        await page.fill("[type=password]", twin.password)
        await press(page, "Sign in")
        await page.fill("[name=member]", "12345")
        await press(page, "Search")
        box = await page.get_by_role("button", name="Dismiss").bounding_box()
        await page.close()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


async def test_a_scripted_operator_dismisses_a_notice_on_a_headless_worker_and_resumes(
    console, client, credit_union, page, second_browser
):
    capability = load_capability(credit_union.capability("open-savings-subaccount"))
    notice = Interruption(when=[{"text": "System Notice"}], handoff="Read the notice.")
    client.publish(capability.model_copy(update={"interruptions": {"notice": notice}}))
    client.publish(credit_union.profile())
    credit_union.fault("notice")
    run = client.submit(capability.id, {"member_id": "12345", "deposit": "250"})
    dismiss, operator = await place_of_dismiss(second_browser), console.user("operator")

    await sign_in(page, operator, "/")
    await page.locator(f"#ask-{run.id}").get_by_role("link", name="Open the screen").click()
    await expect(page.locator("#live-screen")).to_be_visible()
    early = await page.evaluate(
        """async ([path, epoch]) => (await import("/static/api.js"))
             .call(path, {epoch}).then(() => "accepted", (refusal) => refusal.message)""",
        [f"/api/runs/{run.id}/resume", run.info().epoch],
    )
    assert "claim" in early.lower()

    claimed_at = time.time()
    await take_control(page)
    await press(page, "Resume")
    await expect(page.get_by_role("alert")).to_contain_text("The interruption is still there")
    assert run.info().holder == operator.name

    await click_on_screen(page, *dismiss)
    await until(lambda: len(credit_union.requests("POST", "/members/search")) == 2)
    resumed_at = await give_back(page, "Resume")
    await expect(page.locator("#status")).to_have_text("Success")

    assert run.result().outputs["reviewed_deposit"] == "250.00"
    assert credit_union.logins() == 1
    while_held = [r for r in credit_union.requests() if claimed_at < r["time"] < resumed_at]
    assert [(r["path"], r["form"].get("seen")) for r in while_held] == [
        ("/members/search", "notice")
    ]
    kinds = [event.kind for event in run.events()]
    assert "step_done" not in kinds[kinds.index("claimed") : kinds.index("resumed")]
    assert "12345" not in await page.content()


async def test_keys_paste_wheel_selects_dialogs_and_windows_work_in_the_live_view(
    console, client, site, page
):
    app = Counter(site, client, commit=False)
    site.pages["/popup"] = (
        '<body style="height: 100vh" onclick="window.close()"><img src="/drawn" alt="">'
    )
    site.pages["/"] = FORM.format(
        save=f"""{BUTTON}
        <select class="at" style="top: 315px" name="size">
          <option>Small<option disabled>Sold out<option>&lt;b&gt;Large</select>
        <input type="hidden" name="answer">
        <button type="button" class="at" style="top: 415px"
          onclick="form.answer.value = prompt('&lt;i&gt;Why?', 'no idea')">Ask</button>
        <button type="button" class="at" style="top: 515px"
          onclick="window.open('/popup')">More</button>
        <p style="height: 3000px"></p>
        <script>onscroll = () => scrollY === 100 && fetch("/scrolled")</script>"""
    )
    run, title = app.parked(), page.locator("#live-address")
    await page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    await sign_in(page, console.user("operator"), f"/runs/{run.id}")
    await take_control(page)

    await click_on_screen(page, **DISMISS)
    await click_on_screen(page, **NAME)
    await page.keyboard.press("Control+a")
    await page.keyboard.type("Zoë + cox")
    await page.keyboard.press("Backspace")
    await page.evaluate("navigator.clipboard.writeText(' 日本')")
    await page.keyboard.press("ControlOrMeta+v")

    await click_on_screen(page, 60, 330)
    await expect(page.get_by_role("button", name="Sold out")).to_be_disabled()
    await press(page, "<b>Large")
    await expect(page.locator("#live-choices")).to_be_hidden()

    await click_on_screen(page, 60, 430)
    await expect(page.locator("#live-dialog-text")).to_have_text("<i>Why?")
    await expect(page.get_by_label("Your answer")).to_have_value("no idea")
    await page.get_by_label("Your answer").fill("because")
    await press(page, "OK")
    await expect(page.locator("#live-dialog")).to_be_hidden()

    await click_on_screen(page, 60, 530)
    await expect(title).to_contain_text("/popup")
    await until(lambda: site.received("/drawn"))
    await click_on_screen(page, 60, 60)
    await expect(title).not_to_contain_text("/popup")

    await page.mouse.wheel(0, 100)
    await until(lambda: site.received("/scrolled"))
    await page.keyboard.press("Shift+Escape")
    await expect(page.get_by_role("button", name="Resume")).to_be_focused()
    await click_on_screen(page, SAVE["x"], SAVE["y"] - 100)
    await expect(title).to_contain_text("/save")
    await give_back(page, "Verify")
    await expect(page.locator("#status")).to_have_text("Success")
    assert site.saved == [{"name": "Zoë + co 日本", "size": "<b>Large", "answer": "because"}]


async def test_the_forms_start_a_run_with_a_list_and_a_file_and_a_batch_from_a_sheet(
    console, client, ledger, page
):
    client.publish(ledger.capability("post-invoice"))
    client.publish(ledger.profile())
    await sign_in(page, console.user("submitter"), "/capabilities/post-invoice")
    form = page.get_by_role("form", name="Start a run")
    vendor = ledger.inputs("F-1")["vendor"]
    for label, text in {"Vendor": vendor, "Number": "F-1", "Date": "2026-04-03"}.items():
        await form.get_by_label(label).fill(text)
    await press(page, "Add an item")
    await press(page, "Add an item")
    await form.get_by_role("button", name="Remove").nth(1).click()
    for index, line in enumerate([("Bolts", "2", "1.10"), ("Nuts", "0", "0.05")]):
        for label, text in zip(("Description", "Qty", "Price"), line, strict=True):
            await form.get_by_label(label).nth(index).fill(text)
    scan = {"name": "scan.pdf", "mimeType": "application/pdf", "buffer": b"%PDF\xff"}
    await form.get_by_label("Attachment").set_input_files(scan)
    await press(page, "Start the run")
    await expect(form.get_by_role("alert")).to_contain_text('item 2, field "qty"')
    await form.get_by_label("Qty").nth(1).fill("3")
    await form.get_by_role("button", name="Start the run").dblclick()
    await expect(page.locator("#status")).to_have_text("Success")
    await expect(page.get_by_role("region", name="Outputs")).to_contain_text("2.35")
    assert len(client.broker.lists.runs(capability="post-invoice").items) == 1
    assert [row["attachment_name"] for row in ledger.invoices()] == ["scan.pdf"]

    await page.goto(f"{console.url}/capabilities/post-invoice")
    form = page.get_by_role("form", name="Start a batch")
    await form.get_by_label("Spreadsheet").set_input_files(ledger.folder / "invoices.csv")
    for box in await form.get_by_label("Number", exact=True).all():
        await box.check()
    await press(page, "Check the rows")
    await expect(form.get_by_role("alert")).to_contain_text("Runs ready to be queued")
    assert len(ledger.invoices()) == 1
    await press(page, "Start the batch")
    await expect(page.locator("h1 + .badge")).to_have_text("Finished")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Download CSV").click()
    results = (await (await download.value).path()).read_text()
    assert results.count("success") >= len(ledger.invoices()) - 1 > 0


async def test_an_approver_sees_the_values_and_a_viewer_sees_no_sensitive_one(
    console, client, site, page
):
    app = Counter(site, client, rules=[ASK | {"roles": ["supervisor"]}])
    secret = client.broker.registry.capability(app.id).model_dump(exclude_defaults=True)
    hidden = {"sensitive": True}
    secret |= {"version": 2, "inputs": {"name": hidden}, "outputs": {"ref": hidden}}
    client.publish(Capability.model_validate(secret))
    owner, viewer, approver = map(console.user, ("submitter", "viewer", "supervisor"))
    run = app.parked("Marta Quill", "waiting_approval", by=owner.name)
    assert viewer.act(run.id, "reveal").status_code == 403

    await sign_in(page, approver, f"/runs/{run.id}")
    await expect(page.get_by_alt_text("just before the write")).to_have_js_property(
        "naturalWidth", 1280
    )
    assert "Marta" not in await page.content()
    await page.get_by_label("Reason").fill("Checked")
    await press(page, "Reveal hidden values")
    async with page.expect_response(page.url):  # a refresh keeps both
        await expect(page.get_by_text("Marta Quill")).to_be_visible()
    await expect(page.get_by_label("Reason")).to_have_value("Checked")
    await press(page, "Approve")
    await expect(page.locator("#status")).to_have_text("Success")
    assert site.saved == [{"name": "Marta Quill"}]

    path = f"/api/runs/{run.id}"
    assert owner.get(path).json()["outputs"] == console.admin.get(path).json()["outputs"]
    assert owner.get(path).json()["outputs"] == {"ref": "R-7"}
    for user in (viewer, approver):
        for address in (path, f"{path}/events", "/api/runs", f"/runs/{run.id}", "/runs"):
            text = user.get(f"{address}?capability={app.id}").raise_for_status().text
            assert "Marta" not in text and "R-7" not in text
        assert user.get(f"{path}/evidence/result.json").status_code == 403
    revealed = [e for e in client.broker.lists.audit().items if e.action == "revealed"]
    assert [(entry.by, entry.subject) for entry in revealed] == [(approver.name, run.id)]


async def test_every_page_passes_axe_fits_a_phone_and_keeps_markup_as_text(
    console, client, site, page
):
    async def check(marked=False):
        assert await page.locator("img[src=x]").count() == 0
        assert not marked or MARKUP in await page.locator("main").inner_text(), page.url
        found = (await Axe().run(page)).response["violations"]
        assert [v for v in found if v["impact"] in ("serious", "critical")] == [], page.url
        await page.set_viewport_size({"width": 360, "height": 700})
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360, page.url
        await page.set_viewport_size({"width": 1280, "height": 1000})

    app = Counter(site, client, reconcile=False)
    escaped = MARKUP.replace("&", "&amp;").replace("<", "&lt;")
    site.pages["/save"] = f'Saved <p id="ref">{escaped}</p>'
    done = app.submit(MARKUP, key=MARKUP, tags=[MARKUP])
    batch = client.batch(app.id, [{"name": "A"}], name=MARKUP)
    assert done.wait(PATIENCE_S).outputs == {"ref": MARKUP}
    batch.wait(PATIENCE_S)
    site.pages["/save"] = DROP
    doubt = app.parked(MARKUP, "in_doubt")
    handoff = app.parked(f"stop {MARKUP}")
    approval = Counter(site, client, rules=[ASK]).parked(MARKUP, "waiting_approval")
    client.broker.lists.record("noted", MARKUP, MARKUP, MARKUP)
    console.user("viewer")

    await page.goto(console.url)
    await check()
    await sign_in(page, console.admin, "/")
    links = await page.locator("#navigation a").evaluate_all("all => all.map(a => a.pathname)")
    marked = ["/", "/batches", "/audit", f"/batches/{batch.id}"]
    marked += [f"/runs/{run.id}" for run in (done, approval, doubt, handoff)]
    for path in dict.fromkeys([*links, f"/capabilities/{app.id}", "/runs/none", *marked]):
        await page.goto(console.url + path)
        await check(path in marked)
    await page.emulate_media(color_scheme="dark")
    await take_control(page)
    await check()

    await page.goto(f"{console.url}/runs/{doubt.id}")
    await page.get_by_label("Ref").fill("R-9")
    await press(page, "It is there")
    await until(lambda: doubt.result().status != "in_doubt")
    assert (doubt.result().written, doubt.result().outputs) == ("all", {"ref": "R-9"})


async def test_an_answer_from_a_page_that_shows_an_earlier_doubt_sends_nothing(
    console, client, site, page
):
    app = Counter(site, client, reconcile=False)
    site.pages["/save"] = DROP
    run = app.parked("Ada", "in_doubt")
    await sign_in(page, console.user("operator"), f"/runs/{run.id}")
    await page.route(f"{console.url}/runs/{run.id}", lambda route: route.abort())  # no refresh
    run.resolve(False, by="ann")
    assert (await asyncio.to_thread(run.wait, PATIENCE_S)).status == "in_doubt"

    await press(page, "It is not there: run again")
    await expect(page.get_by_text("Look in the app again")).to_be_visible()
    assert (run.result().status, len(site.saved)) == ("in_doubt", 2)
    await page.unroute_all()
    await expect(page.get_by_text("Only a look made since then counts")).to_be_visible()


async def test_an_admin_adds_a_user_on_the_page_and_revoking_signs_them_out(console, page):
    await sign_in(page, console.admin, "/settings")
    await page.get_by_label("Name", exact=True).fill("night shift")
    await page.get_by_label("Roles").fill("viewer, supervisor")
    await press(page, "Add the user")
    token = await page.get_by_role("alert").locator("code").inner_text()
    await expect(page.get_by_role("row", name="night shift")).to_contain_text("viewer, supervisor")

    await press(page, "Sign out")
    await page.wait_for_url("**/sign-in")
    with Caller(console.url, token) as user:
        await sign_in(page, user, "/runs")
    console.admin.delete("/api/users/night shift").raise_for_status()
    await expect(page.get_by_label("Token")).to_be_visible()
