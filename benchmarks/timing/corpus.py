"""Chat text for the timing benchmarks, and a way to fill a store with it."""

import re
import zlib
from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from pathlib import Path

import numpy as np

from athena_core import Athena, Clause, Message, Need, Summary
from athena_core.extract.summary import summarise
from athena_core.models.vectors import Vectors
from athena_core.text.sentences import sentences
from benchmarks.datasets import Turn, longmemeval
from tests.support.clock import Clock

USER = "user"
CONVERSATION = 40  # Messages.
_LONGEST = 400  # Characters.


class HashingEmbedder:
    """An embedder that costs next to nothing, so that what is timed is not the model."""

    name = "hashing"
    _buckets = np.random.default_rng(1).normal(size=(4096, 384)).astype(np.float32)

    def embed(self, texts: Sequence[str]) -> Vectors:
        words = (
            [zlib.crc32(word) % 4096 for word in text.lower().encode().split()] for text in texts
        )
        return np.array([self._buckets[found or [0]].mean(axis=0) for found in words])


class FirstPersonExtractor:
    """Takes a sentence that starts with "I " for a fact, so that no reader is timed."""

    def read(self, text: str, before: str) -> list[Clause]:
        if text.startswith("Forget "):
            return [Clause("forget", text)]
        return [Clause("fact", one) for one in sentences(text) if one.startswith("I ")]

    def need(self, query: str, before: str) -> Need:
        return Need()

    def distil(self, messages: Sequence[Message], clauses: Sequence[Clause]) -> Summary:
        return summarise(messages, clauses)


@cache
def texts_and_questions(data: Path) -> tuple[list[str], list[str]]:
    """Return LongMemEval's distinct paragraphs, cut to chat size, and its questions."""
    histories = list(longmemeval(data))[::-1]
    paragraphs = (
        part[:_LONGEST]
        for history in histories
        for turn in history.turns
        for part in re.split(r"\n\s*\n", turn["content"])
    )
    texts = [text for text in dict.fromkeys(paragraphs) if text.strip()]
    return texts, [probe.text for history in histories for probe in history.probes]


def alternating(texts: Sequence[str]) -> list[Turn]:
    """Return the texts as a user and an assistant taking turns."""
    return [{"role": "assistant" if n % 2 else "user", "content": t} for n, t in enumerate(texts)]


def fill(athena: Athena, clock: Clock, texts: Sequence[str], *, user: str = USER) -> None:
    """Store the texts in sessions six hours apart, each a new conversation."""
    for start in range(0, len(texts), CONVERSATION):
        memory = athena.memory(user, conversation=f"session {start}")
        memory.add(alternating(texts[start : start + CONVERSATION]))
        clock.now += timedelta(hours=6)
    athena.consolidate()
