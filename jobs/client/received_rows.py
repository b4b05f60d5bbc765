"""The console's side of a batch that a client has read from a file and sent over HTTP."""

from collections.abc import Iterator

from pydantic_core import to_json

from ...capabilities.errors import InputError
from ...capabilities.model.capability import Capability
from ...capabilities.values.convert import parse_inputs
from ...capabilities.values.keys import record_key
from ..sheets import SpooledRun
from ..sheets.table import join_results
from .messages import Remark, SentRow, SentSheet


class ReceivedRows:
    """Stands in for the client's `Sheet`, and records in `remarks` what is said of its rows.

    Any program with a token can send rows, so they are checked again.
    """

    def __init__(self, sent: SentSheet, capability: Capability) -> None:
        self._table = sent.table
        self._entries = {
            row.row: _checked(index, row, capability) for index, row in enumerate(sent.rows)
        }
        given = [entry.key for entry in self if entry.key]
        own = [entry.own_key for entry in self if entry.own_key]
        if len(self) < len(sent.rows) or any(len(set(keys)) < len(keys) for keys in (given, own)):
            raise InputError("Two rows have the same number or the same key.")
        self.has_keys = bool(given or capability.key)
        self.has_run_ids = any(entry.run_id for entry in self)
        self.key_is_sensitive, self.skips_invalid = sent.key_is_sensitive, sent.skips_invalid
        self.skipped, self.left_out = sent.skipped, sent.left_out
        self.checked_under: object = None
        self.remarks: list[Remark] = []

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[SpooledRun]:
        return iter(list(self._entries.values()))

    @property
    def notes(self) -> list[str]:
        return [f"Row {remark.row}: {remark.text}" for remark in self.remarks]

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self)

    def note(self, row: int, text: str) -> None:
        self.remarks.append(Remark(kind="note", row=row, text=text))

    def mark_repeated(self, entry: SpooledRun, remark: str) -> None:
        """Only the console's own preview shows this."""

    def refuse(self, entry: SpooledRun, reason: str) -> None:
        self.skipped += 1
        del self._entries[entry.row]
        self.remarks.append(Remark(kind="refuse", row=entry.row, text=reason))

    def pass_over(self, entry: SpooledRun, reason: str) -> None:
        self.left_out += 1
        del self._entries[entry.row]
        self.remarks.append(Remark(kind="pass_over", row=entry.row, text=reason))

    def table(self) -> Iterator[str]:
        try:
            for _ in join_results(self._table, lambda _: None)[1]:
                pass
        except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
            raise InputError("The batch's table is not one that a client made.") from None
        return iter(self._table)


def _checked(index: int, row: SentRow, capability: Capability) -> SpooledRun:
    try:
        inputs = parse_inputs(capability.inputs, row.inputs, read_files=False)
    except InputError as error:
        raise InputError([f"Row {row.row}: {problem}" for problem in error.problems]) from None
    own_key, size = record_key(capability, inputs), len(to_json(inputs))
    return SpooledRun(index, row.row, inputs, row.key, own_key, 1, size, row.run_id, row.failed)
