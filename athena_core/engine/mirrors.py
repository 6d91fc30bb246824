"""Reads that a shared server may answer. Without one, the store answers them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from athena_core.engine.visit import Visit
from athena_core.records import Fact, Graph, Message, Relation
from athena_core.storage.database import Sql
from athena_core.storage.owners import Owner

if TYPE_CHECKING:
    from athena_core.engine.engine import Engine


class Mirrors:
    """The graph server and the cache, either of which may be absent, down or behind."""

    def __init__(self, graph: Any, cache: Any) -> None:
        pass

    def start(self, engine: "Engine") -> None:
        """Called once, when the store is open."""

    def learned(self, visit: Visit) -> None:
        """Called inside each transaction that changed the user's notes or epoch."""

    def graph(self, visit: Visit) -> Graph:
        return visit.knowledge.graph.snapshot()

    def around(self, visit: Visit, entities: list[str], limit: int) -> list[Relation]:
        return visit.knowledge.graph.around(entities, limit)

    def profile(self, visit: Visit) -> list[Fact]:
        return visit.knowledge.profile()

    def window(
        self, visit: Visit, conversation: str, budget: int, read: Callable[[], list[Message]]
    ) -> list[Message]:
        return read()

    def purging(self, sql: Sql, owner: Owner) -> None:
        """Called inside the transaction that erases a user, after their rows are deleted."""

    def purged(self, engine: "Engine", owner: Owner) -> None:
        """Called after an erase or a forget has committed and the store is scrubbed."""

    def close(self) -> None:
        pass
