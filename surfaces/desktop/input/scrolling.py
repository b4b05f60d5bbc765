"""Looking for a control that is out of sight, by turning the wheel over each pane in turn."""

from collections.abc import Sequence

from ..screen.geometry import Box, Picture, Point
from ..screen.image import differ, scrolled_by
from ..screen.scene import Scene
from .devices import InputDevices

_POINTS_PER_NOTCH = 150
"""More than any toolkit scrolls for one notch, so that nothing is skipped."""
_SHORT_STEP = 0.35
"""A step of less than this share of the pane is doubled."""
_MAX_NOTCHES = 16
_LISTS = ("table", "listbox")
_CHANGED_BY_WHEEL = ("combobox", "spinbutton", "slider", "tablist", "canvas")


class ScrollSearch:
    """One sweep: each pane up to its start and down to its end, the largest first."""

    def __init__(self, scene: Scene, parts: Sequence[Box]) -> None:
        front = scene.windows[0].box  # an open list, if there is one
        lists = [node.box for node in scene.nodes or () if node.role in _LISTS]
        others = [p for p in scene.layout.panes() if not any(_within(p, box) for box in lists)]
        panes = [
            pane
            for pane in (*lists, *others)
            if _within(pane, front) and any(not pane.cut_to(part).empty for part in parts)
        ]
        # The panes inside what the step names come before those around it.
        panes.sort(key=lambda p: (not any(_within(p, b) for b in parts), -p.width * p.height))
        self._left = [(pane, way) for pane in panes for way in (-1, 1)]
        self._before: Picture | None = None
        self._notches = 1

    def advance(self, scene: Scene, devices: InputDevices) -> bool:
        """Scroll by less than a page. False once the sweep is over."""
        while self._left:
            pane, way = self._left[0]
            before, now = self._before, scene.screen.cut(pane)
            point = _safe_point(pane, scene) if before is None or differ(before, now) else None
            if point is not None:
                if before is None:
                    self._notches = max(int(pane.height // _POINTS_PER_NOTCH), 1)
                elif 0 < (scrolled_by(before, now) or 0) < _SHORT_STEP * pane.height:
                    self._notches = min(2 * self._notches, _MAX_NOTCHES)
                self._before = now
                devices.scroll(point, 0, way * self._notches)
                devices.park()
                return True
            self._left.pop(0)
            self._before = None
        return False


def _safe_point(pane: Box, scene: Scene) -> Point | None:
    """A place where the wheel changes no value, as it would over a drop-down list or a spinner."""
    nodes = scene.nodes or ()
    is_list = any(node.role in _LISTS and node.box == pane for node in nodes)
    point = pane.centre if is_list else scene.layout.clearest_point(pane)
    if point is None or not scene.shows(point):
        return None
    there = [node for node in nodes if node.box.holds(point)]
    # A tab list's box takes in its pages, and a combo box's may take in its open list.
    innermost = min(there, key=lambda node: node.box.width * node.box.height, default=None)
    return None if innermost and innermost.role in _CHANGED_BY_WHEEL else point


def _within(inner: Box, outer: Box) -> bool:
    return inner.cut_to(outer.grown(2)) == inner
