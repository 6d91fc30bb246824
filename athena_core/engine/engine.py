"""What every operation stands on: the store, the models, the caches and the workers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from datetime import datetime

from athena_core.engine.cache import CacheSlot, IndexCache
from athena_core.engine.embeddings import Embeddings
from athena_core.engine.replicas.router import Replicas
from athena_core.engine.session import UserSession
from athena_core.engine.worker import Worker
from athena_core.errors import InputError
from athena_core.models.embedder import Embedder
from athena_core.operations import chaining, retention
from athena_core.records import Consolidation
from athena_core.settings import Settings
from athena_core.storage import owners
from athena_core.storage.database import Database, Sql
from athena_core.storage.jobs import Job
from athena_core.storage.owners import Owner, Who
from athena_core.storage.schema import migrate

Clock = Callable[[], datetime]


class Engine:
    """Gives operations a `UserSession` to one user, who is first settled up to now.

    So results follow from the history, and never from when maintenance ran.
    """

    def __init__(
        self,
        database: Database,
        embedder: Embedder,
        settings: Settings,
        clock: Clock,
        replicas: Replicas,
    ) -> None:
        migrate(database)
        self.database, self.settings, self.replicas = database, settings, replicas
        self.embeddings = Embeddings(embedder, database)
        self.cache = IndexCache(settings.max_cached_bytes)
        self.workers: dict[str, Worker] = {}
        self._clock = clock

    def now(self) -> datetime:
        now = self._clock()
        if not isinstance(now, datetime) or now.utcoffset() is None:
            raise InputError(f"The clock must give an aware datetime, not {now!r}.")
        return now

    def employ(
        self, kind: str, do: Callable[[Job], None], *, threads: int = 1, longest_wait: float = 60
    ) -> None:
        """Have a kind of job done in the background, starting with what is already waiting."""
        self.workers[kind] = worker = Worker(
            kind, do, self.database, self.now, threads=threads, longest_wait=longest_wait
        )
        worker.resume()

    @contextmanager
    def reading(self, who: Who) -> Iterator[UserSession]:
        """UserSession a user without locking them against other processes."""
        with self._seated(who) as seat:
            now, owner = self.now(), owners.find(self.database, *who)
            if _is_due(owner, now):
                with self.writing(who) as session:
                    owner = session.owner
            yield self._session(self.database, owner, seat, now)

    @contextmanager
    def writing(
        self, who: Who, *, create: bool = False, settle: bool = True
    ) -> Iterator[UserSession]:
        """UserSession a user in one transaction. The owner's id is 0 if they are not stored."""
        with self._seated(who) as seat:
            try:
                with self.database.transaction() as sql:
                    owner = owners.lock(sql, *who, create=create)
                    session, before = self._session(sql, owner, seat, self.now()), copy(owner)
                    if settle and _is_due(owner, session.now):
                        _settle(session)
                    yield session
                    self.replicas.changing(session, before)
                    owners.save(sql, owner)
            except BaseException:
                seat.mind = None  # It may have read what was rolled back.
                raise
            self.replicas.changed(session, before)
        for kind in session.enqueued & self.workers.keys():
            self.workers[kind].wake()

    def consolidate(self) -> Consolidation:
        """Close every idle chain, and try all remote work once."""
        workers, closed = self.workers.values(), 0
        finished, failed = sum(w.finished for w in workers), sum(w.failed for w in workers)
        for worker in workers:
            worker.retry()
        for who in owners.due(self.database, self.now().timestamp()):
            with self.writing(who, settle=False) as session:
                closed += _settle(session)
        for worker in workers:
            worker.resume()
            worker.wait()
        return Consolidation(
            closed,
            sum(w.finished for w in workers) - finished,
            sum(w.failed for w in workers) - failed,
        )

    def erase(self, who: Who) -> None:
        """Delete a user. Erasing one who is not stored still finishes an interrupted erasure."""
        with self.writing(who, settle=False) as session:
            if session.owner.id:
                owners.delete(session.sql, session.owner)
            self.replicas.purging(session.sql, session.owner)
        self.purge(session.owner)

    def purge(self, owner: Owner) -> None:
        """Clear what was just deleted from this process, the store's files and the servers."""
        with self._seated((owner.tenant, owner.name)) as seat:
            seat.mind = None
        try:
            self.replicas.purged(self, owner)
        finally:
            self.database.scrub()  # Last, as the servers' jobs held the user's name.

    def close(self) -> None:
        for worker in self.workers.values():
            worker.stop()
        self.database.close()
        self.replicas.close()
        self.cache.clear()

    def _session(self, sql: Sql, owner: Owner, seat: CacheSlot, now: datetime) -> UserSession:
        serves = self.workers.__contains__
        return UserSession(
            sql,
            owner,
            seat,
            now=now,
            settings=self.settings,
            embeddings=self.embeddings,
            serves=serves,
        )

    @contextmanager
    def _seated(self, who: Who) -> Iterator[CacheSlot]:
        seat = self.cache.seat(who)
        with seat.lock:
            try:
                yield seat
            except (KeyboardInterrupt, MemoryError):
                seat.mind = None  # It may be halfway through catching up.
                raise
            finally:
                self.cache.weigh(who, seat)


def _settle(session: UserSession) -> int:
    """Close the chains that have gone idle, in the order in which they did; return how many."""
    now, closed, session.owner.due = session.now.timestamp(), 0, None
    for conversation in session.conversations.open():
        if conversation.due is not None and conversation.due > now:
            session.owner.due = conversation.due
            break
        closed += chaining.close(session, conversation)
        retention.enforce(session)
    return closed


def _is_due(owner: Owner, now: datetime) -> bool:
    return owner.due is not None and owner.due <= now.timestamp()
