"""A read's `where`: conditions that are tried on each record in place of the screen."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from ....capabilities.model.targets import Condition, Locator
from ....capabilities.runs.result import Fault
from ....capabilities.values.patterns import full_match
from ....capabilities.values.text import folded, squeezed
from ....surfaces.protocol import Table
from ..bindings import Bindings
from ..screen.comparing import shows
from .list_columns import columns_headed

RowTest = Callable[[int], bool]
RowText = Callable[[int], str]
Target = tuple[Locator, ...]


def targets_in(conditions: Iterable[Condition]) -> list[Target]:
    """What the surface must search each record for."""
    found: list[Target] = []
    for condition in conditions:
        if target := condition.visible or condition.hidden or condition.value:
            found.append(target)
        found += targets_in([condition.not_] if condition.not_ else [])
    return found


class RecordFilter:
    """Turns conditions into tests on a table's rows, by their number."""

    def __init__(
        self,
        table: Table,
        parts: Sequence[Target],
        fields: Mapping[str, RowText],
        bindings: Bindings,
    ) -> None:
        self._table = table
        self._parts = parts
        self._fields = fields
        self._bindings = bindings

    def test(self, condition: Condition) -> RowTest:
        if condition.not_ is not None:
            inner = self.test(condition.not_)
            return lambda row: not inner(row)
        if condition.text is not None:
            wanted = folded(self._bindings.text(condition.text))
            return lambda row: wanted in folded(" ".join(self._table.rows[row]))
        if condition.given is not None:
            text = self._given(condition.given)
            return lambda row: bool(text(row).strip()) and self._fits(text(row), condition)
        matches = self._matches(condition.visible or condition.hidden or condition.value or ())
        if condition.value:
            return lambda row: any(self._fits(text, condition) for text in matches(row) or ("",))
        return lambda row: bool(matches(row)) != bool(condition.hidden)

    def _given(self, name: str) -> RowText:
        if name in self._fields:
            return self._fields[name]
        text = self._bindings.text(f"{{{name}}}")
        return lambda _: text

    def _matches(self, target: Target) -> Callable[[int], Sequence[str]]:
        """A label that is a column's header means the record's cell in that column."""
        table, label = self._table, target[0].label
        if columns := label and columns_headed(self._bindings.text(label), table.headers):
            return lambda row: [table.rows[row][n] for n in columns if table.rows[row][n]]
        part = self._parts.index(target)
        # A misspelt header would otherwise drop every record without a word.
        is_unknown = label and any(table.headers) and not any(row[part] for row in table.parts)
        if table.rows and (is_unknown or not table.parts):
            raise Fault("output_unreadable", f'In "where", {target[0]} names no column.')
        return lambda row: table.parts[row][part]

    def _fits(self, text: str, condition: Condition) -> bool:
        if condition.matches is not None:
            return full_match(self._bindings.text(condition.matches, "regex"), squeezed(text))
        return condition.equals is None or shows(text, condition.equals, self._bindings)
