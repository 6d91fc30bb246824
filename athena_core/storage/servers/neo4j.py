"""A copy of users' long-term graphs in Neo4j, which answers only for the state that it shows."""

from dataclasses import asdict
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from athena_core.errors import UnavailableError
from athena_core.records import Entity, Graph, Records, Relation
from athena_core.storage.graph_changes import Changes, Edge
from athena_core.storage.owners import Who
from athena_core.storage.servers import cypher
from athena_core.storage.servers.bolt import Bolt

# Seconds that a server may take.
TO_WALK = 1
TO_ANSWER = 10
TO_WRITE = 120


class Held(NamedTuple):
    """What Neo4j holds of a user."""

    turn: str
    """Changes with each write. A write must name the turn that it follows."""
    source: str | None
    """Stands for the notes that were read."""
    stamp: str | None
    """Stands for the graph that they made."""


class Neo4j:
    """One store's graphs, beside other stores' and the database's own nodes."""

    def __init__(self, bolt: Bolt, store: str) -> None:
        self._bolt, self._store = bolt, f"{store}/"
        self._labels: dict[str, str] | None = None

    def snapshot(self, who: Who, stamp: str) -> Graph | None:
        """Return a user's graph, if Neo4j holds it at this stamp."""
        if not (rows := self._run(cypher.SNAPSHOT, TO_ANSWER, who, stamp=stamp)):
            return None
        [[(nodes, relations)]] = rows
        entities = (Entity(id, name, kind, tuple(aliases)) for id, name, kind, aliases in nodes)
        return Graph(
            Records(sorted(entities, key=lambda entity: entity.name.casefold())),
            Records(map(_relation, relations)),
        )

    def around(self, who: Who, stamp: str, starts: list[str], limit: int) -> list[Relation] | None:
        """Return the relations within two hops, if Neo4j holds the graph at this stamp."""
        rows = self._run(cypher.AROUND, TO_WALK, who, stamp=stamp, starts=starts, limit=limit)
        return list(map(_relation, rows[0][0])) if rows else None

    def survey(self) -> dict[Who, str | None]:
        """Return the source of each graph that is held."""
        self._prepare()
        rows = self._bolt.run(cypher.SURVEY, TO_WRITE, store=self._store)
        return {Who(*map(unquote, scope.split("/")[1:])): source for scope, source in rows}

    def open(self, who: Who) -> Held:
        """Return what is held of a user, making room for them if that is nothing."""
        self._prepare()
        held = Held(*self._run(cypher.OPEN, TO_ANSWER, who)[0])
        if held.stamp is None:  # The whole database may be new.
            self._prepare(again=True)
        return held

    def write(self, who: Who, held: Held, changes: Changes, *, whole: bool) -> bool:
        """Apply changes, or the whole graph, and say so, unless another write took the turn."""
        labels = self._prepare()
        edges = [edge.relation.id for edge in changes.edges]
        try:
            rows = self._run(
                cypher.WRITE,
                TO_ANSWER + (len(changes.entities) + len(edges)) / 100,
                who,
                **held._asdict(),
                whole=whole,
                kept={entity.id: True for entity in changes.entities if whole},
                stale_relations=[] if whole else changes.deleted_relations + edges,
                stale_entities=[] if whole else changes.deleted_entities,
                entities=[_node(entity, labels) for entity in changes.entities],
                edges=[_edge(edge) for edge in changes.edges],
            )
        except UnavailableError:
            self._labels = None  # A constraint may have been added.
            raise
        return bool(rows)

    def delete(self, who: Who) -> None:
        """Delete all that is held of a user."""
        self._run(cypher.DELETE, TO_ANSWER, who)

    def _run(self, query: str, seconds: float, who: Who, **values: Any) -> list[list[Any]]:
        scope = self._store + "/".join(quote(name, safe="") for name in who if name)
        return self._bolt.run(
            query, seconds, scope=scope, tenant=who.tenant, user=who.name, **values
        )

    def _prepare(self, *, again: bool = False) -> dict[str, str]:
        """Create the indexes, and return the label for each kind of entity."""
        if self._labels is not None and not again:
            return self._labels
        present = {name for [name] in self._bolt.run(cypher.INDEXES, TO_ANSWER)}
        for name, definition in cypher.SCHEMA.items():
            if name not in present:
                self._bolt.run("CREATE " + definition.format(f"{name} IF NOT EXISTS"), TO_WRITE)
        # Under a constraint such as a unique name, our nodes and the database's own would collide.
        taken = {label for [label] in self._bolt.run(cypher.CONSTRAINED, TO_ANSWER)}
        self._labels = labels = {k: v for k, v in cypher.LABELS.items() if v not in taken}
        return labels


def _node(entity: Entity, labels: dict[str, str]) -> dict[str, Any]:
    label = labels.get(entity.kind)
    return {"properties": asdict(entity), "labels": [label] if label else []}


def _edge(edge: Edge) -> dict[str, Any]:
    relation = edge.relation
    properties = {
        "id": relation.id,
        "predicate": relation.predicate,
        "text": relation.text,
        "sources": relation.sources,
        "weight": relation.weight,
        "since": relation.since.isoformat(),
        "since_at": relation.since.timestamp(),
        "position": edge.position,
    }
    return {"subject": edge.subject_id, "object": edge.object_id, "properties": properties}


def _relation(row: list[Any]) -> Relation:
    id, subject, predicate, object, text, sources, since = row
    time = datetime.fromisoformat(since)
    return Relation(id, subject, predicate, object, text, tuple(sources), len(sources), time)
