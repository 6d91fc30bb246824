"""Topic segmentation: where one topic ends and the next begins.

Each gap between two messages is classified once, a few messages later, by a network with one hidden
layer. Its features are the cosines across the gap, relative to the conversation's mean cosine, and
shared terms and cue phrases. `training/segmentation` fits it.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson

from athena_core.lifecycle.utterances import ANY_WORDS, CUES, FIRST_WORDS, Utterance, utterance
from athena_core.models.feature_names import check_feature_names
from athena_core.models.vectors import Vectors, unit

__all__ = ["LOOKBACK", "Utterance", "find_cut", "similarities", "utterance"]

WEIGHTS_FILE = Path(__file__).with_name("segmentation.json")
LOOKBACK = 48  # Messages, with room for tool traffic.
BEFORE, AFTER = 10, 4  # Topical messages that are read on each side of a gap.

# Stretches whose mean cosine is a feature. Message 0 would open the new topic; ends are exclusive.
COMPARED = (
    *(((-1, 0), (0, 1)), ((-2, -1), (0, 1)), ((-1, 0), (1, 2)), ((-2, -1), (1, 2))),  # Across.
    *(((-4, -2), (0, 2)), ((-2, 0), (2, 4)), ((-4, 0), (0, 4)), ((-10, -4), (0, 2))),
    *(((-2, -1), (-1, 0)), ((-3, -2), (-1, 0)), ((-4, -2), (-2, 0))),  # Within the old topic.
    *(((0, 1), (1, 2)), ((0, 1), (2, 4)), ((1, 2), (2, 4)), ((2, 3), (3, 4))),  # Within the new.
)
CUED = range(-2, 3)  # The messages whose cue phrases are features.

_MESSAGE_CUES = (*FIRST_WORDS, *ANY_WORDS, "switches", "?", "ends in ?", "length", "long length")
BOUNDARY_FEATURES = [
    *("near cosine", "mean cosine"),
    *(f"cosine {a}:{b} with {c}:{d}" for (a, b), (c, d) in COMPARED),
    *("cosine chain with 0:1", "cosine chain with 0:4", "cosine chain opening with 0:2"),
    *(f"best cosine -4:0 with {span}" for span in ("0:1", "1:2", "0:4")),
    *(f"terms {a} with {b}" for a, b in ((0, -1), (0, "-4:0"), ("1:4", "-4:0"), (0, "1:4"))),
    *("terms -1 with 1:4", "between people", "user at -1", "user at 1"),
    *("chain of 1", "chain of 2", "chain of 3", "chain length"),
    *("1 before", "2 before", "1 after", "2 after", "3 after"),
    *(f"{cue} at {offset}" for offset in CUED for cue in _MESSAGE_CUES),
]

# Terse follow-ups ("What should I wear?") have low cosines with everything. While the mean cosine
# is under TERSE, a score up to DOUBT does not end the first topic if the two sides are RELATED.
TERSE, DOUBT, RELATED = 0.3, 2.0, 0.2


class BoundaryWeights(NamedTuple):
    """One hidden layer. A gap is a boundary if its score is above zero."""

    hidden: Vectors
    bias: Vectors
    output: Vectors
    threshold: Vectors

    def score(self, features: Vectors) -> float:
        return float(
            np.maximum(features @ self.hidden + self.bias, 0) @ self.output - self.threshold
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
    features = gap_features(said, gap, length)
    score, level = boundary_weights().score(features), features[0]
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


def gap_features(said: Sequence[Utterance], gap: int, length: int) -> Vectors:
    """Return BOUNDARY_FEATURES for the gap before `said[gap]`, in a chain of `length` so far."""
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
    plain = [*_cosine_features(old, new, min(length, len(old))), *_shared_terms(old, new), *setting]
    return np.concatenate(
        [np.array(plain, np.float32), np.frombuffer(cues, np.uint8) / np.float32(255)]
    )


def _cosine_features(
    old: Sequence[Utterance], new: Sequence[Utterance], length: int
) -> list[float]:
    """The mean cosine of nearby messages and of all; then other cosines, less the first mean."""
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
def boundary_weights() -> BoundaryWeights:
    """Return the fitted weights."""
    stored = orjson.loads(WEIGHTS_FILE.read_bytes())
    check_feature_names(WEIGHTS_FILE, stored.pop("features"), BOUNDARY_FEATURES)
    return BoundaryWeights(
        **{name: np.array(values, np.float32) for name, values in stored.items()}
    )
