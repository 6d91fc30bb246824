"""The graph's entities, and the current facts that mention each. A key is a name, case-folded."""

from bisect import insort
from collections.abc import Iterator
from heapq import merge
from operator import attrgetter

from athena_core.ids import stable_id
from athena_core.knowledge.ledger import Ledger
from athena_core.knowledge.notes import Claim
from athena_core.knowledge.timeline import Run
from athena_core.records import Entity, EntityKind

# Of two kinds given to one name, the earlier is the surer.
_KINDS: tuple[EntityKind, ...] = ("place", "organisation", "person", "project", "tool", "thing")
_AT = attrgetter("at")


def entity_id(key: str) -> str:
    """Return the id of the entity with this key."""
    return stable_id("entity", key)


def names_in(claim: Claim) -> list[str]:
    """Return the names of a claim's subject and, if it is an entity, of its value."""
    return [claim.subject, claim.value] if claim.value_kind else [claim.subject]


class Entities:
    """An index of the claims of promoted chains. Only what a read touches is folded."""

    def __init__(self, ledger: Ledger) -> None:
        self.promoted = {""}
        self.keys: dict[str, str] = {}
        """The key of each entity id."""
        self.mentions: dict[str, list[Claim]] = {}
        """The claims that use each name, oldest first."""
        self._forms: dict[str, set[tuple[str, EntityKind]]] = {}
        self._ledger, self._names = ledger, ledger.names

    def add(self, claim: Claim) -> None:
        """Take a claim of a promoted chain."""
        insort(self.know(claim.subject, claim.subject_kind), claim, key=_AT)
        if claim.value_kind:
            insort(self.know(claim.value, claim.value_kind), claim, key=_AT)

    def know(self, name: str, kind: EntityKind) -> list[Claim]:
        """Register a name, and return its mentions."""
        key = name.casefold()
        if key not in self._forms:
            self._forms[key], self.mentions[key] = set(), []
            self.keys[entity_id(key)] = key
        self._forms[key].add((name, kind))
        return self.mentions[key]

    def stated(self, run: Run) -> Iterator[Claim]:
        """Yield a run's claims that are in the graph."""
        return (claim for claim in run.claims if claim.chain in self.promoted)

    def holds(self, run: Run) -> bool:
        """Tell whether a run is current, and in the graph."""
        return run.successor is None and run.listed and any(self.stated(run))

    def ends(self, run: Run) -> list[str]:
        """Return the keys of a run's entities: two if it is a relation, else one."""
        return [self._names.canonical(name.casefold()) for name in names_in(next(self.stated(run)))]

    def facts(self, key: str) -> Iterator[Run]:
        """Yield the runs that hold of an entity, last stated first."""
        mentions = [reversed(self.mentions.get(name, ())) for name in self._names.group(key)]
        seen: set[Run] = set()
        for run in map(self._ledger.run_of, merge(*mentions, key=_AT, reverse=True)):
            if run not in seen and self.holds(run) and key in self.ends(run):
                yield run
            seen.add(run)

    def links(self, key: str) -> Iterator[Run]:
        """Yield those of them that are relations."""
        return (run for run in self.facts(key) if len(self.ends(run)) == 2)

    def exists(self, key: str) -> bool:
        """Tell whether anything current is known of an entity."""
        return self._names.canonical(key) == key and any(self.facts(key))

    def name(self, key: str) -> str:
        """Return an entity's name, with capitals if it was ever written so."""
        return min(self._forms[key])[0]

    def record(self, key: str) -> Entity:
        """Return an entity."""
        kinds = (kind for name in self._names.group(key) for _, kind in self._forms.get(name, ()))
        kind = min(kinds, key=_KINDS.index)
        return Entity(entity_id(key), self.name(key), kind, self._names.aliases(key))
