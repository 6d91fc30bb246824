"""The base of every table that holds users' records."""

from collections.abc import Collection
from typing import Any

from athena_core.storage.database import Row, Sql
from athena_core.storage.owners import Owner

_MOST_VALUES = 500  # In one IN list.


class Table:
    """One user's rows of a table. Every statement's first parameter is that user."""

    def __init__(self, sql: Sql, owner: Owner) -> None:
        self._sql = sql
        self._owner = owner

    def _run(self, statement: str, *values: Any) -> list[Row]:
        return self._sql.run(statement, self._owner.id, *values)

    def _run_in(self, statement: str, values: Collection[Any]) -> list[Row]:
        """Run a statement that has `IN (...)` for any number of values."""
        every, rows = list(values), []
        for start in range(0, len(every), _MOST_VALUES):
            some = every[start : start + _MOST_VALUES]
            rows += self._run(statement.replace("...", ",".join("?" * len(some))), *some)
        return rows
