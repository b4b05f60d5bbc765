"""The inputs that a discovery runs with, and how their values are turned back into names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast
from urllib.parse import quote, quote_plus

from ....capabilities.model.base import Values
from ....capabilities.model.fields import FieldSpec
from ....capabilities.redaction import Redactor
from ....capabilities.values.convert import read_value, same_value, spell
from ....capabilities.values.templates import literal
from ....capabilities.values.text import folded, squeezed
from .words import stems

_SHORT = 3
"""A shorter value is recognised only when it is the whole text."""
_NUMBER = FieldSpec(type="decimal")


@dataclass(frozen=True, slots=True)
class ItemField:
    """One field of one item of a list input."""

    list: str
    index: int
    field: str

    @property
    def item(self) -> str:
        """The item's name in a template."""
        return f"{self.list}_{self.index + 1}"


class Samples:
    """The sample inputs. Finds their values in a page's text and replaces them with {name}."""

    def __init__(self, specs: Mapping[str, FieldSpec], values: Values, locale: str) -> None:
        self.declared = specs
        """The inputs as the capability has them."""
        self.item_fields: dict[str, ItemField] = {}
        """In `specs` and `values`, a list is spread out as `lines_1.amount` and so on."""
        if any(spec.type == "list" for spec in specs.values()):
            specs, values = self._spread(specs, values)
        self.specs = specs
        self.values = values
        self.locale = locale
        self.redactor = Redactor()
        self.redactor.add_values(specs, values, locale)
        self.spelled = {
            name: squeezed(spell(value, specs[name], locale))
            for name, value in values.items()
            if specs[name].type not in ("boolean", "list")
        }
        self._names = {
            form: name
            for name, text in reversed(self.spelled.items())
            for form in (text, quote(text, safe=""), quote_plus(text))
            if len(text) >= _SHORT
        }
        self._forms = sorted(self._names, key=len, reverse=True)
        choices = "|".join("(" + r"\s+".join(map(re.escape, f.split())) + ")" for f in self._forms)
        # 250 is no part of 1,250 or 250.75, nor "Ann Lee" of "Ann Leeds".
        self._pattern = re.compile(
            rf"(?<![^\W_])(?<!\d[.,])(?:{choices or '(?!)'})(?![^\W_]|[.,]\d)", re.IGNORECASE
        )

    def _spread(
        self, declared: Mapping[str, FieldSpec], given: Values
    ) -> tuple[dict[str, FieldSpec], Values]:
        specs = {name: spec for name, spec in declared.items() if spec.type != "list"}
        values = {name: value for name, value in given.items() if name in specs}
        for name in [name for name in given if name not in specs]:
            for index, item in enumerate(cast(list[Values], given[name])):
                for key, value in item.items():
                    field, spec = ItemField(name, index, key), declared[name].fields[key]
                    spread = f"{field.item}.{key}"
                    hidden = spec.sensitive or declared[name].sensitive
                    specs[spread] = spec.model_copy(update={"sensitive": hidden})
                    values[spread], self.item_fields[spread] = value, field
        return specs, values

    def template(self, text: str) -> str:
        """The template that gives this text, with each input's value replaced by its name."""
        if name := next((n for n, v in self.spelled.items() if folded(v) == folded(text)), None):
            return f"{{{name}}}"
        pieces: list[str] = []
        done = 0
        for match in self._pattern.finditer(text):
            name = self._names[self._forms[(match.lastindex or 1) - 1]]
            pieces += [literal(text[done : match.start()]), f"{{{name}}}"]
            done = match.end()
        return "".join([*pieces, literal(text[done:])])

    def mask(self, text: str) -> str:
        """As a planner may see it: no input's value, no secret, and nothing sensitive."""
        if not re.fullmatch(r"\d{1,2}", text) and (name := self.echo(text)):
            return f"{{{name}}}"
        return self.redactor.text(self.template(text))

    def echo(self, text: str, label: str = "") -> str | None:
        """The input that this text shows, perhaps in the app's own format."""
        names = [name for name in self.spelled if self._shows(text, name)]
        return max(names, key=lambda name: len(stems(name) & stems(label)), default=None)

    def _shows(self, text: str, name: str) -> bool:
        if folded(text) == folded(self.spelled[name]):
            return True
        spec = self.specs[name]
        if spec.type not in ("integer", "decimal", "date") or len(text) > 40:
            return False
        spec = spec if spec.type == "date" else _NUMBER
        try:
            return same_value(read_value(text, spec, self.locale), self.values[name], spec)
        except ValueError:
            return False
