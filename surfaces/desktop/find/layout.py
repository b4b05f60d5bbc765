"""What a picture shows of a form without reading it: lines of text, and the boxes of fields."""

from functools import cached_property

import cv2
import numpy as np

from ..screen.geometry import Box, Picture, PixelBox, Pixels, Point
from ..screen.image import grey

# All in points.
_RULE_WIDTH, _RULE_HEIGHT = 32, 21
_WORD_GAP = 8
_TEXT_HEIGHTS = (6, 40)
_ICON_WIDTH = 19
_MIN_FIELD_SIZE = (40, 15)
_MIN_CLEARANCE = 6
MAX_SINGLE_LINE_HEIGHT = 48
_REACH_RIGHT, _REACH_DOWN, _INDENT = 300, 16, 12


class FormLayout:
    """Finds text lines and input boxes in a picture from its edges and colours."""

    def __init__(self, picture: Picture) -> None:
        self._picture = picture
        self._grey = grey(picture.pixels)

    def lines(self) -> list[PixelBox]:
        """Runs of ink as high as text, without the frames around them or an icon at either end."""
        edges = cv2.morphologyEx(self._grey, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
        ink = (edges > 40).astype(np.uint8)
        faint = (edges > 12).astype(np.uint8)
        for width, height in ((_RULE_WIDTH, 0), (0, _RULE_HEIGHT)):
            ink[self._rules(faint, width, height) > 0] = 0
        ink[self._dashes(ink, across=True) | self._dashes(ink, across=False)] = 0
        joined = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, self._kernel(_WORD_GAP + 1, 0))
        joined = cv2.dilate(joined, np.ones((3, 1), np.uint8))
        low, high = (height * self._picture.scale for height in _TEXT_HEIGHTS)
        found = (
            PixelBox(*map(int, row[:4])) for row in cv2.connectedComponentsWithStats(joined)[2][1:]
        )
        lines = [box for box in found if low + 2 <= box.rows <= high and box.columns > 3]
        return [self._without_icons(box) for box in lines]

    def field_of(self, label: Box) -> Box | None:
        """The first box to the label's right, or else right under it, on the same background."""
        ground = self._region(Point(label.centre.x, label.y - 1))
        if ground is None:
            return None
        right = (Point(label.right + step, label.centre.y) for step in range(2, _REACH_RIGHT, 3))
        for box in filter(None, map(self._region, right)):
            if box != ground and _field_sized(box):
                if box.cut_to(ground) == box and box.x > label.right - 2:
                    return box
                break
        below = (Point(label.x + _INDENT, label.bottom + step) for step in range(2, _REACH_DOWN))
        for box in filter(None, map(self._region, below)):
            if box != ground and _field_sized(box) and box.y > label.centre.y:
                return box if abs(box.x - label.x) < _INDENT else None
        return None

    def entry_around(self, line: Box) -> Box | None:
        """The box of one line's height that this text stands in."""
        box = self._region(Point(line.centre.x, line.y - 1))
        return box if box and _field_sized(box) and box.height <= MAX_SINGLE_LINE_HEIGHT else None

    def entries(self) -> list[Box]:
        """Each box of one line's height whose content is not centred, as a button's is."""
        found: list[Box] = []
        for number, at, box in self._sized_regions():
            framed = self._picture.box.grown(-2).cut_to(box) == box
            if box.height > MAX_SINGLE_LINE_HEIGHT or not framed:
                continue
            own = self._regions[0][at.top : at.top + at.rows, at.left : at.left + at.columns]
            middle = own[at.rows // 4 : -(at.rows // 4)] != number
            ink = np.flatnonzero(middle.any(axis=0)) / self._picture.scale
            if not ink.size:
                continue
            one_run = np.diff(ink).max(initial=0) <= 2 * _WORD_GAP
            centred = ink[0] > 5 and abs(ink[0] - (box.width - ink[-1])) < 6
            found += [] if one_run and centred else [box]
        return found

    def panes(self) -> list[Box]:
        """The backgrounds that are higher than a line: forms, lists and text areas."""
        return [box for _, _, box in self._sized_regions() if box.height > MAX_SINGLE_LINE_HEIGHT]

    def clearest_point(self, pane: Box) -> Point | None:
        """The point of a pane's own background that is furthest from anything drawn on it."""
        tall = [each for each in self._sized_regions() if each[2].height > MAX_SINGLE_LINE_HEIGHT]
        tall = [each for each in tall if pane.holds(each[2].centre)]
        if not tall:
            return None
        number, _, _ = min(tall, key=lambda each: each[2].distance_to(pane))
        own = np.pad(self._regions[0] == number, 1).astype(np.uint8)
        _, clearance, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(own, cv2.DIST_L2, 3))
        clear = clearance >= _MIN_CLEARANCE * self._picture.scale
        return self._picture.to_points(PixelBox(x - 1, y - 1, 1, 1)).centre if clear else None

    def _sized_regions(self) -> list[tuple[int, PixelBox, Box]]:
        stats, scale = self._regions[1], self._picture.scale
        large = (stats[:, 2:4] >= np.multiply(_MIN_FIELD_SIZE, scale)).all(axis=1)
        boxes = {int(n): PixelBox(*map(int, stats[n][:4])) for n in np.flatnonzero(large) if n}
        return [(number, at, self._picture.to_points(at)) for number, at in boxes.items()]

    @cached_property
    def _regions(self) -> tuple[np.ndarray, np.ndarray]:
        """Areas of even colour, numbered, and the box of each."""
        edges = cv2.morphologyEx(self._grey, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
        flat = (edges < 8).astype(np.uint8)
        _, numbers, boxes, _ = cv2.connectedComponentsWithStats(flat, connectivity=4)
        return numbers, boxes

    def _region(self, point: Point) -> Box | None:
        numbers, boxes = self._regions
        at = self._picture.to_pixels(Box(point.x, point.y, 1, 1))
        inside = at.top < numbers.shape[0] and at.left < numbers.shape[1] and at.rows and at.columns
        number = numbers[at.top, at.left] if inside else 0
        return self._picture.to_points(PixelBox(*map(int, boxes[number][:4]))) if number else None

    def _rules(self, edges: Pixels, width: int, height: int) -> np.ndarray:
        """Straight lines. A row of small letters has long edges too, but not flat ones."""
        across = (1, 0) if width else (0, 1)
        step = cv2.absdiff(self._grey, np.roll(self._grey, 1, axis=across.index(0)))
        even = edges & (step < 12)
        found = cv2.morphologyEx(even, cv2.MORPH_OPEN, self._kernel(width, height))
        return cv2.dilate(found, self._kernel(9 if width else 1, 1 if width else 9))

    def _dashes(self, ink: Pixels, *, across: bool) -> np.ndarray:
        """Broken lines, as around the focused row: long, and thinner than any text."""

        def shaped(image: np.ndarray, how: int, along: float, thick: float) -> np.ndarray:
            kernel = self._kernel(along, thick) if across else self._kernel(thick, along)
            return cv2.morphologyEx(image, how, kernel)

        closed = shaped(ink, cv2.MORPH_CLOSE, 5, 0)
        thin = shaped(closed, cv2.MORPH_TOPHAT, 0, 5)
        long = shaped(thin, cv2.MORPH_OPEN, _RULE_WIDTH if across else _RULE_HEIGHT - 4, 0)
        return shaped(long, cv2.MORPH_DILATE, 7, 0) > 0

    def _kernel(self, width: float, height: float) -> Pixels:
        scale = self._picture.scale
        return np.ones((round(height * scale) | 1, round(width * scale) | 1), np.uint8)

    def _without_icons(self, line: PixelBox) -> PixelBox:
        """An icon stands apart from the text, and has another hue."""
        pixels = self._picture.pixels[
            line.top : line.top + line.rows, line.left : line.left + line.columns
        ].astype(np.float32)
        ink = np.abs(pixels - np.median(pixels[[0, -1]].reshape(-1, 3), axis=0))
        gaps = np.flatnonzero(ink.max(axis=(0, 2)) < 24)
        hues, reach = ink.sum(axis=0), _ICON_WIDTH * self._picture.scale

        def unlike(gap: int) -> float:
            one, other = hues[:gap].sum(axis=0), hues[gap:].sum(axis=0)
            if min(one.sum(), other.sum()) < 1500:
                return 0
            return float(np.abs(one / one.sum() - other / other.sum()).sum())

        def cut(choices: list[int], otherwise: int) -> int:
            best = max(map(unlike, choices), default=0)
            good = (gap for gap in choices if unlike(gap) > max(0.12, 0.9 * best))
            return next(good, otherwise)

        # Anything narrower may be one thin letter, with the fringe of subpixel smoothing.
        least, width = reach / 2, line.columns
        start = cut([int(g) for g in gaps[::-1] if least <= g <= min(reach, width - least)], 0)
        end = cut(
            [int(g) for g in gaps if least <= width - g <= reach and g > start + least], width
        )
        return PixelBox(line.left + start, line.top, end - start, line.rows)


def _field_sized(box: Box) -> bool:
    return box.width >= _MIN_FIELD_SIZE[0] and box.height >= _MIN_FIELD_SIZE[1]
