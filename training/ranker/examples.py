"""The questions that the ranker is fitted on, each with its history's index."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import orjson

from athena_core.models.vectors import UNRELATED, Vectors, quantise, unit, without
from athena_core.recall.candidate_pool import CandidatePool
from athena_core.recall.message_index import MessageIndex
from athena_core.recall.passages import prepare
from athena_core.recall.question import Question
from athena_core.records import Message
from benchmarks import datasets
from benchmarks.datasets import History, Probe
from benchmarks.vector_cache import CachedEmbedder
from training.ranker import augmentation

FOLDS = 5
EVERYDAY = Path(__file__).with_name("everyday.json")


@dataclass(frozen=True)
class RankingExample:
    """A question. Without evidence, the right context for it is an empty one."""

    source: str
    fold: int
    index: MessageIndex
    question: Question
    evidence: frozenset[int]
    conversations: list[int]
    """The conversation of each message, by the message's number."""

    def pool(self) -> CandidatePool:
        return CandidatePool(self.index, self.question, 50, None)


def training_examples(data: Path, embedder: CachedEmbedder) -> Iterator[RankingExample]:
    """Yield every example. A history and all its augmentations share a fold."""
    everyday, rng = orjson.loads(EVERYDAY.read_bytes()), random.Random(0)
    for source, fold, history in _histories(data, everyday["facts"], rng):
        count = {"locomo": 20, "bursts": 20, "prefeval": 15, "longmemeval": 2}.get(source, 1)
        general = rng.sample(everyday["general"][fold::FOLDS], count)
        probes = history.probes + [Probe(text, frozenset()) for text in general]
        for example in _examples(source, fold, replace(history, probes=probes), embedder):
            yield example
            if example.evidence and rng.random() < 0.15:
                # The embedder is down, or does not know the language.
                vector = rng.choice((None, np.roll(example.question.vector, 1)))
                question = replace(example.question, vector=vector)
                yield replace(example, source="no vector", question=question)


def beam_examples(data: Path, embedder: CachedEmbedder) -> Iterator[RankingExample]:
    """Yield BEAM's questions that have evidence. They are for testing only."""
    for n, history in enumerate(datasets.beam(data)):
        yield from (e for e in _examples("beam", n % FOLDS, history, embedder) if e.evidence)


def _examples(
    source: str, fold: int, history: History, embedder: CachedEmbedder
) -> Iterator[RankingExample]:
    background = unit(unit(embedder.embed(UNRELATED)).mean(axis=0))
    index, numbers = _indexed(history, embedder, background)
    conversations = [n for n, turns in enumerate(history.conversations) for _ in turns]
    for probe in history.probes:
        vector = unit(without(background, unit(embedder.embed_query(probe.text))))
        question = Question(probe.text, vector, probe.asked_at or history.asked_at)
        evidence = frozenset(numbers[id] for id in probe.evidence)
        kind = source if evidence else "no evidence"
        yield RankingExample(kind, fold, index, question, evidence, conversations)


def _histories(
    data: Path, facts: list[dict[str, str]], rng: random.Random
) -> Iterator[tuple[str, int, History]]:
    small_talk = [dialogue.utterances for dialogue in datasets.tiage(data)]
    for read in (datasets.locomo, datasets.longmemeval, datasets.prefeval):
        histories = list(read(data))
        if read is datasets.longmemeval:
            for n in range(4 * FOLDS):
                yield "crowded", n % FOLDS, augmentation.crowded(histories[n :: 4 * FOLDS])
        for n, history in enumerate(histories):
            fold, probes = n % FOLDS, history.probes
            yield read.__name__, fold, history
            if read is datasets.locomo:
                yield "bursts", fold, augmentation.in_bursts(history, rng)
                wandering = augmentation.with_small_talk(history, small_talk, rng)
                yield "wandering", fold, augmentation.in_bursts(wandering, rng)
                yield "nameless", fold, augmentation.nameless(history)
            if read is datasets.prefeval:
                yield "planted", fold, augmentation.planted(history, facts[fold::FOLDS], rng)
                yield "run together", fold, augmentation.run_together(history, rng)
            if n < 2 * FOLDS:
                yield "keywords", fold, augmentation.by_keywords(history, rng, 15)
            for probe in rng.sample(probes, min(len(probes), 10)):
                yield "shrunk", fold, augmentation.shrunk(history, probe, rng)
    for n in range(300):
        yield "new user", n % FOLDS, augmentation.new_user(facts[n % FOLDS :: FOLDS], rng)


def _indexed(
    history: History, embedder: CachedEmbedder, background: Vectors
) -> tuple[MessageIndex, dict[str, int]]:
    rows, numbers = [], dict[str, int]()
    for n, conversation in enumerate(history.conversations):
        for turn in conversation:
            id, text, number = turn["id"], turn["content"], len(rows)
            entry = prepare(Message(id, turn["role"], turn.get("name"), text, text, turn["at"], ""))
            vectors = embedder.embed(entry.texts) if entry.texts else np.zeros((0, len(background)))
            codes = quantise(without(background, unit(vectors)))
            rows.append((number, str(n), entry.packed, codes.tobytes()))
            numbers[id] = number
    index = MessageIndex()
    index.extend(rows)
    return index, numbers
