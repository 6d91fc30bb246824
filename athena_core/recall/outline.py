"""Chooses the steps of an outline: the user's messages on a subject, spread over its whole span."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from itertools import compress
from typing import NamedTuple

import numpy as np

from athena_core.models.vectors import unit
from athena_core.recall.message_index import NEXT_TURN, PREVIOUS, TURN, MessageIndex
from athena_core.recall.passages import ASSISTANT
from athena_core.recall.ranking import Offer
from athena_core.text.traits import TRAITS, term_id

_PARTS = 8  # A span of time is cut into this many parts, each of which should have its steps.
_CROWDING = 0.5  # A step is worth less by this power of the steps already taken from its part.
_REPLY_WEIGHT = 0.5
_SPECIFIC = 0.2  # What a step gains by each of a name, a number and a time in it.
_REPEATING = 2.3  # A step that only restates an earlier one is worth a tenth.
_COMPARED = 512
_FEW, _COMMON = 8, 0.5  # Messages, and a share of them.
_LONGEST_REPLY = 60  # Turns of the assistant and of tools between a passage and its request.
_SPECIFICS = [TRAITS.index(trait) for trait in ("names", "number", "time")]


class Step(NamedTuple):
    """A message from a person that an outline may show."""

    number: int
    time: float
    score: float
    why: str


def steps_on_subject(index: MessageIndex, offers: Sequence[Offer], wanted: Set[str]) -> list[Step]:
    """Return the messages that were offered, or whose replies were."""
    own: dict[int, Offer] = {}
    replied: dict[int, float] = {}
    rows: dict[int, int] = {}
    for offer in sorted(offers, key=lambda offer: offer.score):
        if row := _request_behind(index, index.rows_of([offer.number])[0]):
            rows[number := int(index.numbers[row])] = row
            if number == offer.number:
                own[number] = offer
            else:
                replied[number] = offer.score
    records = index.records[list(rows.values())]
    scores = np.array(
        [(own[n].score if n in own else 0) + _REPLY_WEIGHT * replied.get(n, 0) for n in rows]
    )
    scores *= 1 + _SPECIFIC * np.minimum(records["traits"][:, _SPECIFICS], 1).sum(axis=1)
    scores *= 1 + _shares_held(index, list(rows), wanted)
    return [
        Step(
            number, time, score, own[number].why if number in own else "its reply is on the subject"
        )
        for number, time, score in zip(rows, records["time"].tolist(), scores.tolist(), strict=True)
    ]


def steps_in_period(index: MessageIndex, days: Sequence[tuple[int, int]], most: int) -> list[Step]:
    """Return the most specific messages that were said on some days or speak of them.

    With no `days`, the period is the whole history.
    """
    records = index.records[: index.size]
    is_within = np.full(index.size, not days)
    for first, last in days:
        is_within |= (records["day"] >= first) & (records["day"] <= last)
        is_within |= (records["about_from"] >= first) & (records["about_to"] <= last)
    is_within[0] = False
    rows = (is_within & (records["role"] < ASSISTANT) & (records["terms"] > 0)).nonzero()[0]
    rows = rows[np.unique(index.numbers[rows], return_index=True)[1]]
    specifics = np.minimum(records["traits"][rows][:, _SPECIFICS], 2).sum(axis=1)
    opens = index.follow(PREVIOUS, rows) == 0
    scores = (np.minimum(records["terms"][rows], 12) / 3 + specifics + 3 * opens) / 13
    times = records["time"][rows]
    parts = _parts(times)
    best = (
        (places := (parts == part).nonzero()[0])[(-scores[places]).argsort(kind="stable")[:most]]
        for part in range(_PARTS)
    )
    why = "in the period asked about" if days else "part of the whole history"
    return [
        Step(int(index.numbers[rows[n]]), float(times[n]), float(scores[n]), why)
        for places in best
        for n in places
    ]


def favour_news(index: MessageIndex, steps: Sequence[Step]) -> list[Step]:
    """Return the best steps, each scored lower the more it is like an earlier one."""
    best = sorted(steps, key=lambda step: -step.score)[:_COMPARED]
    best.sort(key=lambda step: (step.time, step.number))
    rows = index.numbers[: index.size].searchsorted([step.number for step in best])
    vectors = unit(index.codes[rows])
    # A matrix product would start a pool of threads, which costs more than it saves.
    likeness = np.tril(np.vecdot(vectors[:, None], vectors), -1).max(axis=1, initial=0)
    factors = np.exp(-_REPEATING * likeness).tolist()
    return [step._replace(score=step.score * f) for step, f in zip(best, factors, strict=True)]


def spread(steps: Sequence[Step]) -> Iterator[Step]:
    """Yield the steps best first, counting it against each that its part of the span has others."""
    ranked = sorted(steps, key=lambda step: -step.score)
    taken, worths = Counter[int](), []
    for step, part in zip(ranked, _parts(np.array([s.time for s in ranked])).tolist(), strict=True):
        taken[part] += 1
        worths.append(step.score / taken[part] ** _CROWDING)
    return (ranked[n] for n in sorted(range(len(ranked)), key=lambda n: -worths[n]))


def from_people(index: MessageIndex, numbers: Sequence[int]) -> set[int]:
    """Return those of some indexed messages that are a user's or a note."""
    rows = index.numbers[: index.size].searchsorted(numbers)
    return set(compress(numbers, (index.records["role"][rows] < ASSISTANT).tolist()))


def between_people(index: MessageIndex, numbers: Sequence[int]) -> set[int]:
    """Return those that are a person's, where neither an assistant nor a tool spoke next."""
    rows = index.numbers[: index.size].searchsorted(numbers)
    roles = index.records["role"][np.array([rows, index.links[index.links[rows, TURN], NEXT_TURN]])]
    return set(compress(numbers, (roles.max(axis=0) < ASSISTANT).tolist()))


def with_trait(index: MessageIndex, numbers: Sequence[int], trait: str) -> set[int]:
    """Return those that are a person's, and have a word of one of TRAITS."""
    rows = np.array(index.rows_of(list(from_people(index, numbers))), np.intp)
    return set(index.numbers[rows[index.records["traits"][rows, TRAITS.index(trait)] > 0]].tolist())


def rare_terms(index: MessageIndex, numbers: Sequence[int], wanted: Set[str]) -> frozenset[str]:
    """Return the wanted terms, less those that most of many messages hold."""
    found = ((term, index.postings.find([term_id(term)])) for term in wanted)
    most = max(_FEW, _COMMON * len(numbers))
    return frozenset(
        term
        for term, postings in found
        if sum(np.isin(numbers, index.numbers[rows]).sum() for rows in postings) <= most
    )


def _shares_held(index: MessageIndex, numbers: Sequence[int], wanted: Set[str]) -> np.ndarray:
    """Return the weight of the wanted terms in each whole message, as a part of the highest."""
    held = np.zeros(len(numbers))
    for rows in index.postings.find(list(map(term_id, wanted))):
        held += np.isin(numbers, index.numbers[rows]) * np.log(index.size / (1 + len(rows)))
    shares: np.ndarray = held / max(held.max(initial=0), 1e-6)
    return shares


def _parts(times: np.ndarray) -> np.ndarray:
    since = times - times.min(initial=np.inf)
    parts: np.ndarray = (_PARTS * since / (since.max(initial=0) + 1)).astype(int)
    return parts


def _request_behind(index: MessageIndex, row: int) -> int:
    """Return the row itself if a person spoke, or else the last row in which one did, or 0."""
    for _ in range(_LONGEST_REPLY):
        if index.records["role"][row] < ASSISTANT:
            return row
        row = int(index.links[index.links[row, TURN], PREVIOUS])
    return 0
