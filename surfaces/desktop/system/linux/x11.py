"""The X11 window system, under a window manager that follows the EWMH conventions."""

import importlib
import select
import socket
import time
from collections.abc import Generator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from mss.exception import ScreenShotError

from ...input.autogui import autogui
from ...screen.geometry import Box, Picture, Point
from ..protocol import AccessibilityNode, Clipboard, DesktopWindow, Focus
from ..screenshot import ScreenGrabber
from .atspi import AtSpi
from .clipboard import X11Clipboard
from .damage import Damage
from .keyboard import X11Keyboard

X: Any = importlib.import_module("Xlib.X")
_events: Any = importlib.import_module("Xlib.protocol.event")
_errors: Any = importlib.import_module("Xlib.error")
_Gone: type[Exception] = _errors.XError

_FROM_A_PAGER = 2
"""Marks a focus request as a pager's, which window managers always grant."""
_WINDOW_PROPERTIES = (
    "_NET_CLIENT_LIST_STACKING", "_NET_WM_WINDOW_TYPE", "_NET_WM_NAME", "WM_NAME", "WM_CLASS",
    "_NET_WM_PID", "WM_STATE",
)  # fmt: skip
"""All that the list of windows is made from, besides their places and whether they are mapped."""


class _Socket:
    """pyautogui's Xlib hangs after a failed send. It does notice a dead server when it reads."""

    def __init__(self, real: socket.socket) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def send(self, data: bytes) -> int:
        try:
            return self._real.send(data)
        except ConnectionError:
            return len(data)


class X11:
    """The `WindowSystem` for Linux."""

    command_key = "ctrl"
    errors: tuple[type[Exception], ...] = (_errors.ConnectionClosedError, ScreenShotError, OSError)

    def __init__(self) -> None:
        # pyautogui's own connection: input must travel on the one that grabs the server.
        self._display: Any = autogui().platformModule._display
        self._display.display.socket = _Socket(self._display.display.socket)
        self._root: Any = self._display.screen().root
        self._grabber = ScreenGrabber()
        self._damage = Damage(self._display)
        self._atspi = AtSpi()
        self._keyboard = X11Keyboard(self._display)
        self._atoms: dict[str, int] = {}
        self._pings = 0
        self._clients: dict[int, Focus] = {}
        """The frontmost window of each connection to the server. Tk's popups name no owner."""
        self.clipboard: Clipboard = X11Clipboard(self._display)
        self._windows: list[DesktopWindow] | None = None
        """The latest list, until an event says that it has changed."""
        self._watched_atoms = {self._atom(name) for name in _WINDOW_PROPERTIES}
        # These also bring a ping's echo: GTK sends it to the first mask, and Qt to the second.
        changes = X.SubstructureNotifyMask | X.StructureNotifyMask | X.PropertyChangeMask
        self._root.change_attributes(event_mask=changes)

    def screen(self) -> Box:
        size = self._root.get_geometry()
        return Box(0, 0, size.width, size.height)

    def capture(self) -> Picture:
        self._damage.reset()
        return self._grabber.take(self.screen())

    def await_drawing(self, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        self._display.flush()
        self._take_events()
        while not self._damage.drawn and (left := deadline - time.monotonic()) > 0:
            select.select([self._display], [], [], left)
            self._take_events()
        self._damage.reset()

    def windows(self) -> list[DesktopWindow]:
        """Listing them takes dozens of round trips. After one, every change has been announced."""
        self._display.sync()
        self._take_events()
        if self._windows is None:
            self._windows = self._list_windows()
        return list(self._windows)

    def _take_events(self) -> list[Any]:
        events: list[Any] = []
        while self._display.pending_events():
            event = self._display.next_event()
            if self._damage.takes(event):
                continue
            events.append(event)
            unrelated = event.type == X.PropertyNotify and event.atom not in self._watched_atoms
            if not unrelated and event.type != X.ClientMessage:
                self._windows = None
        return events

    def _list_windows(self) -> list[DesktopWindow]:
        managed = [*map(self._window, self._read(self._root, "_NET_CLIENT_LIST_STACKING") or ())]
        found: list[DesktopWindow] = []
        for window in managed:
            with suppress(_Gone):
                found.append(self._describe(window, popup=False))
        self._clients = {self._client(w.id): Focus(w.pid, w.id) for w in found}
        tooltip = self._atom("_NET_WM_WINDOW_TYPE_TOOLTIP")
        for window in self._root.query_tree().children:
            with suppress(_Gone):
                state = window.get_attributes()
                floats = state.override_redirect and state.map_state == X.IsViewable
                if floats and tooltip not in (self._read(window, "_NET_WM_WINDOW_TYPE") or ()):
                    found.append(self._describe(window, popup=True))
        screen = self.screen()
        return [w for w in reversed(found) if w.pid and not w.box.cut_to(screen).empty]

    def focus(self) -> Focus | None:
        with suppress(_Gone):
            window = self._display.get_input_focus().focus
            while not isinstance(window, int) and window.id != self._root.id:
                if pid := self._pid(window):
                    return Focus(pid, window.id)
                if window.get_attributes().override_redirect:
                    return self._clients.get(self._client(window.id))
                window = window.query_tree().parent
        return None

    def pid_at(self, point: Point) -> int | None:
        with suppress(_Gone):
            window = self._root
            while window := window.translate_coords(self._root, int(point.x), int(point.y)).child:
                if pid := self._owner(window):
                    return pid
        return None

    def bring_to_front(self, window: DesktopWindow) -> None:
        request = self._message(window, "_NET_ACTIVE_WINDOW", _FROM_A_PAGER, X.CurrentTime)
        self._root.send_event(request, X.SubstructureRedirectMask | X.SubstructureNotifyMask)
        self._display.sync()

    def responds(self, window: DesktopWindow, timeout_s: float) -> bool:
        """A ping queues behind the input that was sent, so its echo means that all was read."""
        ping, target = self._atom("_NET_WM_PING"), self._window(window.id)
        try:
            if ping not in (self._read(target, "WM_PROTOCOLS") or ()):
                return True
        except _Gone:
            return False
        self._pings += 1
        self._take_events()
        message = self._message(window, "WM_PROTOCOLS", ping, self._pings, window.id)
        target.send_event(message, onerror=_ignore)
        self._display.sync()
        return self._echoed([ping, self._pings, window.id], time.monotonic() + timeout_s)

    def acknowledges_input(self, window: DesktopWindow) -> bool:
        """Tk and Java answer no ping."""
        with suppress(_Gone):
            protocols = self._read(self._window(window.id), "WM_PROTOCOLS") or ()
            return self._atom("_NET_WM_PING") in protocols
        return False

    def row_of(self, table: AccessibilityNode, index: int, window: DesktopWindow) -> Box | None:
        return self._atspi.row_of(table, index, window)

    def tree(self, windows: Sequence[DesktopWindow]) -> list[AccessibilityNode] | None:
        return self._atspi.tree(windows)

    def refreshed(self, node: AccessibilityNode, window: DesktopWindow) -> AccessibilityNode | None:
        return self._atspi.refreshed(node, window)

    def click(self, point: Point, button: str, count: int) -> None:
        autogui().click(int(point.x), int(point.y), clicks=count, button=button)

    def press(self, keys: Sequence[str], window: DesktopWindow) -> None:
        autogui().hotkey(*keys)

    @contextmanager
    def exclusively(self) -> Generator[None]:
        self._display.grab_server()
        try:
            yield
        finally:
            self._display.ungrab_server()
            self._display.sync()

    def prepare_typing(self, text: str, window: DesktopWindow) -> int:
        return self._keyboard.prepare(text)

    def type_character(self, character: str, window: DesktopWindow) -> None:
        self._keyboard.type(character)

    def close(self) -> None:
        self._atspi.close()
        self._keyboard.close()
        self._grabber.close()

    def _echoed(self, ping: list[int], deadline: float) -> bool:
        while True:
            for event in self._take_events():
                if event.type == X.ClientMessage and list(event.data[1][:3]) == ping:
                    return True
                if event.type == X.UnmapNotify:
                    # It may be the very window, which will then never answer.
                    deadline = min(deadline, time.monotonic() + 0.1)
            if (left := deadline - time.monotonic()) <= 0:
                return False
            select.select([self._display], [], [], left)

    def _describe(self, window: Any, *, popup: bool) -> DesktopWindow:
        # Listen first, so that no change falls between the reading and the listening.
        changes = X.StructureNotifyMask | X.PropertyChangeMask
        window.change_attributes(event_mask=changes, onerror=_ignore)
        size, corner = window.get_geometry(), self._root.translate_coords(window, 0, 0)
        title = self._text(window, "_NET_WM_NAME") or self._text(window, "WM_NAME")
        program = self._text(window, "WM_CLASS").rstrip("\0").rpartition("\0")[2]
        box = Box(corner.x, corner.y, size.width, size.height)
        return DesktopWindow(window.id, self._owner(window), title, program, box, popup)

    def _pid(self, window: Any) -> int:
        if pid := self._read(window, "_NET_WM_PID"):
            return pid[0]
        # Old toolkits set no pid. Use the high bits of the window id, which identify the client.
        return -self._client(window.id) if self._read(window, "WM_STATE") else 0

    def _owner(self, window: Any) -> int:
        known = self._clients.get(self._client(window.id))
        return self._pid(window) or (known.pid if known else 0)

    def _client(self, window_id: int) -> int:
        return window_id & ~self._display.display.info.resource_id_mask

    def _text(self, window: Any, name: str) -> str:
        value = self._read(window, name) or ""
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)

    def _read(self, window: Any, name: str) -> Any:
        found = window.get_full_property(self._atom(name), X.AnyPropertyType, sizehint=256)
        return found and found.value

    def _message(self, window: DesktopWindow, kind: str, *data: int) -> Any:
        return _events.ClientMessage(
            window=window.id, client_type=self._atom(kind), data=(32, [*data, 0, 0, 0][:5])
        )

    def _window(self, number: int) -> Any:
        return self._display.create_resource_object("window", number)

    def _atom(self, name: str) -> int:
        if name not in self._atoms:
            self._atoms[name] = self._display.intern_atom(name)
        return self._atoms[name]


def _ignore(*_: object) -> bool:
    return True
