"""The notes from which instructions, facts and the graph are folded."""

from base64 import b64decode, b64encode
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import orjson

from athena_core.notes import NOTE_TYPES, Note
from athena_core.readings import Clause
from athena_core.storage.codec import within_calendar
from athena_core.storage.database import Row
from athena_core.storage.known_rows import KnownRows
from athena_core.storage.owners import Owner
from athena_core.storage.table import Table, for_each, key_of
from athena_core.storage.write_buffer import WriteBuffer

_SELECT = "SELECT number, tag, body FROM athena_notes WHERE owner = ? AND body IS NOT NULL"


class NoteLog(Table):
    """One user's notes, numbered in the order in which they were made."""

    def __init__(self, sql: WriteBuffer, owner: Owner, known: KnownRows) -> None:
        super().__init__(sql, owner, known)
        self._held: list[Note] = []

    def append(self, notes: Sequence[Note]) -> None:
        owner = self._owner
        notes = [n if (at := within_calendar(n.at)) == n.at else replace(n, at=at) for n in notes]
        self._write(
            "INSERT INTO athena_notes VALUES (?, ?, ?, ?, ?, ?, NULL)",
            [
                (owner.id, number, key_of(note.source), note.tag, note.source, pack_note(note))
                for number, note in enumerate(notes, owner.notes)
            ],
        )
        owner.notes += len(notes)
        self._held += notes if self._is_holding else ()

    def between(self, start: int, stop: int) -> dict[int, Note]:
        """Return notes by their numbers, in order."""
        held = self._held if self._is_holding else []
        first_held, notes = self._owner.notes - len(held), {}
        if start < first_held:
            ranged = f"{_SELECT} AND number >= ? AND number < ? ORDER BY number"
            notes = _notes(self._peek(ranged, start, min(stop, first_held)))
        return notes | {n: held[n - first_held] for n in range(max(start, first_held), stop)}

    def all(self) -> dict[int, Note]:
        """Return every note by its number, in order."""
        return self.between(0, self._owner.notes)

    def resting_on(self, sources: Collection[str]) -> dict[int, Note]:
        """Return the notes of some messages by their numbers. The source "" is no message."""
        keys = [key_of(source) for source in sources]
        return _notes(sorted(for_each(self._read, f"{_SELECT} AND source_key IN (...)", keys)))

    def sources(self) -> set[str]:
        """Return the ids of the messages that any note rests on."""
        rows = self._read("SELECT source FROM athena_notes WHERE owner = ? AND body IS NOT NULL")
        return {id for (id,) in rows}

    def delete(self, numbers: Collection[int]) -> None:
        """Blank notes in place. Their numbers stay, from which other processes learn of it."""
        if numbers:
            self._sql.begin()
            self._owner.edits += 1
            self._write(
                "UPDATE athena_notes SET source_key = NULL, tag = NULL, source = NULL, "
                "body = NULL, edit = ? WHERE owner = ? AND number = ?",
                [(self._owner.edits, self._owner.id, number) for number in numbers],
            )

    def deleted(self, edit: int) -> set[int]:
        """Return the numbers of the notes that were deleted after an edit."""
        rows = self._peek("SELECT number FROM athena_notes WHERE owner = ? AND edit > ?", edit)
        return {number for (number,) in rows}


def _notes(rows: list[Row]) -> dict[int, Note]:
    return {number: note_of(tag, orjson.loads(body)) for number, tag, body in rows}


def pack_note(note: Note) -> bytes:
    """Return a note's fields as JSON."""
    return orjson.dumps(note, default=lambda vector: b64encode(vector).decode())


def note_of(tag: str, fields: dict[str, Any]) -> Note:
    """Return the note that `pack_note` was given."""
    if clause := fields.get("clause"):
        names, vector = tuple(map(tuple, clause["names"])), b64decode(clause["vector"])
        fields = fields | {"clause": Clause(**clause | {"names": names, "vector": vector})}
    return NOTE_TYPES[tag](**fields)
