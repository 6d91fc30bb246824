"""What recurs: stated habits, and facts, doings and entities that come up again and again."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from athena_core.ids import stable_id
from athena_core.knowledge.ledger import Ledger
from athena_core.knowledge.notes import HABIT, USER, Claim
from athena_core.knowledge.timeline import confidence, sources_of
from athena_core.records import Pattern

OCCASION = 3600  # Mentions within this many seconds of each other are one occasion.
FACT_RECURS = 2
ENTITY_RECURS = 3


def patterns(ledger: Ledger) -> list[Pattern]:
    """Return the patterns, most frequent first."""
    found = [*_facts(ledger), *_entities(ledger)]
    return sorted(found, key=lambda pattern: (-pattern.frequency, pattern.text))


def _facts(ledger: Ledger) -> Iterator[Pattern]:
    # The same doing on another day is another fact, but it has the same key.
    alike: dict[tuple[str, str, str], list[Claim]] = {}
    for run in ledger.runs():
        if run.successor is None:
            first = run.claims[0]
            key = ledger.slot_of(first)[0], first.predicate, first.key
            alike.setdefault(key, []).extend(run.claims)
    for key, claims in alike.items():
        if claims[0].predicate == HABIT or _occasions(claims) >= FACT_RECURS:
            yield _pattern(key, max(claims, key=lambda claim: claim.at).text, claims)


def _entities(ledger: Ledger) -> Iterator[Pattern]:
    mentions: dict[str, list[Claim]] = {}
    names: dict[str, str] = {}
    for claim in (claim for run in ledger.runs() for claim in run.claims):
        subject = [] if claim.own else [claim.subject]
        for name in subject + ([claim.value] if claim.value_kind else []):
            key = ledger.names.canonical(name.casefold())
            mentions.setdefault(key, []).append(claim)
            names[key] = min(names.get(key, name), name)
    for key, claims in mentions.items():
        several_facts = len({(claim.slot, claim.key) for claim in claims}) > 1
        if key != USER and several_facts and _occasions(claims) >= ENTITY_RECURS:
            yield _pattern((key,), f"{names[key]} keeps coming up.", claims)


def _occasions(claims: Sequence[Claim]) -> int:
    times = sorted(claim.at for claim in claims)
    return 1 + sum(later - earlier > OCCASION for earlier, later in pairwise(times))


def _pattern(key: tuple[str, ...], text: str, claims: Sequence[Claim]) -> Pattern:
    sources = sources_of(sorted(claims, key=lambda claim: claim.at))
    frequency = _occasions(claims)
    return Pattern(stable_id("pattern", *key), text, sources, frequency, confidence(frequency))
