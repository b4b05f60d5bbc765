"""Whether the record that a person works on is this run's, by its fields and its checks."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from ....capabilities.model.steps import Step
from ....capabilities.model.targets import Condition
from ....capabilities.runs.result import Fault
from ....surfaces.protocol import Find, Found, View
from ..bindings import Bindings
from ..screen.comparing import holds_entry, shows
from ..screen.locator_fallback import only_match
from ..screen.probes import Probes, describe_find

FIELD_ROLES = ("textbox", "searchbox", "spinbutton", "combobox")
_MASK = "•●*"


@dataclass(slots=True)
class _Place:
    """A field that a step fills, or a value that a step's `expect` compares."""

    found: Callable[[View], Found]
    is_field: bool
    step: str
    wanted: str
    tests: list[Callable[[str], bool]] = field(default_factory=list[Callable[[str], bool]])
    """Several, where pages of one task have places of the same name."""
    first: str | None = None
    """Its text when the operator was called."""
    shown: str = ""
    """The latest text in it. A page that empties its form after saving does not count."""

    @property
    def is_wrong(self) -> bool:
        return bool(self.shown.strip(_MASK)) and not any(fits(self.shown) for fits in self.tests)


class TypedValues:
    """A banner says that something was saved, and not that it was this run's record."""

    def __init__(self, steps: tuple[Step, ...], bindings: Bindings, probes: Probes) -> None:
        """It adds to `probes` the places where `steps` enter or expect one of the run's values."""
        self._bindings = bindings
        self._probes = probes
        self._places: dict[tuple[Find, bool], _Place] = {}
        for step in (each for each in steps if not each.if_):
            with suppress(Fault):
                self._watch_field(step)
                for condition in () if step.commit else step.expect:
                    self._watch_check(step, condition)

    def note(self, view: View) -> None:
        for place in self._places.values():
            element = only_match(place.found(view), fall_back=False)
            if element and element.exact and (element.role in FIELD_ROLES or not place.is_field):
                place.shown = element.value or place.shown
            if place.first is None:
                place.first = place.shown

    def mistake(self, changed_in: Collection[str] | None = None) -> str | None:
        """Names a place that was last seen with another value than the run's.

        With `changed_in`, only a place of those steps that the operator has changed.
        """
        for (find, _), place in self._places.items():
            counts = changed_in is None or (place.step in changed_in and place.shown != place.first)
            if counts and place.is_wrong:
                return f'The field with {describe_find(find)} did not hold "{place.wanted}".'
        return None

    def unseen(self, steps: Collection[str]) -> list[str]:
        """The values that `steps` enter, whose fields were never found or never held any text."""
        return [
            place.wanted
            for place in self._places.values()
            if place.is_field and place.step in steps and not place.shown
        ]

    def _watch_field(self, step: Step) -> None:
        bindings = self._bindings
        if step.action != "fill" or not step.target or not step.value or "{secrets." in step.value:
            return
        if (bound := bindings.only(step.value)) and bound.value is not None:
            wanted = bindings.text(step.value)
            place = self._place(bindings.find(step.target, step), step, wanted, is_field=True)
            place.tests.append(lambda shown: holds_entry(shown, wanted, bound, bindings.locale))

    def _watch_check(self, step: Step, condition: Condition) -> None:
        bindings, template = self._bindings, condition.equals
        if condition.value and template and bindings.only(template):
            find = bindings.find(condition.value, condition)
            place = self._place(find, step, bindings.text(template), is_field=False)
            place.tests.append(partial(_shows, template, bindings))

    def _place(self, find: Find, step: Step, wanted: str, *, is_field: bool) -> _Place:
        if (find, is_field) not in self._places:
            place = _Place(self._probes.find(find), is_field, step.id, wanted)
            self._places[find, is_field] = place
        return self._places[find, is_field]


def _shows(template: str, bindings: Bindings, shown: str) -> bool:
    return shows(shown, template, bindings)
