"""A cue that cross-validation left out, kept so that its choice can be reproduced."""

import numpy as np

from athena_core.recall.candidate_pool import CandidatePool, max_scaled
from athena_core.recall.cues import Cue, FeatureRows


@Cue.of("similarity", "session_votes", "session_gap", "turn-1", "turn+0", "turn+1", "rank")
def feedback_cue(pool: CandidatePool) -> FeatureRows:
    """Pseudo-relevance feedback: the passage is like or near a first pass's best matches."""
    first_pass = pool.similarity + 0.7 * pool.bm25 + 0.4 * pool.exchange
    first_pass -= 0.5 * pool.other_speaker + 0.6 * pool.off_date
    if not pool.parsed.kinds["our_talk"]:
        first_pass -= np.float32(0.4) * pool.is_machine
    first_pass = np.maximum(first_pass - (first_pass.max() - 2), 0)
    votes = np.exp(5 * first_pass)
    votes /= votes.sum()
    theme = (votes / pool.lengths) @ pool.vectors - pool.centre
    by_session = np.zeros(pool.index.size, np.float32)
    np.add.at(by_session, pool.session, votes)
    return [
        max_scaled(np.maximum(pool.cosines(theme) - theme @ pool.centre, 0)),
        np.sqrt(by_session.take(pool.session)),
        pool.best_of(pool.session, first_pass).take(pool.session) - first_pass,
        pool.best_of(pool.turns[2], first_pass).take(pool.turns[1:4]),
        np.log(len(first_pass) + 1 - np.sort(first_pass).searchsorted(first_pass, "right")),
    ]
