"""Whether a question needs memory at all, and which passages bear on it."""

import math

import numpy as np
from numpy.typing import NDArray

from athena_core.recall.keywords import Values
from athena_core.recall.pool import Pool

# Between these odds of needing memory, the share of the budget on offer rises from none to all.
SHUT_BELOW, OPEN_FROM = 0.25, 0.6
AJAR = 0.1  # The least share, which a passage that quotes the question gets even when it is shut.

RELATED_SURPRISE, MATCHED_SURPRISE = 1.5, 2.5  # In standard deviations above chance.
MATCHED_WORDS, QUOTED_WORDS = 0.3, 0.75  # As parts of the question's whole weight.
NEAR_THE_BEST = 0.6


def signs(pool: Pool, scores: Values) -> list[float]:
    """Return the signs that memory is needed: what is asked, and how well the best passages fit."""
    reading, kinds, keywords = pool.reading, pool.reading.kinds, pool.keywords
    best = int(scores.argmax())
    is_own = (pool.trait("self") + pool.trait("we") > 0) & ~pool.is_machine
    is_about_us = (
        kinds["personal"] or kinds["our_talk"] or bool(reading.names) or reading.is_follow_up
    )
    size = min(math.log(pool.index.size), 6)
    return [
        1,
        size,
        is_about_us,
        is_about_us * size,
        bool(reading.names) * size,
        kinds["request"],
        kinds["request"] * size,
        bool(reading.days),
        min(len(reading.terms), 8),
        keywords.known,
        min(pool.surprise.max(), 7),
        min((pool.surprise * is_own).max(), 7),
        min(pool.surprise[best], 7),
        pool.coverage.max() * keywords.known,
        (pool.coverage * is_own).max() * keywords.known,
        is_own[best],
    ]


def opening(pool: Pool, scores: Values, weights: Values) -> float:
    """Return the share of the budget that the question deserves."""
    reading = pool.reading
    if not (reading.terms or reading.is_follow_up or reading.kinds["personal"]):
        return 0.0
    odds = float(weights @ np.array(signs(pool, scores), np.float32))
    need = (1 + math.tanh(odds / 2)) / 2
    return min(max((need - SHUT_BELOW) / (OPEN_FROM - SHUT_BELOW), 0), 1)


def related(pool: Pool) -> NDArray[np.bool_]:
    """Tell which passages have any tie to the question, of their own or through their sitting."""
    ties = np.maximum(pool.surprise / RELATED_SURPRISE, pool.mask != 0)
    is_tied: NDArray[np.bool_] = pool.best_of(pool.sitting, ties).take(pool.sitting) >= 1
    if pool.reading.days:
        is_tied |= pool.off_date < 0.5
    return is_tied


def matched(pool: Pool) -> NDArray[np.bool_]:
    """Tell which passages match the question themselves, and nearly as well as the best."""
    words, surprise = pool.coverage * pool.keywords.known, pool.surprise
    by_words = words >= max(MATCHED_WORDS, NEAR_THE_BEST * words.max())
    by_meaning = surprise >= max(MATCHED_SURPRISE, NEAR_THE_BEST * surprise.max())
    return by_words | by_meaning
