"""The macOS code, against stand-ins that play what is documented. None of it has run on a Mac."""

import errno
import importlib
import platform
import socket
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest
import structlog

from deskhand.broker.broker import Broker
from deskhand.capabilities.errors import UsageError
from deskhand.capabilities.settings import Settings
from deskhand.surfaces.desktop.input.devices import parse_chord
from deskhand.workers.runtime.process import Process

PACKAGE = "deskhand.surfaces.desktop.system.mac"
SHIFT, CONTROL, OPTION, COMMAND, FN = 1 << 17, 1 << 18, 1 << 19, 1 << 20, 1 << 23
CODES = {"a": 0x00, "=": 0x18, "+": 0x18, "command": 0x37, "shift": 0x38, "right": 0x7C}


class Quartz:
    """A new key event has no flag for a modifier that was just posted, and has Fn from the first
    arrow key on."""

    kCGEventFlagMaskShift, kCGEventFlagMaskControl = SHIFT, CONTROL  # noqa: N815
    kCGEventFlagMaskAlternate, kCGEventFlagMaskCommand = OPTION, COMMAND  # noqa: N815

    def __init__(self):
        self.posted, self._stuck = [], 0
        self.CGEventCreateKeyboardEvent = self._create
        self.CGEventSetFlags = lambda event, flags: event.update(flags=flags)
        self.CGEventPostToPid = lambda pid, event: self.posted.append((pid, *event.values()))
        self.CGPreflightScreenCaptureAccess = self.CGRequestScreenCaptureAccess = lambda: True

    def _create(self, _source, code, down):
        self._stuck |= FN if code == CODES["right"] else 0
        return {"code": code, "down": down, "flags": self._stuck}


@pytest.fixture
def mac(monkeypatch):
    quartz, prompts = Quartz(), []
    services = SimpleNamespace(
        kAXTrustedCheckOptionPrompt="AXTrustedCheckOptionPrompt",
        AXIsProcessTrusted=lambda: False,
        AXIsProcessTrustedWithOptions=prompts.append,
    )
    for name, module in {"Quartz": quartz, "HIServices": services, "objc": 0, "AppKit": 0}.items():
        monkeypatch.setitem(sys.modules, name, module or SimpleNamespace())
    system = importlib.import_module(f"{PACKAGE}.quartz")
    gui = SimpleNamespace(
        platformModule=SimpleNamespace(keyboardMapping=CODES), isShiftCharacter="+".__eq__
    )
    monkeypatch.setattr(system.keyboard, "autogui", lambda: gui)
    yield SimpleNamespace(system=system, posted=quartz.posted, prompts=prompts)
    for name in [name for name in sys.modules if name.startswith(PACKAGE)]:
        del sys.modules[name]


def test_each_event_of_a_chord_has_its_flags_and_fn_does_not_stick(mac):
    for chord in ("ArrowRight", "Mod+A"):
        mac.system.keyboard.press(parse_chord(chord, "command"), 7)
    assert mac.posted == [
        (7, 0x7C, True, 0),
        (7, 0x7C, False, 0),
        (7, 0x37, True, COMMAND),
        (7, 0x00, True, COMMAND),
        (7, 0x00, False, COMMAND),
        (7, 0x37, False, 0),
    ]


def test_a_chord_on_a_shifted_character_holds_shift(mac):
    mac.system.keyboard.press(parse_chord("Mod++", "command"), 7)
    assert (7, 0x18, True, COMMAND | SHIFT) in mac.posted
    assert mac.posted[-1][-1] == 0


def test_a_missing_accessibility_permission_brings_up_the_systems_prompt(mac):
    with pytest.raises(UsageError, match="Accessibility permission is missing"):
        mac.system.Mac()
    assert mac.prompts == [{"AXTrustedCheckOptionPrompt": True}]


@pytest.mark.parametrize(
    ("version", "number", "named"),
    [
        ("15.3.1", errno.EHOSTUNREACH, True),
        ("26.0", errno.EHOSTUNREACH, True),
        ("14.7", errno.EHOSTUNREACH, False),
        ("", errno.EHOSTUNREACH, False),
        ("15.3.1", errno.ECONNREFUSED, False),
    ],
)
def test_a_worker_that_is_denied_the_local_network_says_so(version, number, named, monkeypatch):
    process = Process.__new__(Process)  # without its signal handlers
    process.signals = 0

    def connect(*_):
        process.signals = 1
        raise OSError(number, "No connection")

    monkeypatch.setattr(platform, "mac_ver", lambda: (version, (), ""))
    monkeypatch.setattr(socket.socket, "connect", connect)
    settings = Settings(redis_url="redis://127.0.0.1:1/0", key="k" * 43 + "=")
    with closing(Broker(settings)) as broker, structlog.testing.capture_logs() as logs:
        assert not process.await_redis(broker)
    assert logs[0]["event"] == "waiting for Redis"
    assert ("Local Network" in str(logs)) is named
