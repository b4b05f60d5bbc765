"""A window is not drawn while its pages are plain, and nothing else can tell."""

import pytest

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
