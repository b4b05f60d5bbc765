"""Tells which input a header names, and finds the header among a sheet's first rows."""

import unicodedata
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from ...capabilities.errors import InputError
from ...capabilities.model.fields import FieldSpec
from ...capabilities.values.messages import quoted, suggestion
from .grid import Cell, Row, cell_text
from .options import SheetOptions

SEARCHED_ROWS = 50


class ColumnTarget(NamedTuple):
    """What a column may hold: an input, or a field of a list input's items."""

    input: str
    field: str | None = None

    def __str__(self) -> str:
        return self.input if self.field is None else f"{self.input}.{self.field}"


def normalize_header(header: str) -> str:
    """The form in which "Due Date", "due-date" and "DUE_DATE *" are one name."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", header).casefold()))


class InputNames:
    """Matches column headers to a capability's inputs, by name or by `--map`."""

    def __init__(self, inputs: Mapping[str, FieldSpec], options: SheetOptions) -> None:
        self.inputs = inputs
        fields = [
            ColumnTarget(name, field) for name, spec in inputs.items() for field in spec.fields
        ]
        # Later ones win: a bare name is the input before it is a field.
        self._exact = (
            {target.field or "": target for target in fields}
            | {str(target): target for target in fields}
            | {name: ColumnTarget(name) for name in inputs}
        )
        self._plain = {normalize_header(name): target for name, target in self._exact.items()}
        self.renamed = dict(self._renamed(*pair) for pair in options.rename.items())
        self._others = {
            normalize_header(name) for name in (*options.key_columns, *options.group_by)
        }

    def _renamed(self, column: str, name: str) -> tuple[str, ColumnTarget]:
        if target := self.named(name):
            return column, target
        if target := self.named(column):  # written the other way round, which can mean nothing else
            return name, target
        raise InputError(f"--map: {quoted(name)} is no input.{suggestion(name, self._exact)}")

    def named(self, header: str) -> ColumnTarget | None:
        return self._exact.get(header) or self._plain.get(normalize_header(header))

    def mapped(self, header: str) -> ColumnTarget | None:
        return next((s for column, s in self.renamed.items() if same_header(column, header)), None)

    def spec(self, target: ColumnTarget) -> FieldSpec:
        spec = self.inputs[target.input]
        return spec if target.field is None else spec.fields[target.field]

    def score(self, cells: Iterable[Cell]) -> int:
        """How many different known headers these cells are."""
        texts = {cell for cell in cells if isinstance(cell, str) and len(cell) < 200}
        return sum(
            bool(self.mapped(t) or self.named(t) or normalize_header(t) in self._others)
            for t in texts
        )


def same_header(a: str, b: str) -> bool:
    return (
        normalize_header(a) == normalize_header(b)
        if normalize_header(a)
        else a.strip() == b.strip()
    )


class Header(NamedTuple):
    """A sheet's header row, how many known columns it names, and the rows around it."""

    row: Row
    score: int
    above: list[Row]
    below: Iterator[Row]
    hidden: Container[int] = ()

    @property
    def columns(self) -> list[str]:
        columns = [" ".join(cell_text(cell).split()) for cell in self.row.cells]
        while columns and not columns[-1]:
            columns.pop()
        return columns


def find_header(rows: Iterator[Row], names: InputNames) -> Header | None:
    """The first of the rows that name the most inputs. None if there is no row at all."""
    first: Sequence[Row] = list(islice(rows, SEARCHED_ROWS))
    if not first:
        return None
    scores = [names.score(row.cells) for row in first]
    best = scores.index(max(scores))
    return Header(first[best], scores[best], list(first[:best]), chain(first[best + 1 :], rows))
