"""Links to PostgreSQL that outlive its restarts and the process's forks. Errors are psycopg's."""

import threading
import weakref
from collections.abc import Generator
from contextlib import suppress
from time import monotonic
from typing import Any, TypeVar

import psycopg
from psycopg_pool import ConnectionPool, PoolTimeout

from athena_core import forks
from athena_core.errors import StoreError
from athena_core.storage.database import Row

T = TypeVar("T")
PATIENCE = 5  # Seconds to wait for a server that is away.
MOST_LINKS = 10

_SILENCE = 2  # Seconds without a reply after which the server is asked whether it lives.
_DEFAULTS = {
    "application_name": "athena",
    "connect_timeout": PATIENCE,
    "keepalives_idle": 10,
    "tcp_user_timeout": 30_000,
}
# Nothing outlives a transaction, not even a prepared statement, so a pooler may share the links.
_FIXED = {"client_encoding": "UTF8", "autocommit": True, "prepare_threshold": None}
_inherited: list[object] = []  # Pools from before a fork. Their sockets are the parent's to close.


class Link(psycopg.Connection[Row]):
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
            if ready:
                heard = monotonic()
            elif monotonic() - heard > _SILENCE:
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


class Connections:
    """Lends links, each of which commits every statement until it is told to BEGIN."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options: dict[str, Any] = _DEFAULTS | options | _FIXED
        self._lock, self._closed = threading.Lock(), False
        self._pool: ConnectionPool[Link] | None = None
        self._knock()
        forks.watch(self)

    def borrow(self, deadline: float) -> Link:
        """Return a link. Past the deadline, wait on only if the links are busy, not refused."""
        while True:
            with suppress(PoolTimeout):
                return self._opened().getconn(0.5)
            if monotonic() > deadline:
                self._knock()
                deadline = monotonic() + PATIENCE

    def give_back(self, link: Link) -> None:
        if self._pool:
            self._pool.putconn(link)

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
            self._lock, self._pool = threading.Lock(), None

    def _knock(self) -> None:
        """Raise the reason why no link can be made, which psycopg's pool keeps to itself."""
        psycopg.connect(**self._options).close()

    def _opened(self) -> ConnectionPool[Link]:
        with self._lock:
            if self._closed:
                raise StoreError("This Athena is closed; open a new one.")
            if not self._pool:
                self._pool = ConnectionPool(
                    connection_class=Link,
                    kwargs=self._options,
                    min_size=1,
                    max_size=MOST_LINKS,
                    num_workers=1,
                    reconnect_timeout=0,  # Callers bring it back; its own tries grow ever rarer.
                    open=True,
                )
                self._close_pool = weakref.finalize(self, self._pool.close, 1)
            return self._pool
