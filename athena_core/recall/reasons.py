"""Explains in words why a passage was chosen."""

from functools import cache

import numpy as np

from athena_core.recall.candidate_pool import CandidatePool
from athena_core.recall.gate import RELATED_Z
from athena_core.recall.postings import Rows

_MOST = 3
_STRONG = 0.7  # As a part of the best match.


def reasons(pool: CandidatePool, positions: Rows) -> list[str]:
    """Return, for each of some passages, the most direct cues in its favour."""
    parsed, never = pool.parsed, pool.zeros > 0
    turns = np.maximum(pool.turn_similarity, pool.keywords.share.take(pool.turn_masks))
    holds = {
        "shares words with the question": pool.mask != 0,
        "close in meaning": pool.z_score >= RELATED_Z,
        "fits the date in the question": pool.off_date < 0.5 if parsed.days else never,
        "next to a match": np.maximum(turns[1], turns[3]) >= _STRONG,
        "said by someone the question names": pool.other_speaker == 0 if parsed.names else never,
        "a stated taste": pool.trait("taste") > 0 if parsed.kinds["request"] else never,
    }
    table, phrases = np.array(list(holds.values())).take(positions, axis=1), tuple(holds)
    return [_in_words(phrases, *row) for row in table.T.tolist()]


@cache
def _in_words(phrases: tuple[str, ...], *holds: bool) -> str:
    named = [phrase for phrase, held in zip(phrases, holds, strict=True) if held]
    return "; ".join(named[:_MOST]) or "in a conversation on the subject"
