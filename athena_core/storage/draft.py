"""A new memory that is written in short transactions, so that other writers get their turns.

Its rows carry an id that no owner has yet, so nothing reaches them until one last commit stores
the owner. Meanwhile the writer holds the job that deletes them. If it dies, that job is done.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from athena_core.storage import jobs, owners, scrubbing
from athena_core.storage.database import ConflictError, Database, Row, Write
from athena_core.storage.owners import Owner
from athena_core.storage.write_buffer import WriteBuffer

_ROWS_AT_ONCE = 500


class Draft(WriteBuffer):
    """A write raises `ConflictError` once an erasure or a worker has taken the job over."""

    def __init__(
        self, database: Database, owner: Owner, embedder: str, clock: Callable[[], datetime]
    ) -> None:
        super().__init__(database)
        self._owner, self._clock = owner, clock
        self._last = WriteBuffer(database, owners.creation(owner, embedder))
        self._job = scrubbing.hold(database, owner, clock().timestamp())

    @property
    def last(self) -> WriteBuffer:
        return self._last

    def run(self, statement: str, *values: Any) -> list[Row]:
        if statement.startswith("SELECT"):
            return self.database.run(statement, *values)
        with WriteBuffer(self.database, self._renewal()) as guarded:
            return guarded.run(statement, *values)

    def run_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            write = Write(statement, rows[first : first + _ROWS_AT_ONCE])
            self.database.commit(self._renewal(), [write], durable=False)

    def publish(self) -> None:
        """Store the owner, unless there is one by now. This commit makes the earlier durable."""
        with self._last as sql:
            owners.add_name(sql, self._owner.id, self._owner.who)
            owners.save(sql, self._owner)
            if not jobs.finish(sql, self._job):
                raise ConflictError

    def discard(self) -> None:
        """Leave the job to a worker."""
        jobs.renew(self.database, self._job, 0)

    def _renewal(self) -> Write:
        return jobs.renewal(self._job, self._clock().timestamp() + jobs.LEASE)
