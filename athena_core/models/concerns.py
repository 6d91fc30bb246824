"""Kinds of private matter, such as a debt or a pregnancy: two regressions on the reader's outputs.

One says which concern a statement is about, and the other which concerns bear on a request.
`training/reader/fit_concerns.py` makes them.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from athena_core.models.vectors import Vectors, sigmoid, softmax, topic_and_use

WEIGHTS_FILE = Path(__file__).with_name("concerns.npz")

CONCERNS = (
    *("food", "allergy", "diabetes", "heart", "breath", "mobility", "senses", "nerves", "frailty"),
    *("learning", "skin", "sleep", "illness", "cancer", "pregnancy", "fertility", "sex", "body"),
    *("mood", "anxiety", "weight", "drink", "budget", "income", "debt", "wealth", "gambling"),
    *("affair", "breakup", "abuse", "identity", "rift", "grief", "legal", "job"),
)
_STIGMATISED = np.isin(
    CONCERNS, ("fertility", "sex", "mood", "gambling", "affair", "abuse", "identity")
)


def concerns_of(clause_vector: bytes, terms: Sequence[str]) -> Vectors:
    """Return the chance that a statement is about each concern. What is left is for none."""
    return softmax(_odds("statement", np.concatenate(topic_and_use(clause_vector)), terms))[:-1]


def stigma_of(clause_vector: bytes, terms: Sequence[str]) -> float:
    """Return the chance that a private statement is about a concern that is always a secret."""
    return float(concerns_of(clause_vector, terms)[_STIGMATISED].sum())


def concerns_bearing(request_state: Vectors, terms: Sequence[str]) -> Vectors:
    """Return the chance that each concern bears on a request, from the reader's mean state."""
    return sigmoid(_odds("request", request_state, terms))


def keys_of(terms: Sequence[str]) -> list[str]:
    """Return the distinct terms, and pairs of terms, that may have weights."""
    return list(dict.fromkeys([*terms, *map(" ".join, pairwise(terms))]))


def _odds(name: str, inputs: Vectors, terms: Sequence[str]) -> Vectors:
    """The reader makes little of a rare word, such as a medicine's name, so terms count too."""
    weights, rows, by_term = _fitted(name)
    known = by_term[[rows[key] for key in keys_of(terms) if key in rows]]
    odds: Vectors = inputs @ weights[:-1] + weights[-1] + known.sum(axis=0, dtype=np.float32)
    return odds


@cache
def _fitted(name: str) -> tuple[Vectors, dict[str, int], NDArray[np.float16]]:
    with np.load(WEIGHTS_FILE) as stored:
        rows = {key: row for row, key in enumerate(stored[f"{name}.terms"].tolist())}
        return stored[name], rows, stored[f"{name}.by_term"]
