"""Holds a batch's rows on disk between passes, so that memory stays flat."""

import hashlib
import json
import pickle
import sqlite3
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby
from json.encoder import encode_basestring_ascii
from typing import Generic, TypeVar

from pydantic_core import to_json

from ...capabilities.model.base import Values
from .grid import Row, pack_row, unpack_all
from .row_parser import ParsedRow
from .run_builder import SheetRun

T = TypeVar("T")
_BLOCK_BYTES = 2**15
# In `keys`, "" and 0 stand for none: sqlite3 takes far longer to bind None.
_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -6000;
CREATE TABLE lines (number INTEGER PRIMARY KEY, name TEXT, content TEXT);
CREATE TABLE keys (number INTEGER PRIMARY KEY, key TEXT, own_key TEXT, likeness INTEGER);
CREATE UNIQUE INDEX by_key ON keys (key) WHERE key != '';
CREATE UNIQUE INDEX by_own_key ON keys (own_key) WHERE own_key != '';
CREATE TABLE signatures (digest BLOB PRIMARY KEY, number INTEGER);
CREATE TABLE verdicts (number INTEGER PRIMARY KEY, verdict TEXT);
"""


@dataclass(slots=True)
class SpooledRun:
    """One run of a batch."""

    index: int
    """Its place among the runs that were read, from 0."""
    row: int
    """The number of its row, or of its group's first row."""
    inputs: Values = field(repr=False)
    key: str | None = field(repr=False)
    own_key: str | None = field(repr=False)
    """The `record_key` of its inputs."""
    row_count: int
    size: int
    """The size of its inputs as JSON, in bytes."""
    run_id: str | None = None
    """Its earlier run, if the file is the results of an earlier batch."""
    failed: bool = False
    """The results file says that the earlier run did not succeed, and is not in doubt."""


class _Blocks(Generic[T]):
    """A list in a table of its own. SQLite takes a block of items far faster than each alone."""

    def __init__(self, db: sqlite3.Connection, table: str) -> None:
        db.execute(f"CREATE TABLE {table} (block BLOB)")
        self._db, self._table = db, table
        self._waiting: list[T] = []
        self._waiting_size = 0

    def append(self, item: T, size: int) -> None:
        self._waiting.append(item)
        self._waiting_size += size + 100
        if self._waiting_size > _BLOCK_BYTES:
            self._flush()

    def _flush(self) -> None:
        if self._waiting:
            block = pickle.dumps(self._waiting)
            self._db.execute(f"INSERT INTO {self._table} VALUES (?)", (block,))
            self._waiting, self._waiting_size = [], 0

    def __iter__(self) -> Iterator[list[T]]:
        self._flush()
        for (block,) in self._db.execute(f"SELECT block FROM {self._table} ORDER BY rowid"):
            yield pickle.loads(block)  # only this process can reach the file


_Entry = tuple[int, int, Values, str | None, str | None, int, int, str | None, bool]
"""The fields of a `SpooledRun`."""


class Spool:
    """A temporary SQLite database of a batch's rows, their runs and their verdicts."""

    def __init__(self) -> None:
        # With no name, SQLite makes a private file and unlinks it at once.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self._cursor = self._db.cursor()
        self._rows: _Blocks[tuple[int, str]] = _Blocks(self._db, "rows")
        self._entries: _Blocks[_Entry] = _Blocks(self._db, "entries")
        self._added = 0
        self._dropped: dict[int, str] = {}
        """The verdicts on entries that were left out after all, by position."""
        self.entry_bytes = 0

    @property
    def entry_count(self) -> int:
        return self._added - len(self._dropped)

    def close(self) -> None:
        self._db.close()

    def add_row(self, row: Row) -> None:
        """Rows come in the order of their numbers."""
        line = pack_row(row)
        self._rows.append((row.number, line), len(line))

    def rows(self) -> Iterator[Row]:
        for block in self._rows:
            unpacked = unpack_all([line for _, line in block])
            for (number, _), cells in zip(block, unpacked, strict=True):
                fault = cells.pop(0)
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
        self, lines: Sequence[ParsedRow], run: SheetRun, own_key: str | None, likeness: int
    ) -> tuple[int, bool] | None:
        """Make these rows a run. If an earlier row has one of its keys, return instead that row,
        and whether it is the key from the key columns. `likeness` is for `alike_entries`.

        Runs come in the order of their first rows.
        """
        row, key = lines[0].row, encode_basestring_ascii(run.key) if run.key else ""
        try:
            record = (row, key, own_key or "", likeness)
            self._cursor.execute("INSERT INTO keys VALUES (?, ?, ?, ?)", record)
        except sqlite3.IntegrityError:
            query = (
                "SELECT number, key FROM keys "
                "WHERE (key = ? AND key != '') OR (own_key = ? AND own_key != '')"
            )
            earlier, its_key = self._db.execute(query, (key, own_key)).fetchone()
            return earlier, bool(key) and key == its_key
        if len(lines) > 1:
            self._set_verdict((line.row for line in lines[1:]), str(self._added))
        size = len(to_json(run.inputs))
        self._entries.append(
            (
                self._added,
                row,
                run.inputs,
                run.key,
                own_key,
                len(lines),
                size,
                run.run_id,
                run.failed,
            ),
            size + len(key),
        )
        self._added += 1
        self.entry_bytes += size
        return None

    def alike_entries(self) -> Iterator[SpooledRun]:
        """The entries that share their likeness with another. That of 0 is shared with none."""
        found = self._db.execute(
            "SELECT number FROM keys WHERE likeness IN (SELECT likeness FROM keys "
            "WHERE likeness != 0 GROUP BY likeness HAVING count(*) > 1) ORDER BY number"
        )
        entries = self.entries()
        for (row,) in found:
            yield next(entry for entry in entries if entry.row == row)

    def first_with_signature(self, row: int, signature: str) -> int:
        """The first row that was given with this text, which may be this one."""
        digest = hashlib.blake2b(signature.encode(), digest_size=16).digest()
        insert = "INSERT OR IGNORE INTO signatures VALUES (?, ?)"
        if self._db.execute(insert, (digest, row)).rowcount:
            return row
        query = "SELECT number FROM signatures WHERE digest = ?"
        return self._db.execute(query, (digest,)).fetchone()[0]

    def entries(self) -> Iterator[SpooledRun]:
        for block in self._entries:
            for entry in block:
                if entry[0] not in self._dropped:
                    yield SpooledRun(*entry)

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
        """For every row but the first of each run, whose index follows from its place."""
        self._db.executemany("INSERT INTO verdicts VALUES (?, ?)", ((row, verdict) for row in rows))

    def rows_with_verdicts(self) -> Iterator[tuple[int, str]]:
        """Each row's number, and a line of JSON: its verdict, then its fault and its cells.

        A verdict is the index of the row's run, or else its status and the reason.
        """
        query = "SELECT number, verdict FROM verdicts WHERE number BETWEEN ? AND ?"
        dropped, positions = sorted(self._dropped), count()
        for block in self._rows:
            stored: dict[int, str] = dict(self._db.execute(query, (block[0][0], block[-1][0])))
            for number, content in block:
                verdict = stored.get(number) or str(next(positions))
                if dropped and verdict.isdigit():
                    index = int(verdict)
                    verdict = self._dropped.get(index) or index - bisect(dropped, index)
                yield number, f"[{verdict},{content[1:]}"
