"""What the in-memory graph and its copy in Neo4j have in common."""

from dataclasses import dataclass

from athena_core.ids import stable_id
from athena_core.notes import USER
from athena_core.records import Entity, Relation

FAN = 32
"""A walk follows this many relations of an entity, and does not pass through one that has more."""


def entity_id(key: str) -> str:
    """Return the id of the entity with this case-folded name."""
    return stable_id("entity", key)


USER_ID = entity_id(USER)


@dataclass(frozen=True, slots=True)
class Edge:
    """A relation, the ids of its ends, and its place in time among the others."""

    relation: Relation
    subject_id: str
    object_id: str
    position: int


@dataclass(frozen=True, slots=True)
class Changes:
    """What brings a copy of the graph up to date."""

    entities: list[Entity]
    edges: list[Edge]
    deleted_entities: list[str]
    deleted_relations: list[str]
