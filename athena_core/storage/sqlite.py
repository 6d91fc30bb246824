"""The embedded database: one SQLite file that many threads and processes may share."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from athena_core import forks
from athena_core.errors import StoreError
from athena_core.storage.database import Row, Sql

PATIENCE = 120  # Seconds to wait for another process's write.
OLDEST = (3, 35)  # The first with RETURNING.
_CURES = {
    sqlite3.SQLITE_BUSY: "Another process holds it locked; try again when that one is done.",
    sqlite3.SQLITE_CANTOPEN: "Give the path of a file in a folder that you can write to.",
    sqlite3.SQLITE_CORRUPT: "Restore it from a backup.",
    sqlite3.SQLITE_FULL: "Free some disk space; what was stored is intact.",
    sqlite3.SQLITE_IOERR: "Check the disk and its free space; what was stored is intact.",
    sqlite3.SQLITE_NOTADB: "It is not an Athena store; choose another path.",
    sqlite3.SQLITE_READONLY: "Make the file and its folder writable.",
}


class Sqlite:
    """One connection, taken in turns."""

    def __init__(self, location: str, *, create: bool) -> None:
        if sqlite3.sqlite_version_info < OLDEST:
            raise StoreError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Athena needs 3.35 or later. "
                "Use a newer build of Python, or a PostgreSQL store."
            )
        self._in_memory = location == ":memory:"
        self._path = location if self._in_memory else str(Path(location).expanduser().absolute())
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._closed = False
        if not create and not os.path.exists(self._path):
            raise StoreError(f"There is no store at {self._path}; check the path.")
        if not self._in_memory:
            self._create_privately()
        forks.watch(self)

    def run(self, statement: str, *values: Any) -> list[Row]:
        with self._lock:
            try:
                return (self._connection or self._open()).execute(statement, values).fetchall()
            except sqlite3.Error as error:
                raise self._explained(error) from error

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._lock:
            try:
                (self._connection or self._open()).executemany(statement, rows)
            except sqlite3.Error as error:
                raise self._explained(error) from error

    @contextmanager
    def transaction(self, *, exclusive: bool = False) -> Iterator[Sql]:
        with self._lock:
            try:
                self.run("BEGIN IMMEDIATE")
                yield self
                self.run("COMMIT")
            finally:
                if self._connection and self._connection.in_transaction:
                    self.run("ROLLBACK")

    def tables(self, sql: Sql) -> set[str]:
        names = {name for (name,) in sql.run("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if names and "athena_meta" not in names:
            raise StoreError(f"{self._path} is not an Athena store; choose another path.")
        return names

    def scrub(self) -> None:
        # secure_delete alone is not enough: rebalancing a B-tree leaves stale copies of rows.
        self.run("VACUUM")
        deadline = time.monotonic() + PATIENCE
        while self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            if time.monotonic() > deadline:
                raise StoreError(
                    f"The deletion is done, but a reader keeps old pages in {self._path}-wal. "
                    "They go when the last program closes the store."
                )
            time.sleep(0.01)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._disconnect()

    def before_fork(self) -> None:
        # A connection that crosses a fork loses its file locks, so each side opens a new one.
        self._lock.acquire()
        if not self._in_memory:
            self._disconnect()

    def after_fork(self, *, in_child: bool) -> None:
        self._lock.release()

    def _create_privately(self) -> None:
        """Create the file for its owner alone; SQLite gives its side files the same mode."""
        try:
            with suppress(FileExistsError):
                os.close(os.open(self._path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise StoreError(
                f"Cannot create {self._path}: {cause}. {_CURES[sqlite3.SQLITE_CANTOPEN]}"
            ) from error

    def _open(self) -> sqlite3.Connection:
        if self._closed:
            raise StoreError("This Athena is closed; open a new one.")
        self._connection = connection = sqlite3.connect(
            self._path, PATIENCE, isolation_level=None, check_same_thread=False
        )
        try:
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA secure_delete = ON")
            if not self.tables(self):
                _use_write_ahead_log(connection)
        except BaseException:
            self._disconnect()
            raise
        return connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _explained(self, error: sqlite3.Error) -> StoreError:
        cure = _CURES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "")
        return StoreError(f"Cannot use {self._path}: {error}. {cure}".strip())


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """Switch journals. SQLite does not wait here when another process is creating the store."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
