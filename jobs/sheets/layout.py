"""Which column holds what."""

from collections.abc import Iterator, Sequence

from ...capabilities.errors import InputError
from ...capabilities.model.fields import FieldSpec
from ...capabilities.values.messages import nearest, quoted, suggestion
from .headers import ColumnTarget, InputNames, same_header
from .options import SheetOptions

RESULT_COLUMNS = ("run_id", "status", "outcome", "error")
"""Side by side, they mark a results file of any release."""


class ColumnLayout:
    """Raises InputError with all that is wrong with the header, or with the options for it."""

    def __init__(
        self, name: str, columns: Sequence[str], names: InputNames, options: SheetOptions
    ) -> None:
        self.name, self._names = name, names
        self._faults: list[str] = []
        self.own = _own_columns(columns)
        """How many columns are the user's. The rest are the results of an earlier batch."""
        if self.own < len(columns):
            columns = [*map(_as_first_given, columns[: self.own]), *columns[self.own :]]
        self.columns = columns
        self.slots = self._match(grouped=bool(options.group_by))
        self.run_id = self._result_column("run_id")
        self.status = self._result_column("status")
        self.keys = [self._find(column, "--key-column") for column in options.key_columns]
        self.groups = [self._find(column, "--group-by") for column in options.group_by]
        self.lists = list(dict.fromkeys(s.input for s in self.slots.values() if s.field))
        """The list inputs that grouped rows fill."""
        self._faults += self._missing(grouped=bool(options.group_by))
        if self._faults:
            raise InputError([f"{name}: {fault}" for fault in self._faults])
        # Else the same flags in another order would make new keys, and write every row again.
        self.keys = sorted(set(self.keys), key=self._name_of)
        self.key_is_sensitive = any(map(self.is_sensitive, self.keys))

    def spec(self, index: int) -> FieldSpec | None:
        return self._names.spec(self.slots[index]) if index in self.slots else None

    def is_sensitive(self, index: int) -> bool:
        slot = self.slots.get(index)
        if slot is None:
            return False
        return self._names.inputs[slot.input].sensitive or self._names.spec(slot).holds_sensitive

    def where(self, row: int, index: int | None = None) -> str:
        column = "" if index is None else f", column {quoted(self.columns[index])}"
        return f"{self.name}, row {row}{column}"

    def notes(self) -> Iterator[str]:
        used = {*self.slots, *self.keys, *self.groups, self.run_id}
        unused = [c for i, c in enumerate(self.columns[: self.own]) if c and i not in used]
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
        """It is found even if the results' other columns were moved or removed."""
        if self.own < len(self.columns):
            return self.own + RESULT_COLUMNS.index(name)
        found = (i for i, column in enumerate(self.columns) if same_header(name, column))
        return next((index for index in found if index not in self.slots), None)

    def _name_of(self, index: int) -> tuple[str, int]:
        return str(self.slots.get(index, self.columns[index])).casefold(), index

    def _has(self, name: str) -> bool:
        return any(slot.input == name for slot in self.slots.values())

    def _match(self, grouped: bool) -> dict[int, ColumnTarget]:
        columns, names = self.columns[: self.own], self._names
        for column in names.renamed:
            if not any(same_header(column, each) for each in columns):
                offer = suggestion(column, filter(None, columns))
                self._faults.append(f"--map names no column: {quoted(column)}.{offer}")
        slots: dict[ColumnTarget, int] = {}
        for index, column in enumerate(columns):
            slot = names.mapped(column)
            if slot is None and (slot := names.own(column)) in names.renamed.values():
                continue
            if slot is not None and slot in slots:
                self._faults.append(
                    f"the columns {quoted(columns[slots[slot]])} and {quoted(column)} both hold "
                    f'"{slot}". Rename or remove one.'
                )
            elif slot is not None:
                slots[slot] = index
        fields = [slot for slot in slots if slot.field and ColumnTarget(slot.input) not in slots]
        if fields and not grouped:
            self._faults.append(
                f'its rows are items of the list "{fields[0].input}". '
                "Pass --group-by with each column that tells one run from another."
            )
        return {index: slot for slot, index in slots.items() if not slot.field or slot in fields}

    def _find(self, wanted: str, flag: str) -> int:
        """A column by its header, or by the input that it holds."""
        slot = self._names.own(wanted)
        found = [index for index, each in self.slots.items() if each == slot]
        found += [i for i, column in enumerate(self.columns) if same_header(wanted, column)]
        if not found:
            offer = suggestion(wanted, filter(None, self.columns))
            self._faults.append(f"{flag} names no column: {quoted(wanted)}.{offer}")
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
        spare = [column for i, column in enumerate(self.columns) if column and i not in self.slots]
        for slot in wanted:
            spec = self._names.spec(slot)
            if spec.required and spec.default is None and slot not in self.slots.values():
                column = nearest(slot.field or slot.input, spare) or "COLUMN"
                fix = f"Add one, or pass --map {quoted(f'{column}={slot}')}."
                yield f'no column holds the input "{slot}". {fix}'


def _as_first_given(column: str) -> str:
    """The results file renames a column that has the name of one that it adds."""
    return column.removesuffix(" (input)")


def _own_columns(columns: Sequence[str]) -> int:
    width = len(RESULT_COLUMNS)
    starts = (i for i in range(len(columns)) if tuple(columns[i : i + width]) == RESULT_COLUMNS)
    return next(starts, len(columns))
