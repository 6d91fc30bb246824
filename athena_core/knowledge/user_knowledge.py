"""What one user's notes add up to."""

import math
from collections.abc import Collection, Iterable
from datetime import datetime

from athena_core.knowledge.fold import Fold, is_same_quotation
from athena_core.knowledge.runs import Run
from athena_core.knowledge.standing import Instructions
from athena_core.notes import (
    Alias,
    Directive,
    Note,
    Override,
    Promotion,
    Restoration,
    Statement,
    Withholding,
)
from athena_core.readings import HARMFUL, Clause
from athena_core.storage.graph_changes import Changes
from athena_core.text.people import speaks_of_oneself
from athena_core.text.terms import terms

NOTE_BYTES = 2500  # A note, its share of the indexes, and the run folded from it.


class Knowledge:
    """Takes notes in any order, and folds them when it is read. It is not thread-safe."""

    def __init__(self) -> None:
        self.last: Note | None = None
        self.withheld: dict[str, Withholding] = {}
        """By the id of the message."""
        self.withholdings: list[Withholding] = []
        self.restored: set[str] = set()
        self.promoted: set[str] = set()
        self.wrong: dict[str, list[Override]] = {}
        """The retractions of each message's words."""
        self.published: tuple[str, Changes] | None = None
        """The graph that this process last wrote to Neo4j, and its stamp."""
        self._notes: list[Note] = []
        self._by_number: dict[int, list[Statement | Directive]] = {}
        self._stated: set[str] = set()
        self._unfolded: list[Note] = []
        self._fold: Fold | None = None
        self._folded_until = _order(None)
        self._instructions: Instructions | None = None

    @property
    def nbytes(self) -> int:
        return NOTE_BYTES * len(self._notes)

    def add(self, note: Note) -> None:
        """Take a note."""
        self._notes.append(note)
        self._unfolded.append(note)
        self.last = note
        match note:
            case Statement() | Directive():
                self._by_number.setdefault(note.number, []).append(note)
                if self._instructions and isinstance(note, Directive) and self._counts(note):
                    self._instructions.add(note)
            case Promotion():
                self.promoted.add(note.source)
            case Restoration():
                self.restored.add(note.source)
            case Withholding():
                self.withheld[note.source] = note
                self.withholdings.append(note)
            case Override(by=""):
                self.wrong.setdefault(note.source, []).append(note)
        if isinstance(note, Statement):
            self._stated.add(note.source)
        if isinstance(note, Override) and note.by and note.by not in self._stated:
            if self._fold:  # As in `revise`, which need not fold everything again.
                self._fold.expect(note)
        elif isinstance(note, Override) or (
            isinstance(note, Withholding) and note.number in self._by_number
        ):
            self._fold = self._instructions = None

    def without(self, deleted: Iterable[Note]) -> "Knowledge":
        """Return what the other notes add up to, given the very objects that were added."""
        gone, rest = set(map(id, deleted)), Knowledge()
        for note in self._notes:
            if id(note) not in gone:
                rest.add(note)
        rest.published = self.published
        return rest

    @property
    def instructions(self) -> Instructions:
        if self._instructions is None:
            self._instructions = Instructions()
            for note in self._notes:
                if isinstance(note, Directive) and self._counts(note):
                    self._instructions.add(note)
        return self._instructions

    def suggested(self, sources: Collection[str]) -> Instructions:
        """Return the instructions that some imported messages would give."""
        suggested = Instructions()
        for note in self._notes:
            if isinstance(note, Directive) and note.imported and note.source in sources:
                suggested.add(note)
        return suggested

    @property
    def fold(self) -> Fold:
        """The timeline, profile and graph, up to date."""
        if self._fold is None or any(map(self._is_out_of_order, self._unfolded)):
            self._fold = Fold(n for n in self._notes if isinstance(n, Override) and n.by)
            self._unfolded, self._folded_until = list(self._notes), _order(None)
        if self._unfolded:
            notes, self._unfolded = list(filter(self._counts, self._unfolded)), []
            for note in notes:
                if isinstance(note, Alias):
                    self._fold.add_alias(note)
                elif isinstance(note, Promotion):
                    self._fold.promote(note.source)
            for statement in sorted((n for n in notes if isinstance(n, Statement)), key=_order):
                self._fold.add_statement(statement)
                self._folded_until = _order(statement)
        return self._fold

    def was_read(self, number: int) -> bool:
        """Tell whether anything was ever read in a message."""
        return number in self._by_number

    def learned_from(self, numbers: Iterable[int]) -> list[Statement | Directive]:
        """Return what was read in some messages, without folding anything."""
        notes = (note for number in numbers for note in self._by_number.get(number, ()))
        return list(filter(self._counts, notes))

    def clauses_in(self, numbers: Iterable[int]) -> list[Clause]:
        """Return the same as clauses."""
        return [
            note.clause if isinstance(note, Statement) else Clause("instruction", note.text)
            for note in self.learned_from(numbers)
            if isinstance(note, Statement) or note.text
        ]

    def runs_in(self, source: str) -> list[Run]:
        """Return the runs that cite a message."""
        return self.fold.timeline.by_source.get(source, [])

    def open_items(self, numbers: Iterable[int], now: float) -> list[Run]:
        """Return the to-dos in some messages that nothing has completed."""
        sources = dict.fromkeys(note.source for note in self.learned_from(numbers))
        runs = dict.fromkeys(run for source in sources for run in self.runs_in(source))
        return [run for run in runs if run.clause.kind == "todo" and run.holds(now)]

    def current(self, kind: str, now: float) -> list[Run]:
        """Return the runs of a kind of clause that hold, oldest first."""
        return [r for r in self.fold.timeline.runs if r.clause.kind == kind and r.holds(now)]

    def facts_at(self, time: datetime) -> list[Run]:
        """Return the facts that held at a time, oldest first."""
        facts = (run for run in self.fold.timeline.runs if run.clause.kind == "fact")
        return [r for r in facts if r.since <= time and ((end := r.until) is None or time < end)]

    def fact(self, id: str) -> Run | None:
        """Return a current or past fact."""
        runs = self.fold.timeline.runs if id.startswith("fact-") else ()
        return next((run for run in runs if run.id == id), None)

    def _counts(self, note: Note) -> bool:
        """Tell whether a note takes effect: it was not withheld, retracted or merely imported."""
        if isinstance(note, Directive) and note.imported:
            return False
        if note.source not in self.withheld and note.source not in self.wrong:
            return True
        match note:
            case Statement(clause=Clause(text=text)) | Directive(text=text):
                pass
            case Alias():
                text = f"{note.name} {note.alias}"
            case _:
                return True
        withholding = self.withheld.get(note.source)
        if withholding and not _is_another_matter(note, text, withholding):
            return False
        overrides = self.wrong.get(note.source, ())
        # The LLM's own reading of some words stands where it called the extractor's wrong.
        binding = (one for one in overrides if note.origin != "llm" or one.origin != "llm")
        # An override that quotes another clause of the message exactly means that clause alone.
        siblings = self._by_number.get(note.number, ()) if isinstance(note, Statement) else ()
        others = {one.clause.text for one in siblings if isinstance(one, Statement)} - {text}
        return not any(o.text not in others and is_same_quotation(text, o.text) for o in binding)

    def _is_out_of_order(self, note: Note) -> bool:
        if isinstance(note, Alias) and self._fold:
            names, key = self._fold.names, note.alias.casefold()
            return key in self._fold.subjects and note.name.casefold() not in names.meanings(key)
        return isinstance(note, Statement) and _order(note) < self._folded_until


def _is_another_matter(note: Note, text: str, withholding: Withholding) -> bool:
    """Tell whether a clause outlasts the request to forget the one beside it.

    "The father is her boss" may be the rest of a secret, so a fact must stand alone or be vital.
    """
    if not withholding.terms or not set(withholding.terms.split()).isdisjoint(terms(text)):
        return False
    return not isinstance(note, Statement) or note.clause.harm >= HARMFUL or speaks_of_oneself(text)


def _order(statement: Statement | None) -> tuple[float, int]:
    if statement is None:
        return -math.inf, -2
    return -math.inf if statement.undated else statement.at, statement.number
