"""Whether a question needs memory at all, and which passages bear on it."""

import math

import numpy as np
from numpy.typing import NDArray

from athena_core.recall.candidate_pool import CandidatePool
from athena_core.recall.keywords import Floats

# As the chance of needing memory rises, MINIMAL_TOKENS are allowed, then more, then the budget.
MINIMAL_FROM, WIDENS_FROM, OPEN_FROM = 0.15, 0.55, 0.9
MINIMAL_TOKENS = 70

RELATED_Z, FOUND_Z, MATCHED_Z = 2.0, 2.2, 3.3  # Deviations above chance.
RELATED_WORDS, FOUND_WORDS, MATCHED_WORDS = 0.12, 0.25, 0.4  # Parts of the question's weight.
QUOTED_WORDS = 0.75
FAR_FROM_THE_BEST, NEAR_THE_BEST = 0.35, 0.7

_NAMES = (
    *("bias", "size", "names", "days", "keywords", "past", "request", "request_by_size", "terms"),
    *("known_terms", "max_z_score", "max_own_z_score", "best_z_score", "max_words", "best_words"),
    *("max_own_words", "best_is_own", "best_is_machine"),
)
GATE_FEATURES = [f"{half}.{name}" for half in ("gate", "personal_gate") for name in _NAMES]


def gate_features(pool: CandidatePool, scores: Floats) -> list[float]:
    """Return GATE_FEATURES: what is asked, and how well the best passages match.

    The second half repeats the first for a personal question, and is zero for a general one.
    """
    parsed, kinds = pool.parsed, pool.parsed.kinds
    best, words = int(scores.argmax()), pool.words
    is_own = (pool.trait("self") + pool.trait("we") > 0) & ~pool.is_machine
    size = min(math.log(pool.index.size), 6)
    found = [
        1,
        size,
        bool(parsed.names),
        bool(parsed.days),
        parsed.is_keywords,
        kinds["past"],
        kinds["request"],
        kinds["request"] * size,
        min(len(parsed.terms), 8),
        pool.keywords.known,
        min(pool.z_score.max(), 8),
        min((pool.z_score * is_own).max(), 8),
        min(pool.z_score[best], 8),
        words.max(),
        words[best],
        (words * is_own).max(),
        is_own[best],
        pool.is_machine[best],
    ]
    blank = [0.0] * len(found)
    is_personal = kinds["personal"] or kinds["our_talk"] or parsed.names or parsed.is_follow_up
    return found + (found if is_personal else blank)


def share_allowed(pool: CandidatePool, scores: Floats, weights: Floats) -> float | None:
    """Return the part of a budget that messages get, or None if not even MINIMAL_TOKENS."""
    parsed, words = pool.parsed, pool.words.max()
    if parsed.is_chatter or not (parsed.terms or parsed.names or parsed.kinds["personal"]):
        return None
    is_found = words >= FOUND_WORDS or pool.z_score.max() >= FOUND_Z
    if not (is_found or parsed.days or parsed.names):
        return None
    need = (1 + math.tanh(weights @ np.array(gate_features(pool, scores), np.float32) / 2)) / 2
    if need < MINIMAL_FROM and words < QUOTED_WORDS:
        return None
    return (need - WIDENS_FROM) / (OPEN_FROM - WIDENS_FROM)


def related(pool: CandidatePool) -> NDArray[np.bool_]:
    """Tell which passages are related to the question, themselves or through their session."""
    by_words = pool.words / max(RELATED_WORDS, FAR_FROM_THE_BEST * pool.words.max())
    by_meaning = pool.z_score / max(RELATED_Z, FAR_FROM_THE_BEST * pool.z_score.max())
    ties = np.maximum(by_words, by_meaning)
    is_tied: NDArray[np.bool_] = pool.best_of(pool.session, ties).take(pool.session) >= 1
    if pool.parsed.days:
        is_tied |= pool.off_date < 0.5
    if pool.parsed.kinds["request"]:  # A taste bears on requests that are far from its words.
        is_tied |= (pool.trait("taste") > 0) & (pool.z_score >= RELATED_Z / 2)
    return is_tied


def matched(pool: CandidatePool) -> NDArray[np.bool_]:
    """Tell which passages match the question themselves, and nearly as well as the best."""
    words, z_score = pool.words, pool.z_score
    by_words = words >= max(MATCHED_WORDS, NEAR_THE_BEST * words.max())
    by_meaning = z_score >= max(MATCHED_Z, NEAR_THE_BEST * z_score.max())
    return by_words | by_meaning
