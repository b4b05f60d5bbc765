"""Comparing, resizing and encoding pictures."""

import cv2
import numpy as np

from .geometry import Picture, Pixels

FAINT = 64
"""A smaller change of brightness is a glow or a fade, not a change of content."""

_CARET_POINTS = 3
_BAND_ROWS = 32


def grey(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def differ(one: Picture, other: Picture, faint: int = FAINT) -> bool:
    """Whether they show different things. A blinking caret does not count."""
    if one.pixels.shape != other.pixels.shape or one.box != other.box:
        return True
    if not one.pixels.size:
        return False
    changed = np.zeros(one.pixels.shape[1], np.bool_)
    for top in range(0, len(one.pixels), _BAND_ROWS):
        band, other_band = (each.pixels[top : top + _BAND_ROWS] for each in (one, other))
        # Brightness changes no more than the colours do, and these are far quicker to compare.
        if cv2.norm(band, other_band, cv2.NORM_INF) >= faint:
            changed |= cv2.absdiff(grey(band), grey(other_band)).max(axis=0) > faint
    columns = np.flatnonzero(changed)
    return bool(columns.size) and columns[-1] - columns[0] >= _CARET_POINTS * one.scale


def blank(picture: Picture) -> bool:
    """Whether it shows nothing but a caret."""
    if not picture.pixels.size:
        return False
    ground = np.median(picture.pixels, axis=(0, 1)).astype(np.uint8)
    return not differ(picture, Picture(np.full_like(picture.pixels, ground), picture.box))


def scrolled_by(before: Picture, now: Picture) -> float | None:
    """How many points the content moved up or down. None unless its middle is found just once."""
    rows, columns = now.pixels.shape[:2]
    across, top = slice(2, columns * 9 // 10), rows * 2 // 5  # without the scroll bar
    middle = grey(now.pixels)[top : rows - top, across]
    if before.pixels.shape != now.pixels.shape or not middle.size:
        return None
    errors = cv2.matchTemplate(grey(before.pixels)[:, across], middle, cv2.TM_SQDIFF)
    places = np.flatnonzero(errors < middle.size)
    return abs(int(places[0]) - top) / now.scale if len(places) == 1 else None


def resized(pixels: Pixels, factor: float) -> Pixels:
    rows, columns = pixels.shape[:2]
    size = (max(round(columns * factor), 1), max(round(rows * factor), 1))
    way = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, size, interpolation=way), np.uint8)


def encoded(pixels: Pixels, suffix: str = ".png") -> bytes:
    quality = [cv2.IMWRITE_JPEG_QUALITY, 70] if suffix == ".jpg" else []
    return cv2.imencode(suffix, cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), quality)[1].tobytes()


def decoded(data: bytes) -> Pixels | None:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB) if data else None
    return None if image is None else np.asarray(image, np.uint8)
