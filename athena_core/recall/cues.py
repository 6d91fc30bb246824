"""The ranker's input features, in groups called cues, computed for every candidate passage."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from athena_core.recall.candidate_pool import TINY, CandidatePool, max_scaled
from athena_core.recall.keywords import MAX_TERMS, Floats
from athena_core.recall.message_index import NEXT, PREVIOUS, SESSION
from athena_core.recall.parsing import KINDS
from athena_core.text.traits import TRAITS

FeatureRows = list[NDArray[Any]]
"""Each array is one feature, or a row for each of several."""
CueFunction = Callable[[CandidatePool], FeatureRows]

_BITS = (1 << np.arange(MAX_TERMS, dtype=np.int16))[:, None]
_ENDS_ASKING = TRAITS.index("ends_asking")


class Cue(NamedTuple):
    """A group of related features, and the function that computes them in that order."""

    name: str
    features: tuple[str, ...]
    compute: CueFunction

    @classmethod
    def of(cls, *features: str) -> Callable[[CueFunction], "Cue"]:
        """Return a decorator that names the features which a function returns."""
        return lambda compute: cls(compute.__name__.removesuffix("_cue"), features, compute)


@Cue.of("z_score", "scaled_z_score", "similarity", "to_centre")
def meaning_cue(pool: CandidatePool) -> FeatureRows:
    """The passage's vector is close to the question's, and not merely close to everything."""
    # Bounded, for a store whose messages are nearly all alike.
    to_centre = np.minimum(np.maximum(pool.to_centre - pool.centre @ pool.centre, -0.08), 0.08)
    return [pool.z_score, max_scaled(np.maximum(pool.z_score, 0)), pool.similarity, to_centre]


@Cue.of("coverage", "bm25", "idf_sum", "all_terms")
def words_cue(pool: CandidatePool) -> FeatureRows:
    """The passage holds the question's rarer terms."""
    return [
        pool.coverage,
        pool.bm25,
        np.sqrt(pool.coverage * pool.keywords.total),
        np.square(np.square(pool.words)),
    ]


@Cue.of(
    "previous_similarity",
    "next_similarity",
    "previous_terms",
    "next_terms",
    *(f"turn{n:+}_similarity" for n in range(-2, 3)),
    "exchange_terms",
    "turn-1_terms",
    "turn+0_terms",
    "five_turns_terms",
    "new_terms",
)
def neighbours_cue(pool: CandidatePool) -> FeatureRows:
    """The turns around the passage match: an answer seldom repeats what was asked."""
    share, masks = pool.keywords.share, pool.turn_masks
    adjacent = pool.links[[PREVIOUS, NEXT]]
    return [
        pool.best_of(pool.rows, pool.similarity).take(adjacent),
        share.take(pool.keywords.masks.take(adjacent)),
        pool.turn_similarity,
        pool.exchange,
        share.take(masks[1:3]),
        share[np.bitwise_or.reduce(masks)],
        share.take(pool.mask & ~(masks[0] | masks[1])),
    ]


@Cue.of("bm25", "rare_terms", "own_share", "best_similarity")
def conversation_cue(pool: CandidatePool) -> FeatureRows:
    """The passage's session holds the question's terms, and few of its other passages do."""
    index, keywords = pool.index, pool.keywords
    # Each session is counted under one of its candidates; slot 0 takes all other sessions.
    slots = np.zeros(index.size, np.int32)
    slots[pool.session] = np.arange(1, len(pool.rows) + 1)
    counts = np.zeros((len(keywords.rows), len(pool.rows) + 1), np.float32)
    for counted, rows in zip(counts, keywords.rows, strict=True):
        counted[:] = np.bincount(slots.take(index.follow(SESSION, rows)), minlength=len(counted))
    rarity = keywords.shares / np.sqrt((counts > 0).sum(axis=1, dtype=np.float32))
    counts = counts.take(slots.take(pool.session), axis=1)
    is_held = pool.mask & _BITS[: len(counts)] != 0
    return [
        max_scaled(keywords.shares @ (counts / (counts + 1.2))),
        max_scaled(rarity @ (counts / (counts + 0.5))),
        keywords.shares @ (is_held / (counts + TINY)),
        pool.best_of(pool.session, pool.similarity).take(pool.session),
    ]


@Cue.of("other_speaker", "not_first_named", "assistant_asked_about")
def speaker_cue(pool: CandidatePool) -> FeatureRows:
    """The speaker is the one whom the question asks about: a named person, or the assistant."""
    names = pool.parsed.names
    return [
        pool.other_speaker,
        pool.records["first_name"] != names[0] if names else pool.zeros,
        pool.is_machine if pool.parsed.kinds["our_talk"] else pool.zeros,
    ]


@Cue.of("distance", "within", "speaks_of")
def date_cue(pool: CandidatePool) -> FeatureRows:
    """The passage was said on the days that the question names, or speaks of them."""
    if not pool.parsed.days:
        return [pool.zeros] * 3
    first, last = np.array(pool.parsed.days).T[..., None]
    start, end = pool.records["about_from"], pool.records["about_to"]
    gap = np.maximum(np.maximum(start - last, first - end), 0)
    precision = np.minimum((last - first + 7) / (end - start + 1), 1)
    return [pool.off_date, pool.off_date == 0, (np.exp(-gap / 2) * precision).max(axis=0)]


@Cue.of("time", "places", "names", "number", "taste")
def answer_cue(pool: CandidatePool) -> FeatureRows:
    """The passage holds what is asked for: a time, place, name, amount or taste."""
    kinds = pool.parsed.kinds
    wanted = {
        "time": kinds["when"],
        "places": kinds["place"],
        "names": kinds["name"] or kinds["several"],
        "number": kinds["amount"],
        "taste": kinds["request"],
    }
    return [pool.trait(trait) if asked else pool.zeros for trait, asked in wanted.items()]


@Cue.of("is_machine", *TRAITS, "terms", "other_day")
def statement_cue(pool: CandidatePool) -> FeatureRows:
    """The passage is a person's statement, not a question or a pleasantry."""
    records = pool.records
    return [
        pool.is_machine,
        pool.traits,
        np.log1p(pool.terms),
        records["about_from"] != records["day"],
    ]


@Cue.of("was_asked", "asked_match", "opens_session", "opens_turn", "ends_turn")
def reply_cue(pool: CandidatePool) -> FeatureRows:
    """The passage answers a question on the subject, or opens its turn or its conversation."""
    index, turns = pool.index, pool.turns
    was_asked = index.records["traits"][:, _ENDS_ASKING][index.follow(PREVIOUS, turns[2])]
    return [
        was_asked,
        was_asked * (pool.turn_similarity[1] + pool.keywords.share.take(pool.turn_masks[1])),
        turns[0] == 0,
        pool.rows == turns[2],
        pool.links[NEXT] == turns[3],
    ]


@Cue.of(*KINDS, "names", "known_terms", "idf_total", "best_z_score")
def question_cue(pool: CandidatePool) -> FeatureRows:
    """The kind of question. It is the same for all passages, and acts through the hidden layer."""
    parsed, keywords = pool.parsed, pool.keywords
    facts = (
        *parsed.kinds.values(),
        min(len(set(parsed.names)), 2),
        keywords.known,
        keywords.total**0.5,
        pool.z_score.max(),
    )
    return [np.array(facts, np.float32)[:, None].repeat(len(pool.rows), axis=1)]


CUES = [
    meaning_cue,
    words_cue,
    neighbours_cue,
    conversation_cue,
    speaker_cue,
    date_cue,
    answer_cue,
    statement_cue,
    reply_cue,
    question_cue,
]
FEATURES = [f"{cue.name}.{feature}" for cue in CUES for feature in cue.features]


def feature_matrix(pool: CandidatePool, cues: Sequence[Cue] = CUES) -> Floats:
    """Return a row for each feature and a column for each passage. The pool is not empty."""
    rows = [row for cue in cues for row in cue.compute(pool)]
    return np.concatenate(rows, axis=None, dtype=np.float32).reshape(-1, len(pool.rows))
