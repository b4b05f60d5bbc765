"""The app's screen for an operator, and their input. They get the app, not the whole desktop."""

import base64
from collections.abc import Callable

from ...capabilities.runs.live_view import Frame, OperatorInput
from .input.autogui import autogui
from .input.devices import InputDevices
from .screen.geometry import Picture, Point
from .screen.image import encoded, resized

_PIXELS_PER_NOTCH = 50
_MAX_NOTCHES = 30


def frame_of(picture: Picture, title: str) -> Frame:
    jpeg = encoded(resized(picture.pixels, 1 / picture.scale), ".jpg")
    width, height = round(picture.box.width), round(picture.box.height)
    return Frame(jpeg=base64.b64encode(jpeg).decode(), width=width, height=height, title=title)


def send(event: OperatorInput, devices: InputDevices, drain: Callable[[], object]) -> None:
    point = Point(event.x, event.y)
    if event.type == "click":
        devices.click(point, event.button, event.count)
    elif event.type == "move":
        devices.move(point)
    elif event.type == "down":
        devices.hold(point, event.button)
    elif event.type == "up":
        autogui().mouseUp(button=event.button)
    elif event.type == "wheel":
        devices.scroll(point, _notches(event.dx), _notches(event.dy))
    elif event.type == "text":
        devices.type(event.text, drain)
    elif event.type == "key" and event.key:
        devices.press(event.key)


def _notches(pixels: float) -> int:
    count = min(max(round(abs(pixels) / _PIXELS_PER_NOTCH), 1), _MAX_NOTCHES)
    return 0 if not pixels else count if pixels > 0 else -count
