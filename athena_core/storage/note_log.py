"""The notes from which instructions, facts and the graph are folded."""

from base64 import b64decode, b64encode
from collections.abc import Collection, Sequence
from typing import Any

import orjson

from athena_core.notes import NOTE_TYPES, Note
from athena_core.readings import Clause
from athena_core.storage.table import Table


class NoteLog(Table):
    """One user's notes, numbered in the order in which they were made."""

    def append(self, notes: Sequence[Note]) -> None:
        if not notes:
            return
        owner = self._owner
        self._sql.run_many(
            "INSERT INTO athena_notes VALUES (?, ?, ?, ?, ?)",
            [
                (owner.id, number, note.tag, note.source, pack_note(note))
                for number, note in enumerate(notes, owner.notes)
            ],
        )
        owner.notes += len(notes)

    def between(self, start: int, stop: int) -> dict[int, Note]:
        """Return notes by their numbers, in order."""
        rows = self._run(
            "SELECT number, tag, body FROM athena_notes "
            "WHERE owner = ? AND number >= ? AND number < ? ORDER BY number",
            *(start, stop),
        )
        return {number: note_of(tag, orjson.loads(body)) for number, tag, body in rows}

    def all(self) -> dict[int, Note]:
        """Return every note by its number, in order."""
        return self.between(0, self._owner.notes)

    def sources(self) -> set[str]:
        """Return the ids of the messages that any note rests on."""
        return {id for (id,) in self._run("SELECT source FROM athena_notes WHERE owner = ?")}

    def delete(self, numbers: Collection[int]) -> None:
        self._owner.epoch += 1
        self._run_in("DELETE FROM athena_notes WHERE owner = ? AND number IN (...)", numbers)

    def delete_from(self, sources: Collection[str]) -> None:
        """Delete the notes that rest on the messages."""
        self._owner.epoch += 1
        self._run_in("DELETE FROM athena_notes WHERE owner = ? AND source IN (...)", sources)


def pack_note(note: Note) -> bytes:
    """Return a note's fields as JSON."""
    return orjson.dumps(note, default=lambda vector: b64encode(vector).decode())


def note_of(tag: str, fields: dict[str, Any]) -> Note:
    """Return the note that `pack_note` was given."""
    if clause := fields.get("clause"):
        names, vector = tuple(map(tuple, clause["names"])), b64decode(clause["vector"])
        fields = fields | {"clause": Clause(**clause | {"names": names, "vector": vector})}
    return NOTE_TYPES[tag](**fields)
