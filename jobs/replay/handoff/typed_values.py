"""Whether what a person typed into the capability's fields is what the run would have typed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from ....capabilities.model.steps import Step
from ....capabilities.runs.result import Fault
from ....surfaces.protocol import Find, Found, View
from ..bindings import Bindings, Bound
from ..screen.comparing import holds_entry
from ..screen.locator_fallback import only_match
from ..screen.probes import Probes, describe_find

_FIELD_ROLES = ("textbox", "searchbox", "spinbutton", "combobox")


@dataclass(slots=True)
class _Field:
    found: Callable[[View], Found]
    values: list[tuple[str, Bound]] = field(default_factory=list[tuple[str, Bound]])
    """Several, where pages of one task have fields of the same name."""
    shown: str = ""
    """The latest text in it. A page that empties its form after saving does not count."""


class TypedValues:
    """A banner says that something was saved, and not that it was this run's record."""

    def __init__(self, steps: tuple[Step, ...], bindings: Bindings, probes: Probes) -> None:
        """It adds to `probes` the fields into which `steps` put one of the run's values."""
        self._locale = bindings.locale
        self._fields: dict[Find, _Field] = {}
        for step in steps:
            if step.action != "fill" or not step.target or not step.value or step.if_:
                continue
            with suppress(Fault):
                bound = bindings.only(step.value)
                if bound and bound.value is not None and not bound.spec.sensitive:
                    find = bindings.find(step.target, step)
                    if find not in self._fields:
                        self._fields[find] = _Field(probes.find(find))
                    self._fields[find].values.append((bindings.text(step.value), bound))

    def note(self, view: View) -> None:
        for each in self._fields.values():
            element = only_match(each.found(view), fall_back=False)
            if element and element.exact and element.role in _FIELD_ROLES:
                each.shown = element.value or each.shown

    def mistake(self) -> str | None:
        """Names a field that was last seen with another value than the run's."""
        for find, each in self._fields.items():
            fits = (holds_entry(each.shown, *value, self._locale) for value in each.values)
            if each.shown and not any(fits):
                return f'The field with {describe_find(find)} did not hold "{each.values[0][0]}".'
        return None
