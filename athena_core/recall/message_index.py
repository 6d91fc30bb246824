"""One user's passages in memory: their records, links, terms and vectors."""

from bisect import bisect_left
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

# A turn is a run of one speaker's passages, and a session is a conversation up to a long pause.
# Each is known by its first row. Row 0 is blank and stands for "none".
PREVIOUS, TURN, PREVIOUS_TURN, SESSION, NEXT, NEXT_TURN = range(6)
LONGEST_TURN = 8
LONGEST_SESSION = 160
PAUSE_SECONDS = 8 * 3600

_NO_TAIL = (0, 0, 0, 0, 0, 0, -np.inf, None)
_NO_ROWS = np.zeros(0, np.intp)
_NEARBY = 100  # Rows. Other conversations may go on between two messages of one.
_TAIL_BYTES = 300
_EMPTY_BYTES = 2000


class MessageIndex:
    """Each array has a row for each passage, and spare room past `size`."""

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
        self._places = np.zeros(1, np.int32)  # Each row's conversation, by its number.
        self._conversations: dict[str, int] = {}
        self._tails: dict[int, tuple[Any, ...]] = {}

    @property
    def nbytes(self) -> int:
        """An estimate of the memory held."""
        return _EMPTY_BYTES + self._array_bytes + _TAIL_BYTES * len(self._tails)

    def extend(self, rows: Sequence[Row]) -> None:
        """Add messages, in increasing order of number."""
        start = self.size
        self._append(rows)
        if self.size > start:
            self._link(np.arange(start, self.size))
            self._post(start)

    def replace(self, rows: Sequence[Row]) -> None:
        """Take new versions of messages, leaving all as if it had been built from those.

        A message whose entry is empty is taken out.
        """
        old = self.rows_of([row[0] for row in rows]) if rows else []
        before = self.size
        self._append([row for row in rows if row[2]])
        if not old and self.size == before:
            return
        if len(old) == self.size - 1:
            vars(self).update(vars(MessageIndex()))
            return
        changed = np.unique(self._places[[*old, *range(before, self.size)]])
        self.code_sum -= self.codes[old].sum(axis=0, dtype=np.int64)
        kept = np.delete(np.arange(self.size), old)
        self._reorder(kept[self.numbers[kept].argsort(kind="stable")])
        for place in changed.tolist():
            self._tails.pop(place, None)
        self._link(np.isin(self._places[1:], changed).nonzero()[0] + 1)
        self.names, self.postings = set(), Postings()
        self._post(1)

    def rows_of(self, numbers: Sequence[int]) -> list[int]:
        """Return the rows of a few messages."""
        edges = self.numbers[: self.size].searchsorted([(n, n + 1) for n in numbers])
        return [row for first, after in edges.tolist() for row in range(first, after)]

    def beside(self, number: int, conversation: str, count: int) -> tuple[list[int], list[int]]:
        """Return the numbers of the messages just before and after one in its conversation."""
        row = int(self.numbers[: self.size].searchsorted(number))
        rows = slice(max(1, row - _NEARBY), min(self.size, row + _NEARBY))
        is_there = self._places[rows] == self._conversations.get(conversation, -1)
        found = list(dict.fromkeys(self.numbers[rows][is_there].tolist()))
        at = bisect_left(found, number)
        return found[:at][-count:], [n for n in found[at : at + count + 1] if n > number][:count]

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

    def _append(self, rows: Sequence[Row]) -> None:
        """Add the messages' passages at the end, not yet linked or found by their terms."""
        counts = [COUNT.unpack_from(row[2])[0] for row in rows]
        if not any(counts):
            return
        cuts = [
            (row[2], COUNT.size + n * RECORD.itemsize) for row, n in zip(rows, counts, strict=True)
        ]
        records = np.frombuffer(b"".join([data[COUNT.size : cut] for data, cut in cuts]), RECORD)
        term_ids = np.frombuffer(b"".join([data[cut:] for data, cut in cuts]), "<u4")
        owners = [row for row, count in zip(rows, counts, strict=True) for _ in range(count)]
        places, size = self._conversations, self.size
        used = int(self._term_ends[size - 1])

        self.records = _appended(self.records, size, records)
        self.numbers = _appended(self.numbers, size, [row[0] for row in owners])
        self.fingerprints = _appended(self.fingerprints, size, records["fingerprint"])
        self.days = _appended(self.days, size, records["day"])
        self.links = _appended(self.links, size, np.zeros((len(records), 6), np.intp))
        self._places = _appended(
            self._places, size, [places.setdefault(row[1], len(places)) for row in owners]
        )
        self._term_ids = _appended(self._term_ids, used, term_ids)
        self._term_ends = _appended(
            self._term_ends, size, used + records["terms"].cumsum(dtype=int)
        )
        self._add_codes([row[3] for row in rows], counts)
        self.size += len(records)

    def _reorder(self, order: Rows) -> None:
        """Keep only these rows, in this order."""
        counts = self.records["terms"][order].astype(np.int64)
        ends = counts.cumsum()
        shifts = (self._term_ends[order] - ends).repeat(counts)
        self._term_ids, self._term_ends = self._term_ids[np.arange(ends[-1]) + shifts], ends
        for name in ("records", "numbers", "fingerprints", "days", "codes", "_signs", "_places"):
            setattr(self, name, getattr(self, name).take(order, axis=0))
        moved = np.zeros(self.size, np.intp)
        moved[order] = np.arange(len(order))
        self.links, self.size = moved[self.links.take(order, axis=0)], len(order)
        for place, tail in self._tails.items():
            self._tails[place] = (*moved[list(tail[:4])].tolist(), *tail[4:])

    def _post(self, start: int) -> None:
        """Make the terms and speakers of the rows from `start` on known."""
        records, ends = self.records[start : self.size], self._term_ends
        rows = np.arange(start, self.size).repeat(records["terms"])
        self.postings.extend(self._term_ids[ends[start - 1] : ends[self.size - 1]], rows)
        first, last = records["first_name"], records["last_name"]
        if (is_named := (records["role"] <= NOTE) & ((first | last) != 0)).any():
            self.names.update(np.unique([first[is_named], last[is_named]]).tolist())
        arrays = (a for a in vars(self).values() if isinstance(a, np.ndarray))
        self._array_bytes = sum(a.nbytes for a in arrays) + self.postings.nbytes

    def _link(self, rows: Rows) -> None:
        """Link rows to those before them in their conversations."""
        links: list[int] = []
        records = self.records.take(rows)
        columns = rows, self._places[rows], records["time"], records["role"], records["first_name"]
        for row, place, time, role, name in zip(*(c.tolist() for c in columns), strict=True):
            tail = _NO_TAIL if role == NOTE else self._tails.get(place, _NO_TAIL)
            previous, turn, previous_turn, session, in_turn, in_session, then, voice = tail
            if abs(time - then) > PAUSE_SECONDS:
                previous = turn = 0
            if not previous or in_session == LONGEST_SESSION:
                session, in_session = row, 0
            if not previous or voice != (role, name) or in_turn == LONGEST_TURN:
                previous_turn, turn, in_turn = turn, row, 0
            links += (previous, turn, previous_turn, session, 0, 0)
            if role != NOTE:
                tail = row, turn, previous_turn, session, in_turn + 1, in_session + 1, time
                self._tails[place] = (*tail, (role, name))
        self.links[rows] = added = np.array(links, np.intp).reshape(-1, 6)
        self.links[added[:, PREVIOUS], NEXT] = rows
        self.links[added[:, PREVIOUS_TURN], NEXT_TURN] = added[:, TURN]
        self.links[0] = 0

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
