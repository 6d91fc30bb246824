"""A question's candidate passages, with the measurements that several cues share."""

import numpy as np
from numpy.typing import NDArray

from athena_core.models.vectors import Vectors
from athena_core.recall.candidates import candidates
from athena_core.recall.keywords import Floats, Keywords, masks_of
from athena_core.recall.message_index import NEXT_TURN, PREVIOUS_TURN, SESSION, TURN, MessageIndex
from athena_core.recall.parsing import parse_question
from athena_core.recall.passages import ASSISTANT, text_fingerprint
from athena_core.recall.postings import Rows
from athena_core.recall.question import Question
from athena_core.text.traits import TRAITS

TINY = np.float32(1e-6)
_SAMPLE = 64
_TRUSTED_FROM = 32  # A store's own statistics count for half at this many passages.
_TYPICAL_TERMS = 15
_CLEAR_Z = 2.5


class CandidatePool:
    """The candidates' index rows. Arrays have a value for each of `rows`, along their last axis.

    A session is a conversation up to a long pause, and a turn is a run of one speaker's passages.
    """

    def __init__(
        self, index: MessageIndex, question: Question, k: int, among: NDArray[np.int64] | None
    ) -> None:
        self.index = index
        self.parsed = parsed = parse_question(question, index)
        self.allowed = _unseen(index, question)
        self.keywords = Keywords(index, parsed.terms, self.allowed)
        if among is not None:
            self.allowed &= np.isin(index.numbers[: index.size], among)
        self._trust = index.size / (index.size + _TRUSTED_FROM)
        self.centre, self._level, self._spread = self._chance_level()
        # What all of a user's messages have in common does not tell them apart.
        self._centred_query = None if parsed.vector is None else parsed.vector - self.centre
        self.rows = candidates(
            index, self.keywords, self._centred_query, parsed.days, self.allowed, k
        )

        self.records = index.records.take(self.rows)
        self.zeros = np.zeros(len(self.rows), np.float32)
        self.traits = np.log1p(self.records["traits"].T, dtype=np.float32, order="C")
        self.is_machine = self.records["role"] >= ASSISTANT
        self._place()
        self._measure_words()
        self._measure_meaning()
        self._measure_who_and_when()

    def trait(self, name: str) -> Floats:
        """Return the logarithm of one more than each passage's count of a trait."""
        counts: Floats = self.traits[TRAITS.index(name)]
        return counts

    def cosines(self, vector: Vectors) -> Floats:
        """Return each passage's cosine with the vector, times the vector's length."""
        products: Floats = self.vectors @ vector / self.lengths
        return products

    def best_of(self, groups: Rows, values: Floats) -> Floats:
        """Return each turn's or session's highest value, at its first row in the index, or 0."""
        best = np.zeros(self.index.size, np.float32)
        np.maximum.at(best, groups, values)
        return best

    def _place(self) -> None:
        follow = self.index.follow
        self.links = self.index.links.take(self.rows, axis=0).T.copy()
        self.session = self.links[SESSION]
        turn, before = self.links[TURN], self.links[PREVIOUS_TURN]
        after = follow(NEXT_TURN, turn)
        around = follow(PREVIOUS_TURN, before), before, turn, after, follow(NEXT_TURN, after)
        self.turns = np.array(around)
        """The five turns around each passage, with its own in the middle."""

    def _measure_words(self) -> None:
        index, keywords = self.index, self.keywords
        self.mask = keywords.masks.take(self.rows)
        self.coverage = keywords.share.take(self.mask)
        self.words = self.coverage * keywords.known
        """The part of the question's weight that it holds. `coverage` ignores unknown terms."""
        self.terms = self.records["terms"].astype(np.float32)
        self.bm25 = max_scaled(self.coverage / (self.terms + 1.5 * _TYPICAL_TERMS))
        """BM25, as a part of the best."""
        turns = [index.follow(TURN, rows) for rows in keywords.rows]
        self.turn_masks = masks_of(turns, index.size).take(self.turns)
        before, own, after = self.turn_masks[1:4]
        self.exchange = max_scaled(keywords.share[before | own | after])

    def _measure_meaning(self) -> None:
        self.vectors = self.index.codes.take(self.rows, axis=0).astype(np.float32)
        self.lengths = np.sqrt(np.vecdot(self.vectors, self.vectors)) + TINY
        self.to_centre = to_centre = self.cosines(self.centre)
        self.z_score: Floats = self.zeros
        self.similarity: Floats = self.zeros
        if self._centred_query is not None:
            centred = self.cosines(self._centred_query)
            above: Floats = centred + to_centre - self._level
            self.z_score = above / self._spread
            """The cosine with the question, in standard deviations above chance."""
            apart = np.sqrt(np.maximum(1 + self.centre @ self.centre - 2 * to_centre, 0.05))
            self.similarity = max_scaled(
                np.maximum((centred - self._centred_query @ self.centre) / apart, 0)
            )
            """The cosine as seen from the centre of the user's messages, as a part of the best."""
        # Term matches replace cosines where there is no vector, or where vectors find nothing.
        if self._centred_query is None or self.z_score.max(initial=0) < _CLEAR_Z:
            self._fall_back_on_words(self.words)
        elif self.lengths.min() < 1:
            self._fall_back_on_words(self.words * (self.lengths < 1))
        self.turn_similarity = self.best_of(self.turns[2], self.similarity).take(self.turns)

    def _fall_back_on_words(self, words: Floats) -> None:
        self.z_score = np.maximum(self.z_score, 7 * words)
        self.similarity = np.maximum(self.similarity, self.bm25 * np.sqrt(words))

    def _measure_who_and_when(self) -> None:
        records, parsed = self.records, self.parsed
        self.other_speaker = self.off_date = self.zeros
        if parsed.names:
            names = np.array(parsed.names)[:, None]
            is_named = (records["first_name"] == names) | (records["last_name"] == names)
            self.other_speaker = (~is_named.any(axis=0)).astype(np.float32)
            """1 where the question names speakers, and someone else spoke."""
        if parsed.days:
            first, last = np.array(parsed.days, np.int32).T[..., None]
            said = np.maximum((records["day"] - last) / 7, (first - records["day"]) / 2)
            start, end = records["about_from"], records["about_to"]
            is_about = (start <= last) & (end >= first) & (end - start <= last - first + 7)
            distance = np.where(is_about, 0, np.maximum(said, 0)).min(axis=0)
            self.off_date = 1 - np.exp(-distance, dtype=np.float32)
            """Rises from 0 to 1 with the distance from the days that the question names."""

    def _chance_level(self) -> tuple[Vectors, float, float]:
        """Return the passages' mean vector, and the level and spread of a chance cosine."""
        index, vector = self.index, self.parsed.vector
        if vector is None:
            return np.zeros(index.codes.shape[1], np.float32), 0.0, 1.0
        sample = index.codes[1 : index.size : index.size // _SAMPLE + 1].astype(np.float32)
        lengths = np.sqrt(np.vecdot(sample, sample)) + TINY
        cosines = np.sort(sample @ vector / lengths).tolist()
        # Quartiles, because the few passages that do match must not raise the bar.
        low, middle, high = (cosines[len(cosines) * n // 4] for n in (1, 2, 3))
        chance = max(0.07, 1.2 * len(vector) ** -0.5)
        trust = self._trust**2
        spread = trust / 2 * (high - low) / 1.35 + (1 - trust / 2) * chance
        length = max(float(lengths.sum()) / len(lengths), 127)
        centre = index.code_sum.astype(np.float32) * np.float32(trust / index.size / length)
        return centre, trust * middle, spread


def max_scaled(values: Floats) -> Floats:
    """Scale values that are not negative so that the highest is 1."""
    scaled: Floats = values / (np.maximum.reduce(values, initial=0) + TINY)
    return scaled


def _unseen(index: MessageIndex, question: Question) -> NDArray[np.bool_]:
    unseen = np.ones(index.size, bool)
    unseen[0] = False
    if question.seen_numbers:
        unseen[index.rows_of(list(question.seen_numbers))] = False
    if question.seen_texts:
        marks = np.array([text_fingerprint(text) for text in question.seen_texts], np.uint64)
        # A table of low bits rules out nearly every row in one pass, however many texts there are.
        possible = np.zeros(1 << 16, bool)
        possible[marks.astype(np.uint16)] = True
        rows = possible.take(index.fingerprints[: index.size].astype(np.uint16)).nonzero()[0]
        unseen[rows[np.isin(index.fingerprints[rows], marks)]] = False
    return unseen
