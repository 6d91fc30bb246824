"""What one user's notes add up to."""

from collections.abc import Iterable
from datetime import datetime

from athena_core.knowledge.agenda import Agenda
from athena_core.knowledge.graph import LongTermGraph
from athena_core.knowledge.ledger import Ledger
from athena_core.knowledge.note import Note, Promotion
from athena_core.knowledge.notes import Alias, Claim, Opening, Resolution
from athena_core.knowledge.patterns import patterns
from athena_core.knowledge.profile import Profile
from athena_core.knowledge.timeline import Run
from athena_core.records import Fact, OpenItem, Pattern

NOTE_BYTES = 1200  # A note, its share of the indexes, and the fact folded from it.


class Knowledge:
    """Facts, patterns, open items and the graph of one user.

    Reads fold what they touch, so they too must not run in two threads at once.
    """

    def __init__(self, user: str = "") -> None:
        self._ledger = Ledger()
        self._profile = Profile(self._ledger, user)
        self._agenda = Agenda()
        self._by_source: dict[str, list[Claim]] = {}
        self.graph = LongTermGraph(self._ledger)
        self.nbytes = 0

    def add(self, note: Note) -> None:
        """Take a note. What holds follows from the notes' times, not from their order."""
        self.nbytes += NOTE_BYTES
        if isinstance(note, Claim):
            self._ledger.add(note)
            self._by_source.setdefault(note.source, []).append(note)
            self.graph.add(note)
            if note.rank:
                self._profile.add(note)
        elif isinstance(note, Resolution):
            self._agenda.resolve(note)
        elif isinstance(note, Opening):
            self._agenda.open(note)
        elif isinstance(note, Promotion):
            self.graph.promote(note.chain)
        elif isinstance(note, Alias) and self._ledger.rename(note):
            self.graph.rename(note)

    def facts(self, as_of: datetime | None = None) -> list[Fact]:
        """Return the current facts, or those that held at an aware time, oldest first."""
        held = [run for run in self._ledger.runs() if _held(run.fact, as_of)]
        # Words that state one fact and end others are listed once.
        told = {_telling(run): run for run in sorted(held, key=lambda run: not _denies(run))}
        shown = (run.fact for run in held if not _denies(run) or told[_telling(run)] is run)
        return sorted(shown, key=lambda fact: fact.since)

    def fact(self, id: str) -> Fact | None:
        """Return a current or past fact."""
        return next((run.fact for run in self._ledger.runs() if run.fact.id == id), None)

    def profile(self) -> list[Fact]:
        """Return the few current facts about the user, most useful first."""
        return self._profile.facts()

    def patterns(self) -> list[Pattern]:
        """Return what recurs, most frequent first."""
        return patterns(self._ledger)

    def stated_in(self, message_id: str) -> list[Fact]:
        """Return the current and past facts that cite a message."""
        return [run.fact for run in self._runs(message_id) if run.listed]

    def superseded(self, message_id: str) -> list[tuple[Fact, Fact]]:
        """Return each fact of a message that is no longer true, with the one that is."""
        return [
            (run.fact, new.fact) for run in self._runs(message_id) if (new := run.replacement())
        ]

    def open_items(self, chain: str) -> list[OpenItem]:
        """Return what a chain left open, and no later one resolved."""
        return self._agenda.of_chain(chain)

    def unresolved(self, limit: int) -> list[OpenItem]:
        """Return open items, newest first."""
        return self._agenda.newest(limit)

    def _runs(self, message_id: str) -> Iterable[Run]:
        return dict.fromkeys(map(self._ledger.run_of, self._by_source.get(message_id, ())))


def _telling(run: Run) -> tuple[str, str]:
    return run.claims[0].source, run.claims[0].text


def _denies(run: Run) -> bool:
    return run.claims[0].denial


def _held(fact: Fact, time: datetime | None) -> bool:
    if time is None:
        return fact.until is None
    return fact.since <= time and (fact.until is None or time < fact.until)
