"""Deletions that a replica has yet to follow: jobs of no owner, since they outlive an erased one.

The servers key their copies by name, so each job keeps its user's name until it is done.
"""

from collections.abc import Iterable

from athena_core.storage import jobs, owners, scrubbing
from athena_core.storage.database import Database, Sql
from athena_core.storage.owners import Who


def record(sql: Sql, kind: str, who: Who) -> None:
    """Ask for a purge. Each is a job of its own, so that an earlier one's end cannot end it."""
    owners.add_name(sql, id := owners.new_id(), who)
    jobs.enqueue(sql, kind, 0, str(id))


def user_in(sql: Sql, subject: str) -> Who | None:
    """Return the memory that a job's subject stands for, unless the job is done."""
    return owners.with_id(sql, int(subject))


def outstanding(sql: Sql, kind: str, who: Who | None = None) -> list[str]:
    """Return the subjects of a user's purges, or of everyone's."""
    subjects = filter(None, jobs.subjects(sql, kind, 0))
    return [one for one in subjects if who is None or user_in(sql, one) == who]


def complete(database: Database, kind: str, subjects: Iterable[str]) -> None:
    """Delete purges that are done, whoever holds them, and ask for their names to be scrubbed."""
    for subject in subjects:
        with database.transaction() as sql:
            jobs.cancel(sql, kind, 0, subject)
            owners.delete(sql, int(subject))
            scrubbing.request(sql)
