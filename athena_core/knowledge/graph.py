"""The long-term graph: the current facts that promoted chains and `remember` have stated.

The walk from some entities reaches the `FAN` last stated relations of each (one hop), and all the
relations of the entities at their other ends (two hops), unless those are hubs. A hub is the user,
or an entity with more than `FAN` relations. Direction is ignored.
"""

import re
from bisect import insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from heapq import merge
from itertools import islice
from operator import attrgetter

from athena_core.ids import stable_id
from athena_core.knowledge.ledger import Ledger
from athena_core.knowledge.notes import USER, Alias, Claim
from athena_core.knowledge.timeline import Run, sources_of
from athena_core.records import Entity, EntityKind, Graph, Records, Relation

FAN = 32
NAME_WORDS = 5
QUERY_CHARACTERS = 4000
USER_ID = stable_id("entity", USER)

_WORD = re.compile(r"\w+(?:[-.'’&/]\w+)*[+#]*")
_KINDS: tuple[EntityKind, ...] = ("person", "place", "organisation", "project", "tool", "thing")
_AT = attrgetter("at")


@dataclass(frozen=True, slots=True)
class Edge:
    """A relation, the ids of its ends, and when it was last stated."""

    relation: Relation
    subject_id: str
    object_id: str
    stated_at: float


@dataclass(frozen=True, slots=True)
class Changes:
    """What brings a copy of the graph up to `version`. Ids to delete may never have been there."""

    version: int
    entities: list[Entity]
    edges: list[Edge]
    deleted_entities: list[str]
    deleted_relations: list[str]


def ranked(reached: Iterable[tuple[int, Relation]], limit: int) -> list[Relation]:
    """Order relations by their hops: nearest first, then strongest, then newest."""
    order = sorted(reached, key=lambda r: (r[0], -r[1].weight, -r[1].since.timestamp(), r[1].id))
    return list({relation.id: relation for _, relation in order}.values())[:limit]


def spelled(name: str) -> str:
    """Return a name in the spelling by which `named_in` finds it."""
    return " ".join(_WORD.findall(name)).replace("’", "'")


class LongTermGraph:
    """A view of the ledger. Only what a read touches is folded."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._names = ledger, ledger.names
        self._promoted = {""}
        self._waiting: dict[str, list[Claim]] = {}
        self._mentions: dict[str, list[Claim]] = {}
        self._forms: dict[str, set[tuple[str, EntityKind]]] = {}
        self._keys: dict[str, str] = {}
        self._slots: set[str] = set()
        self._journal: list[Claim | Alias] = []

    @property
    def version(self) -> int:
        """Grows whenever a note may have changed the graph."""
        return len(self._journal)

    def add(self, claim: Claim) -> None:
        """Take a claim. One from an unpromoted chain adds no relation, but it can end one."""
        if claim.chain in self._promoted:
            self._enter(claim)
            return
        self._waiting.setdefault(claim.chain, []).append(claim)
        if claim.slot in self._slots:
            self._journal.append(claim)

    def promote(self, chain: str) -> None:
        """Let a chain's claims in, those to come as well."""
        self._promoted.add(chain)
        for claim in self._waiting.pop(chain, ()):
            self._enter(claim)

    def rename(self, alias: Alias) -> None:
        """Take note of a new alias."""
        self._know(alias.name, "thing")
        self._journal.append(alias)

    def snapshot(self) -> Graph:
        """Return the graph as it holds now."""
        whole = self.changes(0)
        relations = sorted((edge.relation for edge in whole.edges), key=lambda r: (r.since, r.id))
        return Graph(Records(whole.entities), Records(relations))

    def named_in(self, text: str) -> list[str]:
        """Return the ids of the entities whose name or alias is in the text."""
        words = spelled(text[:QUERY_CHARACTERS].casefold()).split()
        keys: dict[str, None] = {}
        for start in range(len(words)):
            phrase = ""
            for word in words[start : start + NAME_WORDS]:
                phrase = f"{phrase} {word}" if phrase else word
                for name in (phrase, phrase.removesuffix("'s")):
                    if name in self._forms or name in self._names:
                        keys.update(dict.fromkeys(self._names.meanings(name)))
        named = dict.fromkeys(map(self._names.canonical, keys))
        return [stable_id("entity", key) for key in named if key != USER and self._exists(key)]

    def around(self, entity_ids: Iterable[str], limit: int) -> list[Relation]:
        """Return the current relations within two hops, nearest and strongest first."""
        starts = {self._keys[id] for id in entity_ids if id in self._keys}
        near = {run for key in starts for run in islice(self._links(key), FAN)}
        hops = dict.fromkeys(near, 1)
        if len(near) < limit:
            for key in {end for run in near for end in self._ends(run)} - starts - {USER}:
                if len(further := list(islice(self._links(key), FAN + 1))) <= FAN:
                    hops = dict.fromkeys(further, 2) | hops
        return ranked(((hop, self._relation(run)) for run, hop in hops.items()), limit)

    def changes(self, since: int) -> Changes:
        """Return what differs between version `since` and this one."""
        slots = {self._ledger.slot_of(c): None for n in self._journal[since:] for c in self._hit(n)}
        claims = [claim for slot in slots for claim in self._ledger.claims(slot)]
        runs = dict.fromkeys(map(self._ledger.run_of, claims))
        edges = [self._edge(run) for run in runs if self._holds(run) and self._is_link(run)]
        named = {name.casefold() for claim in claims for name in _entity_names(claim)}
        keys = sorted({meaning for key in named for meaning in self._names.meanings(key)})
        kept = {key: self._entity(key) for key in keys if self._exists(key)}
        stale = {_relation_id(claim) for claim in claims if claim.value_kind}
        return Changes(
            self.version,
            list(kept.values()),
            edges,
            [stable_id("entity", key) for key in keys if key not in kept],
            sorted(stale - {edge.relation.id for edge in edges}),
        )

    def _enter(self, claim: Claim) -> None:
        self._journal.append(claim)
        self._slots.add(claim.slot)
        insort(self._know(claim.subject, claim.subject_kind), claim, key=_AT)
        if claim.value_kind:
            insort(self._know(claim.value, claim.value_kind), claim, key=_AT)

    def _know(self, name: str, kind: EntityKind) -> list[Claim]:
        """Register a name, and return the claims that mention it."""
        key = name.casefold()
        if key not in self._forms:
            self._forms[key], self._mentions[key] = set(), []
            self._keys[stable_id("entity", key)] = key
        self._forms[key].add((name, kind))
        return self._mentions[key]

    def _hit(self, note: Claim | Alias) -> list[Claim]:
        """Return claims in whose slots a note may have changed something."""
        if isinstance(note, Claim):
            return [note]
        keys = {*self._names.meanings(note.alias.casefold())}
        keys.update(self._names.meanings(note.name.casefold()))
        return [claim for key in sorted(keys) for claim in self._mentions.get(key, ())]

    def _holds(self, run: Run) -> bool:
        return run.successor is None and run.listed and any(self._stated(run))

    def _stated(self, run: Run) -> Iterator[Claim]:
        return (claim for claim in run.claims if claim.chain in self._promoted)

    def _runs(self, key: str) -> Iterator[Run]:
        """Yield the current facts that mention an entity, last stated first."""
        mentions = [reversed(self._mentions.get(name, ())) for name in self._names.group(key)]
        seen: set[Run] = set()
        for run in map(self._ledger.run_of, merge(*mentions, key=_AT, reverse=True)):
            if run not in seen and self._holds(run) and key in self._ends(run):
                yield run
            seen.add(run)

    def _links(self, key: str) -> Iterator[Run]:
        return filter(self._is_link, self._runs(key))

    def _is_link(self, run: Run) -> bool:
        return next(self._stated(run)).value_kind is not None

    def _exists(self, key: str) -> bool:
        return self._names.canonical(key) == key and any(self._runs(key))

    def _ends(self, run: Run) -> list[str]:
        names = _entity_names(next(self._stated(run)))
        return [self._names.canonical(name.casefold()) for name in names]

    def _name(self, key: str) -> str:
        return min(self._forms[key])[0]  # Capitals sort first.

    def _entity(self, key: str) -> Entity:
        kinds = (kind for name in self._names.group(key) for _, kind in self._forms.get(name, ()))
        kind = min(kinds, key=_KINDS.index)
        return Entity(stable_id("entity", key), self._name(key), kind, self._names.aliases(key))

    def _relation(self, run: Run) -> Relation:
        fact, stated = run.fact, list(self._stated(run))
        subject, object = map(self._name, self._ends(run))
        sources = sources_of(stated)
        id = _relation_id(stated[0])
        return Relation(
            id, subject, fact.predicate, object, fact.text, sources, len(sources), fact.since
        )

    def _edge(self, run: Run) -> Edge:
        subject, object = (stable_id("entity", key) for key in self._ends(run))
        return Edge(self._relation(run), subject, object, max(map(_AT, self._stated(run))))


def _entity_names(claim: Claim) -> list[str]:
    return [claim.subject, claim.value] if claim.value_kind else [claim.subject]


def _relation_id(claim: Claim) -> str:
    return stable_id("relation", claim.subject.casefold(), claim.slot, claim.predicate, claim.key)
