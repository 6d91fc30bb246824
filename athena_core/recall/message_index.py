"""One user's passages in memory: their records, links, terms and vectors."""

from collections.abc import Collection, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from athena_core.models.vectors import Vectors
from athena_core.recall.passages import COUNT, MAX_EMBEDDED, NOTE, RECORD
from athena_core.recall.postings import Postings, Rows
from athena_core.recall.threads import serial_faiss
from athena_core.text.traits import term_id

Row = tuple[int, str, bytes, bytes | None]
"""A message's number, conversation, packed entry and codes."""

T = TypeVar("T", bound=np.generic)

# A turn is a run of one speaker's passages, and a sitting is a conversation up to a long pause.
# Each is known by its first row. Row 0 is blank and stands for "none".
PREVIOUS, TURN, PREVIOUS_TURN, SITTING, NEXT, NEXT_TURN = range(6)
LONGEST_TURN = 8
LONGEST_SITTING = 160
PAUSE_SECONDS = 8 * 3600

_NO_TAIL = (0, 0, 0, 0, 0, 0, -np.inf, None)
_NO_ROWS = np.zeros(0, np.intp)
_TAIL_BYTES = 300
_EMPTY_BYTES = 2000


class MessageIndex:
    """Append-only. Each array has a row for each passage, and spare room past `size`."""

    def __init__(self) -> None:
        self.size = 1
        self._array_bytes = 0
        self.records: NDArray[np.void] = np.zeros(1, RECORD)
        self.numbers = np.full(1, -1, np.int64)
        self.fingerprints = np.zeros(1, np.uint64)
        self.days = np.zeros(1, np.int32)
        self.links = np.zeros((1, 6), np.intp)
        self.codes = np.zeros((1, 0), np.int8)
        self.code_sum = np.zeros(0, np.int64)
        self.postings = Postings()
        self.names: set[int] = set()
        self._signs = np.zeros((1, 0), np.uint8)
        self._term_ids = np.zeros(0, np.uint32)
        self._term_ends = np.zeros(1, np.int64)
        self._tails: dict[str, tuple[Any, ...]] = {}

    @property
    def nbytes(self) -> int:
        """An estimate of the memory held."""
        return _EMPTY_BYTES + self._array_bytes + _TAIL_BYTES * len(self._tails)

    def extend(self, rows: Sequence[Row]) -> None:
        """Add messages, in increasing order of number."""
        counts = [COUNT.unpack_from(row[2])[0] for row in rows]
        if not any(counts):
            return
        cuts = [
            (row[2], COUNT.size + n * RECORD.itemsize) for row, n in zip(rows, counts, strict=True)
        ]
        records = np.frombuffer(b"".join([data[COUNT.size : cut] for data, cut in cuts]), RECORD)
        term_ids = np.frombuffer(b"".join([data[cut:] for data, cut in cuts]), "<u4")
        owners = [row for row, count in zip(rows, counts, strict=True) for _ in range(count)]
        new = np.arange(self.size, self.size + len(records))

        self.records = _appended(self.records, self.size, records)
        self.numbers = _appended(self.numbers, self.size, [row[0] for row in owners])
        self.fingerprints = _appended(self.fingerprints, self.size, records["fingerprint"])
        self.days = _appended(self.days, self.size, records["day"])
        self._add_terms(term_ids, records["terms"], new)
        self._add_links([row[1] for row in owners], records, new)
        self._add_codes([row[3] for row in rows], counts)
        self.size += len(records)
        arrays = (a for a in vars(self).values() if isinstance(a, np.ndarray))
        self._array_bytes = sum(a.nbytes for a in arrays) + self.postings.nbytes

    def rows_of(self, numbers: Sequence[int]) -> list[int]:
        """Return the rows of a few messages."""
        edges = self.numbers[: self.size].searchsorted([(n, n + 1) for n in numbers])
        return [row for first, after in edges.tolist() for row in range(first, after)]

    def holding(self, wanted: Collection[str], share: float) -> list[int]:
        """Return the numbers of the messages with a passage that has a share of the terms."""
        found = self.postings.find([term_id(term) for term in wanted])
        rows, counts = np.unique(np.concatenate([_NO_ROWS, *found]), return_counts=True)
        numbers: list[int] = np.unique(self.numbers[rows[counts >= share * len(wanted)]]).tolist()
        return numbers

    def follow(self, link: int, rows: Rows) -> Rows:
        """Return the row at the end of a link, such as PREVIOUS, from each row."""
        return self.links[:, link][rows]

    def terms_of(self, row: int) -> list[int]:
        """Return a passage's term ids."""
        ids: list[int] = self._term_ids[self._term_ends[row - 1] : self._term_ends[row]].tolist()
        return ids

    def nearest(self, vector: Vectors, count: int, among: Rows | None) -> Rows:
        """Return the rows whose signs agree most with the vector's, best first."""
        signs = self._signs[: self.size] if among is None else self._signs.take(among, axis=0)
        asked = _signs_of(vector[None])
        with serial_faiss() as faiss:
            found: Rows = faiss.knn_hamming(asked, signs, min(count, len(signs)), "mc")[1][0]
        return found if among is None else among[found]

    def _add_terms(self, term_ids: NDArray[np.uint32], counts: NDArray[Any], new: Rows) -> None:
        used = int(self._term_ends[self.size - 1])
        self._term_ids = _appended(self._term_ids, used, term_ids)
        self._term_ends = _appended(self._term_ends, self.size, used + counts.cumsum(dtype=int))
        self.postings.extend(term_ids, new.repeat(counts))

    def _add_links(self, conversations: list[str], records: NDArray[np.void], new: Rows) -> None:
        links: list[int] = []
        roles, names = records["role"].tolist(), records["first_name"].tolist()
        passages = zip(
            new.tolist(), conversations, records["time"].tolist(), roles, names, strict=True
        )
        for row, conversation, time, role, name in passages:
            tail = _NO_TAIL if role == NOTE else self._tails.get(conversation, _NO_TAIL)
            previous, turn, previous_turn, sitting, in_turn, in_sitting, then, voice = tail
            if abs(time - then) > PAUSE_SECONDS:
                previous = turn = 0
            if not previous or in_sitting == LONGEST_SITTING:
                sitting, in_sitting = row, 0
            if not previous or voice != (role, name) or in_turn == LONGEST_TURN:
                previous_turn, turn, in_turn = turn, row, 0
            links += (previous, turn, previous_turn, sitting, 0, 0)
            if role != NOTE:
                tail = row, turn, previous_turn, sitting, in_turn + 1, in_sitting + 1, time
                self._tails[conversation] = (*tail, (role, name))
        added = np.array(links, np.intp).reshape(-1, 6)
        self.links = _appended(self.links, self.size, added)
        self.links[added[:, PREVIOUS], NEXT] = new
        self.links[added[:, PREVIOUS_TURN], NEXT_TURN] = added[:, TURN]
        self.links[0] = 0
        last_names = records["last_name"].tolist()
        for role, *ids in set(zip(roles, names, last_names, strict=True)):
            if role <= NOTE and any(ids):
                self.names.update(ids)

    def _add_codes(self, codes: list[bytes | None], counts: list[int]) -> None:
        given = list(zip(codes, counts, strict=True))
        dims = self.codes.shape[1]
        if not dims:
            dims = next((len(data) // min(n, MAX_EMBEDDED) for data, n in given if data), 0)
            self.codes = np.zeros((self.size, dims), np.int8)
            self.code_sum = np.zeros(dims, np.int64)
            self._signs = _signs_of(self.codes)
        padded = b"".join([(data or b"").ljust(n * dims, b"\0") for data, n in given])
        added = np.frombuffer(padded, np.int8).reshape(sum(counts), dims)
        self.code_sum += added.sum(axis=0, dtype=np.int64)
        self._signs = _appended(self._signs, self.size, _signs_of(added))
        self.codes = _appended(self.codes, self.size, added)


def _signs_of(vectors: NDArray[Any]) -> NDArray[np.uint8]:
    """Return one bit for each dimension, in whole 64-byte blocks, which FAISS compares fastest."""
    bits = np.packbits(vectors > 0, axis=1)
    signs = np.zeros((len(bits), -(-bits.shape[1] // 64) * 64), np.uint8)
    signs[:, : bits.shape[1]] = bits
    return signs


def _appended(array: NDArray[T], used: int, values: NDArray[Any] | list[int]) -> NDArray[T]:
    """Write after the first `used` rows, moving to a quarter more room when it runs out."""
    end = used + len(values)
    if end > len(array):
        roomier = np.zeros((end + end // 4, *array.shape[1:]), array.dtype)
        roomier[:used] = array[:used]
        array = roomier
    array[used:end] = values
    return array
