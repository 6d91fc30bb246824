"""Routes reads to Neo4j and Redis where they are up to date, and keeps them so.

The store records which of them it has. So a process that was not given one still queues its work,
and does not call an erasure finished.
"""

import secrets
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

from athena_core.engine.session import UserSession
from athena_core.engine.worker import Workers
from athena_core.errors import StoreError, UnavailableError
from athena_core.knowledge.user_knowledge import Knowledge
from athena_core.records import Graph, Relation
from athena_core.storage import jobs, purges, scrubbing
from athena_core.storage.conversations import WindowSource
from athena_core.storage.database import Database, Sql
from athena_core.storage.jobs import Job
from athena_core.storage.meta import delete_meta, get_meta, settle_meta
from athena_core.storage.owners import Owner, Who
from athena_core.storage.user_tables import UserTables

if TYPE_CHECKING:
    from athena_core.engine.replicas.projection import Projection
    from athena_core.engine.replicas.window_cache import WindowCache

_SERVERS = {"graph": "Neo4j", "cache": "Redis"}  # By the name of the argument, and of its jobs.
_LOOK_EVERY = 60  # Seconds.


class Replicas:
    """Whatever a replica cannot serve is read from the store."""

    _database: Database
    _workers: Workers

    def __init__(self, graph: Any = None, cache: Any = None) -> None:
        self._given = {"graph": graph, "cache": cache}
        self._projection: Projection | None = None
        self._cache: WindowCache | None = None
        self._purgers: dict[str, Callable[[Who], None]] = {}
        self._closers: list[Callable[[], None]] = []
        self._looked_at = 0.0

    def start(
        self,
        database: Database,
        workers: Workers,
        reading: Callable[[Who], AbstractContextManager[UserSession]],
    ) -> None:
        """Connect, and take up the replicas' jobs."""
        self._database, self._workers, self._reading = database, workers, reading
        for kind, start in (("cache", self._start_cache), ("graph", self._start_graph)):
            if (given := self._given.pop(kind)) is False:
                delete_meta(database, kind)
                purges.complete(database, kind, purges.outstanding(database, kind))
                jobs.cancel(database, kind)
            elif given is not None:
                start(given)
                settle_meta(database, kind, b"mirrored")
        for kind in self._purgers:
            workers.start(kind, self._do)

    def graph(self, owner: Owner, knowledge: Knowledge) -> Graph:
        served = self._projection.snapshot(owner, knowledge) if self._projection else None
        return served or knowledge.fold.graph.snapshot()

    def around(
        self, owner: Owner, knowledge: Knowledge, entities: list[str], limit: int
    ) -> list[Relation]:
        projection = self._projection
        served = projection.around(owner, knowledge, entities, limit) if projection else None
        return knowledge.fold.graph.around(entities, limit) if served is None else served

    def window_source(
        self, tables: UserTables, conversation: str
    ) -> AbstractContextManager[WindowSource]:
        if self._cache and tables.owner.id:
            return self._cache.window_source(tables, conversation)
        tail = tables.log.backwards(conversation, tables.owner.messages)
        return nullcontext((tables.conversations.window_base(conversation), tail))

    def before_commit(self, tables: UserTables, before: Owner) -> None:
        """Queue the graph's work in the transaction that calls for it."""
        owner = tables.owner
        if (owner.notes, owner.edits) != (before.notes, before.edits):
            jobs.enqueue_if_recorded(tables.sql.last, "graph", owner.id)
            tables.enqueued.add("graph")

    def after_commit(self, tables: UserTables, before: Owner, now: datetime) -> None:
        """Carry the cache over a commit, and now and then take up what other processes left."""
        if self._cache and tables.owner.id:
            self._cache.advance(tables, before)
        if self._purgers and abs(now.timestamp() - self._looked_at) > _LOOK_EVERY:
            self._looked_at = now.timestamp()
            with suppress(StoreError):  # The commit stands, whatever becomes of this.
                for kind in self._purgers.keys() & self._workers.by_kind.keys():
                    self._workers.by_kind[kind].resume()

    def record_purge(self, sql: Sql, who: Who) -> None:
        """Record, in the transaction that deletes something, that the replicas must follow."""
        for kind in _SERVERS:
            if get_meta(self._database, kind) is not None:
                purges.record(sql, kind, who)

    def purge(self, who: Who) -> None:
        """Have the replicas follow now, or say that they have not."""
        failures = []
        for kind, name in _SERVERS.items():
            if not (pending := purges.outstanding(self._database, kind, who)):
                continue
            if kind not in self._purgers:
                failures.append(
                    f"This store also uses {name}: open it with {kind}=..., "
                    f"or with {kind}=False if that server is gone for good."
                )
                continue
            try:
                self._purgers[kind](who)
                purges.complete(self._database, kind, pending)
            except UnavailableError as error:
                failures.append(f"{error} It will be cleared when it is back.")
                self._workers.wake([kind])
        if failures:
            raise UnavailableError(
                "The deletion is unfinished: it is done in the store and will never be served, "
                f"but a server may still hold a copy. {' '.join(failures)}"
            )

    def close(self) -> None:
        while self._closers:
            self._closers.pop()()

    def _do(self, job: Job) -> None:
        if job.subject:
            if who := purges.user_in(self._database, job.subject):
                self._purgers[job.kind](who)
            purges.complete(self._database, job.kind, [job.subject])
            self._workers.wake([scrubbing.KIND])
        elif self._projection:
            self._projection.do(job)

    def _start_cache(self, given: object) -> None:
        from athena_core.engine.replicas.window_cache import WindowCache
        from athena_core.storage.servers.redis import Redis

        server = Redis(given)
        self._closers.append(server.close)
        server.check()
        self._cache = WindowCache(server)
        self._purgers["cache"] = self._cache.purge

    def _start_graph(self, given: object) -> None:
        from athena_core.engine.replicas.projection import Projection
        from athena_core.storage.servers.bolt import Bolt
        from athena_core.storage.servers.neo4j import Neo4j

        bolt = Bolt(given)
        self._closers.append(bolt.close)
        bolt.check()
        store = settle_meta(self._database, "identity", secrets.token_hex(8).encode())
        self._projection = Projection(
            Neo4j(bolt, store.decode()), self._database, self._workers, self._reading
        )
        self._projection.ask_for_survey()
        self._purgers["graph"] = self._projection.refresh
