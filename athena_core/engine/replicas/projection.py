"""Keeps Neo4j equal to the graph in SQL, and reads from it whenever it is."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

from athena_core.circuit_breaker import CircuitBreaker
from athena_core.engine.session import UserSession
from athena_core.engine.worker import Workers
from athena_core.ids import fingerprint
from athena_core.knowledge.graph import difference
from athena_core.knowledge.user_knowledge import Knowledge
from athena_core.records import Graph, Relation
from athena_core.storage import jobs, owners
from athena_core.storage.database import Database
from athena_core.storage.jobs import Job
from athena_core.storage.owners import Owner, Who
from athena_core.storage.servers.neo4j import Held, Neo4j

T = TypeVar("T")


class Projection:
    """Reads give None when Neo4j is down or behind."""

    def __init__(
        self,
        server: Neo4j,
        database: Database,
        workers: Workers,
        reading: Callable[[Who], AbstractContextManager[UserSession]],
    ) -> None:
        self._server, self._database = server, database
        self._workers, self._reading = workers, reading
        self._breaker = CircuitBreaker("Neo4j")

    def snapshot(self, owner: Owner, knowledge: Knowledge) -> Graph | None:
        return self._read(owner, knowledge, self._server.snapshot)

    def around(
        self, owner: Owner, knowledge: Knowledge, starts: list[str], limit: int
    ) -> list[Relation] | None:
        return self._read(
            owner, knowledge, lambda who, stamp: self._server.around(who, stamp, starts, limit)
        )

    def ask_for_survey(self) -> None:
        """Queue the job of no user anew, as a process that exited may have left it claimed."""
        with self._database.transaction() as sql:
            jobs.cancel(sql, "graph", 0)
            jobs.enqueue(sql, "graph", 0)

    def do(self, job: Job) -> None:
        """Bring a user up to date or, for a job of no user, find those who need it."""
        if not job.owner:
            self._survey()
        elif who := owners.with_id(self._database, job.owner):
            self.refresh(who)
        self._breaker.reset()

    def refresh(self, who: Who) -> None:
        """Make Neo4j show the user as they are now, which may be not at all.

        The store is read after a turn is taken, and any other write voids that turn. So what was
        read before a forget or an erase is never written after it.
        """
        while owners.find(self._database, who).notes:
            if self._follow(who, self._server.open(who)):
                return
        self._server.delete(who)

    def _follow(self, who: Who, held: Held) -> bool:
        with self._reading(who) as (tables, indexes, _):
            if not tables.owner.notes:
                return False
            knowledge = indexes.knowledge
            source, stamp = _source(tables.owner), _stamp(tables.owner, knowledge)
            if (held.source, held.stamp) == (source, stamp):
                return True
            earlier, whole = knowledge.published, knowledge.fold.graph.whole()
            knowledge.published = stamp, whole
        after = Held(held.turn, source, stamp)
        if earlier and earlier[0] == held.stamp:
            return self._server.write(who, after, difference(earlier[1], whole), whole=False)
        return self._server.write(who, after, whole, whole=True)

    def _survey(self) -> None:
        """Find what differs, as when Neo4j is new or either side was restored from a backup."""
        held = self._server.survey()
        learned = owners.with_notes(self._database)
        behind = [owner.id for owner in learned if held.pop(owner.who, None) != _source(owner)]
        with self._database.transaction() as sql:
            for id in sorted(behind):
                jobs.enqueue(sql, "graph", id)
        for who in held:
            self.refresh(who)

    def _read(
        self, owner: Owner, knowledge: Knowledge, ask: Callable[[Who, str], T | None]
    ) -> T | None:
        def read() -> T | None:
            if (found := ask(owner.who, _stamp(owner, knowledge))) is None:
                jobs.enqueue(self._database, "graph", owner.id)
                self._workers.wake(["graph"])
            return found

        return self._breaker.attempt(read) if knowledge.last else None


def _source(owner: Owner) -> str:
    return f"{owner.id}:{owner.epoch}:{owner.edits}:{owner.notes}"


def _stamp(owner: Owner, knowledge: Knowledge) -> str:
    """The last note tells apart two histories with the same counters, as after a restore."""
    return f"{_source(owner)}:{fingerprint(repr(knowledge.last))}"
