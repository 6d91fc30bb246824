"""The cues by which passages are ranked. Each gives a few signals for every passage in a pool."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from athena_core.recall.candidate_pool import TINY, CandidatePool, relative
from athena_core.recall.keywords import MAX_TERMS, Values
from athena_core.recall.message_index import NEXT, PREVIOUS, SITTING
from athena_core.text.traits import TRAITS

Signals = list[NDArray[Any]]
"""Each array is one signal, or a row for each of several."""

_BITS = (1 << np.arange(MAX_TERMS, dtype=np.int16))[:, None]
_ENDS_ASKING = TRAITS.index("ends_asking")


def meaning(pool: CandidatePool) -> Signals:
    """Its vector is close to the question's, and not merely close to everything."""
    # Bounded, for a store whose messages are nearly all alike.
    typical = np.minimum(np.maximum(pool.typical - pool.centre @ pool.centre, -0.08), 0.08)
    return [pool.surprise, relative(np.maximum(pool.surprise, 0)), pool.closeness, typical]


def words(pool: CandidatePool) -> Signals:
    """It holds the question's rarer terms."""
    return [
        pool.coverage,
        pool.worded,
        np.sqrt(pool.coverage * pool.keywords.total),
        np.square(np.square(pool.words)),
    ]


def neighbours(pool: CandidatePool) -> Signals:
    """The turns around it match: an answer seldom repeats what was asked."""
    share, masks = pool.keywords.share, pool.turn_masks
    adjacent = pool.links[[PREVIOUS, NEXT]]
    return [
        pool.best_of(pool.rows, pool.closeness).take(adjacent),
        share.take(pool.keywords.masks.take(adjacent)),
        pool.turn_closeness,
        pool.exchange,
        share.take(masks[1:3]),
        share[np.bitwise_or.reduce(masks)],
        share.take(pool.mask & ~(masks[0] | masks[1])),
    ]


def conversation(pool: CandidatePool) -> Signals:
    """Its sitting is about the subject, and within it this passage is one of few that are."""
    index, keywords = pool.index, pool.keywords
    # Each sitting is counted under one of its candidates; slot 0 takes all other sittings.
    slots = np.zeros(index.size, np.int32)
    slots[pool.sitting] = np.arange(1, len(pool.rows) + 1)
    counts = np.zeros((len(keywords.rows), len(pool.rows) + 1), np.float32)
    for counted, rows in zip(counts, keywords.rows, strict=True):
        counted[:] = np.bincount(slots.take(index.follow(SITTING, rows)), minlength=len(counted))
    rarity = keywords.shares / np.sqrt((counts > 0).sum(axis=1, dtype=np.float32))
    counts = counts.take(slots.take(pool.sitting), axis=1)
    is_held = pool.mask & _BITS[: len(counts)] != 0
    return [
        relative(keywords.shares @ (counts / (counts + 1.2))),
        relative(rarity @ (counts / (counts + 0.5))),
        keywords.shares @ (is_held / (counts + TINY)),
        pool.best_of(pool.sitting, pool.closeness).take(pool.sitting),
    ]


def speaker(pool: CandidatePool) -> Signals:
    """The person whom the question names said it, or the side that it asks about."""
    names = pool.reading.names
    return [
        pool.unnamed,
        pool.records["first_name"] != names[0] if names else pool.zeros,
        pool.is_machine if pool.reading.kinds["our_talk"] else pool.zeros,
    ]


def date(pool: CandidatePool) -> Signals:
    """It was said on the days that the question names, or speaks of them."""
    if not pool.reading.days:
        return [pool.zeros] * 3
    first, last = np.array(pool.reading.days).T[..., None]
    start, end = pool.records["about_from"], pool.records["about_to"]
    gap = np.maximum(np.maximum(start - last, first - end), 0)
    precision = np.minimum((last - first + 7) / (end - start + 1), 1)
    return [pool.off_date, pool.off_date == 0, (np.exp(-gap / 2) * precision).max(axis=0)]


def answer(pool: CandidatePool) -> Signals:
    """It holds the kind of thing that is asked for: a time, place, name, amount or taste."""
    kinds = pool.reading.kinds
    wanted = {
        "time": kinds["when"],
        "places": kinds["place"],
        "names": kinds["name"] or kinds["several"],
        "number": kinds["amount"],
        "taste": kinds["request"],
    }
    return [pool.trait(trait) if asked else pool.zeros for trait, asked in wanted.items()]


def statement(pool: CandidatePool) -> Signals:
    """A person tells something in it, rather than asks or is polite."""
    records = pool.records
    return [
        pool.is_machine,
        pool.traits,
        np.log1p(pool.terms),
        records["about_from"] != records["day"],
    ]


def reply(pool: CandidatePool) -> Signals:
    """It answers a question on the subject, or opens its turn or its conversation."""
    index, turns = pool.index, pool.turns
    was_asked = index.records["traits"][:, _ENDS_ASKING][index.follow(PREVIOUS, turns[2])]
    return [
        was_asked,
        was_asked * (pool.turn_closeness[1] + pool.keywords.share.take(pool.turn_masks[1])),
        turns[0] == 0,
        pool.rows == turns[2],
        pool.links[NEXT] == turns[3],
    ]


def feedback(pool: CandidatePool) -> Signals:
    """It resembles, or stands near, the passages that match best at first sight."""
    sight = pool.closeness + 0.7 * pool.worded + 0.4 * pool.exchange
    sight -= 0.5 * pool.unnamed + 0.6 * pool.off_date
    if not pool.reading.kinds["our_talk"]:
        sight -= np.float32(0.4) * pool.is_machine
    sight = np.maximum(sight - (sight.max() - 2), 0)
    votes = np.exp(5 * sight)
    votes /= votes.sum()
    theme = (votes / pool.lengths) @ pool.vectors - pool.centre
    by_sitting = np.zeros(pool.index.size, np.float32)
    np.add.at(by_sitting, pool.sitting, votes)
    return [
        relative(np.maximum(pool.cosines(theme) - theme @ pool.centre, 0)),
        np.sqrt(by_sitting.take(pool.sitting)),
        pool.best_of(pool.sitting, sight).take(pool.sitting) - sight,
        pool.best_of(pool.turns[2], sight).take(pool.turns[1:4]),
        np.log(len(sight) + 1 - np.sort(sight).searchsorted(sight, "right")),
    ]


def question(pool: CandidatePool) -> Signals:
    """What kind of question it is. The same for every passage, it shifts the other cues' weight."""
    reading, keywords = pool.reading, pool.keywords
    facts = (
        *reading.kinds.values(),
        min(len(set(reading.names)), 2),
        keywords.known,
        keywords.total**0.5,
        pool.surprise.max(),
    )
    return [np.array(facts, np.float32)[:, None].repeat(len(pool.rows), axis=1)]


CUES: list[Callable[[CandidatePool], Signals]] = [
    meaning,
    words,
    neighbours,
    conversation,
    speaker,
    date,
    answer,
    statement,
    reply,
    feedback,
    question,
]


def measure(pool: CandidatePool) -> Values:
    """Return a row for each signal of each cue. The pool is not empty."""
    signals = [signal for cue in CUES for signal in cue(pool)]
    return np.concatenate(signals, axis=None, dtype=np.float32).reshape(-1, len(pool.rows))
