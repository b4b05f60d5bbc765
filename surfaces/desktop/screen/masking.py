"""Hides other apps and sensitive values in a picture before it leaves the surface."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from ....capabilities.redaction import holds_value
from ....capabilities.values.text import as_read
from ..find.match import of_node
from .geometry import Box, Picture, Point
from .image import resized
from .scene import Scene, text_of

_BACKDROP, _COVER, _MARK = (70, 70, 70), (190, 190, 190), (230, 0, 60)
_BLUR = 14


def app_only(scene: Scene, *, blur_behind: bool = True) -> Picture:
    """The whole screen's size, with the current window in its place and other apps left out."""
    picture = Picture(np.full_like(scene.screen.pixels, _BACKDROP), scene.screen.box)
    for window in reversed(scene.stack):
        source, target = scene.screen.cut(window.box).pixels, picture.cut(window.box).pixels
        if window not in scene.own:
            source = np.full_like(source, _BACKDROP)
        elif blur_behind and window not in scene.windows and source.size:
            # Text in background windows is not read, so it cannot be masked. Blur all of it.
            small = resized(source, 1 / (_BLUR * picture.scale))
            source = cv2.resize(small, source.shape[1::-1])
        target[:] = source
    return picture


def showing(values: Sequence[str], scene: Scene) -> list[Box]:
    """The boxes of all text that contains one of the values."""
    if not values:
        return []
    read = [*filter(None, map(as_read, values))]

    def misread(text: str) -> bool:
        """OCR drops spaces, so there a short value need not stand alone."""
        text = as_read(text)
        return any(value in text for value in read) or holds_value(text, read)

    nodes = [node.box for node in scene.nodes or () if holds_value(text_of(node), values)]
    lines = (ln for ln in scene.lines if holds_value(ln.text, values) or misread(ln.text))
    return nodes + [line.box.grown(2) for line in lines]


def texts(scene: Scene) -> list[Box]:
    """The boxes of all text."""
    nodes = [node.box for node in scene.nodes or () if node.value]
    return nodes + [line.box.grown(2) for line in scene.lines]


def entries(scene: Scene) -> list[Box]:
    """The content of every field."""
    typed = [n.box for n in scene.nodes or () if n.value and (n.editable or of_node(n).field)]
    fields = [scene.layout.field_of(ln.box) for ln in scene.lines if ln.text.endswith(":")]
    # Without a tree, a password field looks like any other, and its label may have no colon.
    unlabelled = scene.layout.entries() if scene.nodes is None else []
    return [*typed, *filter(None, fields), *unlabelled, *passwords(scene)]


def passwords(scene: Scene) -> list[Box]:
    """The fields that the tree calls password fields. Even their dots give away a length."""
    return [node.box for node in scene.nodes or () if node.secret]


def visible_text(scene: Scene, hidden: Sequence[Box]) -> str:
    nodes = sorted(scene.nodes or (), key=lambda node: (node.box.y, node.box.x))
    texts = [(text_of(node), node.box) for node in nodes if not node.editable]
    texts += [(line.text, line.box) for line in scene.lines]
    return " ".join(t for t, box in texts if t and not any(h.holds(box.centre) for h in hidden))


def cover(picture: Picture, boxes: Iterable[Box]) -> None:
    for box in boxes:
        picture.cut(box).pixels[:] = _COVER


def mark(picture: Picture, point: Point) -> None:
    at, size = picture.to_pixels(Box(point.x, point.y, 1, 1)), round(picture.scale * 2)
    cv2.circle(picture.pixels, (at.left, at.top), 7 * size, _MARK, size, cv2.LINE_AA)
    cv2.circle(picture.pixels, (at.left, at.top), size, _MARK, -1, cv2.LINE_AA)
