"""The embedded database: one SQLite file that many threads and processes may share."""

import os
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from athena_core import forks
from athena_core.errors import StoreError
from athena_core.storage.database import ConflictError, Row, Sql, Write

if sys.platform != "win32":
    import fcntl

PATIENCE = 120  # Seconds to wait for another process's write.
OLDEST = (3, 35)  # The first with RETURNING.
MOST_CONNECTIONS = 16
_READER_PATIENCE = 0.5  # Seconds for which a deletion waits for readers to leave the log.
_SETTINGS = (
    "PRAGMA synchronous = FULL",
    "PRAGMA secure_delete = ON",
    f"PRAGMA journal_size_limit = {16 << 20}",  # Or the log keeps the size of its largest commit.
)
_CURES = {
    sqlite3.SQLITE_BUSY: "Another process holds it locked; try again when that one is done.",
    sqlite3.SQLITE_CANTOPEN: "Give the path of a file in a folder that you can write to.",
    sqlite3.SQLITE_CORRUPT: "Restore it from a backup.",
    sqlite3.SQLITE_FULL: "Free some disk space; what was stored is intact.",
    sqlite3.SQLITE_IOERR: "Check the disk and its free space; what was stored is intact.",
    sqlite3.SQLITE_NOTADB: "It is not an Athena store; choose another path.",
    sqlite3.SQLITE_READONLY: "Make the file and its folder writable.",
}


class _Borrower(threading.local):
    connection: sqlite3.Connection | None = None
    """That of the transaction which this thread is in."""


class Sqlite:
    """A pool of connections, of which one at a time writes. Readers wait for no writer."""

    has_one_writer = True

    def __init__(self, location: str, *, create: bool) -> None:
        if sqlite3.sqlite_version_info < OLDEST:
            raise StoreError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Athena needs 3.35 or later. "
                "Use a newer build of Python, or a PostgreSQL store."
            )
        self._in_memory = location == ":memory:"
        self._path = location if self._in_memory else str(Path(location).expanduser().absolute())
        if not create and not os.path.exists(self._path):
            raise StoreError(f"There is no store at {self._path}; check the path.")
        if not self._in_memory:
            self._create_privately()
        self._size = 1 if self._in_memory else MOST_CONNECTIONS
        self._permits: SimpleQueue[None] = SimpleQueue()  # A semaphore, and quicker than that.
        self._idle: list[sqlite3.Connection] = []
        self._thread, self._closed = _Borrower(), False
        self._writing, self._draining = threading.Lock(), threading.Lock()
        self._log_file: int | None = None
        self._refill()
        forks.watch(self)

    def run(self, statement: str, *values: Any) -> list[Row]:
        if not (joined := self._thread.connection) and not statement.startswith("SELECT"):
            with self._as_writer():
                return self.run(statement, *values)
        connection = joined or self._borrow()
        try:
            return connection.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise self._explained(error) from error
        finally:
            if not joined:
                self._give_back(connection)

    def run_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        if not (connection := self._thread.connection):
            with self.transaction():
                self.run_many(statement, rows)
            return
        try:
            connection.executemany(statement, rows)
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def read_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> list[list[Row]]:
        return [self.run(statement, *values) for values in rows]

    @contextmanager
    def transaction(self, *, exclusive: bool = False) -> Iterator[Sql]:
        with self._as_writer() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield self

    def commit(self, guard: Write, writes: Sequence[Write], *, durable: bool = True) -> None:
        with self._as_writer() as connection:
            if not durable:
                connection.execute("PRAGMA synchronous = NORMAL")
            try:
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    if connection.executemany(*guard).rowcount != 1:
                        raise ConflictError
                    for write in writes:
                        connection.executemany(*write)
            finally:
                if not durable:
                    connection.execute(_SETTINGS[0])

    @contextmanager
    def snapshot(self) -> Iterator[Sql]:
        with self._joined() as connection, connection:
            connection.execute("BEGIN")
            yield self

    def tables(self) -> set[str]:
        rows = self.run("SELECT name FROM sqlite_master WHERE type = 'table'")
        if rows and ("athena_meta",) not in rows:
            raise StoreError(f"{self._path} is not an Athena store; choose another path.")
        return {name for (name,) in rows}

    def protect(self, tables: Sequence[str]) -> None:
        # A real DELETE rebalances pages, which leaves copies of rows that secure_delete misses.
        for table in tables:
            columns = self.run("SELECT name FROM pragma_table_info(?)", table)
            blanked = ", ".join(f"{name} = NULL" for (name,) in columns)
            self.run(
                f"CREATE TRIGGER {table}_blank BEFORE DELETE ON {table} "
                f"BEGIN UPDATE {table} SET {blanked} WHERE rowid = old.rowid; "
                "SELECT RAISE(IGNORE); END"
            )

    def scrub(self) -> bool:
        return _eventually(self._empty_log, _READER_PATIENCE, pause=0.02)

    def compact(self) -> None:
        self.run("VACUUM")
        self.scrub()

    def close(self) -> None:
        self._closed = True
        with self._draining:
            self._drain()
            self._disconnect()
            self._refill()

    def before_fork(self) -> None:
        # A connection that crosses a fork loses its file locks, so each side opens new ones.
        self._draining.acquire()
        self._drain()
        if not self._in_memory:
            self._disconnect()

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:
            self._writing, self._permits = threading.Lock(), SimpleQueue()
        self._refill()
        self._draining.release()

    @contextmanager
    def _as_writer(self) -> Iterator[sqlite3.Connection]:
        """Hold the lock under which every commit and checkpoint of any Athena happens.

        Before 3.51.3, SQLite can corrupt a file if one connection commits while another
        checkpoints (the WAL-reset bug), and its own lock lets them.
        """
        with self._writing, self._joined() as connection:
            if self._in_memory or sys.platform == "win32":
                self._open_log(connection)
                yield connection
                return
            log = self._open_log(connection)
            if not _eventually(lambda: _try_to_lock(log), PATIENCE):
                raise StoreError(f"Cannot use {self._path}. {_CURES[sqlite3.SQLITE_BUSY]}")
            try:
                yield connection
            finally:
                fcntl.flock(log, fcntl.LOCK_UN)

    @contextmanager
    def _joined(self) -> Iterator[sqlite3.Connection]:
        self._thread.connection = connection = self._borrow()
        try:
            yield connection
        except sqlite3.Error as error:
            raise self._explained(error) from error
        finally:
            self._thread.connection = None
            self._give_back(connection)

    def _open_log(self, connection: sqlite3.Connection) -> int:
        """Return the write-ahead log's descriptor, on which SQLite itself takes no lock."""
        if self._log_file is None and not self._in_memory:
            _eventually(lambda: _try_to_use_log(connection), PATIENCE)
            self.tables()  # The first read creates the log.
            try:
                self._log_file = os.open(f"{os.path.realpath(self._path)}-wal", os.O_RDONLY)
            except OSError as error:
                raise StoreError(
                    f"Cannot use a write-ahead log for {self._path}: {error.strerror}. "
                    "Keep the store on a local disk, or use PostgreSQL."
                ) from error
        return self._log_file or 0

    def _empty_log(self) -> bool:
        with self._as_writer() as connection:
            connection.execute("PRAGMA busy_timeout = 10")  # Writers wait for as long as this does.
            try:
                return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            finally:
                connection.execute(f"PRAGMA busy_timeout = {1000 * PATIENCE}")

    def _borrow(self) -> sqlite3.Connection:
        self._permits.get()
        try:
            with suppress(IndexError):
                return self._idle.pop()  # The latest, whose page cache is the warmest.
            return self._connect()
        except BaseException:
            self._permits.put(None)
            raise

    def _give_back(self, connection: sqlite3.Connection) -> None:
        self._idle.append(connection)
        self._permits.put(None)

    def _drain(self) -> None:
        for _ in range(self._size):
            self._permits.get()

    def _refill(self) -> None:
        for _ in range(self._size):
            self._permits.put(None)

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

    def _connect(self) -> sqlite3.Connection:
        if self._closed:
            raise StoreError("This Athena is closed; open a new one.")
        with ExitStack() as failing:
            try:
                connection = sqlite3.connect(
                    self._path,
                    PATIENCE,
                    isolation_level=None,
                    check_same_thread=False,
                    cached_statements=256,
                )
                failing.callback(connection.close)
                for setting in _SETTINGS:
                    connection.execute(setting)
            except sqlite3.Error as error:
                raise self._explained(error) from error
            failing.pop_all()
        return connection

    def _disconnect(self) -> None:
        if self._log_file is not None:
            os.close(self._log_file)
            self._log_file = None
        while self._idle:
            self._idle.pop().close()

    def _explained(self, error: sqlite3.Error) -> StoreError:
        if isinstance(error, sqlite3.IntegrityError):
            return ConflictError()
        cure = _CURES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "")
        return StoreError(f"Cannot use {self._path}: {error}. {cure}".strip())


def _eventually(attempt: Callable[[], bool], seconds: float, pause: float = 0.001) -> bool:
    """Repeat an attempt until it succeeds or the time is up, and tell which."""
    deadline = time.monotonic() + seconds
    while not attempt():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True


def _try_to_lock(file: int) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _try_to_use_log(connection: sqlite3.Connection) -> bool:
    """Switch journals. SQLite does not wait here when another process is creating the store."""
    try:
        connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
