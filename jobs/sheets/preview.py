"""A batch's rows as they were read, for a person to look over before anything is queued."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from datetime import date
from itertools import islice
from typing import Literal, cast

from pydantic import JsonValue

from ...capabilities.errors import InputError
from ...capabilities.model.base import Model
from ...capabilities.model.capability import Capability
from ...capabilities.values.convert import spell
from .grid import Row, cell_text, unpack
from .headers import InputNames
from .layout import ColumnLayout
from .options import SheetOptions, Source
from .row_parser import ParsedRow, RowParser
from .sources import open_grid

PLAIN_ROWS = 50
REMARKED_ROWS = 200
_CELL_LENGTH = 80

Fate = Literal["run", "repeated", "skipped", "refused"]


class PreviewRow(Model):
    """One row of the file, and what would become of it."""

    row: int
    fate: Fate
    """`repeated`: an earlier run has its key, so it is not run again."""
    values: tuple[str, ...]
    remark: str = ""


class Preview(Model):
    """The file's columns, its first rows, and the rows that have a remark."""

    columns: tuple[str, ...] = ()
    inputs: dict[str, str] = {}
    """The column that each input was read from, in the order of a row's `values`."""
    rows: tuple[PreviewRow, ...] = ()
    counts: dict[Fate, int] = {}
    """Of all the rows, shown or not."""


def preview_rows(
    lines: Iterable[tuple[int, str]],
    layout: ColumnLayout,
    parser: RowParser,
    remarks: Mapping[int, str],
    repeated: Mapping[int, str],
) -> Preview:
    """`lines` are each row's number and stored line. `repeated` is by a run's index."""
    counts: Counter[Fate] = Counter()
    rows: list[PreviewRow] = []
    room = {False: PLAIN_ROWS, True: REMARKED_ROWS}
    for number, line in lines:
        verdict, fault, *cells = unpack(line)
        fate: Fate = "run"
        remark = remarks.get(number, "")
        if not isinstance(verdict, int):
            status, remark = cast(list[str], verdict)
            fate = "refused" if status == "invalid" else "skipped"
        elif verdict in repeated:
            fate, remark = "repeated", repeated[verdict]
        counts[fate] += 1
        # Repeats share the plain rows' room, or a file that is sent again would hide its faults.
        if room[stands_out := bool(remark) and fate != "repeated"]:
            room[stands_out] -= 1
            row = Row(number, cells, None if fault is None else str(fault))
            parsed = parser.parse(row)
            values = tuple(_shown(layout, row, parsed, index) for index in layout.targets)
            rows.append(PreviewRow(row=number, fate=fate, values=values, remark=_safe(remark)))
    return Preview(
        columns=tuple(map(_safe, filter(None, layout.columns[: layout.user_column_count]))),
        inputs={str(target): _safe(layout.columns[i]) for i, target in layout.targets.items()},
        rows=tuple(rows),
        counts=counts,
    )


def preview_columns(source: Source, capability: Capability, options: SheetOptions) -> Preview:
    """Only the headers, for a file whose columns don't fit the inputs yet."""
    with suppress(InputError), ExitStack() as stack:
        names = InputNames(capability.inputs, options)
        grid = open_grid(source, names, options, stack, [])
        list(islice(grid.rows, PLAIN_ROWS))  # JSON names its columns in its rows
        columns = tuple(map(_safe, filter(None, grid.columns)))
        named = {str(target): c for c in columns if (target := names.named(c))}
        mapped = {str(target): c for c in columns if (target := names.mapped(c))}
        return Preview(columns=columns, inputs=named | mapped)
    return Preview()


def _shown(layout: ColumnLayout, row: Row, parsed: ParsedRow, index: int) -> str:
    value: JsonValue = parsed.values[index]
    cell = cell_text(row.cells[index]) if index < len(row.cells) else ""
    if cell and layout.is_sensitive(index):
        return "Hidden"
    spec = layout.spec(index)
    if value is None or spec is None:
        return _safe(cell[:_CELL_LENGTH])
    if spec.type == "date":  # with the month's name, which can't be misread
        day = date.fromisoformat(str(value))
        return f"{day.day} {day:%b} {day.year}"
    return _safe(spell(value, spec, "en-US")[:_CELL_LENGTH])


def _safe(text: str) -> str:
    return text.encode(errors="replace").decode()
