"""Deletions that a mirror has yet to follow: jobs of no owner, since they outlive an erased one.

Each names its user, by whom the servers key their copies, until it is done.
"""

import secrets
from collections.abc import Iterable

from athena_core.storage import jobs
from athena_core.storage.database import Sql


def record(sql: Sql, kind: str, who: tuple[str, str]) -> None:
    """Ask for a purge. Each is a job of its own, so that an earlier one's end cannot end it."""
    jobs.enqueue(sql, kind, 0, f"{secrets.token_hex(8)}:{len(who[0])}:{''.join(who)}")


def user_in(subject: str) -> tuple[str, str]:
    """Return the tenant and the user that a job's subject names."""
    _, length, names = subject.split(":", 2)
    return names[: int(length)], names[int(length) :]


def pending(sql: Sql, kind: str, who: tuple[str, str]) -> list[str]:
    """Return the subjects of a user's purges."""
    rows = sql.run("SELECT subject FROM athena_jobs WHERE kind = ? AND owner = 0", kind)
    return [subject for (subject,) in rows if subject and user_in(subject) == who]


def finish(sql: Sql, kind: str, subjects: Iterable[str]) -> None:
    """Delete purges that are done, whoever holds them."""
    for subject in subjects:
        sql.run(
            "DELETE FROM athena_jobs WHERE kind = ? AND owner = 0 AND subject = ?", kind, subject
        )
