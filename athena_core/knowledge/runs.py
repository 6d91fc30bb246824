"""A run: the statements that say one thing, and what later became of it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from functools import cached_property

from athena_core.ids import stable_id
from athena_core.models.concerns import concerns_of
from athena_core.models.vectors import Vectors, topic_and_use
from athena_core.notes import USER, Statement
from athena_core.readings import Clause
from athena_core.records import PRIVATE_FACETS, Fact
from athena_core.text.dates.phrases import phrases
from athena_core.text.lexicon import is_negated
from athena_core.text.terms import terms

DOUBT = 0.3  # The chance that one statement was misread or not meant.
MAYBE = 0.04  # From this chance of a change, the later statement is shown with the earlier.
PLAUSIBLE, LIKELY = 0.15, 0.4
MAY_BE_SECRET, SECRET = 0.1, 0.25  # Levels of secrecy. From the first, a statement is private.
_MEDICAL = ("allergic to", "has condition")
_MORE_THAN_A_VALUE = 3  # Terms.
_MOST_GUESSES = 2  # Later statements that are shown though a change is not likely.


@dataclass(eq=False)
class Run:
    """Statements that agree, oldest first, with nothing between them that ends them."""

    statements: list[Statement]
    subject: str
    """The case-folded name of whom it is about, after aliases."""
    position: int
    """Its place among the user's runs, in time order."""
    successor: "Run | None" = None
    """The run that surely ended it."""
    amendments: dict["Run", float] = field(default_factory=dict)
    """Later runs that may have changed it, the successor among them, each with that chance."""
    amends: "Run | None" = None
    """The earlier run that it most likely changes."""
    antecedent: str = ""
    """Whom its "he" or "she" seems to mean: the one person in the statement just before."""
    secrecy: float = 0.0
    """The highest of its clause's, and of the private statements around it on the same matter."""

    def repeat(self, statement: Statement) -> None:
        """Take another statement that says the same."""
        self.statements.append(statement)
        for stale in ("worded", "text", "sources", "speaks_of_days"):
            vars(self).pop(stale, None)

    @cached_property
    def clause(self) -> Clause:
        """Its first statement's clause, by which it is compared with others."""
        return self.statements[0].clause

    @cached_property
    def topic(self) -> Vectors:
        return topic_and_use(self.clause.vector)[0]

    @cached_property
    def use(self) -> Vectors:
        """The vector that the requests which need it are close to."""
        return topic_and_use(self.clause.vector)[1]

    @cached_property
    def concerns(self) -> Vectors:
        """The chance that it is about each kind of private matter."""
        return concerns_of(self.clause.vector, terms(self.clause.text))

    @property
    def announced(self) -> float:
        """The chance that it announces a change or an end."""
        return max(self.clause.change, self.clause.end)

    @property
    def is_secret(self) -> bool:
        return self.secrecy >= SECRET

    @property
    def is_private(self) -> bool:
        return self.secrecy >= MAY_BE_SECRET or self.is_private_by_itself

    @cached_property
    def is_private_by_itself(self) -> bool:
        clause = self.clause
        is_medical = clause.predicate in _MEDICAL  # An allergy's facet may be "diet".
        return clause.facet in PRIVATE_FACETS or is_medical or clause.secrecy >= MAY_BE_SECRET

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.clause.text))

    @cached_property
    def value_terms(self) -> frozenset[str]:
        return frozenset(terms(self.clause.value))

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name.casefold() for name, _ in self.clause.names)

    @cached_property
    def people(self) -> frozenset[str]:
        """The terms for whom it is about, and not for those whom it is merely kept from."""
        return frozenset(terms(f"{self.clause.subject} {self.antecedent}"))

    @cached_property
    def numbers(self) -> frozenset[str]:
        return frozenset(term for term in self.terms if not term.isalpha())

    @cached_property
    def is_negated(self) -> bool:
        return is_negated(self.clause.text)

    @cached_property
    def speaks_of_days(self) -> bool:
        return any(phrases(self.text))

    @property
    def id(self) -> str:
        first = self.statements[0]
        return stable_id("fact", first.source, first.clause.text)

    @cached_property
    def worded(self) -> Statement:
        """The statement that is quoted: one that was remembered, or else the fullest."""
        return max(self.statements, key=lambda s: (s.remembered, len(s.clause.text)))

    @cached_property
    def text(self) -> str:
        clause = self.worded.clause
        lead = " ".join(filter(None, (self.antecedent, clause.question)))
        return f"({lead}) {clause.text}" if lead else clause.text

    @cached_property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(statement.source for statement in self.statements))

    @property
    def since(self) -> datetime:
        return said_at(self.statements[0])

    @property
    def until(self) -> datetime | None:
        ends = [self.successor.since] if self.successor else []
        if (expiry := self.statements[-1].until) is not None:
            ends.append(datetime.fromtimestamp(expiry, self.since.tzinfo))
        return min(ends, default=None)

    def holds(self, now: float) -> bool:
        """Tell whether nothing has ended it, and it has not run out."""
        expiry = self.statements[-1].until
        return self.successor is None and (expiry is None or now < expiry)

    @property
    def holds_in_part(self) -> bool:
        """Tell whether it was ended, but says more than a value: "on warfarin for my heart"."""
        new = self.successor
        return bool(new and len(self.terms - self.value_terms - new.terms) >= _MORE_THAN_A_VALUE)

    def later(self, now: float) -> dict["Run", float]:
        """Return what may have changed it, or changed those, in order, each with that chance."""
        found: dict[Run, float] = {}
        waiting = list(self.amendments.items())
        while waiting:
            run, chance = waiting.pop()
            if chance >= MAYBE and chance > found.get(run, 0):
                found[run] = chance
                waiting += ((new, chance * step) for new, step in run.amendments.items())
        ranked = sorted((run for run in found if run.holds(now)), key=lambda run: -found[run])
        kept = (run for n, run in enumerate(ranked) if n < _MOST_GUESSES or found[run] >= LIKELY)
        return {run: found[run] for run in sorted(kept, key=lambda run: run.position)}

    def fact(self) -> Fact:
        """Return the run as a record."""
        first, clause, sources = self.statements[0], self.clause, self.sources
        return Fact(
            id=self.id,
            text=self.text,
            sources=sources,
            subject=subject_of(first),
            predicate=clause.predicate or clause.facet or "noted",
            value=clause.value or clause.text,
            confidence=1.0 if self.worded.remembered else confidence(len(sources)),
            since=self.since,
            until=self.until,
            facet=clause.facet,
            speaker=first.speaker or None,
            private=self.is_private,
        )


def subject_of(statement: Statement) -> str:
    """Return whom a statement is about, as it was written."""
    return statement.clause.subject or statement.speaker or USER


def said_at(statement: Statement) -> datetime:
    """Return when a statement was made, on its speaker's clock."""
    return datetime.fromtimestamp(statement.at, timezone(timedelta(seconds=statement.offset)))


def confidence(statements: int) -> float:
    """Return how sure so many separate statements make a thing."""
    return round(1 - DOUBT**statements, 4)
