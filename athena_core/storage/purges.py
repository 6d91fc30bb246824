"""Deletions that a replica has yet to follow: jobs of no owner, since they outlive an erased one.

Each names its user, by whom the servers key their copies, until it is done.
"""

import secrets
from collections.abc import Iterable
from itertools import accumulate, pairwise

from athena_core.storage import jobs
from athena_core.storage.database import Sql
from athena_core.storage.owners import Who


def record(sql: Sql, kind: str, who: Who) -> None:
    """Ask for a purge. Each is a job of its own, so that an earlier one's end cannot end it."""
    lengths = f"{len(who.tenant)},{len(who.name)}"
    jobs.enqueue(sql, kind, 0, f"{secrets.token_hex(8)}:{lengths}:{''.join(who)}")


def user_in(subject: str) -> Who:
    """Return the memory that a job's subject names."""
    _, lengths, names = subject.split(":", 2)
    edges = [0, *accumulate(map(int, lengths.split(","))), len(names)]
    return Who(*(names[start:end] for start, end in pairwise(edges)))


def outstanding(sql: Sql, kind: str, who: Who) -> list[str]:
    """Return the subjects of a user's purges."""
    return [one for one in jobs.subjects(sql, kind, 0) if one and user_in(one) == who]


def complete(sql: Sql, kind: str, subjects: Iterable[str]) -> None:
    """Delete purges that are done, whoever holds them."""
    for subject in subjects:
        jobs.cancel(sql, kind, 0, subject)
