"""Captures, video, the live view, and files."""

import asyncio
import base64
import contextlib
import struct

import pytest

from deskhand.capabilities.model.targets import Locator
from deskhand.capabilities.runs.live_view import OperatorInput
from deskhand.capabilities.runs.result import Fault
from deskhand.capabilities.values.convert import MAX_FILE_BYTES
from deskhand.surfaces.protocol import File, Find, Mask
from support.driving import PATIENCE_S, eventually
from support.shapes import NAME, form
from support.site import Reply, redirect


def telling(number, other_url):
    """In a monospace font, so that only the digits themselves tell two such pages apart."""
    return {
        "/": f"<style>*{{font:20px monospace;caret-color:transparent}}</style>Public {number}"
        f"<p><b>{number[:2]}</b> {number[2:]}<p><input value=x{number[::-1]}>"
        f"<textarea>{number[::-1]}</textarea><select><option>{number[::-1]}</select>"
        f"<input type=button value={number}><p id=found>{number[::-1]}</p>"
        f"<div contenteditable>{number[::-1]}</div>"
        f"<x-a><template shadowrootmode=open>{number}</template></x-a>"
        f"<svg height=30><text y=20>{number}</text></svg>"
        f"<iframe src=/in></iframe><iframe src={other_url}/in></iframe>{form('')}",
        "/in": f"<tt>{number}</tt><input value={number[::-1]}>",
    }


@pytest.mark.parametrize("navigating", [False, True])
async def test_a_capture_does_not_depend_on_what_it_masks(navigating, drive, site, other_site):
    driver = await drive(site.url, policy={"origins": [other_site.url]})
    masked, bare = [], []
    for number in ("12345", "67890"):
        site.pages = other_site.pages = {**telling(number, other_site.url), "/save": site.never}
        await driver.begin()
        await driver.until([], [], lambda view: view.settled)
        if navigating:
            await driver.do("click", role="button", name="Save")
            await eventually(lambda: driver.surface.session.window.main.navigation.loader)
        shot = await driver.surface.capture(Mask((number,), (Find((Locator(css="#found"),)),)))
        assert "Public" in shot.text and number[::-1] not in shot.text
        masked.append(shot.png)
        bare.append((await driver.surface.capture(Mask())).png)
    assert masked[0] == masked[1]
    assert bare[0] != bare[1]


async def test_a_capture_leaves_the_page_as_it_was(drive, site):
    site.pages["/"] = Reply(
        form(f"12345 {NAME}<input type=hidden name=changes id=c value=0>")
        + "<script nonce=n>let changes=0;new MutationObserver(()=>changes++).observe(document,"
        "{subtree:true,childList:true,attributes:true,characterData:true});addEventListener('load',"
        "()=>changes=0);document.forms[0].onsubmit=()=>{c.value=changes+document.getAnimations()"
        ".length+document.adoptedStyleSheets.length+CSS.highlights.size}</script>",
        headers={"Content-Security-Policy": "default-src 'nonce-n'"},
    )
    driver = await drive(site.url)
    await driver.goto()
    await driver.do("fill", "Ann", label="Name")
    hidden = await driver.surface.capture(Mask(("12345",)))
    assert hidden.png != (await driver.surface.capture(Mask())).png
    await driver.do("click", role="button", name="Save")
    await driver.see("Saved")
    assert site.saved == [{"name": "Ann", "changes": "0"}]


async def test_a_video_holds_the_sessions_pictures(drive, site, tmp_path):
    driver = await drive(site.url, video_dir=tmp_path / "video")
    await driver.goto("/save")
    async with watching(driver) as viewer:
        await viewer.until(lambda frame: frame.jpeg)
    await driver.surface.close()
    (path,) = (tmp_path / "video").iterdir()
    data = path.read_bytes()
    assert struct.unpack("<4sI4s", data[:12]) == (b"RIFF", len(data) - 8, b"AVI ")
    assert data[data.index(b"movi") + 12 :].startswith(b"\xff\xd8")


class Viewer:
    def __init__(self, driver, frames):
        self._driver, self._frames = driver, frames

    async def until(self, holds):
        async with asyncio.timeout(PATIENCE_S):
            while not holds(frame := await anext(self._frames)):
                pass
        return frame

    async def send(self, kind, **fields):
        await self._driver.surface.apply(OperatorInput(epoch=1, type=kind, **fields))

    async def click(self, **locator):
        x, y, width, height = (await self._driver.find(**locator)).box
        await self.send("click", x=x + width / 2, y=y + height / 2)


@contextlib.asynccontextmanager
async def watching(driver):
    async with contextlib.aclosing(driver.surface.frames()) as frames:
        yield Viewer(driver, frames)


async def test_a_scripted_operator_gets_through_what_a_picture_leaves_out(drive, site):
    site.pages |= {
        "/": "<title>Start</title><a href=/pop target=_blank>More</a>",
        "/pop": "<iframe src=/form width=600></iframe>",
        "/form": form(
            f"{NAME} Kind <select name=kind><option>A<option>B</select><input type=hidden "
            "name=why id=w>",
            "onsubmit=\"w.value=prompt('Why?')\"",
        ),
    }
    driver = await drive(site.url)
    driver.gate.answer = None
    await driver.goto()
    async with watching(driver) as viewer:
        first = await viewer.until(lambda _: True)
        assert base64.b64decode(first.jpeg).startswith(b"\xff\xd8")
        assert (first.width, first.height, first.title) == (1280, 800, "Start")
        await viewer.click(text="More")
        await viewer.until(lambda frame: frame.url.endswith("/pop") and frame.jpeg != first.jpeg)
        await viewer.click(label="Name")
        await viewer.send("text", text="wrong")
        await viewer.send("key", key="Control+a")
        await viewer.send("text", text="Zoë Lee")
        await viewer.send("key", key="Backspace")
        await viewer.send("key", key="Dead")
        await viewer.send("text", text="a")
        await viewer.click(label="Kind")
        choices = (await viewer.until(lambda frame: frame.choices)).choices
        assert [(c.label, c.selected) for c in choices] == [("A", True), ("B", False)]
        await viewer.send("choose", index=1)
        await viewer.click(role="button", name="Save")
        assert (await viewer.until(lambda frame: frame.dialog)).dialog.text == "Why?"
        await viewer.send("dialog", accept=True, text="late")
        await driver.see("Saved")
    assert site.saved == [{"name": "Zoë Lea", "kind": "B", "why": "late"}]


async def test_a_scripted_operator_drags_and_scrolls(drive, site):
    site.pages["/"] = (
        "<body style=margin:0;height:3000px><input type=range value=0 style=width:200px "
        "onchange=\"out.append('slid '+value)\"><p id=out style=position:fixed></p>"
        "<script>onscrollend=()=>out.append(' scrolled '+scrollY)</script>"
    )
    driver = await drive(site.url)
    await driver.goto()
    async with watching(driver) as viewer:
        await viewer.until(lambda _: True)
        for kind, x in (("down", 8), ("move", 100), ("move", 300), ("up", 300)):
            await viewer.send(kind, x=x, y=10)
        await viewer.send("wheel", x=400, y=300, dy=240)
        await driver.see("slid 100 scrolled 240")


UPLOADS = {
    "a plain field": "<label>Scan <input type=file name=file></label>",
    "a hidden field behind its label": "<label>Scan <input type=file name=file hidden></label>",
    "a button that opens the chooser": "<input type=file name=file id=f hidden>"
    "<input type=button aria-label=Scan onclick=f.click()>",
}


@pytest.mark.parametrize("shape", UPLOADS)
async def test_an_upload_arrives_whole(shape, drive, site):
    site.pages["/"] = form(UPLOADS[shape], "enctype=multipart/form-data")
    driver = await drive(site.url)
    await driver.goto()
    await driver.do("upload", file=File("März.bin", bytes(range(256))), label="Scan")
    await driver.do("click", role="button", name="Save")
    await driver.see("Saved")
    assert site.received()[0].files == {"file": ("März.bin", bytes(range(256)))}


DOWNLOADS = {
    "link": ("<a href=/file>Get</a>", "report.csv"),
    "form post": ("<form method=post action=/bounce><button>Get</button></form>", "report.csv"),
    "script": ("<a onclick=\"setTimeout(()=>location='/file',50)\">Get</a>", "report.csv"),
    "waiting page": ("<a href=/wait target=_blank>Get</a>", "report.csv"),
    "PDF in a tab": ("<a href=/shown.pdf target=_blank>Get</a>", "shown.pdf"),
    "text that a browser would show": ("<a href=/shown.txt>Get</a>", "shown.txt"),
    "made by script": (
        "<a download=made.csv "
        "onclick=\"href=window.URL.createObjectURL(new Blob(['a,b']))\" href=#>Get</a>",
        "made.csv",
    ),
    "a name with folders": ("<a href=/climb>Get</a>", "x.csv"),
}


@pytest.mark.parametrize("guarded", [False, True])
async def test_each_kind_of_download_is_received(guarded, drive, site):
    def attachment(name):
        return Reply("a,b", headers={"Content-Disposition": f'attachment; filename="{name}"'})

    site.pages |= {
        "/file": attachment("report.csv"),
        "/climb": attachment("../../x.csv"),
        "/bounce": redirect("/file"),
        "/wait": "<meta http-equiv=refresh content='0;/file'>Wait",
        "/shown.pdf": Reply("a,b", headers={"Content-Type": "application/pdf"}),
        "/shown.txt": Reply("a,b", headers={"Content-Type": "text/plain"}),
    }
    driver = await drive(site.url)
    for shape, (control, name) in DOWNLOADS.items():
        site.pages["/"] = f"Reports {control}"
        await driver.begin()
        driver.gate.tracking = guarded
        file = (await driver.do("download", text="Get")).file
        assert file.name.endswith(name) and "/" not in file.name and file.data == b"a,b", shape
        await driver.see("Reports")


async def test_a_download_that_is_too_large_or_cut_short_is_refused(drive, site):
    def promising(size):
        headers = {"Content-Type": "application/zip", "Content-Length": size, "Connection": "close"}
        return Reply(b"x" * 4096, headers=headers)

    site.pages |= {
        "/": "<a href=/large>Large</a> <a href=/cut>Cut</a>",
        "/large": promising(MAX_FILE_BYTES + 1),
        "/cut": promising(9000),
    }
    driver = await drive(site.url)
    await driver.goto()
    for link, code in (("Large", "limit_exceeded"), ("Cut", "app_unreachable")):
        with pytest.raises(Fault) as caught:
            await driver.do("download", text=link)
        assert caught.value.code == code
