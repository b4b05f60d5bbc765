"""A demo app's SQLite file."""

import sqlite3
import threading
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from ..capabilities.errors import UsageError


class Database:
    """A SQLite connection that the server's threads share."""

    def __init__(self, path: Path, *schemas: Path) -> None:
        self._lock = threading.RLock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                path, timeout=30, isolation_level=None, check_same_thread=False
            )
            self._connection.row_factory = sqlite3.Row
            # Readers in other processes never block the app, and no request waits for the disk.
            self._connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;")
            for schema in schemas:
                self._connection.executescript(schema.read_text(encoding="utf-8"))
        except (OSError, sqlite3.Error) as error:
            raise UsageError(f"{path} can't be used as the app's database: {error}.") from error

    def query(self, sql: str, *values: object) -> list[sqlite3.Row]:
        with self._lock:
            return self._connection.execute(sql, values).fetchall()

    def insert(self, table: str, **values: object) -> int:
        sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        with self._lock:
            return self._connection.execute(sql, tuple(values.values())).lastrowid or 0

    @contextmanager
    def transaction(self) -> Generator[None]:
        with self._lock, self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def close(self) -> None:
        with self._lock:
            self._connection.close()
