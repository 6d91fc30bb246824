"""Ranking a user's messages for a question."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from athena_core.recall.index import MessageIndex
from athena_core.recall.pool import Pool
from athena_core.recall.question import Question

Heat = Callable[[NDArray[np.int64]], NDArray[np.floating]]


class Offer(NamedTuple):
    """A passage worth showing: `safe_text[start:end]` of message `number`."""

    number: int
    start: int
    end: int
    tokens: int
    score: float
    matched: bool
    why: str


class Ranking:
    """The passages that may answer one question, scored."""

    def __init__(self, pool: Pool, heat: Heat) -> None:
        self._pool = pool
        self._numbers = pool.index.numbers[pool.rows]
        self._match = pool.cosine + 0.5 * pool.coverage * pool.keywords.known
        self._scores = np.clip((self._match + 0.02 * heat(self._numbers)) / 1.52, 0, 1)

    def best(self, k: int) -> list[tuple[int, float]]:
        """Return up to `k` distinct message numbers with their scores, best first."""
        found: dict[int, float] = {}
        for n in np.argsort(-self._scores):
            found.setdefault(int(self._numbers[n]), float(self._scores[n]))
        return list(found.items())[:k]

    def offers(self, budget: int) -> list[Offer]:
        """Return the passages worth showing, in the order in which to pack them."""
        records = self._pool.records
        return [
            Offer(
                int(self._numbers[n]),
                *(int(records[field][n]) for field in ("start", "end", "tokens")),
                float(self._scores[n]),
                bool(self._match[n] > 0.6 * self._match.max()),
                "close in words or meaning",
            )
            for n in np.argsort(-self._scores)[: budget // 20 + 1]
            if self._match[n] > 0.2
        ]


def rank(
    index: MessageIndex,
    question: Question,
    *,
    heat: Heat,
    k: int = 10,
    among: NDArray[np.int64] | None = None,
) -> Ranking:
    """Rank the index's messages, or only those numbered in `among`, for up to `k` results."""
    return Ranking(Pool(index, question, k, among), heat)
