"""Where a question's terms occur in the index, and their inverse document frequencies."""

import math

import numpy as np
from numpy.typing import NDArray

from athena_core.recall.message_index import MessageIndex
from athena_core.recall.postings import Rows

Floats = NDArray[np.float32]

MAX_TERMS = 14
_UNSEEN_PASSAGES = 16  # Smoothing: added to the count, so that a term in a tiny store is rare.
_HALF_MASKS = (np.arange(128) >> np.arange(7)[:, None] & 1).astype(np.float32)


class Keywords:
    """The question's highest-weighted terms among those in the index.

    A set of them is a bit mask, so the terms of several passages are one OR, and
    `share[mask]` is the part of their whole weight that the set carries.
    """

    def __init__(
        self, index: MessageIndex, asked: dict[int, float], unseen: NDArray[np.bool_]
    ) -> None:
        found = index.postings.find(list(asked))
        passages = int(np.count_nonzero(unseen))
        if passages < index.size - 1:
            found = [rows[unseen[rows]] for rows in found]
        weights = [
            weight * math.log((passages + _UNSEEN_PASSAGES) / (len(rows) + 1))
            for weight, rows in zip(asked.values(), found, strict=True)
        ]
        known = [n for n, rows in enumerate(found) if len(rows)]
        kept = sorted(known, key=lambda n: -weights[n])[:MAX_TERMS]

        self.rows: list[Rows] = [found[n] for n in kept]
        self.total = sum(weights[n] for n in kept)
        self.known = self.total / (sum(weights) or 1)
        """The part of the question's weight that these terms carry."""
        shares = np.zeros(MAX_TERMS, np.float32)
        shares[: len(kept)] = [weights[n] / self.total for n in kept]
        self.shares = shares[: len(kept)]
        low, high = shares.reshape(2, 7) @ _HALF_MASKS
        self.share: Floats = (high[: 1 << max(len(kept) - 7, 0), None] + low).ravel()
        self.masks = masks_of(self.rows, index.size)
        """The terms in each row of the index."""


def masks_of(rows_by_term: list[Rows], size: int) -> NDArray[np.int16]:
    """Return for each row the mask of the terms that list it."""
    masks = np.zeros(size, np.int16)
    for bit, rows in enumerate(rows_by_term):
        masks[rows] |= 1 << bit
    return masks
