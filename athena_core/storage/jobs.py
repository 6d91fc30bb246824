"""The queue of background work. A job is recorded in the commit that calls for it."""

import secrets
from typing import NamedTuple

from athena_core.records import Work
from athena_core.storage.database import Sql, Write

LEASE = 300  # Seconds after which a dead worker's claim expires.
_KEY = "kind = ? AND owner = ? AND subject = ?"
_ENQUEUE = (
    "INSERT INTO athena_jobs (kind, owner, subject) {} "
    "ON CONFLICT (kind, owner, subject) DO UPDATE SET version = athena_jobs.version + 1"
)


class Job(NamedTuple):
    """A claimed job."""

    kind: str
    owner: int
    subject: str
    version: int
    """Rises when the job is asked for again, which voids an attempt that is under way."""
    attempts: int
    claim: int


def enqueue(sql: Sql, kind: str, owner: int, subject: str = "") -> None:
    """Ask for a job, once however often it is asked for."""
    sql.run_many(_ENQUEUE.format("VALUES (?, ?, ?)"), [(kind, owner, subject)])


def enqueue_if_recorded(sql: Sql, kind: str, owner: int) -> None:
    """Ask for a replica's job if the store has that replica, without reading whether it has."""
    recorded = "SELECT name, ?, '' FROM athena_meta WHERE name = ?"
    sql.run_many(_ENQUEUE.format(recorded), [(owner, kind)])


def claim(sql: Sql, kind: str, now: float) -> Job | None:
    """Take a job that is due and that no living worker holds."""
    free = "due <= ? AND claimed_until <= ?"
    while found := sql.run(
        f"SELECT kind, owner, subject FROM athena_jobs WHERE kind = ? AND {free} "
        "ORDER BY due LIMIT 1",
        *(kind, now, now),
    ):
        if won := sql.run(
            f"UPDATE athena_jobs SET claim = ?, claimed_until = ? WHERE {_KEY} AND {free} "
            f"RETURNING {', '.join(Job._fields)}",
            *(secrets.randbits(62), now + LEASE, *found[0], now, now),
        ):
            return Job(*won[0])
    return None


def begin(sql: Sql, kind: str, owner: int, subject: str, now: float) -> Job:
    """Record a job that the caller has already claimed."""
    job = Job(kind, owner, subject, 0, 0, secrets.randbits(62))
    columns = f"{', '.join(Job._fields)}, claimed_until"
    sql.run(f"INSERT INTO athena_jobs ({columns}) VALUES (?{', ?' * 6})", *job, now + LEASE)
    return job


def renewal(job: Job, until: float) -> Write:
    """Return the write that moves the end of a claim that was not given up; 0 gives it up."""
    return Write(
        f"UPDATE athena_jobs SET claimed_until = ? WHERE {_KEY} AND claim = ? "
        "AND claimed_until > 0",
        [(until, *job[:3], job.claim)],
    )


def renew(sql: Sql, job: Job, until: float) -> None:
    sql.run_many(*renewal(job, until))


def finish(sql: Sql, job: Job) -> bool:
    """Delete the job and say so, unless it was taken over, deleted or asked for again."""
    done = sql.run(
        f"DELETE FROM athena_jobs WHERE {_KEY} AND claim = ? AND version = ? RETURNING kind",
        *(*job[:3], job.claim, job.version),
    )
    if not done:
        renew(sql, job, 0)
    return bool(done)


def fail(sql: Sql, job: Job, error: str, due: float) -> None:
    """Give the job back, to be tried again at `due`."""
    sql.run(
        "UPDATE athena_jobs SET attempts = attempts + 1, error = ?, due = ?, claimed_until = 0 "
        f"WHERE {_KEY} AND claim = ?",
        *(error, due, *job[:3], job.claim),
    )


def cancel(sql: Sql, kind: str, owner: int | None = None, subject: str = "") -> None:
    """Delete one job, whoever holds it, or with no owner all the jobs of a kind."""
    if owner is None:
        sql.run("DELETE FROM athena_jobs WHERE kind = ?", kind)
    else:
        sql.run(f"DELETE FROM athena_jobs WHERE {_KEY}", kind, owner, subject)


def hurry(sql: Sql, kind: str) -> None:
    """Make failed jobs due at once."""
    sql.run("UPDATE athena_jobs SET due = 0 WHERE kind = ? AND due > 0", kind)


def waiting(sql: Sql, kind: str) -> bool:
    """Tell whether any job of the kind is left, due or not."""
    return bool(sql.run("SELECT 1 FROM athena_jobs WHERE kind = ? LIMIT 1", kind))


def pending(sql: Sql) -> list[Work]:
    """Return all the work that is left."""
    return [Work(*row) for row in sql.run("SELECT kind, attempts, error FROM athena_jobs")]


def subjects(sql: Sql, kind: str, owner: int) -> set[str]:
    """Return what a user's jobs of one kind are about."""
    rows = sql.run("SELECT subject FROM athena_jobs WHERE kind = ? AND owner = ?", kind, owner)
    return {subject for (subject,) in rows}
