"""The shared database: PostgreSQL, through a pool that outlives the server's restarts."""

import re
import threading
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from itertools import count
from time import monotonic
from typing import Any, TypeVar

from athena_core import forks
from athena_core.errors import StoreError, needs_extra
from athena_core.storage import urls
from athena_core.storage.database import ConnectionLostError, Row, Sql

with needs_extra("postgres"):
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
    from psycopg_pool import ConnectionPool, PoolTimeout

T = TypeVar("T")
PATIENCE = 5  # Seconds to wait for a server that is away.
MOST_CONNECTIONS = 10

_SILENCE = 2  # Seconds without a reply after which the server is asked whether it lives.
_LOCK = 0x617468656E61  # The advisory lock that writers share, and exclusive ones do not.
_DEFAULTS = {
    "application_name": "athena",
    "connect_timeout": PATIENCE,
    "keepalives_idle": 10,
    "tcp_user_timeout": 30_000,
}
# Plans are cached, and one made while a table was small must not scan it once it is large.
# Keep-alives free the locks of a worker whose machine has vanished.
_SESSION = """
SET enable_seqscan = off; SET jit = off; SET lock_timeout = '120s';
SET default_transaction_isolation = 'read committed';
SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4
"""
_TABLES = (
    "SELECT relname FROM pg_class "
    "WHERE relkind = 'r' AND starts_with(relname, 'athena_') AND pg_table_is_visible(oid)"
)
_SAMPLED = f"""
SELECT attrelid::regclass::text, attname FROM pg_attribute
WHERE attrelid IN (SELECT relname::text::regclass FROM ({_TABLES}) AS ours)
AND atttypid IN ('text'::regtype, 'bytea'::regtype) AND attstattarget IS DISTINCT FROM 0
"""
_CURES = {  # By the start of the SQLSTATE.
    "25006": "Give the URL of the primary server.",
    "3F": "Create the schema that search_path names.",
    "42501": "Grant this role CREATE on the schema, and the use of Athena's tables.",
    "53": "Free some of the server's disk, memory or connections; what was stored is intact.",
    "55P03": "Another process holds this user locked; try again when that one is done.",
}
_inherited: list[object] = []  # Pools from before a fork. Their sockets are the parent's to close.


class _Connection(psycopg.Connection[Row]):
    """Waits, as for a lock, only while the server still answers a new caller."""

    def wait(self, gen: Generator[Any, Any, T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, steps: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        ready, heard = None, monotonic()
        while True:
            try:
                ready = yield steps.send(ready)
            except StopIteration as finished:
                return finished.value  # type: ignore[no-any-return]
            if ready or monotonic() - heard > _SILENCE:
                if not ready:
                    self._probe()
                heard = monotonic()

    def _probe(self) -> None:
        try:
            psycopg.connect(self.info.dsn, password=self.info.password).close()
        except psycopg.errors.ConnectionTimeout:
            self.pgconn.finish()
            raise
        except psycopg.OperationalError:
            pass  # A refusal is a sign of life.


class _Thread(threading.local):
    cursor: psycopg.Cursor[Row] | None = None
    """That of the transaction which this thread is in."""


class Postgres:
    """A statement joins its thread's transaction, as in SQLite, so no thread needs two links."""

    def __init__(self, url: str) -> None:
        parts = urls.split("store", url, ("postgresql", "postgres"))
        self._where = urls.address(parts) + parts.path
        self._options = {**_DEFAULTS, **_options_in(url), "client_encoding": "UTF8"}
        self._closed = False
        with self._explaining():  # The pool would keep the reason for a failure to itself.
            psycopg.connect(**self._options).close()
        self._reset()
        forks.watch(self)

    def run(self, statement: str, *values: Any) -> list[Row]:
        if cursor := self._thread.cursor:
            with self._explaining():
                return _rows(statement, values, cursor)
        if not statement.startswith(("SELECT", "VACUUM")):
            with self.transaction():  # BEGIN finds a dead link while it is safe to try again.
                return self.run(statement, *values)
        with self._started(partial(_rows, statement, values)) as (_, rows):
            return rows

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        if not (cursor := self._thread.cursor):
            with self.transaction():
                self.run_many(statement, rows)
        elif len(every := list(rows)) == 1:
            self.run(statement, *every[0])
        elif every:
            with self._explaining():
                cursor.executemany(_numbered(statement), every)

    @contextmanager
    def transaction(self, *, exclusive: bool = False) -> Iterator[Sql]:
        begin = f"BEGIN; SELECT pg_advisory_xact_lock{'' if exclusive else '_shared'}({_LOCK})"
        with self._started(lambda cursor: cursor.execute(begin.encode())) as (cursor, _):
            self._thread.cursor = cursor
            try:
                yield self
                if exclusive:  # Only these make tables.
                    self._keep_text_out_of_statistics()
                with self._explaining():
                    cursor.connection.commit()
            except BaseException:
                with suppress(psycopg.Error):
                    cursor.connection.rollback()
                raise
            finally:
                self._thread.cursor = None

    def tables(self, sql: Sql) -> set[str]:
        return {name for (name,) in sql.run(_TABLES)}

    def scrub(self) -> None:
        # This frees the rows' space but does not zero it. VACUUM FULL would stop every worker.
        self.run(f"VACUUM (SKIP_LOCKED, TRUNCATE FALSE) {', '.join(self.tables(self))}")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._pool:
                self._close_pool()

    def before_fork(self) -> None:
        pass

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:
            if self._pool:
                self._close_pool.detach()
                _inherited.append(self._pool)
            self._reset()

    def _reset(self) -> None:
        self._lock, self._thread = threading.Lock(), _Thread()
        self._pool: ConnectionPool[_Connection] | None = None

    def _opened_pool(self) -> ConnectionPool[_Connection]:
        with self._lock:
            if self._closed:
                raise StoreError("This Athena is closed; open a new one.")
            if not self._pool:
                self._pool = ConnectionPool(
                    connection_class=_Connection,
                    kwargs={**self._options, "autocommit": True},
                    configure=_configure,
                    min_size=1,
                    max_size=MOST_CONNECTIONS,
                    num_workers=1,
                    reconnect_timeout=0,  # Callers bring it back; its own tries grow ever rarer.
                    open=True,
                )
                self._close_pool = weakref.finalize(self, self._pool.close, 1)
            return self._pool

    @contextmanager
    def _started(
        self, first: Callable[[psycopg.Cursor[Row]], T]
    ) -> Iterator[tuple[psycopg.Cursor[Row], T]]:
        """Lend a link on which a first step, that is safe to repeat, has just succeeded."""
        pool, deadline = self._opened_pool(), monotonic() + PATIENCE
        while True:
            connection = self._borrow(pool, deadline)
            try:
                try:
                    cursor = psycopg.RawCursor(connection)
                    result = first(cursor)
                except psycopg.Error as error:
                    if connection.closed and monotonic() < deadline:
                        continue
                    raise self._explained(error) from None
                yield cursor, result
                return
            finally:
                pool.putconn(connection)

    def _borrow(self, pool: ConnectionPool[_Connection], deadline: float) -> _Connection:
        with self._explaining():
            while True:
                with suppress(PoolTimeout):
                    return pool.getconn(0.5)
                if monotonic() > deadline:  # Wait on only if the links are busy, not refused.
                    psycopg.connect(**self._options).close()
                    deadline = monotonic() + PATIENCE

    def _keep_text_out_of_statistics(self) -> None:
        """Stop the planner from keeping samples of users' text, which would outlive an erasure."""
        for table, column in self.run(_SAMPLED):
            self.run(f'ALTER TABLE {table} ALTER "{column}" SET STATISTICS 0')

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


def _configure(connection: _Connection) -> None:
    connection.execute(_SESSION)


def _rows(statement: str, values: Sequence[Any], cursor: psycopg.Cursor[Row]) -> list[Row]:
    cursor.execute(_numbered(statement), values, binary=True)
    return [] if cursor.rownumber is None else cursor.fetchall()


@lru_cache(1024)
def _numbered(statement: str) -> bytes:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement).encode()
