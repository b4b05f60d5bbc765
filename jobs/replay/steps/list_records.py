"""From the text of a table or of items to typed records."""

from collections.abc import Iterable

from pydantic import JsonValue

from ....capabilities.model.base import Values
from ....capabilities.model.fields import FieldSpec
from ....capabilities.model.steps import Step
from ....capabilities.runs.result import Fault
from ....surfaces.protocol import Table
from ..bindings import Bindings
from .list_columns import columns_headed, words
from .list_where import RecordFilter, RowText, Target, targets_in
from .outputs import typed_value

_NUMBERS = ("integer", "decimal")


def parts_of(step: Step, spec: FieldSpec) -> list[Target]:
    """The targets that are searched for inside each record."""
    return [f.target for f in spec.fields.values() if f.target] + targets_in(step.where)


class RecordReader:
    """Knows where each field of one list output stands in one table."""

    def __init__(self, table: Table, step: Step, spec: FieldSpec, bindings: Bindings) -> None:
        self._table = table
        self._step = step
        self._spec = spec
        self._bindings = bindings
        self._parts = parts_of(step, spec)
        self.text_columns: list[int] = []
        self._texts = {name: self._source(name, field) for name, field in spec.fields.items()}

    def records(self, rows: Iterable[int]) -> list[JsonValue]:
        """Those of these rows that fit the step's `where`."""
        spec, locale = self._spec, self._bindings.locale
        where = RecordFilter(self._table, self._parts, self._texts, self._bindings)
        tests = [where.test(condition) for condition in self._step.where]
        hidden = {"sensitive": True} if spec.sensitive else {}
        fields = [(name, field.model_copy(update=hidden)) for name, field in spec.fields.items()]
        # A column's texts repeat, and each is converted once.
        known: dict[str, dict[str, JsonValue]] = {name: {} for name in spec.fields}
        records: list[JsonValue] = []
        for row in rows:
            if tests and not all(test(row) for test in tests):
                continue
            record: Values = {}
            for name, field in fields:
                text, values = self._texts[name](row), known[name]
                if field.target and field.required and not self._matches(row, field.target):
                    message = f"{self._place(row, name)}: its target matches nothing."
                    raise Fault("output_unreadable", message)
                if text not in values:
                    values[text] = typed_value(text, field, self._place(row, name), locale)
                if values[text] is not None:
                    record[name] = values[text]
            records.append(record)
        return records

    def _source(self, name: str, field: FieldSpec) -> RowText:
        table = self._table
        if target := field.target:
            return lambda row: self._only_match(row, name, target)
        if self._step.items:
            return lambda row: table.rows[row][0]
        header = field.header or name
        columns = columns_headed(header, table.headers)
        if len(columns) > 1 or (field.required and not columns):
            hidden = self._spec.holds_sensitive
            raise Fault(
                "output_unreadable",
                f'Output "{self._step.output}" needs exactly one column headed "{words(header)}".',
                expected=header,
                # A table that has no headers shows its first record in their place.
                observed="other headers" if hidden else " | ".join(table.headers),
            )
        # With no field declared as a number, a string may well be an amount.
        has_amounts = any(each.type in _NUMBERS for each in self._spec.fields.values())
        if field.type not in _NUMBERS and (has_amounts or field.type != "string"):
            self.text_columns += columns
        return lambda row: table.rows[row][columns[0]] if columns else ""

    def _matches(self, row: int, target: Target) -> tuple[str, ...]:
        return self._table.parts[row][self._parts.index(target)]

    def _only_match(self, row: int, name: str, target: Target) -> str:
        matches = self._matches(row, target)
        if len(matches) > 1:
            message = f"{self._place(row, name)}: its target matches {len(matches)} elements."
            raise Fault("target_ambiguous", message, expected=f"one {target[0]}")
        return matches[0] if matches else ""

    def _place(self, row: int, name: str) -> str:
        noun = "item" if self._step.items else "row"
        return f'Output "{self._step.output}", {noun} {row + 1}, field "{name}"'
