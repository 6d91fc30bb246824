"""The middle tier in memory: one user's closed chains, their heat, and their vectors in FAISS."""

from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from athena_core.lifecycle.heat import heat
from athena_core.models.vectors import Vectors, unit
from athena_core.recall.threads import serial_faiss
from athena_core.storage.chains import ClosedChain

_BYTES_A_CHAIN = 900  # Its row, with a usual summary and members, less its vectors.
_UNCHAINED = (0.5, 1.0, np.inf)  # What is in no closed chain counts as an ordinary, fresh topic.
_DELETED = (-1.0, 1.0, np.inf)  # Colder than any chain.


class ChainIndex:
    """Each chain has a slot, from 1 up. Slot 0 stands for no chain."""

    def __init__(self, tau: float) -> None:
        self.revision = 0
        self.nbytes = 0
        self._newest: ClosedChain | None = None  # Also None if it has to be found again.
        self._tau = tau
        self._chains: dict[int, ClosedChain] = {}
        self._slots: dict[str, int] = {}
        self.topics: dict[str, list[int]] = {}
        """The slots of each topic's chains."""
        self._slot_of_message = array("I", [0])  # Always ends in a 0, for later messages.
        self._warmth = array("d", _UNCHAINED)  # Importance, strength and last use, for each slot.
        self._faiss: Any = None
        self._embedded: list[int] = []
        self._unindexed: list[int] = []
        self._dropped: dict[int, bytes] = {}  # The codes of slots that FAISS may still have.
        self._vector_sum: Any = 0.0

    @property
    def newest(self) -> ClosedChain | None:
        """The chain that ended last."""
        self._newest = self._newest or max(self._chains.values(), key=_recency, default=None)
        return self._newest

    def update(self, changes: Sequence[ClosedChain | str]) -> None:
        """Take new chains, new versions of known ones, and the ids of deleted ones."""
        for chain in changes:
            if isinstance(chain, str):
                self._drop(chain)
                continue
            if (old := self.get(chain.id)) and _shape(old) != _shape(chain):
                self._drop(chain.id)
            slot = self._slots.get(chain.id) or self._admit(chain)
            self._chains[slot] = chain
            self._warmth[3 * slot : 3 * slot + 3] = array(
                "d", (chain.importance, chain.strength, chain.used)
            )
            if self._newest and _recency(chain) >= _recency(self._newest):
                self._newest = chain

    def all(self) -> list[ClosedChain]:
        """Return the chains, oldest first."""
        return sorted(self._chains.values(), key=lambda chain: (chain.started, chain.members[0]))

    def get(self, id: str) -> ClosedChain | None:
        """Return a chain by its id."""
        return self._chains.get(self._slots.get(id, 0))

    def on_topic(self, topic: str) -> list[ClosedChain]:
        """Return the chains of a topic, oldest first."""
        return sorted((self._chains[slot] for slot in self.topics.get(topic, ())), key=_recency)

    def holding(self, number: int) -> ClosedChain | None:
        """Return the closed chain that a message is in."""
        known = number < len(self._slot_of_message)
        return self._chains.get(self._slot_of_message[number]) if known else None

    def holding_any(self, numbers: Iterable[int]) -> list[ClosedChain]:
        """Return the closed chains that the messages are in, each once."""
        return list({c.id: c for number in sorted(numbers) if (c := self.holding(number))}.values())

    def heat_of(self, chain: ClosedChain, now: float) -> float:
        """Return a chain's heat."""
        elapsed = now - chain.used
        return float(
            heat(chain.importance, elapsed=elapsed, tau=self._tau, strength=chain.strength)
        )

    def heat_of_messages(self, numbers: NDArray[np.int64], now: float) -> NDArray[np.float64]:
        """Return the heat of each message's chain."""
        return self._heats(self._slots_of(numbers), now)

    def coldness(self, numbers: NDArray[np.int64], now: float) -> NDArray[np.float64]:
        """Return minus the logarithm of the same, which still orders what has long since faded."""
        importance, strength, used = (
            np.frombuffer(self._warmth).reshape(-1, 3)[self._slots_of(numbers)].T
        )
        cold: NDArray[np.float64] = np.maximum(now - used, 0) / (self._tau * strength)
        cold -= np.log(np.maximum(importance, 0.01))
        return cold

    def strengths(self, numbers: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return the strength of each message's chain."""
        return np.frombuffer(self._warmth)[1::3][self._slots_of(numbers)]

    def hottest(self, count: int, now: float) -> list[ClosedChain]:
        """Return the hottest chains, hottest first."""
        heats = self._heats(slice(1, None), now)
        if len(heats) > count:
            slots = np.argpartition(-heats, count)[:count] + 1
        else:
            slots = np.arange(len(heats)) + 1
        chains = [self._chains[slot] for slot in slots.tolist() if slot in self._chains]
        return sorted(chains, key=lambda c: (self.heat_of(c, now), _recency(c)), reverse=True)

    def nearest(self, vector: Vectors, count: int) -> list[tuple[ClosedChain, float]]:
        """Return the chains most like the vector, with their cosines, nearest first."""
        self._index_vectors()
        if not self._embedded:
            return []
        with serial_faiss():
            cosines, places = self._faiss.search(vector[None], min(count, len(self._embedded)))
        found = zip(places[0].tolist(), cosines[0].tolist(), strict=True)
        return [(self._chains[self._embedded[place]], cosine) for place, cosine in found]

    def usual_cosine(self, vector: Vectors) -> float:
        """Return the vector's mean cosine with the chains, shrunk while there are few."""
        self._index_vectors()
        return float(np.sum(vector * self._vector_sum)) / (len(self._embedded) + 10)

    def _admit(self, chain: ClosedChain) -> int:
        slot = self._slots[chain.id] = len(self._warmth) // 3
        if (missing := chain.members[-1] + 2 - len(self._slot_of_message)) > 0:
            self._slot_of_message.frombytes(bytes(missing * self._slot_of_message.itemsize))
        for number in chain.members:
            self._slot_of_message[number] = slot
        self.topics.setdefault(chain.topic, []).append(slot)
        if chain.codes:
            self._unindexed.append(slot)
        self.nbytes += _size(chain)
        return slot

    def _drop(self, id: str) -> None:
        if not (chain := self._chains.pop(slot := self._slots.pop(id, 0), None)):
            return
        for number in chain.members:
            if self._slot_of_message[number] == slot:
                self._slot_of_message[number] = 0
        self._warmth[3 * slot : 3 * slot + 3] = array("d", _DELETED)
        self.topics[chain.topic].remove(slot)
        if not self.topics[chain.topic]:
            del self.topics[chain.topic]
        if chain.codes:
            self._dropped[slot] = chain.codes
        if chain is self._newest:
            self._newest = None
        self.nbytes -= _size(chain)

    def _slots_of(self, numbers: NDArray[np.int64]) -> NDArray[np.uint32]:
        return np.frombuffer(self._slot_of_message, np.uint32).take(numbers, mode="clip")

    def _heats(self, slots: Any, now: float) -> NDArray[np.float64]:
        importance, strength, used = np.frombuffer(self._warmth).reshape(-1, 3)[slots].T
        heats: NDArray[np.float64] = heat(
            importance, elapsed=now - used, tau=self._tau, strength=strength
        )
        return heats

    def _index_vectors(self) -> None:
        if self._dropped:
            self._remove_vectors()
        if not self._unindexed:
            return
        codes = [self._chains[slot].codes or b"" for slot in self._unindexed]
        vectors = _vectors(codes)
        with serial_faiss() as faiss:
            if self._faiss is None:
                self._faiss = faiss.IndexScalarQuantizer(
                    vectors.shape[1], faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT
                )
            self._faiss.add(vectors)
        self._vector_sum += vectors.sum(axis=0, dtype=np.float64)
        self._embedded += self._unindexed
        self._unindexed = []

    def _remove_vectors(self) -> None:
        dropped, self._dropped = self._dropped, {}
        self._unindexed = [slot for slot in self._unindexed if slot not in dropped]
        if places := [place for place, slot in enumerate(self._embedded) if slot in dropped]:
            self._faiss.remove_ids(np.array(places, np.int64))
            codes = [dropped[self._embedded[place]] for place in places]
            self._vector_sum -= _vectors(codes).sum(axis=0, dtype=np.float64)
            self._embedded = [slot for slot in self._embedded if slot not in dropped]


def _vectors(codes: Sequence[bytes]) -> Vectors:
    return unit(np.frombuffer(b"".join(codes), np.int8).reshape(len(codes), -1))


def _shape(chain: ClosedChain) -> tuple[object, ...]:
    """Return what a chain's slot is indexed by."""
    return chain.members, chain.codes, chain.topic, chain.ended


def _size(chain: ClosedChain) -> int:
    return _BYTES_A_CHAIN + 3 * len(chain.codes or b"")


def _recency(chain: ClosedChain) -> tuple[float, int]:
    return chain.ended, chain.members[-1]
