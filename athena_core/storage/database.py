"""The interface between Athena's SQL, which is written once, and the databases that run it."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from athena_core.errors import StoreError

Row = tuple[Any, ...]
Store = str | os.PathLike[str]


class ConnectionLostError(StoreError):
    """A server went away in the middle of a transaction, which may have committed."""


class ConflictError(StoreError):
    """A write rested on a read that is out of date, and nothing of it was stored."""

    def __str__(self) -> str:
        return "Another process changed this memory first, so nothing was stored; try again."


class Write(NamedTuple):
    """A statement, and a row of values for each time that it is run."""

    statement: str
    rows: Sequence[Sequence[Any]]


class Sql(Protocol):
    """Runs statements whose parameters are marked `?`. Failures are `StoreError`s."""

    def run(self, statement: str, *values: Any) -> list[Row]:
        """Return the statement's rows, if it has any."""
        ...

    def run_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        """Run the statement once for each row of values."""
        ...


class Database(Sql, Protocol):
    """Safe across threads and forks. A statement joins its thread's transaction, if it has one."""

    has_one_writer: bool
    """Whether a transaction holds up every other user's writes."""

    def read_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> list[list[Row]]:
        """Return a query's result for each row of values, in one round trip."""
        ...

    def transaction(self, *, exclusive: bool = False) -> AbstractContextManager[Sql]:
        """Commit the block durably or not at all. Exclusive ones never overlap, in any process."""
        ...

    def commit(self, guard: Write, writes: Sequence[Write], *, durable: bool = True) -> None:
        """Run a whole transaction in one round trip, or raise `ConflictError`.

        The guard must change one row. A power cut may undo a commit that is not `durable`.
        """
        ...

    def snapshot(self) -> AbstractContextManager[Sql]:
        """Let the block read one state of the store, without holding up writers."""
        ...

    def tables(self) -> set[str]:
        """Return the names of Athena's tables that exist; refuse another program's file."""
        ...

    def protect(self, tables: Sequence[str]) -> None:
        """Make DELETE leave no copy of a row of these tables, as far as the database allows."""
        ...

    def scrub(self) -> bool:
        """Clear deleted text from the store's log. Return False if a reader is in the way."""
        ...

    def compact(self) -> None:
        """Rewrite the store without the space that deletions left, holding up writers."""
        ...

    def close(self) -> None:
        """Release every connection. Later calls fail; closing twice is harmless."""
        ...
