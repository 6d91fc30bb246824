"""Reads an export through, and checks that its records agree with each other."""

import sys
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from athena_core.errors import InputError
from athena_core.notes import Note
from athena_core.operations.transfer.files import Part, text_in
from athena_core.operations.transfer.native import lines
from athena_core.operations.transfer.spool import Spool
from athena_core.operations.transfer.tally import Tally
from athena_core.records import Message
from athena_core.storage.log import Mark
from athena_core.storage.owners import Who
from athena_core.validation import SYSTEM_ROLES

LogEntry = Message | Mark
"""A message, or the tombstone of one."""


class Window(NamedTuple):
    """What `set_window` gave, and the id of the log's last message at that time."""

    head: list[Message]
    after: str | None


@dataclass
class Saved:
    """One user of an export. The log waits in a spool."""

    who: Who
    awaits_reading: bool
    version: int
    places: "array[int]" = field(default_factory=lambda: array("q"))
    ids: set[str] = field(default_factory=set)
    """Of messages and tombstones."""
    spoken: dict[str, str] = field(default_factory=dict)
    """The conversation of each message that belongs in a chain."""
    chained: set[str] = field(default_factory=set)
    retrievals: list[lines.RetrievalLine] = field(default_factory=list)
    chains: dict[str, lines.ChainLine] = field(default_factory=dict)
    conversations: dict[str, lines.ConversationLine] = field(default_factory=dict)
    windows: dict[str, Window] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    old_notes: list[lines.NoteLine] = field(default_factory=list)
    """Those of version 1, which are converted together."""

    def take(self, record: object, spool: Spool[LogEntry]) -> None:
        """Take a record, which may only name what came before it."""
        match record:
            case Message() | Mark():
                self._log(record, spool)
            case lines.RetrievalLine():
                self._need(record.messages)
                self.retrievals.append(record)
            case lines.ChainLine():
                self._chain(record)
            case lines.ConversationLine():
                self._need(filter(None, (record.open_from, record.window_after)))
                head = [message.read() for message in record.window_head]
                self.conversations[record.name] = record
                self.windows[record.name] = Window(head, record.window_after)
            case lines.NoteLine() if self.version == 1:
                self.old_notes.append(record)
            case lines.NoteLine():
                self._note(record.read())

    def finish(self) -> None:
        """Take the end of the user's records."""
        for note in lines.upgraded_notes(self.old_notes):
            self._note(note)
        self.old_notes.clear()

    def _note(self, note: Note) -> None:
        self._need([note.source] if note.source else ())
        self.notes.append(note)

    def _log(self, entry: LogEntry, spool: Spool[LogEntry]) -> None:
        if entry.id in self.ids:
            raise InputError(f"the id {entry.id!r} is used twice; give each message its own.")
        self.ids.add(entry.id)
        self.places.append(spool.put(entry))
        if isinstance(entry, Message) and entry.role not in (*SYSTEM_ROLES, "note"):
            self.spoken[entry.id] = sys.intern(entry.conversation)

    def _chain(self, chain: lines.ChainLine) -> None:
        self._need(chain.members)
        if self.chains.setdefault(chain.id, chain) is not chain:
            raise InputError(f"the id {chain.id!r} is used twice; give each chain its own.")
        for id in chain.members:
            if self.spoken.get(id) != chain.conversation or id in self.chained:
                raise InputError(
                    f"the message {id!r} cannot be in this chain: it is of another conversation "
                    "or chain, or was not spoken. Undo the edit, or export again."
                )
            self.chained.add(id)

    def _need(self, ids: Iterable[str]) -> None:
        for id in ids:
            if id not in self.ids:
                raise InputError(
                    f"the message {id!r:.60} is on no earlier line. Put it back; to be rid of a "
                    "message, forget it and export again."
                )


def read_export(part: Part, spool: Spool[LogEntry], tally: Tally) -> list[Saved]:
    """Return the users of an export, or refuse all of it."""
    users: list[Saved] = []
    is_whole, version = False, 0
    with text_in(part) as text:
        for line in filter(str.strip, text.pieces(-1)):
            record = lines.parse(line)
            if isinstance(record, lines.Header) and users and not is_whole:
                raise InputError("another export starts here, and the one before it was cut short.")
            is_whole = isinstance(record, lines.End)
            version = record.version if isinstance(record, lines.Header) else version
            if users and isinstance(record, lines.UserLine | lines.End):
                users[-1].finish()
            if isinstance(record, lines.UserLine):
                who = Who(record.tenant, record.name, record.scope)
                users.append(Saved(who, record.awaits_reading, version))
            elif users:
                users[-1].take(record, spool)
            elif not isinstance(record, lines.Header | lines.End):
                raise InputError("a 'user' line must come before this one.")
            tally.checked(text.position())
        if not is_whole:
            raise InputError(
                "the file stops before its 'end' line: it was cut short. Export again."
            )
    return users
