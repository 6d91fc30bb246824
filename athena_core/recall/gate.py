"""Whether a question needs memory at all, and which passages bear on it."""

import math

import numpy as np
from numpy.typing import NDArray

from athena_core.recall.candidate_pool import CandidatePool
from athena_core.recall.keywords import Values

# As the chance that memory is needed rises, a glimpse is offered, and then the whole budget.
GLIMPSE_FROM, WIDENS_FROM, OPEN_FROM = 0.15, 0.55, 0.9
GLIMPSE_TOKENS = 70

RELATED_SURPRISE, FOUND_SURPRISE, MATCHED_SURPRISE = 2.0, 2.2, 3.3  # Deviations above chance.
RELATED_WORDS, FOUND_WORDS, MATCHED_WORDS = 0.12, 0.25, 0.4  # Parts of the question's weight.
QUOTED_WORDS = 0.75
FAR_FROM_THE_BEST, NEAR_THE_BEST = 0.35, 0.7


def signs(pool: CandidatePool, scores: Values) -> list[float]:
    """Return the signs that memory is needed: what is asked, and how well the best passages fit.

    They are weighed one way for a question about us, and another for one that anyone might ask.
    """
    reading, kinds = pool.reading, pool.reading.kinds
    best, words = int(scores.argmax()), pool.words
    is_own = (pool.trait("self") + pool.trait("we") > 0) & ~pool.is_machine
    size = min(math.log(pool.index.size), 6)
    found = [
        1,
        size,
        bool(reading.names),
        bool(reading.days),
        reading.is_keywords,
        kinds["past"],
        kinds["request"],
        kinds["request"] * size,
        min(len(reading.terms), 8),
        pool.keywords.known,
        min(pool.surprise.max(), 8),
        min((pool.surprise * is_own).max(), 8),
        min(pool.surprise[best], 8),
        words.max(),
        words[best],
        (words * is_own).max(),
        is_own[best],
        pool.is_machine[best],
    ]
    blank = [0.0] * len(found)
    is_ours = kinds["personal"] or kinds["our_talk"] or reading.names or reading.is_follow_up
    return found + (found if is_ours else blank)


def room(pool: CandidatePool, scores: Values, weights: Values, budget: int) -> float:
    """Return how many tokens the question deserves."""
    reading, words = pool.reading, pool.words.max()
    if reading.is_chatter or not (reading.terms or reading.names or reading.kinds["personal"]):
        return 0
    is_found = words >= FOUND_WORDS or pool.surprise.max() >= FOUND_SURPRISE
    if not (is_found or reading.days or reading.names):
        return 0
    need = (1 + math.tanh(weights @ np.array(signs(pool, scores), np.float32) / 2)) / 2
    if need < GLIMPSE_FROM and words < QUOTED_WORDS:
        return 0
    share = (need - WIDENS_FROM) / (OPEN_FROM - WIDENS_FROM)
    return min(max(share * budget, GLIMPSE_TOKENS), budget)


def related(pool: CandidatePool) -> NDArray[np.bool_]:
    """Tell which passages have any tie to the question, of their own or through their sitting."""
    by_words = pool.words / max(RELATED_WORDS, FAR_FROM_THE_BEST * pool.words.max())
    by_meaning = pool.surprise / max(RELATED_SURPRISE, FAR_FROM_THE_BEST * pool.surprise.max())
    ties = np.maximum(by_words, by_meaning)
    is_tied: NDArray[np.bool_] = pool.best_of(pool.sitting, ties).take(pool.sitting) >= 1
    if pool.reading.days:
        is_tied |= pool.off_date < 0.5
    if pool.reading.kinds["request"]:  # A taste bears on requests that are far from its words.
        is_tied |= (pool.trait("taste") > 0) & (pool.surprise >= RELATED_SURPRISE / 2)
    return is_tied


def matched(pool: CandidatePool) -> NDArray[np.bool_]:
    """Tell which passages match the question themselves, and nearly as well as the best."""
    words, surprise = pool.words, pool.surprise
    by_words = words >= max(MATCHED_WORDS, NEAR_THE_BEST * words.max())
    by_meaning = surprise >= max(MATCHED_SURPRISE, NEAR_THE_BEST * surprise.max())
    return by_words | by_meaning
