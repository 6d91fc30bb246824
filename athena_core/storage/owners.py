"""One row for each memory: whose it is, and the counters that order its records.

A user's own memory, each of their projects and each shared memory has an owner of its own.
"""

import secrets
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from athena_core.records import User
from athena_core.storage.database import Sql

SHARED = "shared"
PROJECT = "project:"
_OWNED_TABLES = ("conversations", "messages", "chains", "retrievals", "notes", "jobs")
_COLUMNS = "id, tenant, name, scope, seq, epoch, messages, notes, revisions, tokens, due, clock"
_NAMED = "tenant = ? AND name = ? AND scope = ?"


class Who(NamedTuple):
    """Names a memory."""

    tenant: str
    name: str
    scope: str = ""
    """Empty for a user's own, `SHARED`, or `PROJECT` and a project's name."""


@dataclass(slots=True)
class Owner:
    """A memory's row. Writers lock it first, so its counters rise in the order of commits."""

    id: int
    """Random, so that an erased user's is never used again. 0 stands for one not yet stored."""
    tenant: str
    name: str
    scope: str
    seq: int = 0
    """Counts writes."""
    epoch: int = 0
    """Counts writes that were not appends. Whatever was derived in an earlier one is void."""
    messages: int = 0
    notes: int = 0
    revisions: int = 0
    """Counts changes to chains."""
    tokens: int = 0
    due: float | None = None
    """No open chain goes idle before this time."""
    clock: float = 0
    """The time that the clock last gave to a message."""

    @property
    def who(self) -> Who:
        return Who(self.tenant, self.name, self.scope)


def find(sql: Sql, who: Who) -> Owner:
    """Return a memory's row, or an empty one."""
    rows = sql.run(f"SELECT {_COLUMNS} FROM athena_owners WHERE {_NAMED}", *who)
    return Owner(*rows[0]) if rows else Owner(0, *who)


def lock(sql: Sql, who: Who, *, create: bool) -> Owner:
    """Return a memory's row, locked until the transaction ends."""
    rows = sql.run(
        f"UPDATE athena_owners SET seq = seq + 1 WHERE {_NAMED} RETURNING {_COLUMNS}", *who
    )
    if rows or not create:
        return Owner(*rows[0]) if rows else Owner(0, *who)
    sql.run(
        "INSERT INTO athena_owners (id, tenant, name, scope) VALUES (?, ?, ?, ?) "
        "ON CONFLICT DO NOTHING",
        *(secrets.randbits(62) + 1, *who),
    )
    return lock(sql, who, create=True)


def save(sql: Sql, owner: Owner) -> None:
    """Write a locked row's counters."""
    sql.run(
        "UPDATE athena_owners SET seq = ?, epoch = ?, messages = ?, notes = ?, revisions = ?, "
        "tokens = ?, due = ?, clock = ? WHERE id = ?",
        *(owner.seq, owner.epoch, owner.messages, owner.notes, owner.revisions),
        *(owner.tokens, owner.due, owner.clock, owner.id),
    )


def delete(sql: Sql, owner: Owner) -> None:
    """Delete a locked memory and all its records."""
    for table in _OWNED_TABLES:
        sql.run(f"DELETE FROM athena_{table} WHERE owner = ?", owner.id)
    sql.run("DELETE FROM athena_owners WHERE id = ?", owner.id)


def with_id(sql: Sql, id: int) -> Who | None:
    """Return the memory behind an id, unless it was erased."""
    rows = sql.run("SELECT tenant, name, scope FROM athena_owners WHERE id = ?", id)
    return Who(*rows[0]) if rows else None


def due(sql: Sql, now: float) -> list[Who]:
    """Return each memory that may have an idle chain."""
    rows = sql.run("SELECT tenant, name, scope FROM athena_owners WHERE due <= ?", now)
    return list(map(Who._make, rows))


def everyone(sql: Sql) -> list[Who]:
    """Return every memory, sorted."""
    return sorted(map(Who._make, sql.run("SELECT tenant, name, scope FROM athena_owners")))


def with_projects(sql: Sql, who: Who) -> list[Who]:
    """Return a memory and, if it is a user's own, those of their projects."""
    if who.scope:
        return [who]
    rows = sql.run("SELECT scope FROM athena_owners WHERE tenant = ? AND name = ?", *who[:2])
    return [who, *(who._replace(scope=s) for (s,) in sorted(rows) if s.startswith(PROJECT))]


def with_notes(sql: Sql) -> list[Owner]:
    """Return the rows of the memories that have learned anything."""
    return [Owner(*row) for row in sql.run(f"SELECT {_COLUMNS} FROM athena_owners WHERE notes > 0")]


def census(sql: Sql, *, shared: bool = False) -> list[User]:
    """Return every user, or every shared memory, with the number of their messages."""
    rows = sql.run(
        "SELECT tenant, name, scope, messages - (SELECT COUNT(*) FROM athena_messages m "
        "WHERE m.owner = o.id AND body IS NULL) - (SELECT COUNT(*) FROM athena_messages m "
        "WHERE m.owner = o.id AND conversation = '' AND body IS NOT NULL) FROM athena_owners o"
    )
    users = []
    wanted = sorted(row for row in rows if (row[2] == SHARED) == shared)
    for (tenant, name), group in groupby(wanted, lambda row: row[:2]):
        counts = {scope: count for _, _, scope, count in group}
        projects = tuple(s.removeprefix(PROJECT) for s in counts if s.startswith(PROJECT))
        users.append(User(tenant, name, sum(counts.values()), projects))
    return users
