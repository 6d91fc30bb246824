"""The shared database: PostgreSQL."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from itertools import chain, count
from time import monotonic
from typing import Any, TypeVar

from athena_core.errors import StoreError, needs_extra
from athena_core.storage.database import ConflictError, ConnectionLostError, Row, Sql, Write
from athena_core.storage.servers import planner, urls

with needs_extra("postgres"):
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

    from athena_core.storage.servers.connections import PATIENCE, Connections
    from athena_core.storage.servers.pipeline import run_all

T = TypeVar("T")
Cursor = psycopg.Cursor[Row]

_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
# Writers share this advisory lock, and exclusive ones do not.
_LOCK = (
    f"SELECT set_config('lock_timeout', '120s', true), pg_advisory_xact_lock{{}}({0x617468656E61})"
)
# Keep-alives free the locks of a worker whose machine has vanished.
_KEEP_ALIVE = (
    "SET LOCAL tcp_keepalives_idle = 10; SET LOCAL tcp_keepalives_interval = 5; "
    "SET LOCAL tcp_keepalives_count = 4"
)
# Only an error stops the rest of a pipeline. This one explains itself in the server's log.
_GUARDED = (
    "WITH changed AS ({} RETURNING 1) SELECT CAST(CASE COUNT(*) WHEN 1 THEN '1' "
    "ELSE 'another Athena worker wrote first, and this one will retry' END AS INT) FROM changed"
)
_CONFLICTS = ("22P02", "23505")  # That error, and a duplicate key.
_ROWS_AN_INSERT = 200
_ROWS_BETWEEN_LOOKS = 500  # At whether the planner's statistics are outgrown.
_CURES = {  # By the start of the SQLSTATE.
    "25006": "Give the URL of the primary server.",
    "3F": "Create the schema that search_path names.",
    "42501": "Grant this role CREATE on the schema, and the use of Athena's tables.",
    "53": "Free some of the server's disk, memory or connections; what was stored is intact.",
    "55P03": "Another process holds this user locked; try again when that one is done.",
}


class _Thread(threading.local):
    cursor: Cursor | None = None
    """That of the transaction which this thread is in."""


class Postgres:
    """A statement joins its thread's transaction, as in SQLite, so no thread needs two links."""

    has_one_writer = False

    def __init__(self, url: str) -> None:
        parts = urls.split("store", url, ("postgresql", "postgres"))
        self._where = urls.address(parts) + parts.path
        self._thread, self._new_rows = _Thread(), 0
        with self._explaining():
            self._pool = Connections(_options_in(url))

    def run(self, statement: str, *values: Any) -> list[Row]:
        if cursor := self._thread.cursor:
            with self._explaining():
                return _rows(statement, values, cursor)
        if not statement.startswith(("SELECT", "VACUUM", "ANALYZE")):
            with self.transaction():  # BEGIN finds a dead link while it is safe to try again.
                return self.run(statement, *values)
        with self._started(partial(_rows, statement, values)) as (_, rows):
            return rows

    def run_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        if not (cursor := self._thread.cursor):
            with self.transaction():
                self.run_many(statement, rows)
            return
        self._new_rows += len(rows)
        with self._explaining():
            if len(rows) == 1:  # A pipeline is slower for one row.
                _rows(statement, rows[0], cursor)
            elif rows:
                _send([Write(statement, rows)], cursor)

    def read_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> list[list[Row]]:
        def read(cursor: Cursor) -> list[list[Row]]:
            return run_all(cursor.connection, ((_numbered(statement), row) for row in rows))

        if cursor := self._thread.cursor:
            with self._explaining():
                return read(cursor)
        with self._started(read) as (_, results):
            return results

    @contextmanager
    def transaction(self, *, exclusive: bool = False) -> Iterator[Sql]:
        with self._begun(
            f"{_BEGIN}; {_KEEP_ALIVE}; {_LOCK.format('' if exclusive else '_shared')}"
        ):
            yield self
            if exclusive:  # Only these make tables.
                planner.configure(self)
        self._analyse_if_grown()

    def commit(self, guard: Write, writes: Sequence[Write], *, durable: bool = True) -> None:
        # Always durable: were a commit undone by a crash, workers' indexes would be ahead of it.
        steps = [Write(_BEGIN, [()]), Write(_LOCK.format("_shared"), [()])]
        steps += [Write(_GUARDED.format(guard.statement), guard.rows), *writes]
        # The guard makes it safe to repeat, if the link turns out to be dead.
        with self._started(partial(_send, [*steps, Write("COMMIT", [()])])):
            self._new_rows += sum(len(write.rows) for write in writes)
        self._analyse_if_grown()

    @contextmanager
    def snapshot(self) -> Iterator[Sql]:
        with self._begun("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"):
            yield self

    def tables(self) -> set[str]:
        return {name for (name,) in self.run(planner.TABLES)}

    def protect(self, tables: Sequence[str]) -> None:
        pass  # Any change leaves the old row in the file until its space is used again.

    def scrub(self) -> bool:
        return True

    def compact(self) -> None:
        self.run(f"VACUUM (FULL, ANALYZE) {', '.join(sorted(self.tables()))}")

    def close(self) -> None:
        self._pool.close()

    def _analyse_if_grown(self) -> None:
        if self._new_rows >= _ROWS_BETWEEN_LOOKS:
            self._new_rows = 0
            with suppress(StoreError):  # The commit stands, whatever becomes of this.
                planner.analyse_outgrown(self)

    @contextmanager
    def _begun(self, begin: str) -> Iterator[None]:
        with self._started(lambda cursor: cursor.execute(begin.encode())) as (cursor, _):
            self._thread.cursor = cursor
            try:
                yield
                with self._explaining():
                    cursor.connection.commit()
            finally:
                self._thread.cursor = None

    @contextmanager
    def _started(self, first: Callable[[Cursor], T]) -> Iterator[tuple[Cursor, T]]:
        """Lend a link on which a first step, that is safe to repeat, has just succeeded."""
        deadline = monotonic() + PATIENCE
        while True:
            with self._explaining():
                link = self._pool.borrow(deadline)
            try:
                try:
                    cursor = psycopg.RawCursor(link)
                    result = first(cursor)
                except psycopg.Error as error:
                    if link.closed and monotonic() < deadline:
                        continue
                    raise self._explained(error) from None
                yield cursor, result
                return
            finally:
                if link.pgconn.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                    with suppress(psycopg.Error):
                        link.rollback()
                self._pool.give_back(link)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self._explained(error) from None  # Its details may quote a row.

    def _explained(self, error: psycopg.Error) -> StoreError:
        if error.sqlstate in _CONFLICTS:
            return ConflictError()
        cause = (error.diag.message_primary or str(error)).partition("\n")[0]
        if (cursor := self._thread.cursor) and cursor.connection.closed:
            return ConnectionLostError(
                f"Lost {self._where} during a write, which was stored whole or not at all: "
                f"{cause}. Try again when it is back; messages with an id are never doubled."
            )
        cure = next(
            (cure for state, cure in _CURES.items() if (error.sqlstate or "").startswith(state)),
            "Check the URL, and that the server is running.",
        )
        return StoreError(f"Cannot use {self._where}: {cause}. {cure}")


def _options_in(url: str) -> dict[str, Any]:
    with suppress(psycopg.Error, UnicodeError):
        return conninfo_to_dict(url)
    raise urls.malformed("store", "postgresql")


def _rows(statement: str, values: Sequence[Any], cursor: Cursor) -> list[Row]:
    cursor.execute(_numbered(statement), values, binary=True)
    return [] if cursor.rownumber is None else cursor.fetchall()


def _send(writes: Sequence[Write], cursor: Cursor) -> None:
    """Run writes without waiting for each one's reply."""
    merged = (one for write in writes for one in _merged(*write))
    run_all(cursor.connection, ((_numbered(statement), values) for statement, values in merged))


def _merged(statement: str, rows: Sequence[Sequence[Any]]) -> Iterator[tuple[str, list[Any]]]:
    """Yield a statement with each row or, if it is a plain insert, with many rows at a time."""
    start, is_insert, marks = statement.partition(" VALUES ")
    size = _ROWS_AN_INSERT if is_insert and marks.endswith("?)") else 1
    for first in range(0, len(rows), size):
        some = rows[first : first + size]
        yield f"{start}{is_insert}{', '.join([marks] * len(some))}", [*chain.from_iterable(some)]


@lru_cache(256)
def _numbered(statement: str) -> bytes:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement).encode()
