"""Where one topic ends and the next begins.

Each gap between two messages is judged once, a few messages later. The evidence is how alike the
turns on its two sides are, compared with how alike this conversation's turns usually are, and some
turns of phrase beside it. A small network weighs it; `benchmarks/fit_segmentation.py` fits that.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson

from athena_core.lifecycle.utterances import CUES, Utterance, utterance
from athena_core.models.vectors import Vectors, unit

__all__ = ["LOOKBACK", "Utterance", "find_cut", "similarities", "utterance"]

WEIGHTS_FILE = Path(__file__).with_name("segmentation.json")
LOOKBACK = 48  # Messages, with room for tool traffic.
BEFORE, AFTER = 10, 4  # Topical messages that are read on each side of a gap.

# Stretches whose mean cosine is evidence. Message 0 would open the new topic; ends are exclusive.
COMPARED = (
    *(((-1, 0), (0, 1)), ((-2, -1), (0, 1)), ((-1, 0), (1, 2)), ((-2, -1), (1, 2))),  # Across.
    *(((-4, -2), (0, 2)), ((-2, 0), (2, 4)), ((-4, 0), (0, 4)), ((-10, -4), (0, 2))),
    *(((-2, -1), (-1, 0)), ((-3, -2), (-1, 0)), ((-4, -2), (-2, 0))),  # Within the old topic.
    *(((0, 1), (1, 2)), ((0, 1), (2, 4)), ((1, 2), (2, 4)), ((2, 3), (3, 4))),  # Within the new.
)
CUED = range(-2, 3)  # The messages whose turns of phrase count.

# Terse follow-ups ("What should I wear?") resemble little. So while a conversation's level is under
# TERSE, its first topic outlasts a score up to DOUBT if the two sides as wholes are RELATED.
TERSE, DOUBT, RELATED = 0.3, 2.0, 0.2


class Weights(NamedTuple):
    """One hidden layer. A gap is a boundary if its score is above zero."""

    hidden: Vectors
    bias: Vectors
    output: Vectors
    threshold: Vectors

    def score(self, evidence: Vectors) -> float:
        return float(
            np.maximum(evidence @ self.hidden + self.bias, 0) @ self.output - self.threshold
        )


def find_cut(recent: Sequence[Utterance], opened: int, *, final: bool) -> int | None:
    """Return the index of the message that starts a new chain, if one is now settled.

    `opened` is the index at which the open chain starts, negative if that was earlier. With
    `final`, nothing more will be said, so the last gaps are judged on what there is.
    """
    places = [index for index, each in enumerate(recent) if each.topical]
    said = [recent[index] for index in places]
    first = 2 if len(recent) == LOOKBACK else 1  # Never judge on half of the last exchange.
    for gap in range(max(len(said) - AFTER, first), len(said)):
        settled = gap == len(said) - AFTER and recent[-1].topical
        # Tool traffic can push a gap out of sight before enough has been said after it.
        leaving = len(recent) == LOOKBACK and places[gap - 2] == 0
        if not (final or settled or leaving) or places[gap - 1] < opened:
            continue
        length = gap - bisect_left(places, opened)
        if may_open(recent, places[gap]) and _is_boundary(said, gap, length):
            return places[gap]
    return None


def similarities(utterances: Sequence[Utterance]) -> list[float]:
    """Return the cosine between the two messages before each gap and the two after it.

    Chatter and tool traffic are passed over. A gap with nothing to compare gives NaN.
    """
    places = [index for index, each in enumerate(utterances) if each.vector is not None]
    said = [utterances[index] for index in places]
    cosines = [float("nan")] * (len(utterances) - 1)
    for gap, (before, after) in enumerate(pairwise(places), 1):
        across = _cosine(said[max(gap - 2, 0) : gap], said[gap : gap + 2])
        cosines[before:after] = [across] * (after - before)
    return cosines


def may_open(recent: Sequence[Utterance], index: int) -> bool:
    """Whether a chain may start here: at a person's message, with no tool call unanswered."""
    answering = next((each.role for each in recent[index:] if each.role != "user"), None)
    return recent[index].role == "user" and answering != "tool"


def _is_boundary(said: Sequence[Utterance], gap: int, length: int) -> bool:
    if said[gap - 1].vector is None or said[gap].vector is None:
        return False
    described = evidence(said, gap, length)
    score, level = weights().score(described), described[0]
    if 0 < score <= DOUBT and gap == length and level < TERSE:
        return _cosine(said[max(gap - BEFORE, 0) : gap], said[gap : gap + AFTER]) <= RELATED
    return score > 0


def _cosine(old: Sequence[Utterance], new: Sequence[Utterance]) -> float:
    """The cosine between two stretches, each taken as a whole."""
    before, after = (
        unit(np.sum([each.vector for each in side if each.vector is not None], axis=0))
        for side in (old, new)
    )
    return float(np.sum(before * after))


def evidence(said: Sequence[Utterance], gap: int, length: int) -> Vectors:
    """Describe the gap before `said[gap]`, where the open chain has `length` topical messages."""
    old, new = said[max(gap - BEFORE, 0) : gap], said[gap : gap + AFTER]
    cues = b"".join([said[gap + n].cues if 0 <= gap + n < len(said) else bytes(CUES) for n in CUED])
    between_people = all(each.role == "user" for each in (*old, *new)) and any(
        each.name != new[0].name for each in (*old, *new)
    )
    setting = [
        *(between_people, old[-1].role == "user", len(new) > 1 and new[1].role == "user"),
        *(length == 1, length == 2, length == 3, min(length, BEFORE) / BEFORE),
        *(len(old) == 1, len(old) == 2, len(new) == 1, len(new) == 2, len(new) == 3),
    ]
    plain = [*_likeness(old, new, min(length, len(old))), *_shared_terms(old, new), *setting]
    return np.concatenate(
        [np.array(plain, np.float32), np.frombuffer(cues, np.uint8) / np.float32(255)]
    )


def _likeness(old: Sequence[Utterance], new: Sequence[Utterance], length: int) -> list[float]:
    """The conversation's level, for near turns and for all; then cosines less that level."""
    window = [
        (n, each.vector)
        for n, each in enumerate((*old, *new), -len(old))
        if each.vector is not None
    ]
    offsets, vectors = zip(*window, strict=True)
    stacked = np.array(vectors)
    cosines = (stacked @ stacked.T).ravel()
    pooling, across = _pooling(offsets, length)
    *stretches, level, floor = (pooling @ cosines).tolist()
    nearest = [max(cosines[pairs].tolist(), default=level) - level for pairs in across]
    return [level, floor, *stretches, *nearest]


@lru_cache(maxsize=256)
def _pooling(offsets: tuple[int, ...], length: int) -> tuple[Vectors, list[np.ndarray]]:
    """Weights that turn the cosines of the messages at these offsets into means."""
    rows, columns = (each.ravel() for each in np.meshgrid(offsets, offsets, indexing="ij"))

    def pairs(left: tuple[int, int], right: tuple[int, int]) -> np.ndarray:
        return (left[0] <= rows) & (rows < left[1]) & (right[0] <= columns) & (columns < right[1])

    def mean(chosen: np.ndarray) -> Vectors:
        return np.where(chosen, 1 / (int(chosen.sum()) or 1), 0).astype(np.float32)

    chain = ((-length, 0), (0, 1)), ((-length, 0), (0, 4)), ((-length, 1 - length), (0, 2))
    level, floor = mean((rows < columns) & (columns - rows <= 2)), mean(rows < columns)
    stretches = [
        mean(chosen) - level * chosen.any() for chosen in (pairs(*c) for c in (*COMPARED, *chain))
    ]
    across = [np.flatnonzero(pairs((-4, 0), right)) for right in ((0, 1), (1, 2), (0, 4))]
    return np.array([*stretches, level, floor], np.float32), across


def _shared_terms(old: Sequence[Utterance], new: Sequence[Utterance]) -> list[float]:
    """For each message around the gap, whether it takes up terms from before and after."""
    last, earlier = old[-1].terms, frozenset().union(*(each.terms for each in old[-4:]))
    later = frozenset().union(*(each.terms for each in new[1:]))
    opening = new[0].terms
    pairs = ((opening, last), (opening, earlier), (later, earlier), (opening, later), (last, later))
    return [(len(a & b) / (min(len(a), len(b)) + 1)) ** 0.5 for a, b in pairs]


@cache
def weights() -> Weights:
    """Return the fitted weights."""
    stored = orjson.loads(WEIGHTS_FILE.read_bytes())
    return Weights(**{name: np.array(values, np.float32) for name, values in stored.items()})
