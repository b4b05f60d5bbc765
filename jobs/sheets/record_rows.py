"""A list output as a sheet, with a row for each record."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import cast

from pydantic import JsonValue

from ...capabilities.errors import UsageError
from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability
from ...capabilities.model.fields import FieldSpec, FieldType
from ...capabilities.runs.result import Result
from ...capabilities.values.messages import quoted, suggestion
from .grid import Cell
from .table import ResultOf, TableHead, join_results

Rows = tuple[TableHead, Iterator[list[Cell]]]


class RecordsHead(TableHead):
    """The head of a file that has a list's fields and nothing else."""

    @property
    def headers(self) -> list[str]:
        return list(self.outputs)


def list_output(capability: Capability, name: str) -> FieldSpec:
    """Raise UsageError unless the capability has a list output of this name."""
    lists = {each: spec for each, spec in capability.outputs.items() if spec.type == "list"}
    if name not in lists:
        hint = suggestion(name, lists) or f" Its lists: {', '.join(lists) or 'none'}."
        raise UsageError(f"{capability.id} has no list output {quoted(name)}.{hint}")
    return lists[name]


def run_records(result: Result, name: str, spec: FieldSpec) -> Rows:
    types: dict[str, FieldType] = {key: field.type for key, field in spec.fields.items()}
    head = RecordsHead(columns=(), numeric=(), outputs=types, from_excel=False)
    return head, _cells(result, name, spec)


def batch_records(table: Iterable[str], result_of: ResultOf, name: str, spec: FieldSpec) -> Rows:
    """Each record beside its run's row and result. A run with no list keeps one row."""
    asked: list[int] = []

    def noting(index: int) -> Result | str | None:
        asked.append(index)
        return result_of(index)

    head, rows = join_results(table, noting)
    width = len(head.headers) - len(head.outputs)

    def expanded() -> Iterator[list[Cell]]:
        written: set[int] = set()
        for row in rows:
            index = asked.pop() if asked else None
            result = None if index is None else result_of(index)
            if index is None or not isinstance(result, Result) or not _has_outputs(result):
                yield row[:width] + [None] * len(spec.fields)
            elif index not in written:  # The rows of a group share one run.
                written.add(index)
                yield from (row[:width] + cells for cells in _cells(result, name, spec))

    types = {key: field.type for key, field in spec.fields.items()}
    return head.model_copy(update={"outputs": types}), expanded()


def _has_outputs(result: Result) -> bool:
    return result.status == "success" and not result.expired


def _cells(result: Result, name: str, spec: FieldSpec) -> Iterator[list[Cell]]:
    for record in cast(list[Values], result.outputs.get(name) or []):
        yield [_cell(record.get(key), field) for key, field in spec.fields.items()]


def _cell(value: JsonValue, field: FieldSpec) -> Cell:
    if field.type == "date" and isinstance(value, str):
        try:
            return date.fromisoformat(value)
        except ValueError:  # It is masked.
            return value
    return value
