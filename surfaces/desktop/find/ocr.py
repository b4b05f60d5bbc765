"""Text from pixels, by Tesseract. It reads line by line, and never the same pixels twice."""

import hashlib
import os
import subprocess
from dataclasses import dataclass

import cv2
import numpy as np

from ....capabilities.runs.result import Fault
from ..screen.geometry import Box, Picture, PixelBox, Pixels
from ..screen.image import grey, resized
from .layout import FormLayout

_MAX_CACHED_LINES = 20_000
_TIMEOUT_S = 120
_PIXELS_PER_POINT = 3
"""Tesseract wants letters about 30 pixels high."""


@dataclass(frozen=True, slots=True)
class OcrLine:
    """One line of recognised text, and its place on the screen."""

    text: str
    box: Box


class Ocr:
    """Reads the lines of text in a picture, caching each line by its pixels."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._known: dict[bytes, str] = {}

    def read(self, picture: Picture) -> list[OcrLine]:
        """In reading order."""
        if not picture.pixels.size:
            return []
        boxes = FormLayout(picture).lines()
        strips = [_strip(picture, box) for box in boxes]
        keys = [hashlib.blake2b(repr(s.shape).encode() + s.tobytes()).digest() for s in strips]
        if len(self._known) > _MAX_CACHED_LINES:
            self._known.clear()
        new = {key: s for key, s in zip(keys, strips, strict=True) if key not in self._known}
        pages = [_page(strip, picture.scale) for strip in new.values()]
        self._known.update(zip(new, self._recognise(pages), strict=True))
        return [
            OcrLine(self._known[key], picture.to_points(box))
            for key, box in zip(keys, boxes, strict=True)
            if self._known[key]
        ]

    def _recognise(self, pages: list[Pixels]) -> list[str]:
        if not pages:
            return []
        command = ["tesseract", "stdin", "stdout", "-l", self._language, "--psm", "7"]
        options = ["--dpi", "288", "-c", "tessedit_do_invert=0", "-c", "tessedit_create_tsv=1"]
        try:
            done = subprocess.run(
                [*command, *options],
                input=cv2.imencodemulti(".tiff", pages)[1].tobytes(),
                capture_output=True,
                # More threads only contend for the cores, with the app among others.
                env={**os.environ, "OMP_THREAD_LIMIT": "1"},
                timeout=_TIMEOUT_S,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            raise Fault(
                "surface_lost",
                f'OCR failed. Install Tesseract, with its data for "{self._language}".',
            ) from None
        words: list[list[str]] = [[] for _ in pages]
        for row in (line.split("\t") for line in done.stdout.decode().split("\n")[1:]):
            if len(row) == 12 and row[11].strip():
                words[int(row[1]) - 1].append(row[11].strip())
        # A caret or the rest of a frame reads as a bar.
        return [" ".join(line).strip("| ") for line in words]


def _strip(picture: Picture, line: PixelBox) -> Pixels:
    """The line as dark text on white, so that a highlighted line still hits the cache."""
    top, left = line.top, max(line.left - 1, 0)
    strip = grey(picture.pixels[top : top + line.rows, left : line.left + line.columns])
    ink = np.abs(strip.astype(np.float32) - np.median(strip[[0, -1]]))
    return (255 - ink * (255 / max(float(ink.max()), 1))).astype(np.uint8)


def _page(strip: Pixels, scale: float) -> Pixels:
    return np.pad(resized(strip, _PIXELS_PER_POINT / scale), 12, constant_values=255)
