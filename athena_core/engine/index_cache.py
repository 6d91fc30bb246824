"""What a process keeps in memory about its users. All of it is derived, and can be dropped."""

import threading
from collections import OrderedDict

from athena_core import forks
from athena_core.engine.tails import Tail
from athena_core.knowledge.user_knowledge import Knowledge
from athena_core.recall.catalog import Catalog
from athena_core.recall.chain_index import ChainIndex
from athena_core.recall.message_index import MessageIndex
from athena_core.settings import Settings
from athena_core.storage.owners import Who

_BYTES_A_USER = 12_000


class CachedIndexes:
    """One user's indexes as of one epoch, and how much of the store each has read."""

    def __init__(self, settings: Settings, stamp: tuple[int, int]) -> None:
        self.stamp = stamp
        self.messages = MessageIndex()
        self.catalog = Catalog()
        self.chains = ChainIndex(settings.tau.total_seconds())
        self.knowledge = Knowledge()
        self.tails: OrderedDict[str, Tail] = OrderedDict()
        self.indexed = self.catalogued = self.noted = 0

    @property
    def nbytes(self) -> int:
        parts = (self.messages, self.catalog, self.chains, self.knowledge, *self.tails.values())
        return _BYTES_A_USER + sum(part.nbytes for part in parts)  # type: ignore[attr-defined]


class CacheSlot:
    """A user's place in the cache. The lock serialises access to their indexes."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.indexes: CachedIndexes | None = None
        self.nbytes = 0


class IndexCache:
    """The most recently used indexes that fit under a cap."""

    def __init__(self, cap: int) -> None:
        self._cap = cap
        self.clear()
        forks.watch(self)

    def slot(self, who: Who) -> CacheSlot:
        """Return the user's slot, which is new if they were evicted."""
        with self._lock:
            slot = self._slots[who] = self._slots.get(who) or CacheSlot()
            self._slots.move_to_end(who)
            return slot

    def account(self, who: Who, slot: CacheSlot) -> None:
        """Record a slot's size after its use, and evict others to make room."""
        size = slot.indexes.nbytes if slot.indexes else 0
        with self._lock:
            if self._slots.get(who) is not slot:
                return
            self.nbytes += size - slot.nbytes
            slot.nbytes = size
            if not slot.indexes:
                del self._slots[who]
            while self.nbytes > self._cap and len(self._slots) > 1:
                self.nbytes -= self._slots.popitem(last=False)[1].nbytes

    def clear(self) -> None:
        self._lock = threading.Lock()
        self._slots: OrderedDict[Who, CacheSlot] = OrderedDict()
        self.nbytes = 0

    def before_fork(self) -> None:
        pass

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:  # Threads that did not come along may have been halfway through a change.
            self.clear()
