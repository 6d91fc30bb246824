"""Closed chains, and the retrievals that keep them warm."""

import struct
from collections.abc import Collection
from typing import NamedTuple

from athena_core.storage.database import Row
from athena_core.storage.known_rows import KnownRows
from athena_core.storage.owners import Owner
from athena_core.storage.table import Table, for_each
from athena_core.storage.write_buffer import WriteBuffer


class ClosedChain(NamedTuple):
    """A chain's row. Heat is not in it: that is computed on reading."""

    id: str
    conversation: str
    topic: str
    """The id of the earlier chain whose topic it took up again, or else its own."""
    importance: float
    strength: int
    promoted: bool
    started: float
    ended: float
    used: float
    """The time of its last message or last retrieval."""
    summary: str
    members: tuple[int, ...]
    """The numbers of its messages."""
    codes: bytes | None


class Retrieval(NamedTuple):
    """One use of a message. A chain counts those that share an event once."""

    message: int
    event: int
    at: float


_STATE = ("revision", "importance", "strength", "promoted", "used")
_SAVE_STATE = (
    "INSERT INTO athena_chain_states VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (owner, id) "
    f"DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _STATE)}"
)
_USES = "SELECT message, event, at FROM athena_retrievals WHERE owner = ?"
_DELETE = "DELETE FROM athena_chains WHERE owner = ? AND id = ?"
_CHANGES = (
    f"SELECT s.{', '.join(ClosedChain._fields)} FROM athena_chain_states s "
    "LEFT JOIN athena_chains c ON c.owner = s.owner AND c.id = s.id "
    "WHERE s.owner = ? AND revision > ? ORDER BY revision"
)


class Chains(Table):
    """One user's closed chains. What a use changes is in a row of its own, apart from the text."""

    def __init__(self, sql: WriteBuffer, owner: Owner, known: KnownRows) -> None:
        super().__init__(sql, owner, known)
        self._held: list[ClosedChain | str] = []

    def add(self, chain: ClosedChain) -> None:
        """Store a new chain."""
        members = struct.pack(f"<{len(chain.members)}I", *chain.members)
        text = (*chain[:3], chain.started, chain.ended, chain.summary, members, chain.codes)
        self._write(
            "INSERT INTO athena_chains VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(self._owner.id, *text)],
        )
        self.warm(chain)

    def save(self, chain: ClosedChain) -> None:
        """Store a chain in the place of any with its id."""
        self._write(_DELETE, [(self._owner.id, chain.id)])
        self.add(chain)

    def warm(self, chain: ClosedChain) -> None:
        """Store a chain of which only the importance, strength, promotion or last use changed."""
        state = chain.importance, chain.strength, int(chain.promoted), chain.used
        self._write(_SAVE_STATE, [(self._owner.id, chain.id, self._revise(chain), *state)])

    def delete(self, ids: Collection[str]) -> None:
        """Delete chains. An empty state stays, from which other processes learn of it."""
        owner = self._owner.id
        self._write(_DELETE, [(owner, id) for id in ids])
        self._write(_SAVE_STATE, [(owner, id, self._revise(id), *[None] * 4) for id in ids])

    def all(self) -> list[ClosedChain]:
        return [_chain(row) for row in self._read(_CHANGES, 0) if row[1] is not None]

    def changes(self, revision: int) -> list[ClosedChain | str]:
        """Return the chains that changed after a revision, and the ids of those deleted."""
        held = self._held if self._is_holding else []
        seen = revision - (self._owner.revisions - len(held))
        rows = self._peek(_CHANGES, revision) if seen < 0 else []
        return [*(row[0] if row[1] is None else _chain(row) for row in rows), *held[max(seen, 0) :]]

    def _revise(self, change: ClosedChain | str) -> int:
        if self._is_holding:
            self._held.append(change)
        self._owner.revisions += 1
        return self._owner.revisions


class Retrievals(Table):
    """The uses of one user's messages, kept so that a chain that is cut later inherits them."""

    def record(self, retrievals: Collection[Retrieval]) -> None:
        for use in retrievals:
            self._known.retrievals[use.message].add(use[1:])
        self._write(
            "INSERT INTO athena_retrievals VALUES (?, ?, ?, ?)",
            [(self._owner.id, *retrieval) for retrieval in retrievals],
        )

    def move(self, messages: Collection[int], heir: int) -> None:
        """Hand the retrievals of forgotten messages to one that is left of their chain."""
        uses = self.of(messages)
        self._write(
            "DELETE FROM athena_retrievals WHERE owner = ? AND message = ?",
            [(self._owner.id, n) for n in messages if self._known.retrievals.pop(n, None)],
        )
        self.record([use._replace(message=heir) for use in uses])

    def of(self, messages: Collection[int]) -> list[Retrieval]:
        """Return the uses of some messages. Each message's are read only once."""
        known = self._known
        unread = [n for n in messages if n < known.first_new and n not in known.retrievals_read]
        for number, event, at in for_each(self._peek, f"{_USES} AND message IN (...)", unread):
            known.retrievals[number].add((event, at))
        known.retrievals_read.update(unread)
        return [Retrieval(n, *use) for n in messages for use in known.retrievals.get(n, ())]

    def all(self) -> list[Retrieval]:
        return [Retrieval(*row) for row in self._read(_USES)]


def _chain(row: Row) -> ClosedChain:
    members = struct.unpack(f"<{len(row[10]) // 4}I", row[10])
    return ClosedChain._make((*row[:5], bool(row[5]), *row[6:10], members, row[11]))
