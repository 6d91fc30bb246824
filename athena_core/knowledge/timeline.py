"""How the claims of one slot become facts, each holding until a later one ends it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import cached_property

from athena_core.ids import stable_id
from athena_core.knowledge.notes import Claim
from athena_core.records import Fact

DOUBT = 0.3  # The chance that one statement was misread or not meant.


@dataclass(eq=False)
class Run:
    """Claims that say the same, with nothing between them that says otherwise."""

    claims: list[Claim]
    nth: int
    """How many earlier runs of its slot had this value."""
    successor: "Run | None" = None
    until: datetime | None = None
    corrects: bool = False

    @property
    def listed(self) -> bool:
        """Whether it is worth showing: "I am not a vegan" is, only if they were one."""
        return self.corrects or any(not claim.denial for claim in self.claims)

    @cached_property
    def fact(self) -> Fact:
        """The run as a record, in the words given to `remember` or else in the first ones."""
        first = self.claims[0]
        worded = next((claim for claim in reversed(self.claims) if not claim.chain), first)
        sources = sources_of(self.claims)
        return Fact(
            id=stable_id("fact", first.subject.casefold(), first.slot, first.key, str(self.nth)),
            text=worded.text,
            sources=sources,
            subject=first.subject,
            predicate=first.predicate,
            value=first.value,
            confidence=confidence(len(sources)) if worded.chain else 1.0,
            since=start_of(first),
            until=self.until,
        )

    def replacement(self) -> "Run | None":
        """Return the current run that makes this one untrue, if there is one."""
        last = self
        while last.successor:
            last = last.successor
        old, new = self.claims[0], last.claims[0]
        agrees = old.positive == new.positive if old.key == new.key else not old.positive
        return None if agrees or not last.listed else last


def fold(claims: Iterable[Claim]) -> list[Run]:
    """Return the runs of one slot's claims, which come oldest first."""
    runs: list[Run] = []
    current: dict[str, Run] = {}
    counts: Counter[str] = Counter()
    for claim in claims:
        ended = [run for run in current.values() if _ends(claim, run.claims[-1])]
        for run in ended:
            del current[run.claims[0].key]
        if claim.key not in current:
            runs.append(current.setdefault(claim.key, Run([], counts[claim.key])))
            counts[claim.key] += 1
        holding = current[claim.key]
        holding.claims.append(claim)
        for run in ended:
            run.successor, run.until, holding.corrects = holding, start_of(claim), True
    return runs


def _ends(new: Claim, old: Claim) -> bool:
    if new.key == old.key:
        return new.positive != old.positive
    if new.ends == "peers":
        return new.broad == old.broad and (new.source != old.source or not old.positive)
    return new.ends == "all"


def start_of(claim: Claim) -> datetime:
    """Return from when a claim held, on its speaker's clock."""
    return datetime.fromtimestamp(claim.since, timezone(timedelta(seconds=claim.offset)))


def sources_of(claims: Iterable[Claim]) -> tuple[str, ...]:
    """Return each message once, however many distillers read it."""
    return tuple(dict.fromkeys(claim.source for claim in claims))


def confidence(statements: int) -> float:
    """Return how sure so many separate statements make a thing."""
    return round(1 - DOUBT**statements, 4)
