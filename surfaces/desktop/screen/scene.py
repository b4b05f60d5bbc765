"""The app's current window at one instant. Its tree and its text are read only when asked for."""

from collections.abc import Sequence
from functools import cached_property

from ..find.layout import FormLayout
from ..find.ocr import OcrLine
from ..machine import Machine
from ..system.protocol import AccessibilityNode, DesktopWindow
from .geometry import Box, Picture, Point

CONTAINERS = (
    "window",
    "dialog",
    "group",
    "table",
    "scroll pane",
    "toolbar",
    "tablist",
    "menu",
    "listbox",
)
"""Roles whose names do not appear on the screen."""


class Scene:
    """A screenshot and the window stack, with the accessibility tree and OCR read on demand."""

    def __init__(
        self, machine: Machine, screen: Picture, stack: Sequence[DesktopWindow], pid: int
    ) -> None:
        self._machine = machine
        self.screen = screen
        self.stack = stack
        """The windows of every app, the frontmost first."""
        self.own = [window for window in stack if window.pid == pid]
        self.windows = current(self.own)
        """Any popups, and then the current window."""
        self.window = self.windows[-1]
        self.picture = screen.cut(_bounding_box([window.box for window in self.windows]))

    @cached_property
    def nodes(self) -> list[AccessibilityNode] | None:
        """None if there is no accessibility tree."""
        if not self._machine.settings.accessibility:
            return None
        with self._machine.timings.timing("accessibility"):
            return self._machine.system.tree(self.windows)

    @cached_property
    def lines(self) -> list[OcrLine]:
        """OCR of the parts that the tree does not describe, or of everything if there is no
        tree."""
        if self.nodes is None:
            return self.all_lines
        told = [node.box.centre for node in self.nodes if text_of(node)]
        blind = [node.box for node in self.nodes if node.role == "canvas"]
        blind += [w.box for w in self.windows if not any(map(w.box.holds, told))]
        read = [line for box in dict.fromkeys(blind) for line in self.read(box)]
        # These parts may overlap, so drop duplicate lines.
        return [
            line
            for at, line in enumerate(read)
            if not any(before.box.holds(line.box.centre) for before in read[:at])
        ]

    @cached_property
    def all_lines(self) -> list[OcrLine]:
        lines: list[OcrLine] = []
        for window in self.windows:
            above = [w.box for w in self.stack[: self.stack.index(window)]]
            read = self.read(window.box)
            lines += [line for line in read if not any(b.holds(line.box.centre) for b in above)]
        return lines

    @cached_property
    def layout(self) -> FormLayout:
        return FormLayout(self.picture)

    @property
    def covered(self) -> bool:
        """A window of another app hides a part of the current one."""
        above = self.stack[: self.stack.index(self.window)]
        return any(w not in self.own and not w.box.cut_to(self.window.box).empty for w in above)

    def shows(self, point: Point) -> bool:
        return any(window.box.holds(point) for window in self.windows)

    def read(self, box: Box) -> list[OcrLine]:
        with self._machine.timings.timing("ocr"):
            return self._machine.ocr.read(self.screen.cut(box))


def current(own: Sequence[DesktopWindow]) -> list[DesktopWindow]:
    """The app's front window and its popups. Windows behind a dialog take no input."""
    first = next((index for index, window in enumerate(own) if not window.popup), None)
    return [] if first is None else list(own[: first + 1])


def text_of(node: AccessibilityNode) -> str:
    """What the node shows."""
    if node.role in ("checkbox", "radio"):
        return node.name
    return "" if node.role in CONTAINERS else node.name if node.value is None else node.value


def _bounding_box(boxes: Sequence[Box]) -> Box:
    x, y = min(box.x for box in boxes), min(box.y for box in boxes)
    return Box(x, y, max(b.right for b in boxes) - x, max(b.bottom for b in boxes) - y)
