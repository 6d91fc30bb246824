"""An inverted index: the passages that hold each term."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]

_ROW_BITS = np.uint64(32)
_MERGE_AT = 8192


class Postings:
    """Sorted keys of a term id and a row: a large settled run, and a small recent one."""

    def __init__(self) -> None:
        self._settled = self._recent = np.empty(0, np.uint64)

    @property
    def nbytes(self) -> int:
        """The memory held."""
        return self._settled.nbytes + self._recent.nbytes

    def extend(self, term_ids: NDArray[np.uint32], rows: Rows) -> None:
        """Record that each row holds the term beside it. Rows only ever increase."""
        keys = term_ids.astype(np.uint64)
        keys <<= _ROW_BITS
        keys |= rows.view(np.uint64)
        keys.sort()
        self._recent = _merged(self._recent, keys)
        if len(self._recent) >= _MERGE_AT:
            self._settled = _merged(self._settled, self._recent)
            self._recent = np.empty(0, np.uint64)

    def find(self, term_ids: Sequence[int]) -> list[Rows]:
        """Return each term's rows, in increasing order."""
        edges = np.array([term << 32 | row for term in term_ids for row in (0, 2**32 - 1)], "u8")
        old = self._settled.searchsorted(edges).reshape(-1, 2).tolist()
        new = self._recent.searchsorted(edges).reshape(-1, 2).tolist()
        settled, recent = self._settled.view("<u4")[::2], self._recent.view("<u4")[::2]
        return [
            np.concatenate((settled[a:b], recent[c:d]), dtype=np.intp)
            for (a, b), (c, d) in zip(old, new, strict=True)
        ]


def _merged(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.uint64]:
    if not len(first):
        return second
    keys = np.concatenate((first, second))
    keys.sort(kind="stable")  # Timsort, which merges two sorted runs in linear time.
    return keys
