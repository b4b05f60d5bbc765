"""Places on a screen. Input goes by logical points, and a Retina picture has more pixels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class Point:
    """A position in logical points, from the screen's top left."""

    x: float
    y: float


@dataclass(frozen=True, slots=True)
class Box:
    """A rectangle in logical points."""

    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def centre(self) -> Point:
        return Point(self.x + self.width / 2, self.y + self.height / 2)

    @property
    def empty(self) -> bool:
        return self.width <= 0 or self.height <= 0

    @classmethod
    def around(cls, point: Point, width: float, height: float) -> Self:
        return cls(point.x - width / 2, point.y - height / 2, width, height)

    def holds(self, point: Point) -> bool:
        return self.x <= point.x < self.right and self.y <= point.y < self.bottom

    def level_with(self, other: "Box") -> bool:
        return self.y <= other.centre.y < self.bottom

    def distance_to(self, other: "Box") -> float:
        """Summed over the four sides."""
        across = abs(self.x - other.x) + abs(self.right - other.right)
        return across + abs(self.y - other.y) + abs(self.bottom - other.bottom)

    def cut_to(self, other: "Box") -> "Box":
        x, y = max(self.x, other.x), max(self.y, other.y)
        width, height = min(self.right, other.right) - x, min(self.bottom, other.bottom) - y
        return Box(x, y, max(width, 0), max(height, 0))

    def grown(self, margin: float) -> "Box":
        twice = 2 * margin
        return Box(self.x - margin, self.y - margin, self.width + twice, self.height + twice)


@dataclass(frozen=True, slots=True)
class PixelBox:
    """A rectangle in one picture's pixels. `Picture.to_points` converts it to a `Box`."""

    left: int
    top: int
    columns: int
    rows: int


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """A part of the screen, in RGB."""

    pixels: Pixels
    box: Box

    @property
    def scale(self) -> float:
        """Pixels per point."""
        return self.pixels.shape[1] / self.box.width if self.box.width else 1

    def to_points(self, part: PixelBox) -> Box:
        scale, box = self.scale, self.box
        x, y = box.x + part.left / scale, box.y + part.top / scale
        return Box(x, y, part.columns / scale, part.rows / scale)

    def to_pixels(self, part: Box) -> PixelBox:
        scale, box, part = self.scale, self.box, part.cut_to(self.box)
        sides = (part.x - box.x, part.y - box.y, part.width, part.height)
        return PixelBox(*(round(side * scale) for side in sides))

    def cut(self, part: Box) -> "Picture":
        at = self.to_pixels(part)
        pixels = self.pixels[at.top : at.top + at.rows, at.left : at.left + at.columns]
        rows, columns = pixels.shape[:2]
        return Picture(pixels, self.to_points(PixelBox(at.left, at.top, columns, rows)))
