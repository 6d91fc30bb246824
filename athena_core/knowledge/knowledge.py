"""What one user's notes add up to."""

from datetime import UTC, datetime

from athena_core.ids import stable_id
from athena_core.knowledge.graph import LongTermGraph
from athena_core.knowledge.note import Note
from athena_core.knowledge.notes import Claim
from athena_core.records import Fact, OpenItem, Pattern


class Knowledge:
    """Facts, patterns, open items and the graph of one user."""

    def __init__(self) -> None:
        self.graph = LongTermGraph()
        self.nbytes = 0
        self._facts: dict[str, Fact] = {}

    def add(self, note: Note) -> None:
        """Take a note."""
        if isinstance(note, Claim):
            id, at = stable_id("fact", note.text), datetime.fromtimestamp(note.at, UTC)
            self._facts[id] = Fact(
                id, note.text, (note.source,), note.subject, note.predicate, note.value, 1.0, at
            )

    def facts(self, as_of: datetime | None = None) -> list[Fact]:
        """Return the facts that hold."""
        return list(self._facts.values())

    def fact(self, id: str) -> Fact | None:
        """Return a fact by id."""
        return self._facts.get(id)

    def profile(self) -> list[Fact]:
        """Return the few current facts about the user."""
        return []

    def patterns(self) -> list[Pattern]:
        """Return what recurs."""
        return []

    def superseded(self, message_id: str) -> list[tuple[Fact, Fact]]:
        """Return the message's past facts, each with its current successor."""
        return []

    def open_items(self, chain: str) -> list[OpenItem]:
        """Return what the chain left open."""
        return []

    def unresolved(self, limit: int) -> list[OpenItem]:
        """Return the newest open items."""
        return []
