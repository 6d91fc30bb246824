"""The notes from which instructions, facts and the graph are folded."""

from collections.abc import Collection, Sequence

import orjson

from athena_core.knowledge.note import Note
from athena_core.storage.table import Table


class Notes(Table):
    """One user's notes, numbered in the order in which they were made."""

    def append(self, notes: Sequence[Note]) -> None:
        if not notes:
            return
        owner = self._owner
        self._sql.run_many(
            "INSERT INTO athena_notes VALUES (?, ?, ?, ?, ?, ?)",
            [
                (owner.id, number, type(note).__name__, note.source, note.chain, orjson.dumps(note))
                for number, note in enumerate(notes, owner.notes)
            ],
        )
        owner.notes += len(notes)

    def between(self, start: int, stop: int) -> list[Note]:
        rows = self._run(
            "SELECT kind, body FROM athena_notes WHERE owner = ? AND number >= ? AND number < ? "
            "ORDER BY number",
            *(start, stop),
        )
        return [Note.kinds[kind](**orjson.loads(body)) for kind, body in rows]

    def sources(self) -> set[str]:
        """Return the ids of the messages that any note rests on."""
        return {id for (id,) in self._run("SELECT source FROM athena_notes WHERE owner = ?")}

    def delete_from(self, sources: Collection[str]) -> None:
        """Delete the notes that rest on the messages."""
        self._owner.epoch += 1
        self._run_in("DELETE FROM athena_notes WHERE owner = ? AND source IN (...)", sources)

    def replace_from(self, sources: Collection[str], notes: Sequence[Note]) -> None:
        """Replace what was distilled from the messages. A note that stays keeps its place."""
        self._owner.epoch += 1
        wanted = {orjson.dumps(note): note for note in notes}
        rows = self._run_in(
            "SELECT number, body FROM athena_notes WHERE owner = ? AND chain <> '' "
            "AND source IN (...)",
            sources,
        )
        stale = [number for number, body in rows if not wanted.pop(body, None)]
        self._run_in("DELETE FROM athena_notes WHERE owner = ? AND number IN (...)", stale)
        self.append(list(wanted.values()))
