"""Ranks a user's messages for a question: the one place where the cues are combined."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from athena_core.recall import gate
from athena_core.recall.candidate_pool import CandidatePool
from athena_core.recall.cues import feature_matrix
from athena_core.recall.message_index import MessageIndex
from athena_core.recall.postings import Rows
from athena_core.recall.question import Question
from athena_core.recall.reasons import in_words, reasons
from athena_core.recall.weights import RankerWeights, ranker_weights

Heat = Callable[[NDArray[np.int64]], NDArray[np.floating]]

# Scores are log-odds, and so are these.
HEAT_BONUS = 1.2
EXACT_LEAD = 0.1
MATCH_WITHIN = 3.0  # A match is no further than this below the best passage.
REPLY_WITHIN = 4.0  # What a request got in reply is worth showing, whatever its words.
OFFER_WITHIN = 9.0

FRAMING_TOKENS = 7  # A line's speaker, and its part of a date heading.
REPEATS = 3  # One speaker's very same words are offered from this many days at most.
SURPLUS = 1.25  # Offers exceed the budget, because some will not fit.
_BATCH = 64  # Offers that are made at a time.


class Offer(NamedTuple):
    """A passage worth showing: `safe_text[start:end]` of message `number`."""

    number: int
    start: int
    end: int
    tokens: int
    score: float
    matched: bool
    """It matched the question itself, and not only as a neighbour."""
    why: str
    is_dated: bool
    """It speaks of days other than its own."""


_Candidate = tuple[Offer, int, tuple[int, ...]]
"""An offer, its day, and what it shares with the same words of the same speaker."""


class Ranking:
    """The scored candidates for one question. It reads the index, so use it before that grows."""

    def __init__(self, pool: CandidatePool, heat: Heat, weights: RankerWeights) -> None:
        self._pool, self._weights = pool, weights
        self._numbers = pool.index.numbers.take(pool.rows)
        self._scores = pool.zeros
        self._made: list[_Candidate] = []
        if len(pool.rows):
            scores = weights.scores(feature_matrix(pool))
            if not pool.parsed.days:  # Heat favours recent days, whichever the question names.
                scores += HEAT_BONUS * np.sqrt(heat(self._numbers))
            # A query of bare keywords ranks first a passage that holds them all.
            if pool.parsed.is_keywords and (is_exact := pool.words > 0.99).any():
                scores[is_exact] += scores.max() - scores[is_exact].max() + EXACT_LEAD
            self._scores = (scores - scores.max()).astype(np.float32)

    def best(self, k: int) -> list[tuple[int, float]]:
        """Return up to `k` distinct message numbers with their scores, best first."""
        order = _descending(self._scores)
        found: dict[int, float] = {}
        for number, score in zip(
            self._numbers[order].tolist(), self._public_scores(order), strict=True
        ):
            if len(found) == k:
                break
            found.setdefault(number, score)
        if len(found) < k:  # A few long messages filled the pool, or no vector was there to.
            pool = self._pool
            rest = np.setdiff1d(pool.index.numbers[pool.allowed.nonzero()], list(found))
            found |= dict.fromkeys(rest[::-1][: k - len(found)].tolist(), 0.0)
        return list(found.items())

    def match(self, number: int) -> float:
        """Return a message's score, less if it is hardly related: the best may be a poor match."""
        if not len(places := (self._numbers == number).nonzero()[0]):
            return 0
        best, pool = places[self._scores[places].argmax()], self._pool
        related = max(pool.z_score[best] / gate.RELATED_Z, pool.words[best] / gate.RELATED_WORDS)
        return self._public_scores(best[None])[0] * min(1, float(related))

    def offers(self, budget: int, *, fill: bool = False) -> list[Offer]:
        """Return the passages worth showing, most valuable for its tokens first.

        With `fill`, a question that needs memory at all gets the whole budget.
        """
        if self._share is None:
            return []
        room = budget if fill else min(max(self._share * budget, gate.MINIMAL_TOKENS), budget)
        room, chosen = SURPLUS * room, []
        days_by_text: dict[tuple[int, ...], set[int]] = {}
        for offer, day, text in self._offered():
            days = days_by_text.setdefault(text, set())
            if offer.tokens <= budget and day not in days and len(days) < REPEATS:
                days.add(day)
                chosen.append(offer)
                if (room := room - offer.tokens - FRAMING_TOKENS) <= 0:
                    break
        return chosen

    @cached_property
    def _share(self) -> float | None:
        pool, scores = self._pool, self._scores
        return gate.share_allowed(pool, scores, self._weights.gate) if len(scores) else None

    def _offered(self) -> Iterator[_Candidate]:
        """Yield the passages in order. They are made a batch at a time, and once."""
        yield from self._made
        order, is_matched, reasons = self._in_order
        while len(some := order[len(self._made) : len(self._made) + _BATCH]):
            records = self._pool.records.take(some)
            columns = (
                self._numbers[some].tolist(),
                *(records[field].tolist() for field in ("start", "end", "tokens")),
                self._public_scores(some),
                is_matched[some].tolist(),
                in_words(reasons[some]),
                (records["about_from"] != records["day"]).tolist(),
            )
            texts = records[["fingerprint", "start", "first_name"]].tolist()
            batch = list(zip(map(Offer, *columns), records["day"].tolist(), texts, strict=True))
            self._made += batch
            yield from batch

    @cached_property
    def _in_order(self) -> tuple[Rows, NDArray[np.bool_], Rows]:
        """The passages worth showing, best for their tokens first; which match; and why."""
        pool, scores = self._pool, self._scores
        scores = np.where(self._replies_to_best(), np.maximum(scores, -REPLY_WITHIN), scores)
        is_wanted = gate.related(pool) & (scores > -OFFER_WITHIN)
        order = _descending(scores - np.log(pool.records["tokens"] + np.float32(FRAMING_TOKENS)))
        return order[is_wanted[order]], gate.matched(pool) & (scores > -MATCH_WITHIN), reasons(pool)

    def _replies_to_best(self) -> NDArray[np.bool_]:
        """Tell which passages open the assistant's or a tool's reply to the best passage."""
        pool = self._pool
        best = self._scores.argmax()
        follows = (pool.rows == pool.turns[3, best]) | (pool.rows == pool.turns[4, best])
        replies: NDArray[np.bool_] = follows & pool.is_machine & ~pool.is_machine[best]
        return replies

    def _public_scores(self, positions: Rows) -> list[float]:
        """Return scores as callers see them: 1 for the best, falling towards 0."""
        shown: list[float] = np.exp(self._scores[positions] / 4).tolist()
        return shown


def rank(
    index: MessageIndex,
    question: Question,
    *,
    heat: Heat,
    k: int = 10,
    among: NDArray[np.int64] | None = None,
) -> Ranking:
    """Rank the index's messages, or only those numbered in `among`, for up to `k` results."""
    return Ranking(CandidatePool(index, question, k, among), heat, ranker_weights())


def _descending(values: NDArray[np.floating]) -> Rows:
    """Among equals the newest comes first."""
    return values.argsort(kind="stable")[::-1]
