"""Finding an app on the accessibility bus, and the quickest connection to it."""

import asyncio
from contextlib import closing, suppress
from typing import NamedTuple

from dbus_fast import Message, MessageType
from dbus_fast.aio import MessageBus
from dbus_fast.errors import DBusFastError

from .bus import DAEMON, Bus

ROOT = "/org/a11y/atspi/accessible/root"
_ACCESSIBLE = "org.a11y.atspi.Accessible"
_DIRECT_S = 2
"""An app that takes longer to answer on its own socket is read through the bus."""


class AppConnection(NamedTuple):
    """The connection that reaches an app, and the app's name on the accessibility bus."""

    bus: Bus
    name: str


class AppConnections:
    """The apps that were found so far, by process.

    An app may offer a socket of its own. That halves the time of a read, since the bus's daemon
    spends as much on passing a call on as the app spends on answering it.
    """

    def __init__(self) -> None:
        self._address = ""
        self._bus: Bus | None = None
        self._apps: dict[int, AppConnection] = {}

    def get(self, pid: int) -> AppConnection | None:
        app = self._apps.get(pid)
        return app if app and app.bus.connected else None

    async def find(self, pid: int) -> AppConnection | None:
        """None if the process is not on the accessibility bus, or there is no such bus."""
        if app := self.get(pid):
            return app
        self._apps = {known: app for known, app in self._apps.items() if app.bus.connected}
        if (bus := await self._connected_bus()) is None:
            return None
        registered = await bus.call("org.a11y.atspi.Registry", ROOT, _ACCESSIBLE, "GetChildren")
        for name, _ in registered or ():
            if await bus.call(*DAEMON, "GetConnectionUnixProcessID", "s", name) == pid:
                self._apps[pid] = AppConnection(bus, name)
        if (app := self.get(pid)) and (direct := await self._direct(app.name)):
            self._apps[pid] = AppConnection(direct, app.name)
        return self.get(pid)

    def close(self) -> None:
        for bus in filter(None, (self._bus, *(app.bus for app in self._apps.values()))):
            bus.close()

    async def _connected_bus(self) -> Bus | None:
        if self._bus is None or not self._bus.connected:
            self._bus = None
            with suppress(OSError, DBusFastError):
                self._address = await _bus_address()
                self._bus = await Bus.connect(self._address)
        return self._bus

    async def _direct(self, name: str) -> Bus | None:
        direct: Bus | None = None
        with suppress(OSError, TimeoutError):
            async with asyncio.timeout(_DIRECT_S):
                # An app announces its every change for as long as whoever asked for the address
                # stays on the bus. That would slow it down, so ask on a connection of its own.
                with closing(await Bus.connect(self._address)) as asking:
                    address = await asking.call(
                        name, ROOT, "org.a11y.atspi.Application", "GetApplicationBusAddress"
                    )
                direct = await Bus.connect(address or "", direct=True)
                if await direct.call(name, ROOT, _ACCESSIBLE, "GetRoleName"):
                    return direct
        if direct is not None:
            direct.close()
        return None


async def _bus_address() -> str:
    session = await MessageBus().connect()
    try:
        ask = Message("org.a11y.Bus", "/org/a11y/bus", "org.a11y.Bus", "GetAddress")
        reply = await session.call(ask)
    finally:
        session.disconnect()
    return reply.body[0] if reply.message_type is MessageType.METHOD_RETURN else ""
