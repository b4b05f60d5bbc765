"""The in-memory surface keeps the Surface protocol."""

import asyncio

import pytest

from deskhand.capabilities.model.targets import Locator
from deskhand.capabilities.runs.result import Fault
from deskhand.surfaces.memory import virtual_time
from deskhand.surfaces.memory.network import Response
from deskhand.surfaces.memory.nodes import button, checkbox, select, table, text, textbox
from deskhand.surfaces.memory.surface import LIKE_A_DESKTOP, MemorySurface
from deskhand.surfaces.protocol import Act, DialogAnswer, Find, NotActed, Scope, TextProbe

HOME = "http://app.test/"


class Site:
    def __init__(self, render, **replies):
        self.replies = {"": Response(render=render), **replies}
        self.received = []

    async def serve(self, request):
        path = request.url.removeprefix(HOME)
        self.received.append((request.method, path, request.body))
        await asyncio.sleep(1)
        return self.replies[path]


class Gate:
    def __init__(self, *, tracks=False, releases=True):
        self._tracks, self._releases = tracks, releases
        self.answers, self.sockets = [], []

    async def admit(self, request):
        return True

    def tracks(self, request):
        return self._tracks and request.url != HOME

    def release(self, request):
        return self._releases or request.url == HOME

    def answered(self, request, status):
        self.answers.append(status)

    def socket(self, event):
        self.sockets.append(event.kind)

    def dialog(self, dialog):
        return DialogAnswer(accept=True, text="yes")


def in_virtual_time(test):
    return lambda: virtual_time.run(test())


async def opened(site, gate=None, **options):
    surface = MemorySurface(site, **options)
    await surface.begin(gate or Gate())
    await surface.act(Act("goto", text=HOME))
    return surface


async def element(surface, scope=None, **locator):
    view = await surface.look([], [Find((Locator(**locator),), scope or Scope())])
    ((match,),) = view.found[0].matches
    return match


async def shows(surface, words):
    return (await surface.look([TextProbe(words)], [])).texts[0]


def test_a_day_of_virtual_time_passes_and_a_wait_for_nothing_is_an_error():
    async def day():
        await asyncio.sleep(86_400)
        return asyncio.get_running_loop().time()

    assert virtual_time.run(day()) == pytest.approx(86_400, abs=1)
    with pytest.raises(virtual_time.Deadlock):
        virtual_time.run(asyncio.Event().wait())


@in_virtual_time
async def test_a_form_sends_what_was_entered_and_the_next_look_sees_its_reply():
    def form(page):
        save = button("Save", lambda: page.submit("POST", "/save"))
        page.show(textbox("Name"), select("Size", ["S", "L"]), checkbox("Rush"), save)

    site = Site(form, save=Response(303, location="/done"), done=Response(text="Saved"))
    surface = await opened(site)
    await surface.act(Act("fill", await element(surface, label="Name"), "Ann"))
    await surface.act(Act("select", await element(surface, label="size"), "L"))
    await surface.act(Act("check", await element(surface, label="Rush")))
    save = await element(surface, role="button", name="Save")
    await surface.act(Act("click", save))
    assert await shows(surface, "saved")
    assert site.received[1] == ("POST", "save", b"Name=Ann&Size=L&Rush=true")
    with pytest.raises(NotActed):
        await surface.act(Act("click", save))


@in_virtual_time
async def test_a_row_narrows_a_search_and_a_table_is_read_whole():
    def grid(page):
        rows = [[key, button("Open", lambda key=key: page.show(text(key)))] for key in "AB"]
        page.show(table(["Key", ""], rows))

    surface = await opened(Site(grid))
    read = await surface.act(Act("read_table", await element(surface, role="table")))
    assert read.table.rows == (("A", "Open"), ("B", "Open"))
    await surface.act(Act("click", await element(surface, Scope(row="B"), text="Open")))
    assert await shows(surface, "B")
    assert not await shows(surface, "A")


@in_virtual_time
async def test_a_dropped_request_is_sent_again_unless_it_is_tracked():
    for tracks, sends, answers in ((False, 2, []), (True, 1, [None])):
        site, gate = Site(lambda page: page.fetch("POST", "/save"), save=None), Gate(tracks=tracks)
        await opened(site, gate)
        await asyncio.sleep(10)
        assert (len(site.received) - 1, gate.answers) == (sends, answers)


@in_virtual_time
async def test_only_a_surface_that_sees_requests_can_hold_one_back():
    def saves(page):
        page.fetch("POST", "/save")

    for options, sends in (({}, 0), ({"traits": LIKE_A_DESKTOP}, 1)):
        site = Site(saves, save=Response())
        await opened(site, Gate(releases=False), **options)
        await asyncio.sleep(10)
        assert len(site.received) - 1 == sends


@in_virtual_time
async def test_a_cached_page_is_asked_for_again_only_by_a_fresh_session():
    site = Site(None, list=Response(max_age_s=300))
    surface = MemorySurface(site)
    for fresh, asked in ((False, 1), (False, 1), (True, 2)):
        await surface.begin(Gate(), fresh=fresh)
        await surface.act(Act("goto", text=f"{HOME}list"))
        assert len(site.received) == asked


@in_virtual_time
async def test_a_timer_shows_what_set_it_and_sends_nothing_after_the_end():
    def form(page):
        page.show(button("Save", lambda: page.set_timer(5, lambda: page.fetch("POST", "/save"))))

    site = Site(form, save=Response())
    surface = await opened(site)
    await surface.act(Act("click", await element(surface, text="Save")))
    (timer,) = await surface.timers()
    assert (timer.by_input, round(timer.due_s)) == (True, 5)
    await surface.end()
    await asyncio.sleep(10)
    assert len(site.received) == 1


@in_virtual_time
async def test_a_dialog_and_a_socket_go_past_the_gate_and_a_closed_session_is_lost():
    def chat(page):
        send = page.open_socket("/socket", lambda reply: page.show(text(reply)))
        page.dialog("prompt", "Sure?", send)

    site, gate = Site(chat, socket=Response(text="Noted")), Gate()
    surface = await opened(site, gate)
    await asyncio.sleep(2)
    assert await shows(surface, "Noted")
    assert site.received[1] == ("FRAME", "socket", b"yes")
    assert gate.sockets == ["opened", "sent", "received"]
    surface.close()
    with pytest.raises(Fault, match="closed"):
        await surface.look([], [])
