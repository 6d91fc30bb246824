"""The graph server and the cache: copies of the store, either of which may be absent or down.

The store records which of them it has. So a process that was not given one still queues its work,
and does not call an erasure finished.
"""

import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from athena_core.engine.session import UserSession
from athena_core.engine.worker import Worker
from athena_core.errors import StoreError, UnavailableError
from athena_core.operations import window
from athena_core.records import Fact, Graph, Message, Relation
from athena_core.storage import purges
from athena_core.storage.database import Sql
from athena_core.storage.jobs import Job
from athena_core.storage.owners import Owner
from athena_core.storage.schema import get_meta, settle_meta

if TYPE_CHECKING:
    from athena_core.engine.engine import Engine
    from athena_core.engine.replicas.core_cache import Cache
    from athena_core.engine.replicas.projection import Projection
    from athena_core.storage.owners import Who

_SERVERS = {"graph": "Neo4j", "cache": "Redis"}  # By the name of the argument, and of its jobs.
_LOOK_EVERY = 60  # Seconds.


class Replicas:
    """Serves reads from the replicas where it can, and from the store where it cannot."""

    def __init__(self, graph: Any, cache: Any) -> None:
        self._given = {"graph": graph, "cache": cache}
        self._projection: Projection | None = None
        self._cache: Cache | None = None
        self._purgers: dict[str, Callable[[Who], None]] = {}
        self._closers: list[Callable[[], None]] = []
        self._workers: dict[str, Worker] = {}
        self._looked_at = 0.0

    def start(self, engine: "Engine") -> None:
        """Connect, and take up the replicas' work."""
        for kind, start in (("cache", self._start_cache), ("graph", self._start_graph)):
            if (given := self._given.pop(kind)) is False:
                engine.database.run("DELETE FROM athena_meta WHERE name = ?", kind)
                engine.database.run("DELETE FROM athena_jobs WHERE kind = ?", kind)
            elif given is not None:
                start(engine, given)
                settle_meta(engine.database, kind, b"mirrored")
        for kind in self._purgers:
            engine.employ(kind, partial(self._do, engine))
            self._workers[kind] = engine.workers[kind]

    def graph(self, session: UserSession) -> Graph:
        served = self._projection.snapshot(session) if self._projection else None
        return served or session.knowledge.graph.snapshot()

    def around(self, session: UserSession, entities: list[str], limit: int) -> list[Relation]:
        served = self._projection.around(session, entities, limit) if self._projection else None
        return session.knowledge.graph.around(entities, limit) if served is None else served

    def profile(self, session: UserSession) -> list[Fact]:
        if self._cache and session.owner.id:
            return self._cache.profile(session)
        return session.knowledge.profile()

    def window(self, session: UserSession, conversation: str, budget: int) -> list[Message]:
        read = self._cache.window if self._cache and session.owner.id else window.read
        return read(session, conversation, budget)

    def changing(self, session: UserSession, before: Owner) -> None:
        """Queue the graph's work in the transaction that calls for it."""
        learned = (session.owner.notes, session.owner.epoch) != (before.notes, before.epoch)
        if learned and self._has(session.sql, "graph"):
            session.enqueue("graph")

    def changed(self, session: UserSession, before: Owner) -> None:
        """Carry the cache over a commit, and now and then take up what other processes left."""
        if self._cache and session.owner.id:
            self._cache.advance(session, before)
        if self._workers and abs(session.now.timestamp() - self._looked_at) > _LOOK_EVERY:
            self._looked_at = session.now.timestamp()
            with suppress(StoreError):  # The commit stands, whatever becomes of this.
                for worker in self._workers.values():
                    worker.resume()

    def purging(self, sql: Sql, owner: Owner) -> None:
        """Record, in the transaction that deletes something, that the replicas must follow."""
        for kind in _SERVERS:
            if self._has(sql, kind):
                purges.record(sql, kind, (owner.tenant, owner.name))

    def purged(self, engine: "Engine", owner: Owner) -> None:
        """Have the replicas follow now, or say that they have not."""
        who, failures = (owner.tenant, owner.name), []
        for kind, name in _SERVERS.items():
            if not (pending := purges.pending(engine.database, kind, who)):
                continue
            if kind not in self._purgers:
                failures.append(
                    f"This store also uses {name}: open it with {kind}=..., "
                    f"or with {kind}=False if that server is gone for good."
                )
                continue
            try:
                self._purgers[kind](who)
                purges.finish(engine.database, kind, pending)
            except UnavailableError as error:
                failures.append(f"{error} It will be cleared when it is back.")
                self._workers[kind].wake()
        if failures:
            raise UnavailableError(
                "The deletion is unfinished: it is done in the store and will never be served, "
                f"but a server may still hold a copy. {' '.join(failures)}"
            )

    def close(self) -> None:
        while self._closers:
            self._closers.pop()()

    def _has(self, sql: Sql, kind: str) -> bool:
        return kind in self._purgers or get_meta(sql, kind) is not None

    def _do(self, engine: "Engine", job: Job) -> None:
        if job.subject:
            self._purgers[job.kind](purges.user_in(job.subject))
            purges.finish(engine.database, job.kind, [job.subject])
            engine.database.scrub()  # The job held the user's name.
        elif self._projection:
            self._projection.do(job)

    def _start_cache(self, engine: "Engine", given: object) -> None:
        from athena_core.engine.replicas.core_cache import Cache
        from athena_core.storage.servers.redis import Redis

        server = Redis(given)
        self._closers.append(server.close)
        server.check()
        self._cache = Cache(server)
        self._purgers["cache"] = self._cache.purge

    def _start_graph(self, engine: "Engine", given: object) -> None:
        from athena_core.engine.replicas.projection import Projection
        from athena_core.storage.servers.bolt import Bolt
        from athena_core.storage.servers.neo4j import Neo4j

        bolt = Bolt(given)
        self._closers.append(bolt.close)
        bolt.check()
        store = settle_meta(engine.database, "identity", secrets.token_hex(8).encode())
        self._projection = Projection(Neo4j(bolt, store.decode()), engine)
        self._projection.ask_for_survey()
        self._purgers["graph"] = self._projection.refresh
