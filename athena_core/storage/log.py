"""The episodic log: every message, verbatim, numbered in the order in which it arrived.

A forgotten message leaves its row behind as a tombstone: an id, a time and a hash, with no body.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from athena_core.records import Message
from athena_core.storage.codec import body_of, hash_of, message_of, pack, unpack
from athena_core.storage.database import Row
from athena_core.storage.table import Table
from athena_core.text.secrets import mask

END = 2**62  # Above every message number.
_PAGE = 2000
_SELECT = (
    "SELECT number, id, conversation, at, metadata, body, codes FROM athena_messages "
    "WHERE owner = ? AND body IS NOT NULL"
)
_MARK = "SELECT number, id, conversation, role, at, digest FROM athena_messages WHERE owner = ?"
_INSERT = "INSERT INTO athena_messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"


class Prepared(NamedTuple):
    """A message with all that the index needs.

    A system message has no entry. Codes are None while they wait for the embedder.
    """

    message: Message
    tokens: int
    entry: bytes | None
    codes: bytes | None


class Logged(NamedTuple):
    """A stored message and the vectors of its passages."""

    number: int
    message: Message
    codes: bytes | None


class Mark(NamedTuple):
    """What is known of a message without its text, even once it is forgotten."""

    number: int
    id: str
    conversation: str
    role: str
    at: str
    digest: int


class Log(Table):
    """One user's messages."""

    appended: Sequence[Logged] = ()
    """The last batch, for the cache."""

    def append(self, batch: Sequence[Prepared]) -> list[Logged]:
        owner, rows, logged = self._owner, [], []
        for number, (message, tokens, entry, codes) in enumerate(batch, owner.messages):
            mark = (number, message.id, message.conversation, message.role, message.at.isoformat())
            metadata = pack(message.metadata) if message.metadata else None
            body = pack(body_of(message))
            rows.append((owner.id, *mark, hash_of(message), tokens, entry, codes, metadata, body))
            logged.append(Logged(number, message, codes))
            owner.tokens += tokens
        self._sql.run_many(_INSERT, rows)
        owner.messages += len(batch)
        self.appended = logged
        return logged

    def append_tombstone(self, mark: Mark) -> None:
        self._run(_INSERT, self._owner.messages, *mark[1:], 0, None, None, None, None)
        self._owner.messages += 1

    def bury(self, numbers: Collection[int]) -> None:
        """Turn messages into tombstones."""
        self._owner.tokens -= sum(self.tokens(numbers).values())
        self._owner.epoch += 1
        self._run_in(
            "UPDATE athena_messages SET tokens = 0, entry = NULL, codes = NULL, metadata = NULL, "
            "body = NULL WHERE owner = ? AND number IN (...)",
            numbers,
        )

    def reindex(self, indexed: Mapping[int, tuple[bytes, bytes | None]]) -> None:
        """Replace the index entries and codes of messages, by number."""
        self._owner.epoch += 1
        self._sql.run_many(
            "UPDATE athena_messages SET entry = ?, codes = ? "
            "WHERE owner = ? AND number = ? AND body IS NOT NULL",
            [(*columns, self._owner.id, number) for number, columns in indexed.items()],
        )

    def mask_again(self) -> bool:
        """Mask the secrets that an earlier release missed, and tell whether there were any.

        Those messages are out of the index until they are embedded again.
        """
        rows = []
        for number, message, _ in self.between():
            if (masked := mask(message.safe_text)) != message.safe_text:
                new = replace(message, safe_text=masked)
                rows.append((hash_of(new), pack(body_of(new)), self._owner.id, number))
        self._owner.epoch += 1
        self._sql.run_many(
            "UPDATE athena_messages SET digest = ?, body = ?, entry = NULL, codes = NULL "
            "WHERE owner = ? AND number = ?",
            rows,
        )
        return bool(rows)

    def numbered(self, numbers: Collection[int]) -> dict[int, Logged]:
        """Return those of the messages that are not forgotten, in order."""
        rows = self._run_in(f"{_SELECT} AND number IN (...)", numbers)
        return {row[0]: _logged(row) for row in sorted(rows)}

    def between(self, start: int = 0, stop: int = END) -> Iterator[Logged]:
        """Yield messages in order, a page at a time."""
        for first in range(start, min(stop, self._owner.messages), _PAGE):
            rows = self._run(
                f"{_SELECT} AND number >= ? AND number < ? ORDER BY number",
                *(first, min(stop, first + _PAGE)),
            )
            yield from map(_logged, rows)

    def onwards(self, conversation: str, start: int = 0) -> Iterator[Logged]:
        """Yield a conversation's messages from `start` on, reading little more than is used."""
        return self._walk("number > ? ORDER BY number", conversation, start - 1)

    def backwards(self, conversation: str | None, stop: int = END) -> Iterator[Logged]:
        """Yield a conversation's messages, or all, before `stop`, newest first."""
        return self._walk("number < ? ORDER BY number DESC", conversation, stop)

    def last_question(self, conversation: str, start: int, stop: int) -> Logged | None:
        """Return the conversation's newest user message in a range of numbers."""
        rows = self._run(
            f"{_SELECT} AND conversation = ? AND number >= ? AND number < ? "
            "AND role = 'user' ORDER BY number DESC LIMIT 1",
            *(conversation, start, stop),
        )
        return _logged(rows[0]) if rows else None

    def quoting(self, phrase: str) -> list[Logged]:
        """Return the messages that hold a phrase which JSON leaves as it is."""
        needle, numbers = phrase.encode(), []
        for first in range(0, self._owner.messages, _PAGE):
            rows = self._having("body", "body", first, first + _PAGE)
            numbers += [number for number, body in rows if needle in body]
        return list(self.numbered(numbers).values())

    def rewrite(self, number: int, message: Message) -> None:
        """Replace a message by one with the same safe text."""
        self._sql.run(
            "UPDATE athena_messages SET body = ? WHERE owner = ? AND number = ?",
            *(pack(body_of(message)), self._owner.id, number),
        )

    def unembedded(self) -> list[int]:
        """Return the numbers of the messages that wait for the embedder."""
        rows = self._run(
            "SELECT number FROM athena_messages "
            "WHERE owner = ? AND body IS NOT NULL AND codes IS NULL "
            "AND role NOT IN ('system', 'developer')"
        )
        return [number for (number,) in rows]

    def marks(self, ids: Collection[str]) -> dict[str, Mark]:
        return {row[1]: Mark(*row) for row in self._run_in(f"{_MARK} AND id IN (...)", ids)}

    def last_marks(self, conversation: str, count: int) -> list[Mark]:
        """Return the marks of a conversation's tail, oldest first, without system messages."""
        rows = self._run(
            f"{_MARK} AND conversation = ? AND role NOT IN ('system', 'developer') "
            "ORDER BY number DESC LIMIT ?",
            *(conversation, count),
        )
        return [Mark(*row) for row in reversed(rows)]

    def count(self) -> int:
        """Return the number of messages, less tombstones and what `remember` stored."""
        counted = "SELECT COUNT(*) FROM athena_messages WHERE owner = ? AND "
        [(gone,)] = self._run(counted + "body IS NULL")
        [(notes,)] = self._run(counted + "conversation = '' AND body IS NOT NULL")
        return int(self._owner.messages - gone - notes)

    def tombstones(self) -> list[Mark]:
        return sorted(Mark(*row) for row in self._run(f"{_MARK} AND body IS NULL"))

    def buried(self, digests: Collection[int]) -> set[int]:
        """Return those of the digests that belong to forgotten messages."""
        rows = self._run_in(
            "SELECT digest FROM athena_messages "
            "WHERE owner = ? AND body IS NULL AND digest IN (...)",
            digests,
        )
        return {digest for (digest,) in rows}

    def ids(self, numbers: Collection[int]) -> dict[int, str]:
        return self._column("id", numbers)

    def tokens(self, numbers: Collection[int]) -> dict[int, int]:
        return self._column("tokens", numbers)

    def entries(self, start: int, stop: int) -> list[Row]:
        """Return the rows that the message index loads."""
        return self._having("entry", "conversation, entry, codes", start, stop)

    def labels(self, start: int, stop: int) -> Iterator[tuple[int, datetime, dict[str, Any]]]:
        """Yield the number, time and metadata of indexed messages."""
        for number, at, metadata in self._having("entry", "at, metadata", start, stop):
            yield number, datetime.fromisoformat(at), unpack(metadata) if metadata else {}

    def _column(self, column: str, numbers: Collection[int]) -> dict[int, Any]:
        statement = (
            f"SELECT number, {column} FROM athena_messages WHERE owner = ? AND number IN (...)"
        )
        return dict(sorted(self._run_in(statement, numbers)))

    def _having(self, needed: str, columns: str, start: int, stop: int) -> list[Row]:
        return self._run(
            f"SELECT number, {columns} FROM athena_messages WHERE owner = ? "
            f"AND number >= ? AND number < ? AND {needed} IS NOT NULL ORDER BY number",
            *(start, stop),
        )

    def _walk(self, order: str, conversation: str | None, edge: int) -> Iterator[Logged]:
        within = () if conversation is None else (conversation,)
        statement, size = (
            f"{_SELECT}{' AND conversation = ?' * len(within)} AND {order} LIMIT ?",
            32,
        )
        while True:
            rows = self._run(statement, *within, edge, size)
            yield from map(_logged, rows)
            if len(rows) < size:
                return
            edge, size = rows[-1][0], min(2 * size, _PAGE)


def _logged(row: Row) -> Logged:
    number, id, conversation, at, metadata, body, codes = row
    labels = unpack(metadata) if metadata else {}
    return Logged(number, message_of(id, conversation, at, labels, unpack(body)), codes)
