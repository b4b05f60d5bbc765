"""A warm session forgets all but its login, and the browser lives and dies with its owner."""

import asyncio
import contextlib
import os
import signal
import sys
from http.cookies import SimpleCookie
from pathlib import Path

import psutil
import pytest

from deskhand.capabilities.errors import UsageError
from deskhand.capabilities.runs.result import Fault
from deskhand.surfaces.browser.chromium import Browser, find_chromium
from support.driving import PATIENCE_S, Driver, eventually
from support.shapes import NAME, form
from support.site import Reply

STATE = """<p id=state></p><script>indexedDB.databases().then(found => state.textContent =
  `state ${JSON.stringify([{...localStorage}, {...sessionStorage}, name, found.length])}`)
</script>"""
LEAVINGS = {
    "storage": "localStorage.draft=sessionStorage.draft=localStorage.kept=1;name='left'",
    "database": "indexedDB.open('drafts').onsuccess=()=>state.textContent='opened'",
    "window": "window.open('/save')",
    "parting words": "onpagehide=()=>localStorage.draft=sessionStorage.draft=1",
    "parting listeners": "for(const type of ['unload','visibilitychange'])"
    "addEventListener(type,()=>localStorage.draft=name=1,true)",
    "a listener that stays": "addEventListener('pagehide',()=>localStorage.draft=1);"
    "window.removeEventListener=()=>{}",
    "leave-page dialog": "onbeforeunload=()=>'Stay'",
    "endless load": "setTimeout(()=>location='/never',50)",
}


@pytest.mark.parametrize("leaving", LEAVINGS)
async def test_what_a_run_left_does_not_reach_the_next(leaving, drive, site):
    site.pages |= {
        "/login": "<script>localStorage.kept='a';sessionStorage.token='b'</script>",
        "/": f'{STATE}{NAME}<button onclick="{LEAVINGS[leaving]}">Soil</button>',
        "/never": site.never,
    }
    driver = await drive(site.url)
    await driver.goto("/login")
    await driver.surface.keep_login()
    for _ in range(2):
        await driver.begin()
        await driver.see('state [{"kept":"a"},{"token":"b"},"",0]')
        assert (await driver.find(label="Name")).value == ""
        await driver.do("fill", "Ann", label="Name")
        await driver.click("Soil")
        if leaving == "database":
            await driver.see("opened")
        if leaving == "endless load":
            await eventually(lambda: driver.surface.session.window.main.navigation)
        else:
            await driver.until([], [], lambda view: view.settled)
    assert driver.gate.dialogs == []
    assert len(site.received("/login")) == 1


async def test_cookies_go_back_to_the_login_but_a_rotated_one_stays(drive, site):
    def setting(*cookies):
        return Reply("Done", headers={"Set-Cookie": list(cookies)})

    site.pages |= {
        "/login": setting("key=1; HttpOnly", "branch=north", "rows=10"),
        "/run": setting(
            "key=2; HttpOnly", "branch=south", "rows=; Max-Age=0", "basket=3; HttpOnly"
        ),
    }
    driver = await drive(site.url)
    await driver.goto("/login")
    await driver.surface.keep_login()
    await driver.goto("/run")
    await driver.begin("/save")
    sent = SimpleCookie(site.received()[0].headers["Cookie"])
    assert {name: c.value for name, c in sent.items()} == {
        "key": "2",
        "branch": "north",
        "rows": "10",
    }


async def test_sessions_share_no_cookie(drive, site):
    site.pages["/"] = Reply("", headers={"Set-Cookie": "who=ann"})
    await (await drive(site.url)).goto()
    await (await drive(site.url)).goto("/save")
    assert site.received()[0].headers["Cookie"] is None


async def test_a_clean_page_is_kept_warm(drive, site):
    site.pages["/"] = "<script>document.write('Ready')</script>"
    driver = await drive(site.url)
    await driver.goto()
    await driver.see("Ready")
    window = driver.surface.session.window
    await driver.begin()
    assert driver.surface.session.window is window


async def test_a_window_that_has_served_long_is_renewed_with_its_login(drive, site, monkeypatch):
    monkeypatch.setattr("deskhand.surfaces.browser.reset._RUNS_PER_WINDOW", 3)
    login = "<script>localStorage.kept='a';sessionStorage.token='b'</script>Signed in"
    site.pages |= {
        "/login": Reply(login, headers={"Set-Cookie": "sid=1"}),
        "/": f"{STATE}<script>document.write(document.cookie)</script>",
    }
    driver = await drive(site.url)
    await driver.goto("/login")
    await driver.see("Signed in")
    await driver.surface.keep_login()
    windows = [driver.surface.session.window]
    for _ in range(6):
        await driver.begin()
        await driver.see('state [{"kept":"a"},{"token":"b"},"",0]')
        await driver.see("sid=1")
        windows.append(driver.surface.session.window)
    assert [windows.index(window) for window in windows] == [0, 0, 0, 3, 3, 3, 6]


def family(pid):
    leader = psutil.Process(pid)
    return [leader, *leader.children(recursive=True)]


def running(processes):
    def lives(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if lives(process)]


async def test_a_killed_browser_is_a_lost_surface(site, monkeypatch):
    monkeypatch.setenv("APP_PASSWORD", "canary")
    site.pages["/"] = site.never
    browser = await Browser.launch()
    try:
        driver = await Driver.open(browser, site.url)
        assert await browser.responsive() and browser.memory_bytes() > 10 << 20
        processes = family(browser.pid)
        assert "APP_PASSWORD" not in processes[0].environ()
        assert not [c for p in processes for c in p.net_connections() if c.status == "LISTEN"]
        loading = asyncio.create_task(driver.goto())
        await eventually(lambda: site.requests)
        os.killpg(browser.pid, signal.SIGKILL)
        for call in (loading, driver.see("x"), Driver.open(browser, site.url)):
            with pytest.raises(Fault) as caught:
                await call
            assert caught.value.code == "surface_lost"
        assert not browser.alive and not await browser.responsive()
        await driver.surface.close()
    finally:
        await browser.close()


async def test_a_crashed_page_loses_only_its_own_session(drive, site):
    crashing, other = await drive(site.url), await drive(site.url)
    await crashing.goto("/save")
    crashing.surface.session.window.channel.post("Page.crash")
    with pytest.raises(Fault) as caught:
        await crashing.see("never")
    assert caught.value.code == "surface_lost"
    await other.goto("/save")
    await other.see("Saved")


async def test_a_page_that_hangs_can_be_closed_and_others_go_on(drive, site):
    site.pages["/"] = "<button onclick=\"navigator.sendBeacon('/stuck');for(;;);\">Hang</button>"
    stuck = await drive(site.url)
    await stuck.goto()
    clicking = asyncio.create_task(stuck.click("Hang"))
    await eventually(lambda: site.received("/stuck"))
    await stuck.surface.close()
    with contextlib.suppress(Fault):
        await clicking
    other = await drive(site.url)
    await other.goto("/save")
    await other.see("Saved")


OWNER = """
import asyncio, signal, sys
from deskhand.surfaces.browser.chromium import Browser
from support.driving import Driver, eventually

async def main():
    told = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, told.set)
    browser = await Browser.launch()
    print(browser.pid, flush=True)
    await told.wait()
    driver = await Driver.open(browser, sys.argv[1])
    await driver.goto()
    driver.gate.tracking = True
    driver.gate.open.clear()
    await driver.do("click", role="button", name="Save")
    await eventually(lambda: driver.gate.asked)
    print("holding", flush=True)
    await asyncio.Event().wait()

asyncio.run(main())
"""


async def test_it_survives_a_signal_to_its_owners_group_but_not_the_owner(site):
    site.pages["/"] = form("")
    owner = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", OWNER, site.url),
        cwd=Path(__file__).parents[1],
        stdout=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        async with asyncio.timeout(2 * PATIENCE_S):
            assert int(await owner.stdout.readline())
            os.killpg(owner.pid, signal.SIGTERM)
            assert await owner.stdout.readline() == b"holding\n"
        processes = family(owner.pid)
    finally:
        owner.kill()
        await owner.wait()
    await eventually(lambda: not running(processes))
    assert site.received() == []


async def test_a_browser_that_is_missing_or_broken_is_named(tmp_path):
    with pytest.raises(UsageError, match="DESKHAND_BROWSER"):
        find_chromium(str(tmp_path / "missing"), headed=False)
    broken = tmp_path / "broken"
    broken.write_text("#!/bin/sh\necho 'libnss3.so is missing' >&2\nexit 1\n")
    broken.chmod(0o700)
    with pytest.raises(Fault, match="libnss3"):
        await Browser.launch(str(broken))
