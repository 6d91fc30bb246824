"""Optimistic transactions: writes are held back, so no lock is held while they are worked out."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from athena_core.storage.database import ConflictError, Database, Row, Write


class WriteBuffer(ExitStack):
    """Holds writes until `commit`, or until a statement must see them, which begins a transaction.

    The guard changes one row if what was read is still true. With none, nothing is held back.
    """

    def __init__(self, database: Database, guard: Write | None = None) -> None:
        super().__init__()
        self.database = database
        self.guard = guard
        """None once statements go straight to the database."""
        self.held: list[Write] = []

    @property
    def is_unused(self) -> bool:
        """Whether nothing has been written."""
        return self.guard is not None and not self.held

    @property
    def last(self) -> "WriteBuffer":
        """Where to write what nobody may see before the rest, such as a job."""
        return self

    def run(self, statement: str, *values: Any) -> list[Row]:
        self.begin()
        return self.database.run(statement, *values)

    def run_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows and self.guard:
            self.held.append(Write(statement, rows))
        elif rows:
            self.database.run_many(statement, rows)

    def begin(self) -> None:
        """Take the lock and send what is held. Leaving this object's block commits it."""
        if guard := self.guard:
            self.guard = None
            self.enter_context(self.database.transaction())
            if not self.database.run(f"{guard.statement} RETURNING 1", *guard.rows[0]):
                raise ConflictError
            for write in self.held:
                self.database.run_many(*write)
            self.held = []
