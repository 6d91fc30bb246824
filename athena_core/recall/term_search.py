"""Finds the replies that hold some terms, at a cost that follows the rarest of those terms."""

import math
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from athena_core.recall.message_index import MessageIndex
from athena_core.recall.passages import ASSISTANT
from athena_core.text.traits import term_id


class LaterReplies:
    """The assistant's and tools' messages from one number on."""

    def __init__(self, index: MessageIndex, start: int) -> None:
        self._index = index
        self._first_row = int(index.numbers[: index.size].searchsorted(start))
        self._by_term: dict[str, NDArray[np.int64]] = {}

    def __len__(self) -> int:
        """Count the passages from there on, whoever said them."""
        return self._index.size - self._first_row

    def numbers(self) -> list[int]:
        """Return the numbers of all of them."""
        return self._replies(self._index.numbers[self._first_row : self._index.size])

    def holding(self, terms: Collection[str], share: float = 1) -> list[int]:
        """Return the numbers of those that have a share of the terms, in any of their passages."""
        lists, needed = sorted(map(self._with, terms), key=len), math.ceil(share * len(terms))
        # A message with enough of the terms has at least one of the rarest few.
        found = np.unique(np.concatenate(lists[: len(lists) - needed + 1]))
        misses = np.zeros(len(found), int)
        for numbers in lists if len(found) else ():
            if len(numbers):
                misses += numbers.take(numbers.searchsorted(found), mode="clip") != found
            else:
                misses += 1
            is_possible = misses <= len(lists) - needed
            found, misses = found[is_possible], misses[is_possible]
        return self._replies(found) if len(found) else []

    def _with(self, term: str) -> NDArray[np.int64]:
        if term not in self._by_term:
            [rows] = self._index.postings.find([term_id(term)])
            self._by_term[term] = self._index.numbers[rows[rows.searchsorted(self._first_row) :]]
        return self._by_term[term]

    def _replies(self, numbers: NDArray[np.int64]) -> list[int]:
        rows = self._index.numbers[: self._index.size].searchsorted(numbers)
        replies: list[int] = numbers[self._index.records["role"][rows] >= ASSISTANT].tolist()
        return replies
