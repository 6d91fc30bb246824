"""The long-term graph: the names in the current facts of promoted chains and of `remember`.

A relation joins a fact's subject to each other name in it. The walk from some entities reaches the
`FAN` last stated relations of each (one hop), and all the relations of the entities at their other
ends (two hops), unless those are hubs. A hub is the user, or an entity with more than `FAN`
relations. Direction is ignored.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import islice
from typing import NamedTuple

from athena_core.ids import stable_id
from athena_core.knowledge.names import Names, spelled
from athena_core.knowledge.runs import Run, subject_of
from athena_core.notes import USER
from athena_core.records import Entity, EntityKind, Graph, Records, Relation
from athena_core.storage.graph_changes import FAN, Changes, Edge, entity_id

NAME_WORDS = 5
QUERY_CHARACTERS = 4000


class _Link(NamedTuple):
    run: Run
    subject: str
    object: str


class LongTermGraph:
    """Entities are known by a key: their name, case-folded."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._runs: dict[Run, None] = {}
        self._mentions: defaultdict[str, list[Run]] = defaultdict(list)
        self._spellings: dict[str, str] = {}
        self._kinds: defaultdict[str, Counter[EntityKind]] = defaultdict(Counter)
        self._keys: dict[str, str] = {}

    def add(self, run: Run) -> None:
        """Take a fact that was promoted, unless it is temporary or a denial."""
        clause, first = run.clause, run.statements[0]
        if run in self._runs or clause.temporary or first.until is not None or clause.end >= 0.5:
            return
        self._runs[run] = None
        named = {name: kind for name, kind in clause.names if kind != "role"}
        is_person = not clause.subject or any(kind == "role" for _, kind in clause.names)
        if named:
            named.setdefault(subject_of(first), "person" if is_person else "thing")
        for name, kind in named.items():
            self._kinds[self.know(name)][kind] += 1
            self._mentions[name.casefold()].append(run)

    def know(self, name: str) -> str:
        """Register a name, with capitals if it is ever written so, and return its key."""
        key = name.casefold()
        self._spellings[key] = min(self._spellings.get(key, name), name)
        self._keys[entity_id(key)] = key
        return key

    def snapshot(self) -> Graph:
        """Return the graph as it holds now."""
        whole = self.whole()
        relations = sorted((edge.relation for edge in whole.edges), key=lambda r: (r.since, r.id))
        return Graph(Records(whole.entities), Records(relations))

    def whole(self) -> Changes:
        """Return all that an empty copy lacks."""
        keys = {
            self._names.canonical(k) for k, runs in self._mentions.items() if _any_current(runs)
        }
        links = (link for run in self._runs if not run.successor for link in self._links(run))
        return Changes(list(map(self._entity, sorted(keys))), list(map(self._edge, links)), [], [])

    def named_in(self, text: str) -> list[str]:
        """Return the ids of the entities whose name or alias is in the text."""
        words = spelled(text[:QUERY_CHARACTERS].casefold()).split() if self._mentions else []
        keys: dict[str, None] = {}
        for start in range(len(words)):
            phrase = ""
            for word in words[start : start + NAME_WORDS]:
                phrase = f"{phrase} {word}" if phrase else word
                for name in (phrase, phrase.removesuffix("'s")):
                    if name in self._mentions or name in self._names:
                        keys.update(dict.fromkeys(self._names.meanings(name)))
        named = dict.fromkeys(map(self._names.canonical, keys))
        return [entity_id(key) for key in named if key != USER and any(self._around(key))]

    def around(self, entity_ids: Iterable[str], limit: int) -> list[Relation]:
        """Return the current relations within two hops, nearest, strongest and newest first."""
        starts = {self._keys[id] for id in entity_ids if id in self._keys}
        hops = {link: 1 for key in starts for link in islice(self._around(key), FAN)}
        if len(hops) < limit:
            for key in {end for link in hops for end in link[1:]} - starts - {USER}:
                if len(further := list(islice(self._around(key), FAN + 1))) <= FAN:
                    hops = dict.fromkeys(further, 2) | hops
        reached = [(hop, self._edge(link).relation) for link, hop in hops.items()]
        reached.sort(key=lambda r: (r[0], -r[1].weight, -r[1].since.timestamp(), r[1].id))
        return [relation for _, relation in reached[:limit]]

    def _around(self, key: str) -> Iterator[_Link]:
        """Yield an entity's current relations, the newest first."""
        mentions = [reversed(self._mentions.get(name, ())) for name in self._names.group(key)]
        seen: set[Run] = set()
        for run in merge(*mentions, key=lambda run: run.position, reverse=True):
            if run not in seen and not run.successor:
                yield from (link for link in self._links(run) if key in link[1:])
            seen.add(run)

    def _links(self, run: Run) -> list[_Link]:
        canonical = self._names.canonical
        subject = canonical(subject_of(run.statements[0]).casefold())
        names = [(name.casefold(), kind) for name, kind in run.clause.names]
        objects = dict.fromkeys(canonical(key) for key, kind in names if kind != "role")
        return [_Link(run, subject, key) for key in objects if key != subject]

    def _entity(self, key: str) -> Entity:
        kinds = sum((self._kinds[name] for name in self._names.group(key)), Counter[EntityKind]())
        kind = max(sorted(kinds), key=lambda kind: (kind != "thing", kinds[kind]))
        return Entity(entity_id(key), self._spellings[key], kind, self._names.aliases(key))

    def _edge(self, link: _Link) -> Edge:
        fact, (subject, object) = link.run.fact(), map(self._spellings.__getitem__, link[1:])
        id, weight = stable_id("relation", fact.id, link.object), len(fact.sources)
        relation = Relation(
            id, subject, fact.predicate, object, fact.text, fact.sources, weight, fact.since
        )
        return Edge(relation, entity_id(link.subject), entity_id(link.object), link.run.position)


def difference(before: Changes, after: Changes) -> Changes:
    """Return what turns a copy of one whole graph into the other."""
    entities, edges = set(before.entities), set(before.edges)
    return Changes(
        [entity for entity in after.entities if entity not in entities],
        [edge for edge in after.edges if edge not in edges],
        sorted({one.id for one in entities} - {one.id for one in after.entities}),
        sorted({one.relation.id for one in edges} - {one.relation.id for one in after.edges}),
    )


def _any_current(runs: list[Run]) -> bool:
    return any(not run.successor for run in runs)
