"""Where each conversation stands: its open chain and its window."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from athena_core.records import Message
from athena_core.storage.codec import body_of, message_of, pack, unpack
from athena_core.storage.log import Logged
from athena_core.storage.table import Table, key_of

_SELECT = (
    "SELECT (SELECT conversation FROM athena_messages m WHERE m.owner = c.owner "
    "AND number = newest), newest, opened, due FROM athena_conversations c "
    "WHERE owner = ? AND newest >= 0"
)
_WINDOWS = "SELECT name, start, head FROM athena_windows WHERE owner = ?"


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
    """One user's conversations. A row has no name: that is read from its newest message."""

    rebased = False
    """Whether a window was set, for the cache."""

    def get(self, name: str) -> Conversation:
        known = self._known.conversations
        if name not in known:
            rows = self._peek(
                "SELECT newest, opened, due FROM athena_conversations "
                "WHERE owner = ? AND name_key = ?",
                key_of(name),
            )
            known[name] = rows[0] if rows else (-1, None, None)
        return Conversation(name, *known[name])

    def all(self) -> list[Conversation]:
        windows = self._peek("SELECT name FROM athena_windows WHERE owner = ?")
        rows = {row[0]: row for row in (*windows, *self._read(_SELECT))}
        return [Conversation(*rows[name]) for name in sorted(rows)]

    def open(self) -> list[Conversation]:
        """Return those with an open chain, in the order in which they go idle."""
        rows = self._read(f"{_SELECT} AND opened IS NOT NULL ORDER BY due, newest")
        return [Conversation(*row) for row in rows]

    def save(self, conversation: Conversation) -> None:
        due, earliest = conversation.due, self._owner.due
        place = conversation.newest, conversation.opened, due
        self._known.conversations[conversation.name] = place
        self._write(
            "INSERT INTO athena_conversations VALUES (?, ?, ?, ?, ?) ON CONFLICT (owner, name_key) "
            "DO UPDATE SET newest = excluded.newest, opened = excluded.opened, due = excluded.due",
            [(self._owner.id, key_of(conversation.name), *place)],
        )
        if due is not None:
            self._owner.due = due if earliest is None else min(earliest, due)

    def window_base(self, name: str) -> WindowBase:
        rows = self._peek(f"{_WINDOWS} AND name_key = ?", key_of(name))
        return _base(*rows[0]) if rows else WindowBase()

    def set_window_base(self, name: str, base: WindowBase) -> None:
        self.rebased = True
        head = [[m.id, m.at.isoformat(), m.metadata, body_of(m)] for m in base.head]
        self._change("DELETE FROM athena_windows WHERE owner = ? AND name_key = ?", key_of(name))
        self._change(
            "INSERT INTO athena_windows VALUES (?, ?, ?, ?, ?)",
            *(key_of(name), name, base.start, pack(head) if head else None),
        )

    def window_heads(self) -> dict[str, WindowBase]:
        """Return the bases that hold messages, by conversation."""
        return {row[0]: _base(*row) for row in self._peek(f"{_WINDOWS} AND head IS NOT NULL")}


def _base(name: str, start: int, packed: bytes | None) -> WindowBase:
    head = unpack(packed) if packed else ()
    return WindowBase(start, [message_of(id, name, *rest) for id, *rest in head])
