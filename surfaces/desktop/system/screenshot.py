"""Taking screenshots with mss, on both X11 and macOS."""

import cv2
import mss
import numpy as np

from ..screen.geometry import Box, Picture


class ScreenGrabber:
    """Captures a part of the screen."""

    def __init__(self) -> None:
        self._mss = mss.MSS()
        self._last: tuple[bytearray, Picture] | None = None

    def take(self, box: Box) -> Picture:
        """`box` is in points, and the picture has as many pixels as the system gives for it.

        While no pixel changes, it is the same object each time.
        """
        shot = self._mss.grab((round(box.x), round(box.y), round(box.right), round(box.bottom)))
        if self._last and self._last[1].box == box and self._last[0] == shot.raw:
            return self._last[1]
        raw = np.frombuffer(shot.raw, np.uint8).reshape(shot.height, shot.width, 4)
        picture = Picture(np.asarray(cv2.cvtColor(raw, cv2.COLOR_BGRA2RGB), np.uint8), box)
        picture.pixels.flags.writeable = False
        self._last = (shot.raw, picture)
        return picture

    def close(self) -> None:
        self._mss.close()
