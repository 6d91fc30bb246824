"""Explains in words why a passage was chosen."""

from functools import cache

import numpy as np

from athena_core.recall.candidate_pool import CandidatePool
from athena_core.recall.gate import RELATED_Z
from athena_core.recall.postings import Rows

_PHRASES = (
    "shares words with the question",
    "close in meaning",
    "fits the date in the question",
    "next to a match",
    "said by someone the question names",
    "a stated taste",
)
_MOST = 3
_STRONG = 0.7  # As a part of the best match.


def reasons(pool: CandidatePool) -> Rows:
    """Return for each passage a bit for each of the reasons that holds."""
    parsed, never = pool.parsed, pool.zeros > 0
    turns = np.maximum(pool.turn_similarity, pool.keywords.share.take(pool.turn_masks))
    holds = (
        pool.mask != 0,
        pool.z_score >= RELATED_Z,
        pool.off_date < 0.5 if parsed.days else never,
        np.maximum(turns[1], turns[3]) >= _STRONG,
        pool.other_speaker == 0 if parsed.names else never,
        pool.trait("taste") > 0 if parsed.kinds["request"] else never,
    )
    bits: Rows = (1 << np.arange(len(_PHRASES))) @ np.array(holds)
    return bits


def in_words(reasons: Rows) -> list[str]:
    """Return the most direct of each passage's reasons."""
    return list(map(_phrase, reasons.tolist()))


@cache
def _phrase(bits: int) -> str:
    named = [phrase for n, phrase in enumerate(_PHRASES) if bits >> n & 1]
    return "; ".join(named[:_MOST]) or "in a conversation on the subject"
