"""The shared database: PostgreSQL."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from itertools import count
from time import monotonic
from typing import Any, TypeVar

from athena_core.errors import StoreError, needs_extra
from athena_core.storage.database import ConnectionLostError, Row, Sql
from athena_core.storage.servers import planner, urls

with needs_extra("postgres"):
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

    from athena_core.storage.servers.connections import PATIENCE, Connections

T = TypeVar("T")
Cursor = psycopg.Cursor[Row]

_LOCK = 0x617468656E61  # The advisory lock that writers share, and exclusive ones do not.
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

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        if not (cursor := self._thread.cursor):
            with self.transaction():
                self.run_many(statement, rows)
            return
        every = list(rows)
        self._new_rows += len(every)
        with self._explaining():
            if len(every) == 1:  # A pipeline is slower for one row.
                _rows(statement, every[0], cursor)
            elif every:
                cursor.executemany(_numbered(statement), every)

    @contextmanager
    def transaction(self, *, exclusive: bool = False) -> Iterator[Sql]:
        begin = f"BEGIN; SELECT pg_advisory_xact_lock{'' if exclusive else '_shared'}({_LOCK})"
        with self._started(lambda cursor: cursor.execute(begin.encode())) as (cursor, _):
            self._thread.cursor = cursor
            try:
                yield self
                if exclusive:  # Only these make tables.
                    planner.configure(self)
                with self._explaining():
                    cursor.connection.commit()
            except BaseException:
                with suppress(psycopg.Error):
                    cursor.connection.rollback()
                raise
            finally:
                self._thread.cursor = None
        if self._new_rows >= _ROWS_BETWEEN_LOOKS:
            self._new_rows = 0
            with suppress(StoreError):  # The commit stands, whatever becomes of this.
                planner.analyse_outgrown(self)

    def tables(self, sql: Sql) -> set[str]:
        return {name for (name,) in sql.run(planner.TABLES)}

    def scrub(self) -> None:
        # This frees the rows' space but does not zero it. VACUUM FULL would stop every worker.
        self.run(f"VACUUM (SKIP_LOCKED, TRUNCATE FALSE) {', '.join(self.tables(self))}")

    def close(self) -> None:
        self._pool.close()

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
                self._pool.give_back(link)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self._explained(error) from None  # Its details may quote a row.

    def _explained(self, error: psycopg.Error) -> StoreError:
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


@lru_cache(1024)
def _numbered(statement: str) -> bytes:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement).encode()
