"""Closed chains, and the retrievals that keep them warm."""

import struct
from collections.abc import Collection
from typing import NamedTuple

from athena_core.storage.database import Row
from athena_core.storage.table import Table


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


_COLUMNS = ", ".join(ClosedChain._fields)
_UPSERT = (
    f"INSERT INTO athena_chains (owner, revision, {_COLUMNS}) "
    f"VALUES (?, ?{', ?' * len(ClosedChain._fields)}) ON CONFLICT (owner, id) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in ("revision", *ClosedChain._fields[2:]))
)


class Chains(Table):
    """One user's closed chains."""

    def save(self, chain: ClosedChain) -> None:
        self._owner.revisions += 1
        members = struct.pack(f"<{len(chain.members)}I", *chain.members)
        self._run(
            _UPSERT,
            self._owner.revisions,
            *(*chain[:5], int(chain.promoted), *chain[6:10], members, chain.codes),
        )

    def delete(self, ids: Collection[str]) -> None:
        self._owner.epoch += 1
        self._run_in("DELETE FROM athena_chains WHERE owner = ? AND id IN (...)", ids)

    def since(self, revision: int) -> list[ClosedChain]:
        """Return the chains that changed after a revision."""
        rows = self._run(
            f"SELECT {_COLUMNS} FROM athena_chains WHERE owner = ? AND revision > ?", revision
        )
        return [_chain(row) for row in rows]


class Retrievals(Table):
    """The uses of one user's messages, kept so that a chain that is cut later inherits them."""

    def record(self, retrievals: Collection[Retrieval]) -> None:
        self._sql.run_many(
            "INSERT INTO athena_retrievals VALUES (?, ?, ?, ?)",
            [(self._owner.id, *retrieval) for retrieval in retrievals],
        )

    def move(self, messages: Collection[int], heir: int) -> None:
        """Hand the retrievals of forgotten messages to one that is left of their chain."""
        uses = self.of(messages)
        self._run_in("DELETE FROM athena_retrievals WHERE owner = ? AND message IN (...)", messages)
        self.record([use._replace(message=heir) for use in uses])

    def of(self, messages: Collection[int]) -> list[Retrieval]:
        rows = self._run_in(
            "SELECT message, event, at FROM athena_retrievals WHERE owner = ? AND message IN (...)",
            messages,
        )
        return [Retrieval(*row) for row in rows]

    def all(self) -> list[Retrieval]:
        rows = self._run("SELECT message, event, at FROM athena_retrievals WHERE owner = ?")
        return [Retrieval(*row) for row in rows]


def _chain(row: Row) -> ClosedChain:
    members = struct.unpack(f"<{len(row[10]) // 4}I", row[10])
    return ClosedChain._make((*row[:5], bool(row[5]), *row[6:10], members, row[11]))
