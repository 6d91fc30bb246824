"""The few hundred passages worth scoring for a question, and what cues share about them."""

import math

import numpy as np
from numpy.typing import NDArray

from athena_core.models.vectors import Vectors, unit
from athena_core.recall.index import (
    NEXT,
    NEXT_TURN,
    PREVIOUS,
    PREVIOUS_TURN,
    SITTING,
    TURN,
    MessageIndex,
)
from athena_core.recall.passages import fingerprint
from athena_core.recall.postings import Rows
from athena_core.recall.question import Question
from athena_core.recall.reading import Reading, read

Values = NDArray[np.float32]

BY_MEANING, BY_WORDS, BY_DATE, SEEDS = 224, 128, 96, 24
MAX_TERMS = 14
DAYS_LATE = 7  # People tell of things for some days after.
SAMPLE = 64
PRIOR_PASSAGES = 16  # A store's own statistics count for half at this size.
_BITS = (np.arange(128)[:, None] >> np.arange(7) & 1).astype(np.float32)


class Keywords:
    """The question's rarest terms. A set of them is a bit mask, and `share[mask]` its weight."""

    def __init__(self, index: MessageIndex, reading: Reading, seen: Rows) -> None:
        found = index.postings.find(list(reading.terms))
        if len(seen):
            unseen = np.ones(index.size, bool)
            unseen[seen] = False
            found = [rows[unseen[rows]] for rows in found]
        size = index.size - len(seen) + PRIOR_PASSAGES
        weights = [
            weight * math.log(size / (len(rows) + 1))
            for weight, rows in zip(reading.terms.values(), found, strict=True)
        ]
        known = sorted((n for n, rows in enumerate(found) if len(rows)), key=lambda n: -weights[n])
        kept = known[:MAX_TERMS]
        self.rows = [found[n] for n in kept]
        self.total = sum(weights[n] for n in kept)
        self.known = self.total / (sum(weights) or 1)
        """How much of the question's weight these terms carry."""
        self.weights = np.zeros(MAX_TERMS, np.float32)
        self.weights[: len(kept)] = [weights[n] / self.total for n in kept]
        low, high = self.weights.reshape(2, 7) @ _BITS.T
        self.share: Values = (high[: 1 << max(len(kept) - 7, 0), None] + low).ravel()
        self.in_passage = np.zeros(index.size, np.int16)
        for bit, rows in enumerate(self.rows):
            self.in_passage[rows] |= 1 << bit


class Pool:
    """Arrays here have a value for each of `rows`."""

    def __init__(
        self, index: MessageIndex, question: Question, k: int, among: NDArray[np.int64] | None
    ) -> None:
        self.index = index
        self.reading = reading = read(question, index)
        seen = _seen_rows(index, question)
        self.keywords = Keywords(index, reading, seen)
        self.allowed = np.ones(index.size, bool)
        if among is not None:
            self.allowed = np.isin(index.numbers[: index.size], among)
        self.allowed[0] = self.allowed[seen] = False
        self.mean = index.code_sum.astype(np.float32)
        self.mean /= np.float32(index.size + 4 * PRIOR_PASSAGES)
        self.rows = rows = self._choose(k, among is not None, len(seen))
        self.records = index.records.take(rows)
        self.links = links = index.links.take(rows, axis=0).T.astype(np.intp, order="C")
        self.traits = np.log1p(self.records["traits"].T, dtype=np.float32, order="C")
        turn, before = links[TURN], links[PREVIOUS_TURN]
        after = index.links[turn, NEXT_TURN]
        self.turns = np.array(
            [index.links[before, PREVIOUS_TURN], before, turn, after, index.links[after, NEXT_TURN]]
        )
        """The five turns around each passage; its own is in the middle."""
        self.sitting = links[SITTING]
        self.vectors = index.codes.take(rows, axis=0).astype(np.float32)
        self.lengths = np.sqrt(np.vecdot(self.vectors, self.vectors)) + np.float32(1e-6)
        self.cosine = self.cosines(reading.vector)
        self.coverage: Values = self.keywords.share[self.keywords.in_passage[rows]]
        self.level, self.spread = self._background(seen)

    def cosines(self, vector: Vectors | None) -> Values:
        """Return each passage's product with the vector, or zeros for none."""
        if vector is None:
            return np.zeros(len(self.rows), np.float32)
        products: Values = self.vectors @ vector / self.lengths
        return products

    def best_of(self, groups: Rows, values: Values) -> Values:
        """Return the highest value in each group, at the group's first row; at least 0."""
        best = np.zeros(self.index.size, np.float32)
        np.maximum.at(best, groups, values)
        return best

    def _choose(self, k: int, filtered: bool, seen: int) -> Rows:
        index, reading, keywords, allowed = self.index, self.reading, self.keywords, self.allowed
        if np.count_nonzero(allowed) <= BY_MEANING + k:
            return allowed.nonzero()[0]
        worded = ((keywords.in_passage != 0) & allowed).nonzero()[0]
        lists = [_best(worded, keywords.share[keywords.in_passage[worded]], BY_WORDS + k)]
        vector = reading.vector
        if vector is not None:
            mean = unit(self.mean)
            vector = vector - (vector @ mean) * 0.5 * mean
            among = allowed.nonzero()[0] if filtered else None
            lists.append(index.nearest(vector, BY_MEANING + k + min(seen, BY_MEANING), among))
        seeds = np.concatenate([rows[:SEEDS] for rows in lists])
        for side in (PREVIOUS, NEXT):
            near = index.links[seeds, side]
            lists += [near, index.links[near, side]]
        days = index.days[: index.size]
        for first, last in reading.days:
            dated = ((days >= first - 1) & (days <= last + DAYS_LATE) & allowed).nonzero()[0]
            if len(dated) > BY_DATE and vector is not None:
                lists.append(index.nearest(vector, BY_DATE, dated))
            lists.append(
                _best(
                    dated,
                    keywords.share[keywords.in_passage[dated]],
                    BY_DATE // 2 if len(dated) > BY_DATE else BY_DATE,
                )
            )
        chosen = np.zeros(index.size, bool)
        chosen[np.concatenate(lists)] = True
        return (chosen & allowed).nonzero()[0]

    def _background(self, seen: Rows) -> tuple[float, float]:
        """The mean and the spread of the question's cosine with passages at large."""
        index, vector = self.index, self.reading.vector
        if vector is None:
            return 0.0, 1.0
        sample = unit(index.codes[1 : index.size : index.size // SAMPLE + 1]) @ vector
        sample.sort()
        # Quartiles, because the few passages that do match must not raise the bar.
        low, middle, high = sample[
            [len(sample) // 4, len(sample) // 2, len(sample) * 3 // 4]
        ].tolist()
        trust = (index.size / (index.size + PRIOR_PASSAGES)) ** 2
        chance = max(0.07, 1.2 * len(vector) ** -0.5)
        return trust * middle, trust * (high - low) / 2.7 + (1 - trust / 2) * chance


def _seen_rows(index: MessageIndex, question: Question) -> Rows:
    seen = index.rows_of(list(question.seen_numbers)) if question.seen_numbers else []
    if question.seen_texts:
        marks = np.array([fingerprint(text) for text in question.seen_texts], np.uint64)
        seen += np.isin(index.fingerprints[: index.size], marks).nonzero()[0].tolist()
    return np.array(sorted(set(seen)), np.intp)


def _best(rows: Rows, values: Values, count: int) -> Rows:
    """The rows with the highest values, best first, and newest first among equals."""
    keys = values.view(np.int32).astype(np.int64) << 32 | rows  # Positive floats order as integers.
    if len(keys) > count:
        keys.partition(-count)
    best: Rows = np.sort(keys[-count:])[::-1] & 0xFFFFFFFF
    return best
