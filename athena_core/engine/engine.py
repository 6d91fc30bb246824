"""What every operation stands on: the store, the models, the caches and the workers."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from athena_core.engine.embeddings import Embeddings
from athena_core.engine.extraction import Extraction
from athena_core.engine.index_cache import CachedIndexes, IndexCache, IndexHolder
from athena_core.engine.indexes import UserIndexes
from athena_core.engine.replicas.router import Replicas
from athena_core.engine.session import UserSession
from athena_core.engine.worker import Workers
from athena_core.errors import AthenaError, InputError, StoreError
from athena_core.extract.extractor import Extractor
from athena_core.models.embedder import Embedder
from athena_core.records import Message
from athena_core.settings import Settings
from athena_core.storage import meta, owners, scrubbing
from athena_core.storage.database import ConflictError, Database
from athena_core.storage.draft import Draft
from athena_core.storage.owners import Owner, Who
from athena_core.storage.schema import migrate
from athena_core.storage.user_tables import UserTables
from athena_core.storage.write_buffer import WriteBuffer

T = TypeVar("T")
Clock = Callable[[], datetime]

_OPTIMISTIC_TRIES = 3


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
    def reading(self, who: Who, *, again: bool = False) -> Iterator[UserSession]:
        """Open a session that holds up no other user, and waits for no long write.

        With `again`, the same call has only just had one, so other processes are not looked for.
        """
        slot = self.cache.slot(who)
        try:
            for is_settled in (False, True):
                with slot.lock:
                    slot.wait_for_writer()
                    known = (
                        slot.indexes.owner.copy()
                        if (again or is_settled) and slot.indexes
                        else None
                    )
                    now, owner = self.now(), known or owners.find(self.database, who)
                    if is_settled or not _is_due(owner, now):
                        try:
                            yield self._session(WriteBuffer(self.database), owner, slot, now)
                        except (KeyboardInterrupt, MemoryError):
                            slot.indexes = None  # They may be halfway through catching up.
                            raise
                        return
                self.update(who, lambda _: None)
        finally:
            self.cache.account(who, slot)

    def tables(self, who: Who) -> UserTables:
        """Return a user's tables, for a read that needs no index and so no lock."""
        if self.settings.max_stored_tokens:
            self.close_idle(who)  # Closing a chain may delete messages.
        return UserTables(WriteBuffer(self.database), owners.find(self.database, who))

    def close_idle(self, who: Who) -> None:
        """Close a user's idle chains, if they have any."""
        if _is_due(owners.find(self.database, who), self.now()):
            self.update(who, lambda _: None)

    def last_tail(self, who: Who, conversation: str) -> list[Message] | None:
        """Return a conversation's end as this process last saw it, if it has that at hand."""
        slot = self.cache.slot(who)
        with slot.lock:
            tail = slot.indexes.tails.get(conversation) if slot.indexes else None
            return [member.message for member in tail.members] if tail else None

    def update(
        self,
        who: Who,
        change: Callable[[UserSession], T],
        *,
        create: bool = False,
        settle: bool = True,
        durable: bool = True,
    ) -> T:
        """Run `change` with the store unlocked, and commit its writes if nobody wrote meanwhile.

        Otherwise it is run again, and in the end under the lock, so it must be safe to repeat.
        """
        with self._lent(who) as holder:
            owner = holder.indexes.owner if holder.indexes else None
            for _ in range(_OPTIMISTIC_TRIES):
                is_fresh = not owner or not owner.id
                owner = owner if owner and not is_fresh else owners.find(self.database, who)
                try:
                    with self._unlocked(holder, owner, create, durable) as session:
                        if settle and _is_due(owner, session.now):
                            self._settle(self, session)
                        result = change(session)
                        if not is_fresh and _is_unchanged(session, owner) and self._is_stale(owner):
                            raise ConflictError
                    return result
                except Exception as error:  # Any error may come of reading a changing memory.
                    if not isinstance(error, ConflictError) and not self._is_stale(owner):
                        raise
                owner = None
            with self._locked(holder, who, create, settle) as session:
                return change(session)

    @contextmanager
    def writing(
        self, who: Who, *, create: bool = False, settle: bool = True
    ) -> Iterator[UserSession]:
        """Open a session that is one transaction. On SQLite, it holds up every other writer."""
        if settle:
            self.close_idle(who)  # Before the lock is taken.
        with self._lent(who) as holder, self._locked(holder, who, create, settle) as session:
            yield session

    @contextmanager
    def drafting(self, who: Who) -> Iterator[UserSession]:
        """Open a session for a large new memory, which holds up no writer for long.

        It raises `ConflictError`, having stored nothing, if somebody stores or erases it meanwhile.
        """
        owner, holder = Owner(*who, owners.new_id()), IndexHolder()
        draft, before = Draft(self.database, owner, self.embeddings.name, self.now), owner.copy()
        try:
            session = self._session(draft, owner, holder, self.now())
            owner.seq += 1
            yield session
            self.replicas.before_commit(session.tables, before)
            draft.publish()
        except BaseException:
            with suppress(StoreError):  # Then the claim runs out by itself.
                draft.discard()
            self.workers.wake([scrubbing.KIND])
            raise
        self._after_commit(holder, session, before)

    def close(self) -> None:
        self.workers.stop()
        self.database.close()
        self.replicas.close()
        self.cache.clear()

    @contextmanager
    def _lent(self, who: Who) -> Iterator[IndexHolder]:
        slot = self.cache.slot(who)
        try:
            with slot.lent() as holder:
                yield holder
        finally:
            self.cache.account(who, slot)

    @contextmanager
    def _unlocked(
        self, holder: IndexHolder, stored: Owner, create: bool, durable: bool
    ) -> Iterator[UserSession]:
        owner, sql = (
            stored.copy(),
            WriteBuffer(self.database, owners.succession(stored, stored.seq)),
        )
        if create and not stored.id:
            owner.id = owners.new_id()
            sql.guard = owners.creation(owner, self.embeddings.name)
        session, before = self._session(sql, owner, holder, self.now()), owner.copy()
        owner.seq += 1
        with _rolling_back(holder, before), sql:
            yield session
            if not owner.id or _is_unchanged(session, before):
                return
            self.replicas.before_commit(session.tables, before)
            if not stored.id:
                owners.add_name(sql, owner.id, owner.who)
            if not stored.id or not sql.guard:
                owners.save(sql, owner)
            if sql.guard:
                guard = owners.succession(owner, stored.seq) if stored.id else sql.guard
                self.database.commit(guard, sql.held, durable=durable)
                session.indexes.follow_commit(before)
        self._after_commit(holder, session, before)

    @contextmanager
    def _locked(
        self, holder: IndexHolder, who: Who, create: bool, settle: bool
    ) -> Iterator[UserSession]:
        with ExitStack() as outer, self.database.transaction():
            owner, sql = owners.lock(self.database, who, create=create), WriteBuffer(self.database)
            before = replace(owner, seq=owner.seq - bool(owner.id))  # Taking the lock raised it.
            session = self._session(sql, owner, holder, self.now(), before)
            outer.enter_context(_rolling_back(holder, before))
            if settle and _is_due(owner, session.now):
                self._settle(self, session)
            yield session
            self.replicas.before_commit(session.tables, before)
            owners.save(sql, owner)
        self._after_commit(holder, session, before)

    def _after_commit(self, holder: IndexHolder, session: UserSession, before: Owner) -> None:
        tables = session.tables
        if holder.indexes:
            holder.indexes.advance(tables.owner)
        if tables.owner.epoch != before.epoch:
            holder.indexes = None
        self.replicas.after_commit(tables, before, session.now)
        self.workers.wake(tables.enqueued)

    def _session(
        self,
        sql: WriteBuffer,
        owner: Owner,
        holder: IndexHolder,
        now: datetime,
        stored: Owner | None = None,
    ) -> UserSession:
        cached, stored = holder.indexes, stored or owner
        if not cached or not _leads_to(cached.owner, stored):
            self.embeddings.check(self.database)  # Another process may have converted the store.
            cached = holder.indexes = CachedIndexes(self.settings, stored)
        cached.see(stored)
        tables = UserTables(sql, owner, cached.known)
        return UserSession(tables, UserIndexes(tables, cached, self.embeddings), now)

    def _is_stale(self, owner: Owner) -> bool:
        return owners.find(self.database, owner.who) != owner


@contextmanager
def _rolling_back(holder: IndexHolder, before: Owner) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if holder.indexes and isinstance(error, AthenaError):
            holder.indexes.roll_back(before)
        else:
            holder.indexes = None  # They may be halfway through catching up.
        raise


def _is_unchanged(session: UserSession, before: Owner) -> bool:
    return session.tables.sql.is_unused and session.tables.owner.due == before.due


def _leads_to(earlier: Owner, later: Owner) -> bool:
    """Tell whether indexes that saw one state of a memory can catch up with the other."""
    return (earlier.id, earlier.epoch) == (later.id, later.epoch) and earlier.seq <= later.seq


def _is_due(owner: Owner, now: datetime) -> bool:
    return owner.due is not None and owner.due <= now.timestamp()
