"""Taking screenshots with mss, on both X11 and macOS."""

import cv2
import mss
import numpy as np

from ..screen.geometry import Box, Picture


class ScreenGrabber:
    """Captures a part of the screen."""

    def __init__(self) -> None:
        self._mss = mss.MSS()

    def take(self, box: Box) -> Picture:
        """`box` is in points, and the picture has as many pixels as the system gives for it."""
        shot = self._mss.grab((round(box.x), round(box.y), round(box.right), round(box.bottom)))
        raw = np.frombuffer(shot.raw, np.uint8).reshape(shot.height, shot.width, 4)
        return Picture(np.asarray(cv2.cvtColor(raw, cv2.COLOR_BGRA2RGB), np.uint8), box)

    def close(self) -> None:
        self._mss.close()
