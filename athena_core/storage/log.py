"""The episodic log: every message, verbatim, numbered in the order in which it arrived.

A forgotten message leaves its row behind as a tombstone: an id, a time and a hash, with no body.
A row never grows in place, as SQLite would then move its neighbours and leave copies of them.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

from athena_core.records import Message
from athena_core.storage.codec import body_of, hash_of, message_of, pack, unpack
from athena_core.storage.database import Row
from athena_core.storage.known_rows import KnownRows
from athena_core.storage.owners import Owner
from athena_core.storage.table import Table, for_each, key_of
from athena_core.storage.write_buffer import WriteBuffer
from athena_core.text.content import OPENING
from athena_core.text.secrets import mask

END = 2**62  # Above every message number.
_PAGE = 2000
_FEW = 64
_SELECT = (
    "SELECT number, id, conversation, at, metadata, body, codes FROM athena_messages "
    "WHERE owner = ? AND body IS NOT NULL"
)
_MARK = "SELECT number, id, conversation, role, at, digest FROM athena_messages WHERE owner = ?"
_INSERT = f"INSERT INTO athena_messages VALUES (?{', ?' * 15})"
_SPOKEN = "role NOT IN ('system', 'developer')"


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

    def __init__(self, sql: WriteBuffer, owner: Owner, known: KnownRows) -> None:
        super().__init__(sql, owner, known)
        self.appended: list[Logged] = []
        """The last batch, for the cache."""
        self._held: list[Logged] = []
        self._held_entries: list[bytes | None] = []
        self._held_ids: dict[str, Logged] = {}

    def append(self, batch: Sequence[Prepared]) -> list[Logged]:
        owner = self._owner
        logged = [Logged(n, one.message, one.codes) for n, one in enumerate(batch, owner.messages)]
        self._write(_INSERT, [self._row(n, one) for n, one in enumerate(batch, owner.messages)])
        owner.messages += len(batch)
        owner.tokens += sum(one.tokens for one in batch)
        if self._is_holding:
            self._held += logged
            self._held_entries += (one.entry for one in batch)
            self._held_ids.update((one.message.id, one) for one in logged)
        self.appended = logged
        return logged

    def append_tombstone(self, mark: Mark) -> None:
        keys = key_of(mark.id), key_of(mark.conversation)
        self._change(_INSERT, self._owner.messages, *keys, *mark[1:], 0, *[None] * 6)
        self._owner.messages += 1

    def bury(self, numbers: Collection[int]) -> None:
        """Turn messages into tombstones."""
        if numbers:
            edit = self._begin_edit(numbers)
            self._write(
                "UPDATE athena_messages SET tokens = 0, entry = NULL, codes = NULL, "
                "metadata = NULL, body = NULL, has_context = NULL, edit = ? "
                "WHERE owner = ? AND number = ? AND body IS NOT NULL",
                [(edit, self._owner.id, number) for number in numbers],
            )

    def rewrite(self, changed: Mapping[int, Prepared], *, keep_hash: bool = True) -> None:
        """Replace stored messages, by number. A kept hash still knows the original if resent."""
        if changed:
            edit, digests = self._begin_edit(changed), self._column("digest", changed)
            self._owner.tokens += sum(one.tokens for one in changed.values())
            deletion = "DELETE FROM athena_messages WHERE owner = ? AND number IN (...)"
            for_each(self._change, deletion, changed)
            rows = [
                self._row(number, one, digests[number] if keep_hash else None, edit)
                for number, one in changed.items()
            ]
            self._write(_INSERT, rows)

    def reindex(self, indexed: Mapping[int, tuple[bytes, bytes | None]]) -> None:
        """Replace the index entries and codes of messages, by number."""
        entries, tokens = self._column("entry", indexed), self.tokens(indexed)
        self.rewrite(
            {
                number: Prepared(message, tokens[number], *indexed[number])
                for number, message, codes in self.numbered(indexed).values()
                if indexed[number] != (entries[number], codes)
            }
        )

    def mask_again(self, start: int, stop: int) -> bool:
        """Mask the secrets that an earlier release missed, and tell whether there were any.

        Those messages are out of the index until they are embedded again.
        """
        changed = {
            number: replace(message, safe_text=masked)
            for number, message, _ in self.between(start, stop)
            if (masked := mask(message.safe_text)) != message.safe_text
        }
        tokens = self.tokens(changed)
        unindexed = {n: Prepared(message, tokens[n], None, None) for n, message in changed.items()}
        self.rewrite(unindexed, keep_hash=False)
        return bool(changed)

    def numbered(self, numbers: Collection[int]) -> dict[int, Logged]:
        """Return those of the messages that are not forgotten, in order."""
        first_held = self._first_held
        stored = [n for n in numbers if n < first_held]
        rows = sorted(for_each(self._peek, f"{_SELECT} AND number IN (...)", stored))
        held = sorted(n for n in numbers if first_held <= n < self._owner.messages)
        return {row[0]: _logged(row) for row in rows} | {
            number: self._held[number - first_held] for number in held
        }

    def between(self, start: int = 0, stop: int = END) -> Iterator[Logged]:
        """Yield messages in order, a page at a time."""
        for first, after in _pages(start, min(stop, self._owner.messages)):
            ranged = f"{_SELECT} AND number >= ? AND number < ? ORDER BY number"
            yield from map(_logged, self._read(ranged, first, after))

    def onwards(self, conversation: str, start: int = 0) -> Iterator[Logged]:
        """Yield a conversation's messages from `start` on, reading little more than is used."""
        first_held, order = self._first_held, "number > ? ORDER BY number"
        return chain(
            self._walk(order, conversation, start - 1) if start < first_held else (),
            self._held_in(conversation, range(max(start, first_held), self._owner.messages)),
        )

    def backwards(self, conversation: str | None, stop: int = END) -> Iterator[Logged]:
        """Yield a conversation's messages, or all, before `stop`, newest first."""
        stop, first_held = min(stop, self._owner.messages), self._first_held
        return chain(
            self._held_in(conversation, range(stop - 1, first_held - 1, -1)),
            self._walk("number < ? ORDER BY number DESC", conversation, min(stop, first_held)),
        )

    def ends(self, newest: Mapping[str, int], count: int) -> dict[str, list[Logged]]:
        """Return conversations' last stored messages, up to a number in each, newest first."""
        results = self._sql.database.read_many(
            f"{_SELECT} AND conversation_key = ? AND number <= ? ORDER BY number DESC LIMIT ?",
            [(self._owner.id, key_of(name), number, count) for name, number in newest.items()],
        )
        return {name: list(map(_logged, rows)) for name, rows in zip(newest, results, strict=True)}

    def last_question(self, conversation: str, start: int, stop: int) -> Logged | None:
        """Return the conversation's newest user message in a range of numbers."""
        rows = self._read(
            f"{_SELECT} AND conversation_key = ? AND number >= ? AND number < ? "
            "AND role = 'user' ORDER BY number DESC LIMIT 1",
            *(key_of(conversation), start, stop),
        )
        return _logged(rows[0]) if rows else None

    def holding_contexts(self, start: int) -> list[int]:
        """Return the numbers, from `start` on, of the messages that hold a recalled context."""
        rows = self._read(
            "SELECT number FROM athena_messages "
            "WHERE owner = ? AND has_context = 1 AND number >= ?",
            start,
        )
        return [number for (number,) in rows]

    def unembedded(self) -> list[int]:
        """Return the numbers of the messages that wait for the embedder."""
        rows = self._read(
            "SELECT number FROM athena_messages "
            f"WHERE owner = ? AND body IS NOT NULL AND codes IS NULL AND {_SPOKEN}"
        )
        return [number for (number,) in rows]

    def marks(self, ids: Collection[str]) -> dict[str, Mark]:
        held = self._held_ids if self._is_holding else {}
        keys = [key_of(id) for id in ids if id not in held] if self._first_held else []
        rows = for_each(self._peek, f"{_MARK} AND id_key IN (...)", keys)
        rows += (mark_of(*held[id][:2]) for id in ids if id in held)
        return {row[1]: Mark(*row) for row in rows}

    def last_marks(self, conversation: str, count: int) -> list[Mark]:
        """Return the marks of a conversation's tail, oldest first, without system messages."""
        rows = self._read(
            f"{_MARK} AND conversation_key = ? AND {_SPOKEN} ORDER BY number DESC LIMIT ?",
            *(key_of(conversation), count),
        )
        return [Mark(*row) for row in reversed(rows)]

    def count(self) -> int:
        """Return the number of messages, less tombstones and what `remember` stored."""
        counted = "SELECT COUNT(*) FROM athena_messages WHERE owner = ? AND "
        [(gone,)] = self._read(counted + "body IS NULL")
        [(notes,)] = self._read(counted + "conversation_key = ? AND body IS NOT NULL", key_of(""))
        return int(self._owner.messages - gone - notes)

    def tombstones(self) -> list[Mark]:
        return sorted(Mark(*row) for row in self._read(f"{_MARK} AND body IS NULL"))

    def buried(self, digests: Collection[int]) -> set[int]:
        """Return those of the digests that belong to forgotten messages."""
        rows = for_each(
            self._peek,
            "SELECT digest FROM athena_messages "
            "WHERE owner = ? AND body IS NULL AND digest IN (...)",
            digests,
        )
        return {digest for (digest,) in rows}

    def ids(self, numbers: Collection[int]) -> dict[int, str]:
        if len(numbers) > _FEW:
            return self._column("id", numbers)
        known = self._known.ids
        if unread := [number for number in numbers if number not in known]:
            known |= self._column("id", unread)
        return {number: known[number] for number in sorted(numbers) if number in known}

    def tokens(self, numbers: Collection[int]) -> dict[int, int]:
        return self._column("tokens", numbers)

    def entries(self, start: int, stop: int) -> list[Row]:
        """Return the rows that the message index loads."""
        first_held = self._first_held
        rows = self._indexed("conversation, entry, codes", start, min(stop, first_held))
        for place in range(max(start - first_held, 0), stop - first_held):
            number, message, codes = self._held[place]
            if entry := self._held_entries[place]:
                rows.append((number, message.conversation, entry, codes))
        return rows

    def edited(self, edit: int) -> list[Row]:
        """Return such rows for the messages changed after an edit. A deleted one has no entry."""
        statement = "SELECT number, conversation, entry, codes FROM athena_messages WHERE owner = ?"
        return sorted(self._peek(f"{statement} AND edit > ?", edit))

    def labels(self, start: int, stop: int) -> Iterator[tuple[int, datetime, dict[str, Any]]]:
        """Yield the number, time and metadata of stored, indexed messages."""
        for number, at, metadata in self._indexed("at, metadata", start, stop):
            yield number, datetime.fromisoformat(at), unpack(metadata) if metadata else {}

    @property
    def _first_held(self) -> int:
        """The number of the first message that the database does not show yet."""
        return self._owner.messages - (len(self._held) if self._is_holding else 0)

    def _held_in(self, conversation: str | None, numbers: range) -> Iterator[Logged]:
        first_held = self._first_held
        held = (self._held[number - first_held] for number in numbers)
        return (one for one in held if conversation in (None, one.message.conversation))

    def _begin_edit(self, numbers: Collection[int]) -> int:
        self._sql.begin()
        self._owner.tokens -= sum(self.tokens(numbers).values())
        self._owner.edits += 1
        return self._owner.edits

    def _row(
        self, number: int, one: Prepared, digest: int | None = None, edit: int | None = None
    ) -> Row:
        message = one.message
        return (
            *(self._owner.id, number, key_of(message.id), key_of(message.conversation)),
            *(message.id, message.conversation, message.role, message.at.isoformat()),
            hash_of(message) if digest is None else digest,
            *(one.tokens, edit, 1 if OPENING in message.text else None, one.entry, one.codes),
            pack(message.metadata) if message.metadata else None,
            pack(body_of(message)),
        )

    def _column(self, column: str, numbers: Collection[int]) -> dict[int, Any]:
        statement = (
            f"SELECT number, {column} FROM athena_messages WHERE owner = ? AND number IN (...)"
        )
        return dict(sorted(for_each(self._read, statement, numbers)))

    def _indexed(self, columns: str, start: int, stop: int) -> list[Row]:
        """Read a page at a time, as a long read keeps SQLite's write-ahead log from emptying."""
        statement = (
            f"SELECT number, {columns} FROM athena_messages WHERE owner = ? "
            "AND number >= ? AND number < ? AND entry IS NOT NULL ORDER BY number"
        )
        return [row for page in _pages(start, stop) for row in self._peek(statement, *page)]

    def _walk(self, order: str, conversation: str | None, edge: int) -> Iterator[Logged]:
        within = () if conversation is None else (key_of(conversation),)
        statement = f"{_SELECT}{' AND conversation_key = ?' * len(within)} AND {order} LIMIT ?"
        size = 32
        while True:
            rows = self._peek(statement, *within, edge, size)
            yield from map(_logged, rows)
            if len(rows) < size:
                return
            edge, size = rows[-1][0], min(2 * size, _PAGE)


def mark_of(number: int, message: Message) -> Mark:
    """Return what a tombstone keeps of a message."""
    at = message.at.isoformat()
    return Mark(number, message.id, message.conversation, message.role, at, hash_of(message))


def _pages(start: int, stop: int) -> Iterator[tuple[int, int]]:
    return ((first, min(stop, first + _PAGE)) for first in range(start, stop, _PAGE))


def _logged(row: Row) -> Logged:
    number, id, conversation, at, metadata, body, codes = row
    labels = unpack(metadata) if metadata else {}
    return Logged(number, message_of(id, conversation, at, labels, unpack(body)), codes)
