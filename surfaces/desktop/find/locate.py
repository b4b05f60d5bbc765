"""Where some words lead on the screen as it is. It sends no input, and takes no lock."""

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
from ..system.protocol import Busy
from .by_image import crop_around
from .by_model import ModelLocator
from .finder import Finder
from .match import Match


@dataclass(frozen=True, slots=True)
class Located:
    matches: list[tuple[Locator, Match]]
    """Each with a locator that a capability could use for it."""
    picture: Picture
    reply: str | None = None
    refusal: str | None = None

    def marked(self) -> Pixels:
        copy = Picture(self.picture.pixels.copy(), self.picture.box)
        for _, sighting in self.matches:
            masking.mark(copy, sighting.box.centre)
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
    picture = masking.app_alone(scenes[0], blur_behind=False) if window else scenes[0].screen
    if not model_only and (
        found := await machine.call(lambda: _cheaply(machine, words, app, scenes))
    ):
        return Located(found, picture)
    if machine.vision is None:
        refusal = "There is no vision model. Install deskhand[vlm], or set DESKHAND_VISION_URL."
        return Located([], picture, refusal=refusal)
    await machine.vision.load()
    with machine.tally.timing("model"):
        pointing = await machine.vision.point_at(words, picture)
    places = [Match("model", Box.around(point, 8, 8)) for point in pointing.points]
    matches = [(Locator(describe=words), place) for place in places]
    return Located(matches, picture, pointing.reply, pointing.refusal)


def _scenes(machine: Machine, window: str | None) -> list[Scene]:
    if window is not None:
        watch = WindowTracker(machine, window)
        watch.attach()
        return [*filter(None, [watch.glance()])]
    screen, stack = machine.system.capture(), machine.system.windows()
    pids = dict.fromkeys(each.pid for each in stack)
    shown = (pid for pid in pids if current([each for each in stack if each.pid == pid]))
    return [Scene(machine, screen, stack, pid) for pid in shown]


def _cheaply(
    machine: Machine, words: str, app: str, scenes: list[Scene]
) -> list[tuple[Locator, Match]]:
    oracle = ModelLocator(machine, app, lambda _: False)
    finder = Finder(machine, oracle)
    found: list[tuple[Locator, Match]] = []
    for scene in scenes:
        with suppress(Busy):
            own: list[tuple[Locator, Match]] = []
            for locator in (Locator(label=words), Locator(text=words)):
                (sightings,), _ = finder.find(Find((locator,), purpose="act"), scene)
                own = own or [(locator, each) for each in sightings]
            own = own or [
                (Locator(describe=words), s) for s in oracle.remembered(words, Scope(), scene)
            ]
            pid = scene.window.pid
            found += [pair for pair in own if machine.system.pid_at(pair[1].box.centre) == pid]
    return found
