"""Vectors as Athena keeps them: 8-bit codes in which unrelated texts have a cosine near zero."""

import math

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Codes = NDArray[np.int8]

# Texts with nothing in common. What their vectors share is the embedder's own bias.
UNRELATED = (
    "The ferry leaves at dawn.",
    "Copper conducts heat well.",
    "She tuned the cello twice.",
    "Why is the printer offline?",
    "Knead the dough until smooth.",
    "Our rent went up again.",
    "The jury reached no verdict.",
    "Owls hunt mostly by sound.",
    "He scored in extra time.",
    "Divide both sides by seven.",
    "I slept badly on Tuesday.",
    "The empire fell within a century.",
    "Could you water the ferns?",
    "That film was far too long.",
    "Snow is forecast for the hills.",
    "Take two tablets with food.",
)


def unit(vectors: NDArray[np.generic]) -> Vectors:
    """Scale a vector, or each row, to length one. Zero stays zero."""
    floats = vectors.astype(np.float32, copy=False)
    if floats.ndim == 1:  # Most calls, for which Python's arithmetic is quicker.
        return floats / (math.sqrt(floats @ floats) + 1e-9)
    scaled: Vectors = floats / (np.sqrt(np.vecdot(floats, floats))[..., None] + np.float32(1e-9))
    return scaled


def without(background: Vectors, vectors: Vectors) -> Vectors:
    """Remove the direction that all of an embedder's vectors share."""
    rest: Vectors = vectors - (vectors @ background)[..., None] * background
    return rest


def softmax(scores: Vectors) -> Vectors:
    raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
    chances: Vectors = raised / raised.sum(axis=-1, keepdims=True)
    return chances


def sigmoid(scores: Vectors) -> Vectors:
    chances: Vectors = (1 + np.tanh(scores / 2)) / 2
    return chances


def quantise(vectors: Vectors) -> Codes:
    """Return codes with the same directions, each using the whole 8-bit range."""
    scale = 127 / (np.abs(vectors).max(axis=-1, keepdims=True) + np.float32(1e-6))
    codes: Codes = np.rint(vectors * scale).astype(np.int8)
    return codes


READER_DIMENSIONS = 64


def topic_and_use(codes: bytes) -> tuple[Vectors, Vectors]:
    """Return a clause's two unit vectors, which are zero if it has none."""
    whole = codes if len(codes) == 2 * READER_DIMENSIONS else bytes(2 * READER_DIMENSIONS)
    topic, use = unit(np.frombuffer(whole, np.int8).reshape(2, -1))
    return topic, use
