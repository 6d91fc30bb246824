"""One row for each memory, with the counters that order its records, and one with its name.

A user's own memory, each of their projects and each shared memory has an owner of its own.
"""

import secrets
from dataclasses import dataclass
from hashlib import blake2b
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from athena_core.ids import fingerprint
from athena_core.records import User
from athena_core.storage.database import Row, Sql, Write

SHARED = "shared"
PROJECT = "project:"
_COUNTERS = ("seq", "epoch", "edits", "messages", "notes", "revisions", "tokens", "due", "clock")
_COLUMNS = f"id, {', '.join(_COUNTERS)}"
_SAVE = f"UPDATE athena_owners SET {' = ?, '.join(_COUNTERS)} = ? WHERE id = ?"
_NAMED = "athena_owners o JOIN athena_names n ON n.owner = o.id"
_values_of = attrgetter(*_COUNTERS, "id")


class Who(NamedTuple):
    """Names a memory."""

    tenant: str
    name: str
    scope: str = ""
    """Empty for a user's own, `SHARED`, or `PROJECT` and a project's name."""


@dataclass(slots=True)
class Owner:
    """A memory's row. Every commit changes it, so its counters rise in the order of commits."""

    tenant: str
    name: str
    scope: str
    id: int = 0
    """Random, so that an erased user's is never used again. 0 stands for one not yet stored."""
    seq: int = 0
    """Counts writes."""
    epoch: int = 0
    """Counts conversions of the whole memory. Whatever was derived in an earlier one is void."""
    edits: int = 0
    """Counts the writes that deleted or changed messages or notes."""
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

    def copy(self) -> "Owner":
        *counters, id = _values_of(self)
        return Owner(self.tenant, self.name, self.scope, id, *counters)


def digest_of(*names: str) -> bytes:
    """Return what stands for a memory's or a user's names in an index."""
    return blake2b("\0".join(names).encode(), digest_size=16).digest()


def new_id() -> int:
    """Return an id for an owner."""
    return secrets.randbits(62) + 1


def find(sql: Sql, who: Who) -> Owner:
    """Return a memory's row, or an empty one."""
    rows = sql.run(f"SELECT {_COLUMNS} FROM athena_owners WHERE digest = ?", digest_of(*who))
    return _owner(who, rows)


def lock(sql: Sql, who: Who, *, create: bool) -> Owner:
    """Return a memory's row, locked until the transaction ends."""
    rows = sql.run(
        f"UPDATE athena_owners SET seq = seq + 1 WHERE digest = ? RETURNING {_COLUMNS}",
        digest_of(*who),
    )
    if rows or not create:
        return _owner(who, rows)
    for (id,) in sql.run(
        "INSERT INTO athena_owners (id, digest) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING id",
        *(new_id(), digest_of(*who)),
    ):
        add_name(sql, id, who)
    return lock(sql, who, create=True)


def creation(owner: Owner, embedder: str) -> Write:
    """Return the guard that stores a new owner, unless the store has changed its embedder."""
    return Write(
        "INSERT INTO athena_owners (id, digest) SELECT ?, ? FROM athena_meta "
        "WHERE name = 'embedder' AND value = ? ON CONFLICT DO NOTHING",
        [(owner.id, digest_of(*owner.who), embedder.encode())],
    )


def succession(owner: Owner, seq: int) -> Write:
    """Return the guard that writes an owner's counters, if the stored row is still at `seq`."""
    return Write(f"{_SAVE} AND seq = ?", [(*_values_of(owner), seq)])


def save(sql: Sql, owner: Owner) -> None:
    """Write a locked row's counters."""
    sql.run_many(_SAVE, [_values_of(owner)])


def add_name(sql: Sql, id: int, who: Who) -> None:
    """Record the memory that an id stands for."""
    sql.run_many(
        "INSERT INTO athena_names VALUES (?, ?, ?, ?, ?)", [(id, digest_of(*who[:2]), *who)]
    )


def delete(sql: Sql, id: int) -> None:
    """Delete a memory's row, name and jobs, after which nothing reaches its records."""
    sql.run("DELETE FROM athena_owners WHERE id = ?", id)
    sql.run("DELETE FROM athena_names WHERE owner = ?", id)
    sql.run("DELETE FROM athena_jobs WHERE owner = ?", id)


def with_id(sql: Sql, id: int) -> Who | None:
    """Return the memory behind an id, unless it was erased."""
    rows = sql.run("SELECT tenant, name, scope FROM athena_names WHERE owner = ?", id)
    return Who(*rows[0]) if rows else None


def due(sql: Sql, now: float) -> list[Who]:
    """Return each memory that may have an idle chain."""
    rows = sql.run(f"SELECT tenant, name, scope FROM {_NAMED} WHERE due <= ?", now)
    return list(map(Who._make, rows))


def everyone(sql: Sql) -> list[Who]:
    """Return every memory, sorted."""
    return sorted(map(Who._make, sql.run(f"SELECT tenant, name, scope FROM {_NAMED}")))


def with_projects(sql: Sql, who: Who) -> list[Who]:
    """Return a memory and, if it is a user's own, those of their projects."""
    if who.scope:
        return [who]
    rows = sql.run(f"SELECT scope FROM {_NAMED} WHERE user_digest = ?", digest_of(*who[:2]))
    return [who, *(who._replace(scope=s) for (s,) in sorted(rows) if s.startswith(PROJECT))]


def with_notes(sql: Sql) -> list[Owner]:
    """Return the rows of the memories that have learned anything."""
    rows = sql.run(f"SELECT tenant, name, scope, {_COLUMNS} FROM {_NAMED} WHERE notes > 0")
    return [Owner(*row) for row in rows]


def census(sql: Sql, *, shared: bool = False) -> list[User]:
    """Return every user, or every shared memory, with the number of their messages."""
    counted = "SELECT COUNT(*) FROM athena_messages m WHERE m.owner = o.id AND"
    rows = sql.run(
        f"SELECT tenant, name, scope, messages - ({counted} body IS NULL) "
        f"- ({counted} conversation_key = ? AND body IS NOT NULL) FROM {_NAMED}",
        fingerprint(""),
    )
    users = []
    wanted = sorted(row for row in rows if (row[2] == SHARED) == shared)
    for (tenant, name), group in groupby(wanted, lambda row: row[:2]):
        counts = {scope: count for _, _, scope, count in group}
        projects = tuple(s.removeprefix(PROJECT) for s in counts if s.startswith(PROJECT))
        users.append(User(tenant, name, sum(counts.values()), projects))
    return users


def _owner(who: Who, rows: list[Row]) -> Owner:
    return Owner(*who, *rows[0]) if rows else Owner(*who)
