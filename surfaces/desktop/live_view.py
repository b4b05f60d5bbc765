"""The app's screen for an operator, and their input. They get the app, not the whole desktop."""

import base64
from collections.abc import Callable

from ...capabilities.runs.live_view import Frame, OperatorInput
from ...capabilities.runs.result import Fault
from .input.autogui import autogui
from .input.devices import InputBlocked, InputDevices, abandon_press, notches
from .screen.geometry import Picture, Point
from .screen.image import encoded, resized
from .system.protocol import WindowSystem


def frame_of(picture: Picture, title: str) -> Frame:
    jpeg = encoded(resized(picture.pixels, 1 / picture.scale), ".jpg")
    width, height = round(picture.box.width), round(picture.box.height)
    return Frame(jpeg=base64.b64encode(jpeg).decode(), width=width, height=height, title=title)


class OperatorInputs:
    """Sends an operator's input on the screen's thread, and knows which buttons they hold."""

    def __init__(self, system: WindowSystem) -> None:
        self._system = system
        self._epoch = 0
        self.held: set[str] = set()

    def send(
        self, event: OperatorInput, devices: InputDevices, drain: Callable[[], object]
    ) -> None:
        if event.epoch != self._epoch:  # another claim
            self.release()
            self._epoch = event.epoch
        point = Point(event.x, event.y)
        if event.type == "click":
            devices.click(point, event.button, event.count)
        elif event.type == "move":
            devices.move(point, next(iter(self.held), None))
        elif event.type == "down":
            devices.hold(point, event.button)
            self.held.add(event.button)
        elif event.type == "up" and event.button in self.held:
            try:
                devices.move(point, event.button)
                autogui().mouseUp(button=event.button)
                self.held.discard(event.button)
            except (InputBlocked, Fault):
                self.release()
        elif event.type == "wheel":
            devices.scroll(point, notches(event.dx), notches(event.dy))
        elif event.type == "text":
            devices.type(event.text, drain)
        elif event.type == "key" and event.key:
            devices.press(event.key)

    def release(self) -> None:
        while self.held:
            abandon_press(self._system, self.held.pop())
