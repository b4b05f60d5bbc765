"""A batch's original rows as they are stored with it, and joined with its results.

The first line is a `TableHead`. Each other is a JSON list: the row's verdict, its fault, its cells.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, Self, cast

from pydantic import JsonValue, ValidationError

from ...capabilities.errors import UsageError
from ...capabilities.model.base import Model
from ...capabilities.model.capability import Capability
from ...capabilities.model.fields import FieldType
from ...capabilities.runs.result import Result
from ...capabilities.values.scalars import Conventions
from .grid import Cell, Grid, unpack
from .headers import same_header
from .layout import RESULT_COLUMNS, WROTE, ColumnLayout

ResultOf = Callable[[int], Result | str | None]
"""The result so far of the entry with this index, or only its run's id if no more is kept. None if
it was never queued."""


class TableHead(Model):
    """The first stored line of a batch: what is needed to write its results file."""

    schema_version: Literal[1] = 1
    columns: tuple[str, ...]
    numeric: tuple[int, ...]
    """The columns in which text such as 12.50 is a number."""
    outputs: dict[str, FieldType]
    from_excel: bool
    delimiter: Literal[",", ";"] = ","
    """Of its results as CSV, so that the program that saved the file can open them."""
    run_id_cell: int | None = None
    """Where the rows of a results file that was sent back have their run's id."""

    @classmethod
    def of(
        cls,
        layout: ColumnLayout,
        conventions: Mapping[int, Conventions],
        capability: Capability,
        grid: Grid,
    ) -> Self:
        specs = {index: spec for index in layout.targets if (spec := layout.spec(index))}
        return cls(
            columns=tuple(
                c.encode(errors="replace").decode()
                for c in layout.columns[: layout.user_column_count]
            ),
            numeric=tuple(
                index
                for index, spec in specs.items()
                if spec.type in ("integer", "decimal") and conventions[index].decimal != "comma"
            ),
            outputs={name: spec.type for name, spec in capability.outputs.items()},
            from_excel=grid.from_excel,
            delimiter=";" if grid.delimiter == ";" else ",",
            run_id_cell=layout.run_id,
        )

    @property
    def headers(self) -> list[str]:
        """The results file's headers, made unique by renaming the user's columns first."""
        # "message" is a common name for an input or an output, and those had it first.
        is_taken = any(same_header("message", name) for name in (*self.columns, *self.outputs))
        added = [*RESULT_COLUMNS, "message (result)" if is_taken else "message"]
        added += [f"{name} (output)" if name in RESULT_COLUMNS else name for name in self.outputs]
        taken = set(added)
        own: list[str] = []
        for number, column in enumerate(self.columns, 1):
            header = f"{column} (input)" if column in added else column or f"column {number}"
            while header in taken:
                header += f" ({number})"
            taken.add(header)
            own.append(header)
        return own + added


def join_results(
    table: Iterable[str], result_of: ResultOf
) -> tuple[TableHead, Iterator[list[Cell]]]:
    lines = iter(table)
    try:
        head = TableHead.model_validate_json(next(lines, ""))
    except ValidationError:
        raise UsageError(
            "The batch's rows have expired, or a newer Deskhand stored them."
        ) from None
    return head, (_row(head, unpack(line), result_of) for line in lines)


def _row(head: TableHead, stored: list[Cell], result_of: ResultOf) -> list[Cell]:
    verdict, _, *cells = stored
    # A row with no run keeps the id that it came with, or sending it back would write it again.
    at = head.run_id_cell
    earlier = cells[at] if at is not None and at < len(cells) else None
    if not isinstance(verdict, int):
        status, reason = cast(list[str], verdict)
        added: list[Cell] = [earlier, status, None, reason]
    elif (result := result_of(verdict)) is None:
        added = [earlier, "not_queued"]
    elif isinstance(result, str):
        added = [result, "expired"]
    else:
        error = result.error and f"{result.error.code}: {result.error.message}"
        if result.status in ("failure", "aborted") and result.written != "none":
            error = f"{error} {WROTE}" if error else WROTE
        added = [result.run_id, result.status, result.outcome, error, result.message]
        added += [_output(result.outputs.get(name), kind) for name, kind in head.outputs.items()]
    width = len(RESULT_COLUMNS) + 1 + len(head.outputs)
    return _padded(cells, len(head.columns)) + _padded(added, width)


def _padded(cells: list[Cell], width: int) -> list[Cell]:
    return cells[:width] + [None] * (width - len(cells))


def _output(value: JsonValue, kind: FieldType) -> Cell:
    return value.get("name") if kind == "file" and isinstance(value, dict) else value
