"""The long-term graph."""

from collections.abc import Iterable

from athena_core.records import Graph, Records, Relation


class LongTermGraph:
    """Entities and relations from promoted chains and from `remember`."""

    version = 0

    def snapshot(self) -> Graph:
        """Return the graph as it holds now."""
        return Graph(Records(), Records())

    def named_in(self, text: str) -> list[str]:
        """Return the ids of the entities that the text names."""
        return []

    def around(self, entity_ids: Iterable[str], limit: int) -> list[Relation]:
        """Return the current relations within two hops."""
        return []
