"""The `image` locator (template matching), and the store of crops from the model's answers."""

import hashlib
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from ..screen.geometry import Box, Picture, PixelBox, Pixels, Point
from ..screen.image import FAINT, decoded, encoded, grey, resized

_MAX_MATCHES = 5
_STRAY_PIXELS = 3
"""How many pixels may differ. Low enough that a different digit does not match."""
_SIZES = ((44, 24), (120, 30), (260, 30), (520, 30), (520, 120))
_VARIANTS = 4
_MAX_CROPS = 5000


def find_crop(crop: Pixels, picture: Picture, *, soft: bool = False) -> list[Box]:
    """Every place where the crop appears. `soft` tolerates the blur of a resized crop."""
    if any(c > p for c, p in zip(crop.shape, picture.pixels.shape, strict=True)):
        return []
    wanted, screen = grey(crop), grey(picture.pixels)
    if soft:
        wanted, screen = cv2.blur(wanted, (3, 3)), cv2.blur(screen, (3, 3))
    rows, columns = wanted.shape
    distances = cv2.matchTemplate(screen, wanted, cv2.TM_SQDIFF)
    found: list[Box] = []
    for _ in range(2 * _MAX_MATCHES):
        least, _, (left, top), _ = cv2.minMaxLoc(distances)
        if least > wanted.size * FAINT**2:
            break
        there = screen[top : top + rows, left : left + columns]
        if np.count_nonzero(cv2.absdiff(there, wanted) > FAINT) <= _STRAY_PIXELS:
            found.append(picture.to_points(PixelBox(left, top, columns, rows)))
        near_top, near_left = max(top - rows // 2, 0), max(left - columns // 2, 0)
        distances[near_top : top + rows // 2 + 1, near_left : left + columns // 2 + 1] = np.inf
    return found[:_MAX_MATCHES]


def find_image(image: Pixels, picture: Picture) -> list[Box]:
    """Like `find_crop`, but also tries the crop at the other pixel density (Retina or not)."""
    other = resized(image, 2 if picture.scale > 1.5 else 0.5)
    return find_crop(image, picture) or (
        find_crop(other, picture, soft=True) if _has_features(other) else []
    )


def crop_around(point: Point, picture: Picture) -> Pixels | None:
    """The smallest crop centred on the point that appears only once in the picture."""
    edges = picture.box
    room_x = 2 * min(point.x - edges.x, edges.right - point.x)
    room_y = 2 * min(point.y - edges.y, edges.bottom - point.y)
    for width, height in _SIZES:
        crop = picture.cut(Box.around(point, min(width, room_x), min(height, room_y))).pixels
        if _has_features(crop) and len(find_crop(crop, picture)) == 1:
            return crop.copy()
    return None


def _has_features(crop: Pixels) -> bool:
    if not crop.size:
        return False
    shades = grey(crop).astype(np.int16)
    return bool(np.count_nonzero(np.abs(shades - np.median(shades)) > FAINT) > 5 * _STRAY_PIXELS)


class CropStore:
    """Crops on disk, by target. Keys include the run's inputs, so one record's crop is never
    used for another."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "crops-1"

    def get(self, key: str) -> list[Pixels]:
        crops: list[Pixels] = []
        for path in self._folder.glob(f"{_digest(key.encode())}-*.png"):
            with suppress(OSError):
                if (crop := decoded(path.read_bytes())) is not None:
                    crops.append(crop)
        return crops

    def add(self, key: str, crop: Pixels) -> None:
        """Store a crop. A write error is ignored, since the next run can ask the model again."""
        with suppress(OSError):
            self._folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._folder.mkdir(0o700, exist_ok=True)
            self._path(key, crop).write_bytes(encoded(crop))
            for glob, most in ((f"{_digest(key.encode())}-*", _VARIANTS), ("*", _MAX_CROPS)):
                by_age = sorted(self._folder.glob(glob), key=lambda path: path.stat().st_mtime)
                for path in by_age[:-most]:
                    path.unlink()

    def remove(self, key: str, crop: Pixels) -> None:
        with suppress(OSError):
            self._path(key, crop).unlink()

    def _path(self, key: str, crop: Pixels) -> Path:
        return self._folder / f"{_digest(key.encode())}-{_digest(crop.tobytes())}.png"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
