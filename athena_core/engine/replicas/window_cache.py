"""Windows in Redis: filled by reads, and carried forward by each write.

A window's buffer is lines of JSON: its base, then the log's tail, oldest first.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from athena_core.circuit_breaker import CircuitBreaker
from athena_core.records import Message
from athena_core.storage import owners
from athena_core.storage.codec import body_of, message_of, pack, unpack
from athena_core.storage.conversations import WindowBase, WindowSource
from athena_core.storage.log import Logged
from athena_core.storage.owners import Owner, Who
from athena_core.storage.servers.redis import Keys, Redis
from athena_core.storage.user_tables import UserTables


class WindowCache:
    """Whatever Redis lacks, or fails to give, is read from the store."""

    def __init__(self, server: Redis) -> None:
        self._server = server
        self._breaker = CircuitBreaker("Redis")

    @contextmanager
    def window_source(self, tables: UserTables, conversation: str) -> Iterator[WindowSource]:
        """Give a conversation's base and tail, and then cache what had to be read for them."""
        key = Keys(tables.owner.who).buffer(conversation)
        buffer = _Buffer(tables, conversation, self._get(tables, key))
        yield buffer.base, buffer.backwards()
        if buffer.has_grown:
            self._put(tables, key, buffer.packed())

    def advance(self, tables: UserTables, before: Owner) -> None:
        """Follow a commit. One that did more than append is not followed, which voids the cache."""
        owner, appended = tables.owner, tables.log.appended
        has_all = owner.messages == before.messages + len(appended)
        is_edited = (owner.epoch, owner.edits) != (before.epoch, before.edits)
        if not has_all or is_edited or tables.conversations.rebased:
            return
        keys, lines = Keys(owner.who), defaultdict(list)
        for logged in appended:
            lines[keys.buffer(logged.message.conversation)].append(_line(logged))
        additions = {key: _joined(more) for key, more in lines.items()}
        old = _stamp(before)
        self._breaker.attempt(lambda: self._server.advance(keys, old, _stamp(owner), additions))

    def purge(self, who: Who) -> None:
        self._server.purge(Keys(who))
        self._breaker.reset()

    def _get(self, tables: UserTables, key: str) -> bytes | None:
        keys, stamp = Keys(tables.owner.who), _stamp(tables.owner)
        return self._breaker.attempt(lambda: self._server.get(keys, key, stamp))

    def _put(self, tables: UserTables, key: str, entry: bytes) -> None:
        # The user is read again between `get` and `put`. An erasure before this shows here, and
        # one after it deletes the stamp that `put` needs.
        owner = tables.owner
        now, keys = owners.find(tables.sql, owner.who), Keys(owner.who)
        if now == owner:
            self._breaker.attempt(lambda: self._server.put(keys, key, _stamp(owner), entry))
        elif not now.id:
            self._breaker.attempt(lambda: self._server.purge(keys))


class _Buffer:
    """The cached end of a conversation, which reaches further back into the log on demand."""

    def __init__(self, tables: UserTables, conversation: str, entry: bytes | None) -> None:
        self._log, self._conversation = tables.log, conversation
        self._older: list[bytes] = []
        self.has_grown = entry is None
        if entry is None:
            self.base = tables.conversations.window_base(conversation)
            self._floor, self._lines = tables.owner.messages, []
        else:
            header, *self._lines = entry.splitlines()
            self._floor, start, head = unpack(header)
            self.base = WindowBase(start, [self._message(*fields) for fields in head])

    def backwards(self) -> Iterator[Logged]:
        for line in reversed(self._lines):
            number, *fields = unpack(line)
            yield Logged(number, self._message(*fields), None)
        if self._floor > self.base.start:  # Below the floor, only the log knows.
            self.has_grown = True
            for logged in self._log.backwards(self._conversation, self._floor):
                if logged.number < self.base.start:
                    break
                self._older.append(_line(logged))
                self._floor = logged.number
                yield logged
            self._floor = 0

    def packed(self) -> bytes:
        header = pack([self._floor, self.base.start, list(map(_fields, self.base.head))])
        return _joined([header, *reversed(self._older), *self._lines])

    def _message(self, id: str, *rest: Any) -> Message:
        return message_of(id, self._conversation, *rest)


def _stamp(owner: Owner) -> str:
    """Return the sequence number, and what tells it from the same one after a restore."""
    history = (owner.id, owner.epoch, owner.messages, owner.notes, owner.tokens, owner.due or 0)
    return ":".join([str(owner.seq), *(f"{int(part):x}" for part in history)])


def _fields(message: Message) -> list[Any]:
    return [message.id, message.at.isoformat(), message.metadata, body_of(message)]


def _line(logged: Logged) -> bytes:
    return pack([logged.number, *_fields(logged.message)])


def _joined(lines: Iterable[bytes]) -> bytes:
    return b"".join(line + b"\n" for line in lines)
