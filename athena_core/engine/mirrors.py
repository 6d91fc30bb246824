"""The graph server and the cache: copies of the store, either of which may be absent or down.

The store records which of them it has. So a process that was not given one still queues its work,
and does not call an erasure finished.
"""

import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from athena_core.engine import windows
from athena_core.engine.visit import Visit
from athena_core.engine.worker import Worker
from athena_core.errors import StoreError, UnavailableError
from athena_core.records import Fact, Graph, Message, Relation
from athena_core.storage import purges
from athena_core.storage.database import Sql
from athena_core.storage.jobs import Job
from athena_core.storage.owners import Owner
from athena_core.storage.schema import get_meta, settle_meta

if TYPE_CHECKING:
    from athena_core.engine.caching import Cache
    from athena_core.engine.engine import Engine
    from athena_core.engine.projecting import Projection
    from athena_core.storage.owners import Who

_SERVERS = {"graph": "Neo4j", "cache": "Redis"}  # By the name of the argument, and of its jobs.
_LOOK_EVERY = 60  # Seconds.


class Mirrors:
    """Serves reads from the mirrors where it can, and from the store where it cannot."""

    def __init__(self, graph: Any, cache: Any) -> None:
        self._given = {"graph": graph, "cache": cache}
        self._projection: Projection | None = None
        self._cache: Cache | None = None
        self._purgers: dict[str, Callable[[Who], None]] = {}
        self._closers: list[Callable[[], None]] = []
        self._workers: dict[str, Worker] = {}
        self._looked_at = 0.0

    def start(self, engine: "Engine") -> None:
        """Connect, and take up the mirrors' work."""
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

    def graph(self, visit: Visit) -> Graph:
        served = self._projection.snapshot(visit) if self._projection else None
        return served or visit.knowledge.graph.snapshot()

    def around(self, visit: Visit, entities: list[str], limit: int) -> list[Relation]:
        served = self._projection.around(visit, entities, limit) if self._projection else None
        return visit.knowledge.graph.around(entities, limit) if served is None else served

    def profile(self, visit: Visit) -> list[Fact]:
        if self._cache and visit.owner.id:
            return self._cache.profile(visit)
        return visit.knowledge.profile()

    def window(self, visit: Visit, conversation: str, budget: int) -> list[Message]:
        read = self._cache.window if self._cache and visit.owner.id else windows.read
        return read(visit, conversation, budget)

    def changing(self, visit: Visit, before: Owner) -> None:
        """Queue the graph's work in the transaction that calls for it."""
        learned = (visit.owner.notes, visit.owner.epoch) != (before.notes, before.epoch)
        if learned and self._has(visit.sql, "graph"):
            visit.enqueue("graph")

    def changed(self, visit: Visit, before: Owner) -> None:
        """Carry the cache over a commit, and now and then take up what other processes left."""
        if self._cache and visit.owner.id:
            self._cache.advance(visit, before)
        if self._workers and abs(visit.now.timestamp() - self._looked_at) > _LOOK_EVERY:
            self._looked_at = visit.now.timestamp()
            with suppress(StoreError):  # The commit stands, whatever becomes of this.
                for worker in self._workers.values():
                    worker.resume()

    def purging(self, sql: Sql, owner: Owner) -> None:
        """Record, in the transaction that deletes something, that the mirrors must follow."""
        for kind in _SERVERS:
            if self._has(sql, kind):
                purges.record(sql, kind, (owner.tenant, owner.name))

    def purged(self, engine: "Engine", owner: Owner) -> None:
        """Have the mirrors follow now, or say that they have not."""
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
        from athena_core.engine.caching import Cache
        from athena_core.storage.servers.redis import Redis

        server = Redis(given)
        self._closers.append(server.close)
        server.check()
        self._cache = Cache(server)
        self._purgers["cache"] = self._cache.purge

    def _start_graph(self, engine: "Engine", given: object) -> None:
        from athena_core.engine.projecting import Projection
        from athena_core.storage.servers.bolt import Bolt
        from athena_core.storage.servers.neo4j import Neo4j

        bolt = Bolt(given)
        self._closers.append(bolt.close)
        bolt.check()
        store = settle_meta(engine.database, "identity", secrets.token_hex(8).encode())
        self._projection = Projection(Neo4j(bolt, store.decode()), engine)
        self._projection.ask_for_survey()
        self._purgers["graph"] = self._projection.refresh
