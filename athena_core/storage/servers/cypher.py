"""Everything that is said to Neo4j. `$scope` stands for one user of one tenant of one store.

Only nodes labelled `AthenaEntity` or `AthenaGraph` are ever matched. The latter is one a user, and
says which state of the store the entities show.
"""

from typing import get_args

from athena_core.records import EntityKind
from athena_core.storage.graph_changes import FAN, USER_ID

LABELS = {kind: kind.title() for kind in get_args(EntityKind)}

SCHEMA = {
    "athena_graph": "CONSTRAINT {} FOR (g:AthenaGraph) REQUIRE g.scope IS UNIQUE",
    "athena_entity": "CONSTRAINT {} FOR (e:AthenaEntity) REQUIRE (e.scope, e.id) IS UNIQUE",
    "athena_entity_scope": "INDEX {} FOR (e:AthenaEntity) ON e.scope",
    "athena_relation": "INDEX {} FOR ()-[r:ATHENA_RELATION]-() ON (r.scope, r.id)",
}
INDEXES = "SHOW INDEXES YIELD name"
CONSTRAINED = "SHOW CONSTRAINTS YIELD labelsOrTypes RETURN labelsOrTypes[0]"

SURVEY = "MATCH (g:AthenaGraph) WHERE g.scope STARTS WITH $store RETURN g.scope, g.source"

OPEN = """
MERGE (g:AthenaGraph {scope: $scope})
ON CREATE SET g.tenant = $tenant, g.user = $user, g.turn = randomUUID()
RETURN g.turn, g.source, g.stamp
"""

# The first SET takes the node's lock, so `turn` is read as the last writer left it.
WRITE = f"""
MATCH (g:AthenaGraph {{scope: $scope}}) SET g.locked = true REMOVE g.locked
WITH g WHERE g.turn = $turn
SET g.turn = randomUUID(), g.source = $source, g.stamp = $stamp
WITH g
CALL () {{
    UNWIND CASE WHEN $whole THEN [$scope] ELSE [] END AS scope
    MATCH (e:AthenaEntity {{scope: scope}})
    CALL (e) {{ MATCH (e)-[r:ATHENA_RELATION]->() DELETE r }}
    WITH e WHERE $kept[e.id] IS NULL DETACH DELETE e
}}
CALL () {{
    UNWIND $stale_relations AS id
    MATCH ()-[r:ATHENA_RELATION {{scope: $scope, id: id}}]->() DELETE r
}}
CALL () {{
    UNWIND $stale_entities AS id MATCH (e:AthenaEntity {{scope: $scope, id: id}}) DETACH DELETE e
}}
CALL () {{
    UNWIND $entities AS entity
    MERGE (e:AthenaEntity {{scope: $scope, id: entity.properties.id}})
    SET e += entity.properties, e.tenant = $tenant, e.user = $user
    REMOVE e:{":".join(LABELS.values())}
    SET e:$(entity.labels)
}}
CALL () {{
    UNWIND $edges AS edge
    MATCH (subject:AthenaEntity {{scope: $scope, id: edge.subject}})
    MATCH (object:AthenaEntity {{scope: $scope, id: edge.object}})
    CREATE (subject)-[r:ATHENA_RELATION]->(object) SET r = edge.properties, r.scope = $scope
}}
RETURN true
"""

# Deleting the first node waits for a write that is under way, and voids those to come.
DELETE = """
CALL () { MATCH (g:AthenaGraph {scope: $scope}) DETACH DELETE g }
CALL () { MATCH (e:AthenaEntity {scope: $scope}) DETACH DELETE e }
"""

_RELATION = "[r.id, startNode(r).name, r.predicate, endNode(r).name, r.text, r.sources, r.since]"


def _if_current(reading: str) -> str:
    """Give no row unless the stamp fits, both before and after: a read may see a write land."""
    return f"""
MATCH (:AthenaGraph {{scope: $scope, stamp: $stamp}})
CALL () {{ {reading} }}
CALL (found) {{ MATCH (:AthenaGraph {{scope: $scope, stamp: $stamp}}) RETURN true AS current }}
RETURN found
"""


SNAPSHOT = _if_current(f"""
RETURN [
    COLLECT {{ MATCH (e:AthenaEntity {{scope: $scope}}) RETURN [e.id, e.name, e.kind, e.aliases] }},
    COLLECT {{
        MATCH (:AthenaEntity {{scope: $scope}})-[r:ATHENA_RELATION]->()
        RETURN {_RELATION} ORDER BY r.since_at, r.id
    }}
] AS found
""")

# The walk that `LongTermGraph.around` describes.
AROUND = _if_current(f"""
UNWIND $starts AS id
MATCH (start:AthenaEntity {{scope: $scope, id: id}})
CALL (start) {{
    MATCH (start)-[near:ATHENA_RELATION]-(next)
    RETURN near, next ORDER BY near.position DESC, near.id LIMIT {FAN}
}}
CALL (near, next) {{
    RETURN near AS r, 1 AS hop
    UNION ALL
    WITH next WHERE next.id <> '{USER_ID}' AND COUNT {{ (next)-[:ATHENA_RELATION]-() }} <= {FAN}
    MATCH (next)-[r:ATHENA_RELATION]-() RETURN r, 2 AS hop
}}
WITH r, min(hop) AS hops ORDER BY hops, r.weight DESC, r.since_at DESC, r.id LIMIT $limit
RETURN collect({_RELATION}) AS found
""")
