"""The base of every table that holds users' records."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from athena_core.ids import fingerprint
from athena_core.storage.database import Row
from athena_core.storage.known_rows import KnownRows
from athena_core.storage.owners import Owner
from athena_core.storage.write_buffer import WriteBuffer

_MOST_VALUES = 500  # In one IN list.

key_of = fingerprint
"""Stands for a name in an index, as SQLite leaves stale copies of index entries in its file."""


class Table:
    """One user's rows of a table. Every statement's first parameter is that user."""

    def __init__(self, sql: WriteBuffer, owner: Owner, known: KnownRows) -> None:
        self._sql = sql
        self._owner = owner
        self._known = known
        self._has_written = False

    @property
    def _is_holding(self) -> bool:
        """Whether writes are held back, so that the database does not show them."""
        return self._sql.guard is not None

    def _write(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        """Write rows, which start with the owner's id. They may be held back."""
        self._has_written |= bool(rows)
        self._sql.run_many(statement, rows)

    def _change(self, statement: str, *values: Any) -> list[Row]:
        """Write at once."""
        return self._sql.run(statement, self._owner.id, *values)

    def _peek(self, statement: str, *values: Any) -> list[Row]:
        """Read without the writes that are held back."""
        return self._sql.database.run(statement, self._owner.id, *values)

    def _read(self, statement: str, *values: Any) -> list[Row]:
        """Read with them, which begins the transaction if this table has any."""
        return (self._change if self._has_written else self._peek)(statement, *values)


def for_each(run: Callable[..., list[Row]], statement: str, values: Collection[Any]) -> list[Row]:
    """Run a statement that has `IN (...)` for any number of values."""
    every, rows = list(values), []
    for start in range(0, len(every), _MOST_VALUES):
        some = every[start : start + _MOST_VALUES]
        rows += run(statement.replace("...", "?" + ",?" * (len(some) - 1)), *some)
    return rows
