"""Makes a run's inputs and key from its one row, or from the rows of its group."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pydantic import JsonValue

from ...capabilities.model.base import Values
from ...capabilities.model.fields import FieldSpec
from ...capabilities.values.convert import InputParser, by_value, item_limit, same_value
from ...capabilities.values.scalars import Conventions
from ...capabilities.values.text import folded
from .grid import Row, cell_text
from .headers import ColumnTarget
from .layout import ColumnLayout
from .row_parser import ParsedRow


class SheetRun(NamedTuple):
    """The inputs and key that a row or a group makes, and what is wrong with them."""

    inputs: Values
    key: str | None
    faults: list[str]
    run_id: str | None
    failed: bool


class RunBuilder:
    """Builds a run from one parsed row, or from the rows of a `--group-by` group."""

    def __init__(self, layout: ColumnLayout, inputs: Mapping[str, FieldSpec]) -> None:
        self._layout, self._inputs = layout, inputs
        self._columns = {target: index for index, target in layout.targets.items()}
        own = [index for index, target in layout.targets.items() if target.field is None]
        self._shared = sorted({*own, *layout.keys})
        parser = InputParser(Conventions(), None)
        specs = {ColumnTarget(name): spec for name, spec in inputs.items()}
        for name in layout.lists:
            specs |= {
                ColumnTarget(name, field): spec for field, spec in inputs[name].fields.items()
            }
        self._sources: dict[tuple[str, str | None], tuple[int | None, JsonValue]] = {
            target: (
                self._columns.get(target),
                layout.constants.get(target, parser.value(None, spec, "", False)),
            )
            for target, spec in specs.items()
        }
        """For each input or item field: its column, and its default or `--set` value."""
        self._plan = [(name, self._sources[name, None][0], spec) for name, spec in inputs.items()]
        self._specs = [layout.spec(index) for index in range(len(layout.columns))]

    def group_of(self, row: Row, line: ParsedRow) -> str | None:
        """None if it can't be told which group the row belongs to."""
        parts: list[str] = []
        for index in self._layout.groups:
            spec, value = self._layout.spec(index), line.values[index]
            if row.fault or (value is None and index not in line.faulty and spec and spec.required):
                return None
            text = cell_text(row.cells[index]) if index in line.faulty else self._text(line, index)
            # Group "Acme" with "ACME", so that they are refused, not run as two half groups.
            parts.append(folded(text) if spec else text)
        return json.dumps(parts) if any(parts) else None

    def build(self, lines: Sequence[ParsedRow]) -> SheetRun:
        shared = first = lines[0]
        faults = list(first.faults)
        if len(lines) > 1:
            faults += [fault for line in lines[1:] for fault in line.faults]
            shared = self._merged(lines, faults)
        inputs: Values = {}
        for name, index, spec in self._plan:
            value = None if index is None else shared.values[index]
            if name in self._layout.lists:
                value = self._items(name, lines, faults)
            elif value is None:
                value = self._value(shared, name, None, spec, faults)
            if value is not None:
                inputs[name] = value
        if len(lines) > 1:
            first = self._with_run_id(lines, faults)
        return SheetRun(inputs, self._key(shared, faults), faults, first.run_id, first.failed)

    def _with_run_id(self, lines: Sequence[ParsedRow], faults: list[str]) -> ParsedRow:
        """The group's first row that names an earlier run, or else its first row."""
        naming = [line for line in lines if line.run_id]
        first = naming[0] if naming else lines[0]
        for line in naming:
            if line.run_id != first.run_id:
                where = self._layout.where(line.row, self._layout.run_id)
                faults.append(f"{where}: differs from row {first.row}, which is in the same group.")
        return first

    def repeated_items(self, lines: Sequence[ParsedRow]) -> Iterator[tuple[int, int]]:
        """Each row that adds the same items to its group as an earlier row, with that row."""
        columns = [index for index, target in self._layout.targets.items() if target.field]
        first: dict[tuple[str, ...], int] = {}
        for line in lines:
            item = tuple(folded(self._text(line, index)) for index in columns)
            if any(item) and first.setdefault(item, line.row) != line.row:
                yield line.row, first[item]

    def _merged(self, lines: Sequence[ParsedRow], faults: list[str]) -> ParsedRow:
        """Merge the cells that a group's rows share. They may be blank, but not differ."""
        faulty = [index for line in lines for index in line.faulty]
        merged = ParsedRow(lines[0].row, list(lines[0].values), faulty, [])
        for index in self._shared:
            given = [line for line in lines if line.values[index] is not None]
            spec = self._layout.spec(index) or FieldSpec()
            for line in given:
                merged.values[index] = first = given[0].values[index]
                if not same_value(line.values[index], first, spec):
                    reason = f"differs from row {given[0].row}, which is in the same group."
                    faults.append(f"{self._layout.where(line.row, index)}: {reason}")
        return merged

    def _value(
        self, line: ParsedRow, name: str, field: str | None, spec: FieldSpec, faults: list[str]
    ) -> JsonValue:
        index, default = self._sources[name, field]
        value = None if index is None else line.values[index]
        if value is None:
            value = default
        if value is None and spec.required and index not in line.faulty:
            faults.append(f"{self._layout.where(line.row, index)}: a value is required.")
        return value

    def _items(self, name: str, lines: Sequence[ParsedRow], faults: list[str]) -> JsonValue:
        spec = self._inputs[name]
        columns = [index for (owner, _), index in self._columns.items() if owner == name]
        # With one list, a row that adds no item has more likely lost its cells than meant it.
        every_row = spec.required and len(self._layout.lists) == 1
        items: list[JsonValue] = []
        for line in lines:
            if every_row or any(line.values[index] is not None for index in columns):
                fields = spec.fields.items()
                item = {f: self._value(line, name, f, each, faults) for f, each in fields}
                items.append({field: value for field, value in item.items() if value is not None})
        where = self._layout.where(lines[0].row)
        if len(items) > item_limit(spec):
            faults.append(
                f'{where}: its group has more than {item_limit(spec):,} items in "{name}".'
            )
        if not items and spec.required and spec.default is None:
            faults.append(f'{where}: its group has no item for "{name}".')
        return items or self._sources[name, None][1]

    def _text(self, line: ParsedRow, index: int) -> str:
        """A cell that tells one run from another, the same however its file was saved."""
        spec, value = self._specs[index], line.values[index]
        return cell_text(by_value(value, spec) if spec else value).strip()

    def _key(self, line: ParsedRow, faults: list[str]) -> str | None:
        """The key columns joined by `|`. A lone column is unescaped, to equal a `--key`."""
        if not self._layout.keys:
            return None
        parts = [self._text(line, index) for index in self._layout.keys]
        if not any(parts) and not faults:
            where = self._layout.where(line.row, self._layout.keys[0])
            faults.append(f"{where}: is empty, and the key is made from it.")
        if len(parts) > 1:
            return "|".join(part.replace("\\", "\\\\").replace("|", "\\|") for part in parts)
        return parts[0]
