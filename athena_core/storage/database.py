"""The seam between Athena's SQL, which is written once, and the databases that run it."""

import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from athena_core.errors import StoreError

Row = tuple[Any, ...]
Store = str | os.PathLike[str]


class ConnectionLostError(StoreError):
    """A server went away in the middle of a transaction, which may have committed."""


class Sql(Protocol):
    """Runs statements whose parameters are marked `?`. Failures are `StoreError`s."""

    def run(self, statement: str, *values: Any) -> list[Row]:
        """Return the statement's rows, if it has any."""
        ...

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        """Run the statement once for each row of values."""
        ...


class Database(Sql, Protocol):
    """Safe across threads and forks. Outside a transaction, each statement commits by itself."""

    def transaction(self, *, exclusive: bool = False) -> AbstractContextManager[Sql]:
        """Commit the block durably or not at all. Exclusive ones never overlap, in any process."""
        ...

    def tables(self, sql: Sql) -> set[str]:
        """Return the names of Athena's tables that exist; refuse another program's file."""
        ...

    def scrub(self) -> None:
        """Remove what was deleted from the database's files, as far as it allows."""
        ...

    def close(self) -> None:
        """Release every connection. Later calls fail; closing twice is harmless."""
        ...
