"""The long-term graph: the current facts that promoted chains and `remember` have stated.

The walk from some entities reaches the `FAN` last stated relations of each (one hop), and all the
relations of the entities at their other ends (two hops), unless those are hubs. A hub is the user,
or an entity with more than `FAN` relations. Direction is ignored.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, islice

from athena_core.ids import fingerprint, stable_id
from athena_core.knowledge.entities import Entities, entity_id, names_in
from athena_core.knowledge.ledger import Ledger
from athena_core.knowledge.names import spelled
from athena_core.knowledge.notes import USER, Alias, Claim
from athena_core.knowledge.timeline import Run, sources_of
from athena_core.records import Entity, Graph, Records, Relation

FAN = 32
NAME_WORDS = 5
QUERY_CHARACTERS = 4000
USER_ID = entity_id(USER)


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


class LongTermGraph:
    """Walks the entities, and keeps a journal from which a copy can catch up."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._names = ledger, ledger.names
        self._entities = Entities(ledger)
        self._waiting: dict[str, list[Claim]] = {}
        self._slots: set[str] = set()
        self._journal: list[Claim | Alias] = []

    @property
    def version(self) -> int:
        """Grows whenever a note may have changed the graph."""
        return len(self._journal)

    def mark(self, version: int) -> int:
        """Tell apart two histories that reached the same version, as after a restore."""
        return fingerprint(*map(repr, self._journal[max(0, version - 1) : version]))

    def add(self, claim: Claim) -> None:
        """Take a claim. One from an unpromoted chain adds no relation, but it can end one."""
        if claim.chain in self._entities.promoted:
            self._journal.append(claim)
            self._slots.add(claim.slot)
            self._entities.add(claim)
            return
        self._waiting.setdefault(claim.chain, []).append(claim)
        if claim.slot in self._slots:
            self._journal.append(claim)

    def promote(self, chain: str) -> None:
        """Let a chain's claims in, those to come as well."""
        self._entities.promoted.add(chain)
        for claim in self._waiting.pop(chain, ()):
            self.add(claim)

    def rename(self, alias: Alias) -> None:
        """Take note of a new alias."""
        self._entities.know(alias.name, "thing")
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
                    if name in self._entities.mentions or name in self._names:
                        keys.update(dict.fromkeys(self._names.meanings(name)))
        named = dict.fromkeys(map(self._names.canonical, keys))
        return [entity_id(key) for key in named if key != USER and self._entities.exists(key)]

    def around(self, entity_ids: Iterable[str], limit: int) -> list[Relation]:
        """Return the current relations within two hops, nearest and strongest first."""
        entities = self._entities
        starts = {entities.keys[id] for id in entity_ids if id in entities.keys}
        hops = {run: 1 for key in starts for run in self._latest(key)}
        if len(hops) < limit:
            for key in {end for run in hops for end in entities.ends(run)} - starts - {USER}:
                if len(further := list(islice(entities.links(key), FAN + 1))) <= FAN:
                    hops = dict.fromkeys(further, 2) | hops
        return ranked(((hop, self._relation(run)) for run, hop in hops.items()), limit)

    def changes(self, since: int) -> Changes:
        """Return what differs between version `since` and this one."""
        ledger, entities = self._ledger, self._entities
        touched = (claim for note in self._journal[since:] for claim in self._touched(note))
        claims = [
            c for slot in dict.fromkeys(map(ledger.slot_of, touched)) for c in ledger.claims(slot)
        ]
        runs = filter(entities.holds, dict.fromkeys(map(ledger.run_of, claims)))
        edges = [self._edge(run) for run in runs if len(entities.ends(run)) == 2]
        named = {name.casefold() for claim in claims for name in names_in(claim)}
        keys = sorted({meaning for key in named for meaning in self._names.meanings(key)})
        kept = {key: entities.record(key) for key in keys if entities.exists(key)}
        stale = {_relation_id(claim) for claim in claims if claim.value_kind}
        return Changes(
            self.version,
            list(kept.values()),
            edges,
            [entity_id(key) for key in keys if key not in kept],
            sorted(stale - {edge.relation.id for edge in edges}),
        )

    def _touched(self, note: Claim | Alias) -> list[Claim]:
        """Return claims in whose slots a note may have changed something."""
        if isinstance(note, Claim):
            return [note]
        # The alias's unpromoted claims may now end, or cease to end, those of any of its names.
        names = (
            *self._names.meanings(note.alias.casefold()),
            *self._names.meanings(note.name.casefold()),
        )
        keys = sorted({key for name in names for key in self._names.group(name)})
        return [claim for key in keys for claim in self._entities.mentions.get(key, ())]

    def _latest(self, key: str) -> list[Run]:
        """Return an entity's `FAN` last stated relations. Ids break ties, as they do in a copy."""
        runs: list[Run] = []
        for _, tied in groupby(self._entities.links(key), self._stated_at):
            runs += sorted(tied, key=lambda run: _relation_id(next(self._entities.stated(run))))
            if len(runs) >= FAN:
                break
        return runs[:FAN]

    def _stated_at(self, run: Run) -> float:
        return max(claim.at for claim in self._entities.stated(run))

    def _relation(self, run: Run) -> Relation:
        fact, stated = run.fact, list(self._entities.stated(run))
        subject, object = map(self._entities.name, self._entities.ends(run))
        id, sources = _relation_id(stated[0]), sources_of(stated)
        return Relation(
            id, subject, fact.predicate, object, fact.text, sources, len(sources), fact.since
        )

    def _edge(self, run: Run) -> Edge:
        subject, object = map(entity_id, self._entities.ends(run))
        return Edge(self._relation(run), subject, object, self._stated_at(run))


def _relation_id(claim: Claim) -> str:
    return stable_id("relation", claim.subject.casefold(), claim.slot, claim.predicate, claim.key)
