"""Tries each way to locate a control, cheapest first: the tree, a crop, OCR, then the model."""

import time
from collections.abc import Sequence
from dataclasses import replace

from ....capabilities.loading.image_locators import crop_bytes
from ....capabilities.model.targets import Locator, RowNumber
from ....capabilities.runs.result import Fault
from ....capabilities.values.text import as_read, folded
from ...protocol import Find, Scope, TextProbe
from ..machine import Machine
from ..screen.geometry import Box, Point
from ..screen.image import decoded
from ..screen.scene import Scene, text_of
from ..system.protocol import AccessibilityNode
from . import by_ocr, by_tree, tick_boxes
from .by_image import find_image
from .by_model import ModelLocator
from .match import Match, of_node

FALLBACK_DELAY_S = 1.5
"""The engine accepts no fallback locator before this, so costly ones are not tried earlier."""


class Finder:
    """Answers `Find` and `TextProbe` queries on a scene. Use it only on the screen's thread."""

    def __init__(self, machine: Machine, model_locator: ModelLocator) -> None:
        self._machine = machine
        self._model_locator = model_locator
        self._missed_since: dict[Find, float] = {}

    def sent_input(self) -> None:
        self._missed_since.clear()
        self._model_locator.sent_input()

    def contains(self, probe: TextProbe, scene: Scene) -> bool:
        parts, _ = self._parts(probe.scope, scene)
        nodes = [n for n in scene.nodes or () if not n.editable and _in(parts, n.box)]
        if any(folded(probe.text) in folded(text_of(node)) for node in nodes):
            return True
        wanted = as_read(probe.text)
        lines = [line for line in scene.lines if _in(parts, line.box)]
        return bool(wanted) and any(wanted in as_read(line.text) for line in lines)

    def find(
        self, find: Find, scene: Scene, *, eager: bool = False
    ) -> tuple[list[list[Match]], bool]:
        """The matches of each locator, and whether the scope is ambiguous."""
        parts, ambiguous = self._parts(find.scope, scene)
        waited = time.monotonic() - self._missed_since.setdefault(find, time.monotonic())
        required = find.purpose != "see" or find.to_read
        thorough = required and (eager or waited > FALLBACK_DELAY_S)
        matches: list[list[Match]] = []
        for locator in find.locators:
            # Once a locator has matched, skip `at` and `describe`, which are less reliable.
            if any(matches) and (locator.at or locator.describe):
                break
            found = self._locate(locator, find, scene, parts, thorough)
            if not found and locator.describe and required and (thorough or not matches) and parts:
                found = self._model_locator.answer(locator.describe, find.scope, scene)
            found = [self._with_details(each, scene) for each in found if _in(parts, each.box)]
            matches.append([_reuse_earlier_match(each, matches) for each in found])
            if matches[0]:
                break
        return matches, ambiguous

    def may_be_out_of_sight(self, find: Find) -> bool:
        """Whether a target that was not found is worth scrolling for."""
        waited = time.monotonic() - self._missed_since.get(find, time.monotonic())
        by_content = any(not (each.at or each.describe) for each in find.locators)
        return by_content and not find.in_place and waited > FALLBACK_DELAY_S

    def within(self, scope: Scope, scene: Scene) -> tuple[list[Box], bool]:
        """The boxes that `frame` and `within` leave, and whether there are several."""
        if scope.frame is not None and folded(scope.frame) != folded(scene.window.title):
            return [], False
        if scope.within is None:
            return [scene.picture.box], False
        matches, _ = self.find(Find(scope.within), scene)
        parts = [each.box for each in next(filter(None, matches), ())]
        return parts, len(parts) > 1

    def _locate(
        self, locator: Locator, find: Find, scene: Scene, parts: Sequence[Box], thorough: bool
    ) -> list[Match]:
        if locator.at is not None:
            screen, (across, down) = scene.screen.box, locator.at
            point = Point(across * (screen.width - 1), down * (screen.height - 1))
            return [Match("at", Box.around(point, 2, 2))] if scene.shows(point) else []
        if locator.describe is not None:
            return self._model_locator.remembered(locator.describe, find.scope, scene)
        if locator.image is not None:
            return self._by_image(locator.image, scene, parts)
        if locator.role in ("window", "dialog"):
            title = scene.window.title
            named = locator.name is None or folded(locator.name) == folded(title)
            fits = named and (locator.role == "window" or len(scene.own) > len(scene.windows))
            by = "ocr" if scene.nodes is None else "accessibility"
            return [Match(by, scene.window.box, locator.role, (title,), title)] if fits else []
        found = [s for s in by_tree.match(locator, scene.nodes or ()) if _in(parts, s.box)]
        if found:
            return found
        lines = scene.all_lines if thorough else scene.lines
        # Ignore text that the tree covers, or OCR could take a label for a button of the same name.
        lines = [ln for ln in lines if not by_tree.node_at(ln.box.centre, scene.nodes or ())]
        if not lines:
            return []
        if locator.role in ("checkbox", "radio") and locator.name:
            found = tick_boxes.labelled(locator.name, locator.role, lines, scene)
        found = found or by_ocr.match(locator, lines, scene.layout, to_act=find.purpose != "see")
        if locator.label is not None:
            ticks = tick_boxes.labelled(locator.label, "checkbox", lines, scene)
            # A field on the label's own line wins. One under it belongs to something else.
            level = any(m.box.level_with(t.box) for m in found if m.field for t in ticks)
            return ticks if ticks and not level else found
        return found

    def _by_image(self, image: str, scene: Scene, parts: Sequence[Box]) -> list[Match]:
        pixels = decoded(crop_bytes(image) or b"")
        if pixels is None:
            message = "The crop is not in the capability. Load or publish it from its file."
            raise Fault("target_not_found", message)
        with self._machine.timings.timing("crop"):
            margin = max(pixels.shape[:2])
            pictures = (scene.picture.cut(part.grown(margin)) for part in parts)
            boxes = [box for picture in pictures for box in find_image(pixels, picture)]
        return [Match("crop", box) for box in dict.fromkeys(boxes)]

    def _parts(self, scope: Scope, scene: Scene) -> tuple[list[Box], bool]:
        """The boxes to search."""
        parts, ambiguous = self.within(scope, scene)
        whole = parts
        if scope.row is not None:
            row = Locator(text=scope.row)
            cells = self._locate(row, Find((row,)), scene, parts, thorough=False)
            bands = [
                _row_box(c.box, part, scene) for part in parts for c in cells if _in([part], c.box)
            ]
            parts = [b for at, b in enumerate(bands) if not _in(bands[:at], b)]
            ambiguous = len(parts) > 1
        if scope.row_number is not None:
            fitting = None if scope.row is None else parts
            parts = self._numbered_rows(scope.row_number, whole, fitting, scene)
            ambiguous = len(parts) > 1
        return parts, ambiguous

    def _numbered_rows(
        self, number: RowNumber, parts: Sequence[Box], fitting: Sequence[Box] | None, scene: Scene
    ) -> list[Box]:
        """That row of each table, if it is in sight. With `fitting`, only those rows count."""
        if scene.nodes is None:
            message = '"row_number" needs an accessibility tree. Use "row" with a cell\'s text.'
            raise Fault("target_not_found", message)

        def band(table: AccessibilityNode, index: int) -> list[Box]:
            row = self._machine.system.row_of(table, index, scene.window)
            if row is None or not table.box.level_with(row):
                return []
            return [Box(table.box.x, row.y, table.box.width, row.height)]

        index, rows = -1 if number == "last" else number - 1, list[Box]()
        for table in (n for n in scene.nodes if n.role == "table" and _in(parts, n.box)):
            if fitting is None:
                rows += band(table, index)
            elif band(table, -1 if number == "last" else 0):
                # Rows can be counted only from an end of the table that is in sight.
                own = sorted((b for b in fitting if table.box.holds(b.centre)), key=lambda b: b.y)
                rows += own[index:][:1]
        return rows

    def _with_details(self, match: Match, scene: Scene) -> Match:
        """Add the role and names of what is at the match, which policy needs however it was
        found."""
        if match.node is not None:
            return match
        point, box = match.box.centre, match.box
        match = replace(match, seen=None if match.by == "at" else scene.screen.cut(box))
        if match.names:
            return match
        if node := by_tree.node_at(point, scene.nodes or ()):
            told = of_node(node)
            return replace(told, by=match.by, box=box, memory=match.memory, reply=match.reply)
        near = Box.around(point, 12, 12)
        texts = [line.text for line in scene.lines if not line.box.cut_to(near).empty]
        return replace(match, names=tuple(texts), value=" ".join(texts))


def _in(parts: Sequence[Box], box: Box) -> bool:
    return any(part.holds(box.centre) for part in parts)


def _row_box(cell: Box, part: Box, scene: Scene) -> Box:
    """A row is all that is level with its cell, as far as its table reaches."""
    tables = [n.box for n in scene.nodes or () if n.role == "table" and n.box.holds(cell.centre)]
    across = tables[-1].cut_to(part) if tables else part
    return Box(across.x, cell.y - 2, across.width, cell.height + 4)


def _reuse_earlier_match(match: Match, earlier: Sequence[Sequence[Match]]) -> Match:
    """Return an earlier locator's match at the same place, so that the two compare as equal."""
    centre = match.box.centre
    return next((one for ones in earlier for one in ones if one.box.holds(centre)), match)
