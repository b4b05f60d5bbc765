"""Which column holds what."""

from collections.abc import Iterator, Sequence

from ...capabilities.errors import InputError
from ...capabilities.model.fields import FieldSpec
from ...capabilities.values.messages import nearest, quoted, suggestion
from .constants import parse_constants
from .headers import ColumnTarget, InputNames, same_header
from .options import SheetOptions

RESULT_COLUMNS = ("run_id", "status", "outcome", "error")
"""These headers, adjacent and in this order, identify a results file of any release."""
WROTE = "This run wrote to the app."
"""Ends the `error` of a run that wrote and did not succeed, since the file may outlive the run."""


class ColumnLayout:
    """Which columns hold inputs, keys, groups and earlier results.

    Raises InputError with all that is wrong with the header, or with the options for it.
    """

    def __init__(
        self, name: str, columns: Sequence[str], names: InputNames, options: SheetOptions
    ) -> None:
        self.name, self._names = name, names
        self._faults: list[str] = []
        self.user_column_count = _count_user_columns(columns)
        """How many columns are the user's. The rest are the results of an earlier batch."""
        if self.user_column_count < len(columns):
            columns = [
                *map(_original_header, columns[: self.user_column_count]),
                *columns[self.user_column_count :],
            ]
        self.columns = columns
        self.targets = self._match(grouped=bool(options.group_by))
        self.constants, self.fed_by = parse_constants(names, options), options.fed_by
        self._faults += [
            f'the column {quoted(columns[index])} and --set both give "{target}". Remove one.'
            for index, target in self.targets.items()
            if target in self.constants
        ]
        self.run_id = self._result_column("run_id")
        self.status = self._result_column("status")
        self.error = self._result_column("error")
        self.keys = [self._find(column, "--key-column") for column in options.key_columns]
        self.groups = [self._find(column, "--group-by") for column in options.group_by]
        self.lists = list(dict.fromkeys(s.input for s in self.targets.values() if s.field))
        """The list inputs that grouped rows fill."""
        self._faults += self._missing(grouped=bool(options.group_by))
        if self._faults:
            raise InputError([f"{name}: {fault}" for fault in self._faults])
        # Sorted, or the same flags in another order would make new keys and write rows twice.
        self.keys = sorted(set(self.keys), key=self._name_of)
        self.key_is_sensitive = any(map(self.is_sensitive, self.keys))

    def spec(self, index: int) -> FieldSpec | None:
        return self._names.spec(self.targets[index]) if index in self.targets else None

    def is_sensitive(self, index: int) -> bool:
        target = self.targets.get(index)
        if target is None:
            return False
        return (
            self._names.inputs[target.input].sensitive or self._names.spec(target).holds_sensitive
        )

    def where(self, row: int, index: int | None = None) -> str:
        column = "" if index is None else f", column {quoted(self.columns[index])}"
        return f"{self.name}, row {row}{column}"

    def notes(self) -> Iterator[str]:
        used = {*self.targets, *self.keys, *self.groups, self.run_id}
        unused = [
            c for i, c in enumerate(self.columns[: self.user_column_count]) if c and i not in used
        ]
        absent = [name for name in self._names.inputs if not self._has(name)]
        if unused:
            hints = "".join(
                f" If {quoted(column)} is {name}, pass --map {quoted(f'{column}={name}')}."
                for column in unused
                if (name := nearest(column, absent))
            )
            listed = ", ".join(map(quoted, unused))
            yield f"{self.name}: not used, and carried through to the results: {listed}.{hints}"

    def _result_column(self, name: str) -> int | None:
        """Find a column of earlier results, even if the others were moved or removed."""
        if self.user_column_count < len(self.columns):
            return self.user_column_count + RESULT_COLUMNS.index(name)
        found = (i for i, column in enumerate(self.columns) if same_header(name, column))
        return next((index for index in found if index not in self.targets), None)

    def _name_of(self, index: int) -> tuple[str, int]:
        return str(self.targets.get(index, self.columns[index])).casefold(), index

    def _has(self, name: str) -> bool:
        return any(target.input == name for target in (*self.targets.values(), *self.constants))

    def _match(self, grouped: bool) -> dict[int, ColumnTarget]:
        columns, names = self.columns[: self.user_column_count], self._names
        for column in names.renamed:
            if not any(same_header(column, each) for each in columns):
                hint = suggestion(column, filter(None, columns))
                self._faults.append(f"--map names no column: {quoted(column)}.{hint}")
        targets: dict[ColumnTarget, int] = {}
        for index, column in enumerate(columns):
            target = names.mapped(column)
            if target is None and (target := names.named(column)) in names.renamed.values():
                continue
            if target is not None and target in targets:
                self._faults.append(
                    f"the columns {quoted(columns[targets[target]])} and {quoted(column)} "
                    f'both hold "{target}". Rename or remove one.'
                )
            elif target is not None:
                targets[target] = index
        fields = [
            target
            for target in targets
            if target.field and ColumnTarget(target.input) not in targets
        ]
        if fields and not grouped:
            self._faults.append(
                f'its rows are items of the list "{fields[0].input}". '
                "Pass --group-by with each column that tells one run from another."
            )
        return {
            index: target
            for target, index in targets.items()
            if not target.field or target in fields
        }

    def _find(self, wanted: str, flag: str) -> int:
        """A column by its header, or by the input that it holds."""
        target = self._names.named(wanted)
        found = [index for index, each in self.targets.items() if each == target]
        found += [i for i, column in enumerate(self.columns) if same_header(wanted, column)]
        if not found:
            hint = suggestion(wanted, filter(None, self.columns))
            self._faults.append(f"{flag} names no column: {quoted(wanted)}.{hint}")
            return 0
        if (spec := self.spec(found[0])) and spec.type in ("file", "list"):
            self._faults.append(f"{flag} can't use {quoted(wanted)}, which is a {spec.type}.")
        return found[0]

    def _missing(self, grouped: bool) -> Iterator[str]:
        inputs = self._names.inputs
        if grouped and not self.lists:
            fields = [f"{name}.{field}" for name, spec in inputs.items() for field in spec.fields]
            lack = (
                f"no column is one of {', '.join(fields)}" if fields else "there is no such input"
            )
            yield f"--group-by makes rows the items of a list input, and {lack}."
        wanted = [ColumnTarget(name) for name in inputs if name not in self.lists]
        wanted += [
            ColumnTarget(name, field) for name in self.lists for field in inputs[name].fields
        ]
        spare = [
            column for i, column in enumerate(self.columns) if column and i not in self.targets
        ]
        for target in (each for each in wanted if each not in self.constants):
            spec = self._names.spec(target)
            if spec.required and spec.default is None and target not in self.targets.values():
                column = nearest(target.field or target.input, spare) or "COLUMN"
                fix = f"Add one, or pass --map {quoted(f'{column}={target}')}."
                yield f'no column holds the input "{target}". {fix}'


def _original_header(column: str) -> str:
    """The results file renames a column that has the name of one that it adds."""
    return column.removesuffix(" (input)")


def _count_user_columns(columns: Sequence[str]) -> int:
    width = len(RESULT_COLUMNS)
    starts = (i for i in range(len(columns)) if tuple(columns[i : i + width]) == RESULT_COLUMNS)
    return next(starts, len(columns))
