"""The connections to a real X server and a real GTK app."""

import asyncio
import os
import signal
from contextlib import closing

import psutil
import pytest

from deskhand.surfaces.desktop.screen.geometry import Box
from deskhand.surfaces.desktop.system.protocol import AppBusy, DesktopWindow
from support.desktop.form import Form
from support.desktop.screen import VirtualScreen
from support.waiting import PATIENCE_S, eventually

pytestmark = pytest.mark.debian


@pytest.fixture(scope="module")
def shared_screen():
    with VirtualScreen((900, 700)) as screen:
        yield screen


@pytest.fixture
def screen(shared_screen, monkeypatch):
    for name, value in shared_screen.env.items():
        monkeypatch.setenv(name, value)
    return shared_screen


@pytest.fixture
def atspi(screen, monkeypatch):
    from deskhand.surfaces.desktop.system.linux.atspi import AtSpi

    for limit in ("app_connections._DIRECT_S", "atspi._TIMEOUT_S"):
        monkeypatch.setattr(f"deskhand.surfaces.desktop.system.linux.{limit}", PATIENCE_S)
    with closing(AtSpi()) as atspi:
        yield atspi


def window_of(form):
    pid = int(form.screen.xdotool("getwindowpid", form.window))
    return DesktopWindow(int(form.window), pid, form.title, "", Box(0, 0, 900, 700))


def owner_field(atspi, window):
    def read():
        try:
            return [node for node in atspi.tree([window]) or () if node.labels == ("Owner:",)]
        except AppBusy:
            return None

    return eventually(read, "the form's tree")[0]


@pytest.mark.parametrize("direct", [True, False])
def test_an_app_is_read_on_its_own_socket_or_else_through_the_bus(screen, atspi, direct):
    with Form(screen) as form:
        window = window_of(form)
        if not direct:
            # As for an app in a sandbox, whose socket is out of reach.
            with closing(type(atspi)()) as other:
                owner_field(other, window)
            (screen.home / f"at-spi2-socket-{window.pid}").unlink()
        field = owner_field(atspi, window)
        assert field.value == "Zoë Müller"
        assert atspi.refreshed(field, window) == field
        assert (atspi._apps.get(window.pid).bus is not atspi._apps._bus) == direct


def test_an_app_that_dies_in_a_read_gives_no_part_of_a_tree_and_is_then_gone(screen, atspi):
    with Form(screen) as form:
        window = window_of(form)
        field = owner_field(atspi, window)
        os.kill(window.pid, signal.SIGSTOP)
        eventually(lambda: psutil.Process(window.pid).status() == psutil.STATUS_STOPPED, "the stop")
        atspi._loop.call_later(0.01, os.kill, window.pid, signal.SIGKILL)
        with pytest.raises(AppBusy):
            atspi.refreshed(field, window)
        assert atspi.refreshed(field, window) is None
    with Form(screen, "Next") as form:
        assert owner_field(atspi, window_of(form)).value == "Zoë Müller"


@pytest.mark.parametrize("address", ["", "tcp:port=1", "unix:tmpdir=/tmp", "unix:path={home}/none"])
def test_an_address_with_no_socket_is_refused(address, tmp_path):
    from deskhand.surfaces.desktop.system.linux.bus import Bus

    with pytest.raises(OSError):
        asyncio.run(Bus.connect(address.format(home=tmp_path)))


def test_each_drawing_is_announced_once_the_last_is_reset(screen):
    from Xlib.display import Display

    from deskhand.surfaces.desktop.system.linux.damage import Damage

    with closing(Display()) as display:
        damage, root = Damage(display), display.screen().root
        for colour in (0xFF0000, 0x00FF00, 0x0000FF):
            damage.reset()
            root.fill_rectangle(root.create_gc(foreground=colour), 0, 0, 9, 9)
            display.sync()
            events = [display.next_event() for _ in range(display.pending_events())]
            assert [damage.takes(event) for event in events] == [True]
            assert damage.drawn
