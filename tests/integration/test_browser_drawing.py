"""A window that nobody watches is hidden or shrunk, and nothing else can tell."""

import asyncio
import base64
from contextlib import aclosing
from io import BytesIO

import pytest
from PIL import Image, ImageChops

from deskhand.capabilities.model.targets import Locator
from deskhand.surfaces.protocol import Act, Find, Mask, TextProbe
from support.shapes import form

FIELD = "<label>Name <input name=name></label>"


@pytest.fixture
async def undrawn(drive, site):
    """In its second attempt on plain pages."""
    site.pages["/"] = f"<p style='height:2000px'>Start</p>{form(FIELD)}"
    driver = await drive(site.url)
    await driver.goto()
    await driver.see("Start")
    await driver.begin()
    assert driver.surface.session.drawing.is_paused
    return driver


async def first_settled(driver, text):
    view = await driver.until([TextProbe(text)], [], lambda view: view.settled)
    return view.texts[0]


async def test_a_plain_form_is_filled_and_sent_without_being_drawn(undrawn, site):
    await undrawn.do("fill", "Ann", label="Name")
    await undrawn.do("click", role="button", name="Save")
    await undrawn.see("Saved")
    assert site.saved == [{"name": "Ann"}]


async def test_a_screenshot_of_an_undrawn_page_is_current_and_masked(undrawn, site):
    masked, bare = [], []
    for number in ("12345", "67890"):
        site.pages["/member"] = f"<tt>Member {number}</tt>"
        await undrawn.goto("/member")
        await undrawn.find(css="tt")
        bare.append((await undrawn.surface.capture(Mask())).png)
        masked.append((await undrawn.surface.capture(Mask((number,)))).png)
    assert masked[0] == masked[1] and len({*bare, masked[0]}) == 3


async def test_a_scripted_page_has_had_its_frames_and_never_saw_itself_hidden(undrawn, site):
    site.pages["/list"] = (
        "<p id=p></p><script>let seen = document.visibilityState + document.hidden;"
        "document.addEventListener('visibilitychange', () => seen += ' changed');"
        "requestAnimationFrame(() => p.textContent = `Filled: ${seen}.`)</script>"
    )
    await undrawn.goto("/list")
    assert await first_settled(undrawn, "Filled: visiblefalse.")
    await undrawn.begin()
    assert not undrawn.surface.session.drawing.is_paused


async def test_a_field_with_autofocus_gets_the_focus_and_the_keys(undrawn, site):
    site.pages["/scan"] = form("<label>Name <input name=name autofocus></label>")
    await undrawn.goto("/scan")
    view = await undrawn.surface.look([], [Find((Locator(css="input:focus"),))])
    assert view.found[0].matches[0]
    await undrawn.surface.act(Act("type", text="Ann\n"))
    await undrawn.see("Saved")
    assert site.saved == [{"name": "Ann"}]


async def test_a_reconcile_is_drawn_from_its_start(undrawn):
    await undrawn.see("Start")
    await undrawn.surface.begin(undrawn.gate, fresh=True)
    assert not undrawn.surface.session.drawing.is_paused


@pytest.fixture
async def shrunk(drive, site):
    """In its second attempt on pages with scripts."""
    site.pages["/"] = "Start<script></script>"
    driver = await drive(site.url)
    await driver.goto()
    await driver.see("Start")
    await driver.begin()
    assert is_shrunk(driver) and not driver.surface.session.drawing.is_paused
    return driver


def is_shrunk(driver):
    session = driver.surface.session
    return session.drawing.has_shrunk(session.windows[0])


async def picture_of(driver):
    return Image.open(BytesIO((await driver.surface.capture(Mask())).png)).convert("RGB")


async def test_a_page_in_a_shrunk_window_keeps_its_size_its_frames_and_its_observers(shrunk, site):
    site.pages["/far"] = (
        "<p id=p></p><button id=b style='position:absolute;left:1100px;top:700px'>Far</button>"
        "<script>let resized = 0; onresize = () => resized++;"
        "new IntersectionObserver(([e]) => p.textContent = `In view: ${e.isIntersecting}.`)"
        ".observe(b); b.onclick = () => requestAnimationFrame(() => requestAnimationFrame(() =>"
        "p.textContent = [innerWidth, innerHeight, visualViewport.width, resized] + '.'))</script>"
    )
    await shrunk.goto("/far")
    await shrunk.see("In view: true.")
    await shrunk.surface.capture(Mask())
    await shrunk.click("Far")
    await shrunk.see("1280,800,1280,0.")
    assert is_shrunk(shrunk)


CORNER = "position:fixed;right:9px;bottom:9px;width:40px;height:40px;background:red"
PICTURED = {
    "small": "<body bgcolor=silver><table width=300 border=1><td>Total<td>12.50</table>",
    "generated": f"<style>b::after{{content:'';{CORNER}}}</style><b>Total</b>",
    "closed": (
        "<span id=s></span><script>s.attachShadow({mode: 'closed'}).innerHTML ="
        f"'<i style=\"{CORNER}\"></i>'</script>"
    ),
    "moved": "<b style='display:inline-block;transform:translate(900px,600px)'>Total</b>",
    "box-shadow": "<b style='box-shadow:600px 400px 0 30px red'>Total</b>",
    "text-shadow": "<b style='text-shadow:600px 400px red'>Total</b>",
    "filter": "<b style='filter:drop-shadow(600px 400px red)'>Total</b>",
    "gradient": "<body style='background:linear-gradient(red 50%,blue 0) fixed'><b>Total</b>",
    "body": "<html style='background:gray'><body style='background:white;height:500px'><b>Sum</b>",
    "long": "<p style='height:3000px'></p><b id=b>Total</b><script>b.scrollIntoView()</script>",
}


async def test_a_shrunk_window_gives_the_screenshots_that_a_whole_one_does(shrunk, site):
    async def pictures():
        taken = {}
        for name, page in PICTURED.items():
            site.pages[f"/{name}"] = page
            await shrunk.goto(f"/{name}")
            await shrunk.until([], [], lambda view: view.settled)
            taken[name] = await picture_of(shrunk)
        return taken

    small = await pictures()
    assert is_shrunk(shrunk)
    shrunk.surface.session.drawing.resume()
    for name, whole in (await pictures()).items():
        assert small[name].size == whole.size == (1280, 800), name
        assert len(whole.getcolors()) > 1, name
        # Each picture has a palette of its own, so a letter's edge may differ by a shade.
        assert ImageChops.difference(small[name], whole).convert("L").getextrema()[1] < 88, name


async def test_a_person_who_starts_to_watch_during_a_screenshot_sees_the_whole_window(shrunk):
    await shrunk.see("Start")
    session = shrunk.surface.session
    connection, send = session.root.connection, session.root.connection.send

    def resume_once_sent(channel, method, params):
        reply = send(channel, method, params)
        if method == "Page.captureScreenshot":
            session.drawing.resume()
        return reply

    connection.send = resume_once_sent
    try:
        await shrunk.surface.capture(Mask())
    finally:
        del connection.send
    async with asyncio.timeout(30), aclosing(shrunk.surface.frames()) as frames:
        async for frame in frames:
            if Image.open(BytesIO(base64.b64decode(frame.jpeg))).size == (1280, 800):
                break
    assert not is_shrunk(shrunk)


async def test_a_frame_from_another_site_gets_its_click_in_a_window_that_was_shrunk(drive, site):
    other = site.url.replace("127.0.0.1", "localhost")
    site.pages["/"] = "Start<script></script>"
    site.pages["/inner"] = form(FIELD)
    site.pages["/outer"] = f"<iframe src='{other}/inner' style='margin:500px 0 0 800px'></iframe>"
    driver = await drive(site.url, policy={"origins": [other]})
    await driver.goto()
    await driver.see("Start")
    await driver.begin("/outer")
    assert is_shrunk(driver)
    await driver.do("fill", "Ann", label="Name")
    await driver.do("click", role="button", name="Save")
    await driver.see("Saved")
    assert site.saved == [{"name": "Ann"}]


@pytest.mark.parametrize("script", ["", "resizeTo(300, 200)"])
async def test_a_pop_up_of_a_shrunk_window_has_the_profiles_size(shrunk, site, script):
    site.pages["/open"] = "<button onclick=\"open('/pick', '', 'width=400,height=300')\">Pick"
    site.pages["/pick"] = (
        "<button id=b>Measure</button><script>b.onclick = () =>"
        f"b.textContent = `${{innerWidth}} by ${{innerHeight}}`; {script}</script>"
    )
    await shrunk.goto("/open")
    await shrunk.click("Pick")
    await shrunk.see("Measure")
    await shrunk.until([], [], lambda view: view.settled)
    await shrunk.click("Measure")
    await shrunk.see("1280 by 800")
    assert (await picture_of(shrunk)).size == (1280, 800)
