"""Texts that identify a screen in every run, from which a step's `expect` is made."""

from collections.abc import Iterator, Sequence

from ....capabilities.model.targets import Condition
from ....capabilities.values.text import folded
from ....surfaces.discovery_protocol import Screen
from .samples import Samples
from .trail import shows
from .words import stable_text


class Landmarks:
    """Finds headings, alerts and titles that do not change from one record to the next."""

    def __init__(self, samples: Samples, screens: Sequence[Screen]) -> None:
        self._samples = samples
        # A heading that is also some record's value, such as a name, changes with the record.
        self._data = {
            folded(item.value)
            for screen in screens
            for item in screen.items
            if item.kind == "value" and len(item.value) > 3
        }

    def new(self, after: Screen, before: Sequence[Screen], *roles: str) -> str | None:
        """The first text of `after`, in the order of `roles`, that none of `before` shows."""
        for text in self._texts(after, roles):
            if not any(shows(screen, text) for screen in before):
                return text
        return None

    def title(self, after: Screen, before: Screen | None) -> Condition | None:
        title = self._stable_text(after.title)
        if title is None or (before and folded(title) in folded(before.title)):
            return None
        return Condition(title=title)

    def _texts(self, screen: Screen, roles: Sequence[str]) -> Iterator[str]:
        for role in roles:
            for item in screen.items:
                if item.kind == "text" and item.role == role and (role or not item.row):
                    yield from filter(None, [self._stable_text(item.value)])

    def _stable_text(self, text: str) -> str | None:
        part = stable_text(self._samples.mask(text))
        if part is None or any(value in folded(part) for value in self._data):
            return None
        return part
