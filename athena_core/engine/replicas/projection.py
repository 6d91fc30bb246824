"""Keeps Neo4j equal to the graph in SQL, and reads from it whenever it is."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from athena_core.circuit_breaker import CircuitBreaker
from athena_core.engine.session import UserSession
from athena_core.records import Graph, Relation
from athena_core.storage import jobs, owners
from athena_core.storage.jobs import Job
from athena_core.storage.owners import Who
from athena_core.storage.servers.neo4j import Held, Neo4j

if TYPE_CHECKING:
    from athena_core.engine.engine import Engine

T = TypeVar("T")


class Projection:
    """Reads give None when Neo4j is down or behind."""

    def __init__(self, server: Neo4j, engine: "Engine") -> None:
        self._server, self._engine = server, engine
        self._breaker = CircuitBreaker("Neo4j")

    def snapshot(self, session: UserSession) -> Graph | None:
        return self._read(session, self._server.snapshot)

    def around(self, session: UserSession, starts: list[str], limit: int) -> list[Relation] | None:
        return self._read(
            session, lambda who, stamp: self._server.around(who, stamp, starts, limit)
        )

    def ask_for_survey(self) -> None:
        """Queue the job of no user anew, as a process that exited may have left it claimed."""
        with self._engine.database.transaction() as sql:
            sql.run("DELETE FROM athena_jobs WHERE kind = 'graph' AND owner = 0 AND subject = ''")
            jobs.enqueue(sql, "graph", 0)

    def do(self, job: Job) -> None:
        """Bring a user up to date or, for a job of no user, find those who need it."""
        if not job.owner:
            self._survey()
        elif who := owners.named(self._engine.database, job.owner):
            self.refresh(who)
        self._breaker.reset()

    def refresh(self, who: Who) -> None:
        """Make Neo4j show the user as they are now, which may be not at all.

        The store is read after a turn is taken, and any other write voids that turn. So what was
        read before a forget or an erase is never written after it.
        """
        while owners.find(self._engine.database, *who).notes:
            if self._follow(who, self._server.open(who)):
                return
        self._server.delete(who)

    def _follow(self, who: Who, held: Held) -> bool:
        with self._engine.reading(who) as session:
            owner = session.owner
            if not owner.notes:
                return False
            graph = session.knowledge.graph
            source, stamp = (
                _source(owner.id, owner.epoch, owner.notes),
                _stamp(session, graph.version),
            )
            if (held.source, held.stamp) == (source, stamp):
                return True
            is_earlier = held.version <= graph.version and held.stamp == _stamp(
                session, held.version
            )
            changes = graph.changes(held.version if is_earlier else 0)
        after = Held(held.turn, source, stamp, changes.version)
        return self._server.write(who, after, changes, whole=not is_earlier)

    def _survey(self) -> None:
        """Find what differs, as when Neo4j is new or either side was restored from a backup."""
        held, database = self._server.survey(), self._engine.database
        rows = database.run(
            "SELECT tenant, name, id, epoch, notes FROM athena_owners WHERE notes > 0"
        )
        behind = [row[2] for row in rows if held.pop(row[:2], None) != _source(*row[2:])]
        with database.transaction() as sql:
            for id in sorted(behind):
                jobs.enqueue(sql, "graph", id)
        for who in held:
            self.refresh(who)

    def _read(self, session: UserSession, ask: Callable[[Who, str], T | None]) -> T | None:
        owner, version = session.owner, session.knowledge.graph.version

        def read() -> T | None:
            if (found := ask((owner.tenant, owner.name), _stamp(session, version))) is None:
                session.enqueue("graph")
                self._engine.workers["graph"].wake()
            return found

        return self._breaker.attempt(read) if version else None


def _source(id: int, epoch: int, notes: int) -> str:
    return f"{id}:{epoch}:{notes}"


def _stamp(session: UserSession, version: int) -> str:
    mark = session.knowledge.graph.mark(version)
    return f"{session.owner.id}:{session.owner.epoch}:{version}:{mark}"
