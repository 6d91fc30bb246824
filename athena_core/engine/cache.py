"""What a process keeps in memory about its users. All of it is derived, and can be dropped."""

import threading
from collections import OrderedDict
from typing import NamedTuple

from athena_core import forks
from athena_core.knowledge.instructions import Instructions
from athena_core.knowledge.knowledge import Knowledge
from athena_core.lifecycle.segmentation import Utterance
from athena_core.models.vectors import Vectors
from athena_core.recall.catalog import Catalog
from athena_core.recall.chain_index import ChainIndex
from athena_core.recall.message_index import MessageIndex
from athena_core.records import Message
from athena_core.settings import Settings

MOST_TAILS = 8
_BYTES_A_MIND = 12_000
_BYTES_A_LINE = 1200


class Member(NamedTuple):
    """A message in the tail of a conversation, ready for segmentation."""

    number: int
    message: Message
    vector: Vectors | None
    utterance: Utterance


class Tail:
    """A conversation's open chain, and enough before it to judge the next boundary."""

    def __init__(self) -> None:
        self.lines: list[Member] = []
        self.nbytes = 0

    def append(self, line: Member) -> None:
        self.lines.append(line)
        self.nbytes += _size(line)

    def keep_last(self, count: int) -> None:
        if (excess := len(self.lines) - count) > 0:
            self.nbytes -= sum(map(_size, self.lines[:excess]))
            del self.lines[:excess]


class CachedIndexes:
    """One user's indexes as of one epoch, and how much of the store each has read."""

    def __init__(self, user: str, settings: Settings, stamp: tuple[int, int]) -> None:
        self.stamp = stamp
        self.index = MessageIndex()
        self.catalog = Catalog()
        self.chains = ChainIndex(settings.tau.total_seconds())
        self.knowledge = Knowledge(user)
        self.instructions = Instructions()
        self.tails: OrderedDict[str, Tail] = OrderedDict()
        self.indexed = self.catalogued = self.noted = 0

    @property
    def nbytes(self) -> int:
        parts = (self.index, self.catalog, self.chains, self.knowledge, *self.tails.values())
        return _BYTES_A_MIND + sum(part.nbytes for part in parts)  # type: ignore[attr-defined]


class CacheSlot:
    """A user's place in the cache. Its lock gives one thread at a time the use of the mind."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.mind: CachedIndexes | None = None
        self.nbytes = 0


class IndexCache:
    """The most recently used minds that fit under a cap."""

    def __init__(self, cap: int) -> None:
        self._cap = cap
        self.clear()
        forks.watch(self)

    def seat(self, user: tuple[str, str]) -> CacheSlot:
        """Return the user's seat, which is new if they were evicted."""
        with self._lock:
            seat = self._seats[user] = self._seats.get(user) or CacheSlot()
            self._seats.move_to_end(user)
            return seat

    def weigh(self, user: tuple[str, str], seat: CacheSlot) -> None:
        """Account for a seat after its use, and evict others to make room."""
        size = seat.mind.nbytes if seat.mind else 0
        with self._lock:
            if self._seats.get(user) is not seat:
                return
            self.nbytes += size - seat.nbytes
            seat.nbytes = size
            if not seat.mind:
                del self._seats[user]
            while self.nbytes > self._cap and len(self._seats) > 1:
                self.nbytes -= self._seats.popitem(last=False)[1].nbytes

    def clear(self) -> None:
        self._lock = threading.Lock()
        self._seats: OrderedDict[tuple[str, str], CacheSlot] = OrderedDict()
        self.nbytes = 0

    def before_fork(self) -> None:
        pass

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:  # Threads that did not come along may have been halfway through a change.
            self.clear()


def _size(line: Member) -> int:
    vector = 0 if line.vector is None else line.vector.nbytes
    return _BYTES_A_LINE + 2 * len(line.message.text) + vector
