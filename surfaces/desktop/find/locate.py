"""Finds a description on the current screen, for the `locate` command. Sends no input and takes
no lock."""

from contextlib import suppress
from dataclasses import dataclass

from ....capabilities.errors import UsageError
from ....capabilities.model.targets import Locator
from ...protocol import Find, Scope
from ..machine import Machine
from ..screen import masking
from ..screen.geometry import Box, Picture, Pixels
from ..screen.scene import Scene, current
from ..screen.window_tracker import WindowTracker
from ..system.protocol import AppBusy
from .by_image import crop_around
from .by_model import ModelLocator
from .finder import Finder
from .match import Match


@dataclass(frozen=True, slots=True)
class Located:
    """The places that matched, the picture that was searched, and the model's reply if any."""

    matches: list[tuple[Locator, Match]]
    """Each with a locator that a capability could use for it."""
    picture: Picture
    reply: str | None = None
    refusal: str | None = None

    def marked(self) -> Pixels:
        copy = Picture(self.picture.pixels.copy(), self.picture.box)
        for _, match in self.matches:
            masking.mark(copy, match.box.centre)
        return copy.pixels

    def crop(self) -> Pixels | None:
        alone = len(self.matches) == 1
        return crop_around(self.matches[0][1].box.centre, self.picture) if alone else None


async def locate(
    machine: Machine, words: str, app: str, window: str | None, *, model_only: bool
) -> Located:
    """With no `window`, in every app that can be seen."""
    scenes = await machine.call(lambda: _scenes(machine, window))
    if not scenes:
        raise UsageError("There is no window on the screen.")
    picture = masking.app_only(scenes[0], blur_behind=False) if window else scenes[0].screen
    if not model_only and (
        found := await machine.call(lambda: _locate_without_model(machine, words, app, scenes))
    ):
        return Located(found, picture)
    if machine.vision is None:
        refusal = "There is no vision model. Install deskhand[vlm], or set DESKHAND_VISION_URL."
        return Located([], picture, refusal=refusal)
    await machine.vision.load()
    with machine.timings.timing("model"):
        model_answer = await machine.vision.point_at(words, picture)
    places = [Match("model", Box.around(point, 8, 8)) for point in model_answer.points]
    matches = [(Locator(describe=words), place) for place in places]
    return Located(matches, picture, model_answer.reply, model_answer.refusal)


def _scenes(machine: Machine, window: str | None) -> list[Scene]:
    if window is not None:
        tracker = WindowTracker(machine, window)
        tracker.attach()
        return [*filter(None, [tracker.snapshot()])]
    screen, stack = machine.system.capture(), machine.system.windows()
    pids = dict.fromkeys(each.pid for each in stack)
    shown = (pid for pid in pids if current([each for each in stack if each.pid == pid]))
    return [Scene(machine, screen, stack, pid) for pid in shown]


def _locate_without_model(
    machine: Machine, words: str, app: str, scenes: list[Scene]
) -> list[tuple[Locator, Match]]:
    model_locator = ModelLocator(machine, app, lambda _: False)
    finder = Finder(machine, model_locator)
    found: list[tuple[Locator, Match]] = []
    for scene in scenes:
        with suppress(AppBusy):
            own: list[tuple[Locator, Match]] = []
            for locator in (Locator(label=words), Locator(text=words)):
                (matches,), _ = finder.find(Find((locator,), purpose="act"), scene)
                own = own or [(locator, each) for each in matches]
            own = own or [
                (Locator(describe=words), s)
                for s in model_locator.remembered(words, Scope(), scene)
            ]
            pid = scene.window.pid
            found += [pair for pair in own if machine.system.pid_at(pair[1].box.centre) == pid]
    return found
