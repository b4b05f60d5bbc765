"""What the desktop surface needs from a window system. X11 and macOS each provide it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ..screen.geometry import Box, Picture, Point


@dataclass(frozen=True, slots=True)
class DesktopWindow:
    """A top-level window of any app."""

    id: int
    pid: int
    title: str
    program: str
    box: Box
    popup: bool = False
    """A menu or a list of suggestions."""


@dataclass(frozen=True, slots=True)
class AccessibilityNode:
    """One visible element of an accessibility tree."""

    ref: str
    role: str
    """As ARIA names it. `canvas` is a part whose content the tree does not tell."""
    box: Box
    name: str = ""
    value: str | None = None
    """A field's content, or `true` or `false`. None if it only shows its name."""
    labels: tuple[str, ...] = ()
    parent: str = ""
    enabled: bool = True
    focused: bool = False
    editable: bool = False
    multiline: bool = False
    secret: bool = False
    """A password field, whose content cannot be read."""
    default: bool = False
    """The button that Enter presses."""
    covered: bool = False
    """A popup of the app lies over it."""


class Focus(NamedTuple):
    """The process and window that have the keyboard focus."""

    pid: int
    window: int


class AppBusy(Exception):
    """The app did not answer, or changed while it was asked. Ask again."""


class Clipboard(Protocol):
    """The system clipboard, used to read and paste the text of fields."""

    def borrowed(self) -> AbstractContextManager[None]:
        """Empty the clipboard, and restore its content afterwards."""
        ...

    def read(self) -> str | None: ...

    def write(self, text: str) -> None: ...


class WindowSystem(Protocol):
    """Windows, screenshots, input and accessibility on one platform. Used from one thread."""

    clipboard: Clipboard
    command_key: str
    """What `Mod` means, by pyautogui's name."""
    errors: tuple[type[Exception], ...]
    """What its libraries raise when the screen is gone."""

    def screen(self) -> Box: ...

    def capture(self) -> Picture:
        """The whole screen. The picture may be shared, so don't draw on it."""
        ...

    def await_drawing(self, timeout_s: float) -> None:
        """Sleep, and wake early if something is drawn. Only a hint: a system may miss drawing."""
        ...

    def windows(self) -> list[DesktopWindow]:
        """The frontmost first."""
        ...

    def focus(self) -> Focus | None:
        """Which window would get a key."""
        ...

    def pid_at(self, point: Point) -> int | None:
        """Whose window would get a click."""
        ...

    def bring_to_front(self, window: DesktopWindow) -> None: ...

    def responds(self, window: DesktopWindow, timeout_s: float) -> bool:
        """Whether the app has dealt with all input so far, and is not frozen."""
        ...

    def acknowledges_input(self, window: DesktopWindow) -> bool:
        """False if `responds` can't tell whether this app has dealt with its input."""
        ...

    def row_of(self, table: AccessibilityNode, index: int, window: DesktopWindow) -> Box | None:
        """A box as high as that row, counted from 0, or -1 for the last. None if out of sight."""
        ...

    def tree(self, windows: Sequence[DesktopWindow]) -> list[AccessibilityNode] | None:
        """The elements of one app's windows; None if it tells none. May raise `Busy`."""
        ...

    def refreshed(self, node: AccessibilityNode, window: DesktopWindow) -> AccessibilityNode | None:
        """One element of the latest tree, as it is now; None if it is gone. May raise `Busy`."""
        ...

    def click(self, point: Point, button: str, count: int) -> None: ...

    def press(self, keys: Sequence[str], window: DesktopWindow) -> None:
        """A chord, by pyautogui's names: the modifiers, and then one key."""
        ...

    def exclusively(self) -> AbstractContextManager[None]:
        """Keep other windows from taking the focus meanwhile, where the system allows it."""
        ...

    def prepare_typing(self, text: str, window: DesktopWindow) -> int:
        """How many of the first characters `type_character` can send now; at least one."""
        ...

    def type_character(self, character: str, window: DesktopWindow) -> None: ...

    def close(self) -> None: ...
