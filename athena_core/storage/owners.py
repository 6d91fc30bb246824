"""One row for each user: the wall around their records, and the counters that order them."""

import secrets
from dataclasses import dataclass

from athena_core.records import User
from athena_core.storage.database import Sql
from athena_core.storage.schema import OWNED_TABLES

Who = tuple[str, str]
"""A tenant and a user."""

_COLUMNS = "id, tenant, name, seq, epoch, messages, notes, revisions, tokens, due"


@dataclass(slots=True)
class Owner:
    """A user's row. Writers lock it first, so its counters rise in the order of commits."""

    id: int
    """Random, so that an erased user's is never used again. 0 stands for a user not yet stored."""
    tenant: str
    name: str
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


def find(sql: Sql, tenant: str, name: str) -> Owner:
    """Return the user's row, or an empty one."""
    rows = sql.run(
        f"SELECT {_COLUMNS} FROM athena_owners WHERE tenant = ? AND name = ?", tenant, name
    )
    return Owner(*rows[0]) if rows else Owner(0, tenant, name)


def lock(sql: Sql, tenant: str, name: str, *, create: bool) -> Owner:
    """Return the user's row, locked until the transaction ends."""
    rows = sql.run(
        "UPDATE athena_owners SET seq = seq + 1 WHERE tenant = ? AND name = ? "
        f"RETURNING {_COLUMNS}",
        *(tenant, name),
    )
    if rows or not create:
        return Owner(*rows[0]) if rows else Owner(0, tenant, name)
    sql.run(
        "INSERT INTO athena_owners (id, tenant, name) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
        *(secrets.randbits(62) + 1, tenant, name),
    )
    return lock(sql, tenant, name, create=True)


def save(sql: Sql, owner: Owner) -> None:
    """Write a locked row's counters."""
    sql.run(
        "UPDATE athena_owners SET seq = ?, epoch = ?, messages = ?, notes = ?, revisions = ?, "
        "tokens = ?, due = ? WHERE id = ?",
        *(owner.seq, owner.epoch, owner.messages, owner.notes, owner.revisions),
        *(owner.tokens, owner.due, owner.id),
    )


def delete(sql: Sql, owner: Owner) -> None:
    """Delete a locked user and all their records."""
    for table in OWNED_TABLES:
        sql.run(f"DELETE FROM athena_{table} WHERE owner = ?", owner.id)
    sql.run("DELETE FROM athena_owners WHERE id = ?", owner.id)


def named(sql: Sql, id: int) -> Who | None:
    """Return the tenant and name behind an id, unless that user was erased."""
    rows = sql.run("SELECT tenant, name FROM athena_owners WHERE id = ?", id)
    return rows[0] if rows else None


def due(sql: Sql, now: float) -> list[Who]:
    """Return the tenant and name of each user who may have an idle chain."""
    return sql.run("SELECT tenant, name FROM athena_owners WHERE due <= ?", now)


def everyone(sql: Sql) -> list[Who]:
    """Return the tenant and name of each user, sorted."""
    return sorted(sql.run("SELECT tenant, name FROM athena_owners"))


def census(sql: Sql) -> list[User]:
    """Return every user with the number of their messages, from indexes alone."""
    rows = sql.run(
        "SELECT tenant, name, messages - (SELECT COUNT(*) FROM athena_messages m "
        "WHERE m.owner = o.id AND body IS NULL) - (SELECT COUNT(*) FROM athena_messages m "
        "WHERE m.owner = o.id AND conversation = '' AND body IS NOT NULL) FROM athena_owners o"
    )
    return [User(*row) for row in sorted(rows)]
