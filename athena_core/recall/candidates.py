"""Picks the few hundred passages that are worth scoring, however many are stored."""

import numpy as np
from numpy.typing import NDArray

from athena_core.models.vectors import Vectors
from athena_core.recall.keywords import Keywords
from athena_core.recall.message_index import NEXT, PREVIOUS, MessageIndex
from athena_core.recall.postings import Rows

BY_MEANING, BY_WORDS, BY_DATE = 224, 128, 96
SEEDS, REACH = 24, 3  # The best of each list bring this many neighbours from each side.
DAYS_LATE = 7  # People tell of things for some days after.


def candidates(
    index: MessageIndex,
    keywords: Keywords,
    vector: Vectors | None,
    days: list[tuple[int, int]],
    allowed: NDArray[np.bool_],
    k: int,
) -> Rows:
    """Return in order the allowed rows closest in words, meaning or date, and their neighbours."""
    barred = index.size - int(np.count_nonzero(allowed))
    if index.size - barred <= BY_MEANING + k:
        return allowed.nonzero()[0]

    lists = [_by_words(keywords, ((keywords.masks != 0) & allowed).nonzero()[0], BY_WORDS + k)]
    if vector is not None and barred <= BY_MEANING:
        lists.append(index.nearest(vector, BY_MEANING + k + barred, None))
    elif vector is not None:
        lists.append(index.nearest(vector, BY_MEANING + k, allowed.nonzero()[0]))

    seeds = np.concatenate([rows[:SEEDS] for rows in lists])
    for side in (PREVIOUS, NEXT):
        near = seeds
        for _ in range(REACH):
            lists.append(near := index.follow(side, near))

    said_on = index.days[: index.size]
    for first, last in days:
        dated = ((said_on >= first - 1) & (said_on <= last + DAYS_LATE) & allowed).nonzero()[0]
        lists.append(_by_words(keywords, dated, BY_DATE))
        if len(dated) > BY_DATE and vector is not None:
            lists.append(index.nearest(vector, BY_DATE, dated))

    chosen = np.zeros(index.size, bool)
    chosen[np.concatenate(lists)] = True
    return (chosen & allowed).nonzero()[0]


def _by_words(keywords: Keywords, rows: Rows, count: int) -> Rows:
    """Return the rows that hold most of the keywords, best first and then newest first."""
    shares = keywords.share.take(keywords.masks.take(rows))
    keys = shares.view(np.int32).astype(np.int64) << 32 | rows  # Positive floats sort as integers.
    if len(keys) > count:
        keys.partition(-count)
    best: Rows = np.sort(keys[-count:])[::-1] & 0xFFFFFFFF
    return best
