"""What every operation stands on: the store, the models, the caches and the workers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from datetime import datetime

from athena_core.engine.embeddings import Embeddings
from athena_core.engine.extraction import Extraction
from athena_core.engine.index_cache import CacheSlot, IndexCache
from athena_core.engine.indexes import UserIndexes
from athena_core.engine.replicas.router import Replicas
from athena_core.engine.session import UserSession
from athena_core.engine.worker import Workers
from athena_core.errors import InputError
from athena_core.extract.extractor import Extractor
from athena_core.models.embedder import Embedder
from athena_core.settings import Settings
from athena_core.storage import meta, owners
from athena_core.storage.database import Database, Sql
from athena_core.storage.owners import Owner, Who
from athena_core.storage.schema import migrate
from athena_core.storage.user_tables import UserTables

Clock = Callable[[], datetime]


class Engine:
    """Opens sessions. Each first closes its user's idle chains, by calling `settle`.

    So results follow from the history, and never from when maintenance ran.
    """

    def __init__(
        self,
        database: Database,
        *,
        embedder: Embedder | None,
        extractor: Extractor,
        settings: Settings | None,
        clock: Clock | None,
        replicas: Replicas,
        settle: "Callable[[Engine, UserSession], int]",
    ) -> None:
        migrate(database)
        self.database, self.replicas = database, replicas
        self.embeddings = Embeddings(embedder, database)
        self.extraction = Extraction(extractor)
        if settings:
            meta.record_lifecycle(database, settings)
        self.settings = settings or replace(Settings(), **meta.recorded_lifecycle(database))
        self.cache = IndexCache(self.settings.max_cached_bytes)
        self.workers = Workers(database, self.now)
        self._clock, self._settle = clock, settle

    def now(self) -> datetime:
        now = self._clock() if self._clock else datetime.now().astimezone()
        if not isinstance(now, datetime) or now.utcoffset() is None:
            raise InputError(f"The clock must give an aware datetime, not {now!r}.")
        return now

    @contextmanager
    def reading(self, who: Who) -> Iterator[UserSession]:
        """Open a session that does not lock its user against other processes."""
        with self._locked(who) as slot:
            now, owner = self.now(), owners.find(self.database, who)
            if _is_due(owner, now):
                with self.writing(who) as session:
                    owner = session.tables.owner
            yield self._session(self.database, owner, slot, now)

    @contextmanager
    def writing(
        self, who: Who, *, create: bool = False, settle: bool = True
    ) -> Iterator[UserSession]:
        """Open a session that is one transaction."""
        with self._locked(who) as slot:
            try:
                with self.database.transaction() as sql:
                    owner = owners.lock(sql, who, create=create)
                    session, before = self._session(sql, owner, slot, self.now()), copy(owner)
                    if settle and _is_due(owner, session.now):
                        self._settle(self, session)
                    yield session
                    self.replicas.before_commit(session.tables, before)
                    owners.save(sql, owner)
            except BaseException:
                slot.indexes = None  # They may have read what was rolled back.
                raise
            self.replicas.after_commit(session.tables, before, session.now)
        self.workers.wake(session.tables.enqueued)

    def purge(self, who: Who) -> None:
        """Clear what was just deleted from this process, the store's files and the servers."""
        with self._locked(who) as slot:
            slot.indexes = None
        try:
            self.replicas.purge(who)
        finally:
            self.database.scrub()  # Last, as the servers' jobs held the user's name.

    def close(self) -> None:
        self.workers.stop()
        self.database.close()
        self.replicas.close()
        self.cache.clear()

    def _session(self, sql: Sql, owner: Owner, slot: CacheSlot, now: datetime) -> UserSession:
        tables = UserTables(sql, owner)
        return UserSession(tables, UserIndexes(tables, slot, self.settings, self.embeddings), now)

    @contextmanager
    def _locked(self, who: Who) -> Iterator[CacheSlot]:
        slot = self.cache.slot(who)
        with slot.lock:
            try:
                yield slot
            except (KeyboardInterrupt, MemoryError):
                slot.indexes = None  # They may be halfway through catching up.
                raise
            finally:
                self.cache.account(who, slot)


def _is_due(owner: Owner, now: datetime) -> bool:
    return owner.due is not None and owner.due <= now.timestamp()
