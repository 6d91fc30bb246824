"""Where each conversation stands: its open chain and its window."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from athena_core.records import Message
from athena_core.storage.codec import body_of, message_of, pack, unpack
from athena_core.storage.log import Logged
from athena_core.storage.table import Table

_SELECT = "SELECT name, newest, opened, due FROM athena_conversations WHERE owner = ?"


@dataclass(slots=True)
class Conversation:
    """A conversation's row, less its window."""

    name: str
    newest: int = -1
    """The number of its newest message that is not a system message."""
    opened: int | None = None
    """The number at which its open chain starts."""
    due: float | None = None
    """When its open chain goes idle."""


@dataclass(frozen=True, slots=True)
class WindowBase:
    """A window is the messages that were last set, then the log from `start` on."""

    start: int = 0
    head: Sequence[Message] = ()


WindowSource = tuple[WindowBase, Iterator[Logged]]
"""What a window is made from: its base, and the log's tail, newest first."""


class Conversations(Table):
    """One user's conversations."""

    rebased = False
    """Whether a window was set, for the cache."""

    def get(self, name: str) -> Conversation:
        rows = self._run(f"{_SELECT} AND name = ?", name)
        return Conversation(*rows[0]) if rows else Conversation(name)

    def all(self) -> list[Conversation]:
        return [Conversation(*row) for row in sorted(self._run(_SELECT))]

    def open(self) -> list[Conversation]:
        """Return those with an open chain, in the order in which they go idle."""
        rows = self._run(f"{_SELECT} AND opened IS NOT NULL ORDER BY due, newest")
        return [Conversation(*row) for row in rows]

    def save(self, conversation: Conversation) -> None:
        self._run(
            "INSERT INTO athena_conversations VALUES (?, ?, ?, ?, ?, 0, NULL) "
            "ON CONFLICT (owner, name) DO UPDATE "
            "SET newest = excluded.newest, opened = excluded.opened, due = excluded.due",
            *(conversation.name, conversation.newest, conversation.opened, conversation.due),
        )
        if conversation.due is not None:
            earliest = self._owner.due
            self._owner.due = (
                conversation.due if earliest is None else min(earliest, conversation.due)
            )

    def window_base(self, name: str) -> WindowBase:
        rows = self._run(
            "SELECT window_from, window_head FROM athena_conversations "
            "WHERE owner = ? AND name = ?",
            name,
        )
        start, packed = rows[0] if rows else (0, None)
        head = unpack(packed) if packed else ()
        return WindowBase(start, [message_of(id, name, *rest) for id, *rest in head])

    def set_window_base(self, name: str, base: WindowBase) -> None:
        self.rebased = True
        head = [[m.id, m.at.isoformat(), m.metadata, body_of(m)] for m in base.head]
        self._run(
            "INSERT INTO athena_conversations VALUES (?, ?, -1, NULL, NULL, ?, ?) "
            "ON CONFLICT (owner, name) DO UPDATE "
            "SET window_from = excluded.window_from, window_head = excluded.window_head",
            *(name, base.start, pack(head) if head else None),
        )

    def with_window_heads(self) -> list[str]:
        rows = self._run(
            "SELECT name FROM athena_conversations WHERE owner = ? AND window_head IS NOT NULL"
        )
        return [name for (name,) in rows]
