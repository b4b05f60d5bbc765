"""Checkboxes and radio buttons by their pixels: where one is, and whether it is ticked."""

from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from ....capabilities.values.text import as_read
from ..screen.geometry import Box, Picture, PixelBox
from ..screen.image import grey
from ..screen.scene import Scene
from .match import Match, bare
from .ocr import OcrLine

# All in points.
_SIDES = (9, 24)
_REACH = 36
_MARK_CONTRAST = 80
_MAX_MISREAD = 3
"""OCR may take the box for this many letters at the start of its label."""


def labelled(words: str, role: str, lines: list[OcrLine], scene: Scene) -> list[Match]:
    wanted = as_read(bare(words))

    def may_be(line: OcrLine) -> bool:
        text = as_read(bare(line.text))
        return bool(wanted) and text.endswith(wanted) and len(text) <= len(wanted) + _MAX_MISREAD

    found = filter(None, (of_line(line, scene) for line in lines if may_be(line)))
    same = (each for each in found if as_read(each.names[0]) == wanted)
    return [replace(each, role=role, names=(bare(words),)) for each in same]


def of_line(line: OcrLine, scene: Scene) -> Match | None:
    """The checkbox that this line is the label of."""
    label, after = line.box, line.text.endswith(":")
    box = beside(label, scene.picture, after=after)
    if box is None:
        return None
    name = bare(line.text)
    if not after and box.centre.x > label.x:
        # OCR read the box as a part of the label, so read the label again without it.
        rest = Box(box.right + 1, label.y - 4, label.right - box.right + 3, label.height + 8)
        name = " ".join(each.text for each in scene.read(rest))
    return Match("ocr", box, "checkbox", (name,), state(box, scene.screen) or "") if name else None


def beside(label: Box, picture: Picture, *, after: bool = False) -> Box | None:
    """The small square or circle before a label or at its start, or else `after` it."""
    x = label.right if after else label.x - _REACH
    part = picture.cut(Box(x, label.centre.y - 16, _REACH + _SIDES[1], 32))
    if not part.pixels.size:
        return None
    gradient = cv2.morphologyEx(grey(part.pixels), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    _, numbers, stats, _ = cv2.connectedComponentsWithStats((gradient > 6).astype(np.uint8))
    shapes: list[Box] = []
    for number, row in enumerate(stats[1:], 1):
        at = PixelBox(*map(int, row[:4]))
        box = part.to_points(at)
        own = numbers[at.top : at.top + at.rows, at.left : at.left + at.columns] == number
        square = _SIDES[0] <= box.width <= _SIDES[1] and abs(box.width - box.height) <= 2
        whole = at.left > 0 and at.left + at.columns < numbers.shape[1]
        placed = box.level_with(label) and (after or box.x <= label.x + 3)
        # A round first letter has the next one right behind it.
        gap = gradient[at.top + 3 : at.top + at.rows - 3, at.left + at.columns :][
            :, : round(2 * part.scale)
        ]
        if square and whole and placed and _outlined(own) and (gap <= _MARK_CONTRAST).all():
            shapes.append(box)
    return min(shapes, key=lambda box: box.x, default=None)


def state(box: Box, screen: Picture) -> Literal["true", "false"] | None:
    """None if it shows neither clearly, as with a dash for "some"."""
    inside = grey(screen.cut(box.grown(-box.width * 0.27)).pixels).astype(int)
    ground = float(np.median(grey(screen.cut(box.grown(3)).pixels)[[0, -1]]))
    if np.ptp(inside) > _MARK_CONTRAST:
        dash = np.ptp(inside[:, 1:-1], axis=1).max() < _MARK_CONTRAST / 2
        return None if dash else "true"
    darker = ground - float(inside.mean())
    if abs(darker) < _MARK_CONTRAST:
        return "false"
    # Some toolkits fill the box in place of a tick. On a dark theme, a light one may be either.
    return "true" if darker > 0 else None


def _outlined(shape: np.ndarray) -> bool:
    """Whether the shape runs along most of each of its four sides."""
    band = max(len(shape) // 4, 2)
    sides = (shape[:band], shape[-band:], shape.T[:band], shape.T[-band:])
    return all(side.any(axis=0).mean() > 0.75 for side in sides)
