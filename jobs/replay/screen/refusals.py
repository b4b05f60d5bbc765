"""The profile's `refusal`: new text, in reply to a step, where the app shows its errors."""

from collections.abc import Callable

from ....capabilities.model.targets import Scoped, Target
from ....capabilities.values.text import squeezed
from ....surfaces.protocol import View
from ..bindings import Bindings
from .probes import Probes

REFUSED = "refused"
_LONGEST = 500


class Refusals:
    """Remembers what stood there before the latest action, so that only a reply counts."""

    def __init__(self, target: Target | None, bindings: Bindings) -> None:
        self._bindings = bindings
        self._find = bindings.find(target, Scoped()) if target else None
        self._latest: tuple[str, ...] = ()
        self._before: tuple[str, ...] | None = None

    def watch(self, probes: Probes) -> Callable[[View], str | None]:
        """Adds to `probes`. What it returns gives the app's new words in a view, redacted."""
        if not self._find:
            return lambda _: None
        found = probes.find(self._find)

        def new_words(view: View) -> str | None:
            texts = (squeezed(each.value) for some in found(view).matches for each in some)
            self._latest = tuple(dict.fromkeys(filter(None, texts)))
            if self._before is None:
                return None
            words = " ".join(text for text in self._latest if text not in self._before)
            return self._bindings.redactor.text(words)[:_LONGEST] or None

        return new_words

    def expect_reply(self) -> None:
        """One of the capability's own steps is about to act."""
        self._before = self._latest

    def expect_none(self) -> None:
        """What comes next is no reply to a step, as on an entry page."""
        self._before = None
