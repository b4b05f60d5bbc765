"""The `describe` locator: a remembered crop, else the model, whose verified answers are kept."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from ....capabilities.runs.result import Fault
from ....capabilities.values.text import folded
from ...protocol import Scope
from ..machine import Machine
from ..screen.geometry import Box, Picture
from ..screen.image import differ
from ..screen.scene import Scene
from .by_image import crop_around, find_crop
from .match import Match, RememberedCrop
from .vision import ModelAnswer

_MAX_QUESTIONS = 3
"""How often the model is asked about one target between two inputs."""


class ModelNeeded(Exception):
    """Raised from a look so that the model can be asked outside the screen's thread."""

    def __init__(self, words: str, key: str, scene: Scene) -> None:
        super().__init__()
        self.words = words
        self.key = key
        self.scene = scene


@dataclass(frozen=True, slots=True)
class _CachedAnswer:
    matches: list[Match]
    about: list[Picture]
    """The answer is valid until one of these parts of the screen changes."""


class ModelLocator:
    """Finds a described control, and remembers a crop of it once its step is verified."""

    def __init__(self, machine: Machine, app: str, is_sensitive: Callable[[str], bool]) -> None:
        self._machine = machine
        self._app = app
        self._is_sensitive = is_sensitive
        self._answers: dict[str, _CachedAnswer] = {}
        self._asked: Counter[str] = Counter()

    def sent_input(self) -> None:
        self._answers.clear()
        self._asked.clear()

    def remembered(self, words: str, scope: Scope, scene: Scene) -> list[Match]:
        key, found = self._key(words, scope), list[Match]()
        for crop in self._machine.crops.get(key):
            with self._machine.timings.timing("crop"):
                boxes = find_crop(crop, scene.picture)
            new = (box for box in boxes if not any(s.box.holds(box.centre) for s in found))
            found += [Match("crop", box, memory=RememberedCrop(key, crop)) for box in new]
        # If the crop matches several places, ask the model, which may tell them apart.
        return [] if len(found) > 1 and self._machine.vision else found

    def answer(self, words: str, scope: Scope, scene: Scene) -> list[Match]:
        if self._machine.vision is None:
            message = (
                "Only the vision model could find this, and there is none. Install "
                "deskhand[vlm], or set DESKHAND_VISION_URL."
            )
            raise Fault("target_not_found", message, expected=words)
        if self._is_sensitive(words):
            message = "The description holds a sensitive value, which no model is given."
            raise Fault("target_not_found", message)
        key = self._key(words, scope)
        known = self._answers.get(key)
        if known and not any(differ(part, scene.screen.cut(part.box)) for part in known.about):
            return known.matches
        self._asked[key] += 1
        if self._asked[key] > _MAX_QUESTIONS:
            return []
        raise ModelNeeded(words, key, scene)

    def take(self, question: ModelNeeded, model_answer: ModelAnswer, shown: Picture) -> None:
        """Cache the model's answer. Crops come from the masked picture, so hold no sensitive
        value."""
        scene, found = question.scene, list[Match]()
        private = self._is_sensitive(question.key)
        for point in filter(scene.shows, model_answer.points):
            crop = None if private else crop_around(point, shown.cut(scene.picture.box))
            memory = None if crop is None else RememberedCrop(question.key, crop)
            box = Box.around(point, 8, 8)
            found.append(Match("model", box, memory=memory, reply=model_answer.reply))
        about = [scene.screen.cut(each.box.grown(24)) for each in found] or [scene.picture]
        self._answers[question.key] = _CachedAnswer(found, about)

    def learn(self, match: Match, *, right: bool) -> None:
        if memory := match.memory:
            if not right:
                self._machine.crops.remove(memory.key, memory.crop)
            elif match.by == "model":
                self._machine.crops.add(memory.key, memory.crop)

    def _key(self, words: str, scope: Scope) -> str:
        within = [str(locator) for locator in scope.within or ()]
        return "\n".join((self._app, words, folded(scope.row or ""), scope.frame or "", *within))
