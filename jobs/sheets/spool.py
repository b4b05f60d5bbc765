"""Holds a batch's rows on disk between passes, so that memory stays flat."""

import hashlib
import json
import sqlite3
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from json.encoder import encode_basestring_ascii

from pydantic_core import from_json, to_json

from ...capabilities.model.base import Values
from .grid import Row, pack_row, unpack
from .row_parser import ParsedRow
from .run_builder import SheetRun

_MOST_WAITING = 2**17
_TABLES = (
    "rows (number INTEGER PRIMARY KEY, content TEXT)",
    "lines (number INTEGER PRIMARY KEY, name TEXT, content TEXT)",
    "entries (position INTEGER PRIMARY KEY, number INTEGER, key TEXT UNIQUE, inputs BLOB,"
    " run_id TEXT, failed INTEGER, row_count INTEGER, own_key TEXT UNIQUE)",
    "signatures (digest BLOB PRIMARY KEY, number INTEGER)",
    "verdicts (number INTEGER PRIMARY KEY, verdict TEXT)",
)


@dataclass(slots=True)
class SpooledRun:
    """One run of a batch."""

    index: int
    """Its place among the runs that were read, from 0."""
    row: int
    """The number of its row, or of its group's first row."""
    inputs: Values = field(repr=False)
    key: str | None = field(repr=False)
    row_count: int
    size: int
    """The size of its inputs as JSON, in bytes."""
    run_id: str | None = None
    """Its earlier run, if the file is the results of an earlier batch."""
    failed: bool = False
    """The results file says that the earlier run did not succeed, and is not in doubt."""


class Spool:
    """A temporary SQLite database of a batch's rows, their runs and their verdicts."""

    def __init__(self) -> None:
        # With no name, SQLite makes a private file and unlinks it at once.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute("PRAGMA journal_mode = OFF")
        for table in _TABLES:
            self._db.execute(f"CREATE TABLE {table}")
        self._waiting: dict[str, list[tuple[int, str]]] = {"rows": [], "verdicts": []}
        self._added = self._waiting_size = 0
        self._dropped: dict[int, str] = {}
        """The verdicts on entries that were left out after all, by position."""
        self.entry_bytes = 0

    @property
    def entry_count(self) -> int:
        return self._added - len(self._dropped)

    def close(self) -> None:
        self._db.close()

    def add_row(self, row: Row) -> None:
        self._insert("rows", row.number, pack_row(row))

    def _insert(self, table: str, number: int, text: str) -> None:
        """Short rows wait in memory, since SQLite takes many at once much faster."""
        self._waiting[table].append((number, text))
        self._waiting_size += len(text) + 100
        if self._waiting_size > _MOST_WAITING:
            self._flush()

    def _flush(self) -> None:
        for table, rows in self._waiting.items():
            self._db.executemany(f"INSERT INTO {table} VALUES (?, ?)", rows)
            rows.clear()
        self._waiting_size = 0

    def rows(self) -> Iterator[Row]:
        self._flush()
        for number, content in self._db.execute("SELECT * FROM rows ORDER BY number"):
            fault, *cells = unpack(content)
            yield Row(number, cells, None if fault is None else str(fault))

    def add_line(self, group: str, line: ParsedRow) -> None:
        self._db.execute("INSERT INTO lines VALUES (?, ?, ?)", (line.row, group, json.dumps(line)))

    def groups(self) -> Iterator[list[ParsedRow]]:
        """In the order of their first rows. A group's rows need not be neighbours."""
        found = self._db.execute(
            "SELECT min(number) OVER (PARTITION BY name) AS first, content FROM lines "
            "ORDER BY first, number"
        )
        for _, lines in groupby(found, key=lambda each: each[0]):
            yield [ParsedRow(*json.loads(content)) for _, content in lines]

    def add_entry(
        self, rows: Sequence[int], run: SheetRun, own_key: str | None
    ) -> tuple[int, bool] | None:
        """Make these rows a run. If an earlier row has one of its keys, return instead that row,
        and whether it is the key from the key columns."""
        key, content = run.key and encode_basestring_ascii(run.key), to_json(run.inputs)
        try:
            record = (
                self._added,
                rows[0],
                key,
                content,
                run.run_id,
                int(run.failed),
                len(rows),
                own_key,
            )
            self._db.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", record)
        except sqlite3.IntegrityError:
            query = "SELECT number, key FROM entries WHERE key = ? OR own_key = ?"
            row, its_key = self._db.execute(query, (key, own_key)).fetchone()
            return row, key is not None and key == its_key
        self._set_verdict(rows, str(self._added))
        self._added += 1
        self.entry_bytes += len(content)
        return None

    def first_with_signature(self, row: int, signature: str) -> int:
        """The first row that was given with this text, which may be this one."""
        digest = hashlib.blake2b(signature.encode(), digest_size=16).digest()
        insert = "INSERT OR IGNORE INTO signatures VALUES (?, ?)"
        if self._db.execute(insert, (digest, row)).rowcount:
            return row
        query = "SELECT number FROM signatures WHERE digest = ?"
        return self._db.execute(query, (digest,)).fetchone()[0]

    def first_with_key(self, folded_key: str) -> tuple[int, Values] | None:
        """The row and inputs of the first run whose key is like that of the run just added."""
        latest = self._added - 1
        first = self.first_with_signature(latest, ascii(folded_key))
        if first == latest:
            return None
        query = "SELECT number, inputs FROM entries WHERE position = ?"
        row, inputs = self._db.execute(query, (first,)).fetchone()
        return row, from_json(inputs)

    def entries(self) -> Iterator[SpooledRun]:
        found = self._db.execute("SELECT * FROM entries ORDER BY position")
        for index, row, key, inputs, run_id, failed, count, _ in found:
            if index not in self._dropped:
                key = key and (json.loads(key) if "\\" in key else key[1:-1])
                yield SpooledRun(
                    index, row, from_json(inputs), key, count, len(inputs), run_id, bool(failed)
                )

    def drop_entry(self, entry: SpooledRun, status: str, reason: str) -> None:
        self._dropped[entry.index] = json.dumps([status, reason])
        self.entry_bytes -= entry.size

    def index_of(self, positions: Iterable[int]) -> Iterator[int]:
        """Each entry's index among those that are not dropped."""
        dropped = sorted(self._dropped)
        return (position - bisect(dropped, position) for position in positions)

    def leave_out(self, rows: Iterable[int], status: str, reason: str) -> None:
        self._set_verdict(rows, json.dumps([status, reason]))

    def _set_verdict(self, rows: Iterable[int], verdict: str) -> None:
        for row in rows:
            self._insert("verdicts", row, verdict)

    def rows_with_verdicts(self) -> Iterator[tuple[int, str]]:
        """Each row's number, and a line of JSON: its verdict, then its fault and its cells.

        A verdict is the index of the row's run, or else its status and the reason.
        """
        self._flush()
        query = "SELECT number, verdict, content FROM rows JOIN verdicts USING (number) ORDER BY 1"
        dropped = sorted(self._dropped)
        for number, verdict, content in self._db.execute(query):
            if dropped and verdict.isdigit():
                index = int(verdict)
                verdict = self._dropped.get(index) or index - bisect(dropped, index)
            yield number, f"[{verdict},{content[1:]}"
