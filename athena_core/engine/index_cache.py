"""What a process keeps in memory about its users. All of it is derived, and can be dropped."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from weakref import WeakValueDictionary

from athena_core import forks
from athena_core.engine.tails import Tail
from athena_core.knowledge.user_knowledge import Knowledge
from athena_core.notes import Note
from athena_core.recall.catalog import Catalog
from athena_core.recall.chain_index import ChainIndex
from athena_core.recall.message_index import MessageIndex, Row
from athena_core.settings import Settings
from athena_core.storage.known_rows import KnownRows
from athena_core.storage.owners import Owner, Who

_BYTES_A_USER = 12_000
_BYTES_A_ROW = 1500
_MOST_KNOWN_BYTES = 400_000
_USUAL_WRITE = 0.05  # Seconds.
_LOADED_A_SECOND = 100e6  # Bytes of index.


@dataclass(slots=True)
class ReadSoFar:
    """How many of a table's rows an index has read, and how many of its owner's edits."""

    rows: int = 0
    edits: int = 0


class CachedIndexes:
    """One user's indexes as of one epoch, and how much of the store each has read."""

    def __init__(self, settings: Settings, owner: Owner) -> None:
        self.owner = owner.copy()
        """As it was last seen. The next write is tried on this, without reading it again."""
        self.known = KnownRows(owner.messages)
        self.tails: OrderedDict[str, Tail] = OrderedDict()
        self.messages, self.indexed = MessageIndex(), ReadSoFar()
        self.unindexed: list[Row] = []
        """Rows that were written here and count as read. They are indexed when next needed."""
        self.catalog, self.catalogued = Catalog(), ReadSoFar()
        self.knowledge, self.noted = Knowledge(), ReadSoFar()
        self.notes: dict[int, Note] = {}
        self._tau = settings.tau.total_seconds()
        self.chains = ChainIndex(self._tau)

    @property
    def nbytes(self) -> int:
        held = self.messages.nbytes + self.catalog.nbytes + self.chains.nbytes
        held += self.knowledge.nbytes + sum(tail.nbytes for tail in self.tails.values())
        return _BYTES_A_USER + _BYTES_A_ROW * len(self.unindexed) + self.known.nbytes + held

    def see(self, owner: Owner) -> None:
        """Drop what cannot catch up with writes that were made elsewhere."""
        if owner.seq != self.owner.seq or self.known.nbytes > _MOST_KNOWN_BYTES:
            self.known = KnownRows(owner.messages)
        self.advance(owner)

    def advance(self, owner: Owner) -> None:
        """Follow a write that was made here."""
        if owner.edits != self.owner.edits:
            self.tails.clear()
        self.owner = owner.copy()

    def roll_back(self, before: Owner) -> None:
        """Drop whatever has read a write that was not committed."""
        self.known = KnownRows(before.messages)
        self.tails.clear()
        if self.indexed.rows > before.messages or self.indexed.edits > before.edits:
            self.messages, self.indexed, self.unindexed = MessageIndex(), ReadSoFar(), []
        if self.noted.rows > before.notes or self.noted.edits > before.edits:
            self.knowledge, self.noted, self.notes = Knowledge(), ReadSoFar(), {}
        if self.chains.revision > before.revisions:
            self.chains = ChainIndex(self._tau)
        self.owner = before


class IndexHolder:
    """Holds a user's indexes, if they are loaded, for one thread at a time."""

    def __init__(self, indexes: CachedIndexes | None = None) -> None:
        self.indexes = indexes


class CacheSlot(IndexHolder):
    """A user's place in the cache. A writer takes the indexes away, so no reader sees its work."""

    def __init__(self) -> None:
        super().__init__()
        self.lock = threading.Condition()
        """Serialises access to the indexes."""
        self.writing = threading.RLock()
        self.nbytes = 0
        self._due_back = 0.0

    def wait_for_writer(self) -> None:
        """With the lock held, wait for lent indexes, but no longer than loading them would take."""
        while (left := self._due_back - time.monotonic()) > 0:
            self.lock.wait(left)

    @contextmanager
    def lent(self) -> Iterator[IndexHolder]:
        """Give the indexes to this user's one writer in this process."""
        with self.writing:
            with self.lock:
                holder, self.indexes = IndexHolder(self.indexes), None
                if holder.indexes:
                    self._due_back = (
                        time.monotonic() + _USUAL_WRITE + self.nbytes / _LOADED_A_SECOND
                    )
            try:
                yield holder
            finally:
                with self.lock:
                    self.indexes, self._due_back = holder.indexes, 0.0
                    self.lock.notify_all()


class IndexCache:
    """The most recently used indexes that fit under a cap."""

    def __init__(self, cap: int) -> None:
        self._cap = cap
        self.clear()
        forks.watch(self)

    def slot(self, who: Who) -> CacheSlot:
        """Return the user's slot, which is new if they were evicted and nobody is using it."""
        with self._lock:
            return self._kept.get(who) or self._alive.setdefault(who, CacheSlot())

    def account(self, who: Who, slot: CacheSlot) -> None:
        """Record a slot's size after its use, and evict others to make room."""
        with slot.lock:
            size = slot.indexes.nbytes if slot.indexes else 0
        with self._lock:
            if self._kept.pop(who, None):
                self.nbytes -= slot.nbytes
            if size:
                self._kept[who], slot.nbytes = slot, size
                self.nbytes += size
            while self.nbytes > self._cap and len(self._kept) > 1:
                self.nbytes -= self._kept.popitem(last=False)[1].nbytes

    def clear(self) -> None:
        self._lock = threading.Lock()
        self._kept: OrderedDict[Who, CacheSlot] = OrderedDict()
        self._alive: WeakValueDictionary[Who, CacheSlot] = WeakValueDictionary()
        self.nbytes = 0

    def before_fork(self) -> None:
        pass

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:  # Threads that did not come along may have been halfway through a change.
            self.clear()
