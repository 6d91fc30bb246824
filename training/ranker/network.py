"""Trains the ranker's network with a listwise softmax loss."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from athena_core.recall.cues import Cue, feature_matrix
from athena_core.recall.keywords import Floats
from athena_core.recall.weights import RankerWeights
from training.ranker.examples import RankingExample

# The weight of one question of each source. Sources with few questions count for more.
SOURCE_WEIGHTS = {
    "longmemeval": 5,
    "crowded": 5,
    "locomo": 1,
    "prefeval": 0.8,
    "run together": 0.8,
    "bursts": 0.5,
}
OTHER_WEIGHT = 0.4

UNITS = 8  # In each network's hidden layer.
HARD, EASY = 48, 16  # A question's list has its likeliest passages, and a sample of the rest.
BATCH, RATE, DECAY = 32, 0.015, 0.012
PADDING = -30  # The score of an empty place in a list.


@dataclass(frozen=True)
class TrainingLists:
    """A fixed-length list of passages for each question."""

    cues: Sequence[Cue]
    features: Floats
    """Questions by passages by features."""
    targets: Floats
    """Each passage's share of the question's evidence."""
    offsets: Floats
    """Added to scores: the logarithm of how many passages a sampled one stands for."""
    weights: Floats
    folds: Floats


def training_lists(examples: Sequence[RankingExample], cues: Sequence[Cue]) -> TrainingLists:
    """Compute the features of the examples that have evidence."""
    rng, rows = np.random.default_rng(0), []
    for example in examples:
        if not example.evidence or not len((pool := example.pool()).rows):
            continue
        likely = pool.similarity + pool.bm25 + pool.exchange - pool.other_speaker
        order = np.argsort(0.5 * pool.is_machine * (not pool.parsed.kinds["our_talk"]) - likely)
        numbers = example.index.numbers[pool.rows[order]]
        # A long message's evidence is taken to lie in its likeliest passage.
        right = [order[numbers == n][0] for n in sorted(example.evidence) if n in numbers]
        wrong = order[~np.isin(numbers, list(example.evidence))]
        if not right or not len(wrong):
            continue
        hard, rest = np.split(wrong, [HARD - len(right)])
        kept = np.concatenate([right, hard, rng.permutation(rest)[:EASY]])
        target, offset = np.zeros((2, HARD + EASY))
        target[: len(right)] = 1 / len(example.evidence)
        offset[HARD:] = np.log(max(len(rest) / EASY, 1))
        offset[len(kept) :] = PADDING
        features = feature_matrix(pool, cues).T[np.resize(kept, len(offset))]
        weight = SOURCE_WEIGHTS.get(example.source, OTHER_WEIGHT)
        rows.append((features, target, offset, weight, example.fold))
    return TrainingLists(cues, *(np.array(part, np.float32) for part in zip(*rows, strict=True)))


def fit_ranker(
    data: TrainingLists,
    held_out: Collection[int],
    *,
    dropout: float,
    without: Collection[str] = (),
    networks: int = 4,
    steps: int = 2000,
) -> RankerWeights:
    """Average a few networks. Cues named in `without` get no weight, and the gate is empty."""
    chances = data.weights.astype(float) * ~np.isin(data.folds, list(held_out))
    sample = data.features[chances.nonzero()[0][::16]].astype(float)
    is_used = [cue.name not in without for cue in data.cues for _ in cue.features]
    mean = sample.mean(axis=(0, 1)).astype(np.float32)
    scale = (is_used / (sample.std(axis=(0, 1)) + 1e-2)).astype(np.float32)
    trained = []
    for rng in map(np.random.default_rng, range(networks)):
        batches = rng.choice(len(chances), (steps, BATCH), p=chances / chances.sum())
        trained.append(_adam(data, batches, mean, scale, dropout, rng))
    linear, hidden, bias, output = map(np.array, zip(*trained, strict=True))
    hidden = np.ascontiguousarray(hidden.transpose(0, 2, 1) * scale)
    return RankerWeights(
        linear.mean(axis=0) * scale,
        hidden,
        (bias - hidden @ mean).ravel(),
        output.ravel() / networks,
        gate=np.zeros(0, np.float32),
    )


def fold_loss(data: TrainingLists, weights: RankerWeights, fold: int) -> float:
    """Return the weighted sum of the loss over one fold's questions."""
    rows = data.folds == fold
    targets, features = data.targets[rows], data.features[rows]
    scores = weights.scores(features.reshape(targets.size, -1).T).reshape(targets.shape)
    odds, rivals = _odds(scores + data.offsets[rows], targets)
    losses = targets * np.log1p(rivals.sum(axis=1, keepdims=True) / odds)
    return float(data.weights[rows] @ losses.sum(axis=1))


def _adam(data, batches, mean, scale, dropout, rng) -> list[Floats]:
    """Train one network on standardised features, with dropout on its inputs."""
    width = len(mean)
    start = np.zeros(width), rng.normal(0, 0.5 / width**0.5, (width, UNITS)), np.zeros(UNITS)
    params = [array.astype(np.float32) for array in (*start, rng.normal(0, 0.1, UNITS))]
    moments, squares = ([np.zeros_like(param) for param in params] for _ in range(2))
    for step, batch in enumerate(batches, 1):
        features = data.features[batch]
        features -= mean
        features *= (rng.random((BATCH, 1, width)) > dropout) * (scale / (1 - dropout))
        gradients = _gradients(params, features, data.targets[batch], data.offsets[batch])
        rate = RATE * min(1, 2.01 - 2 * step / len(batches))
        rate *= (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for param, slope, moment, square in zip(params, gradients, moments, squares, strict=True):
            moment += 0.1 * (slope - moment)
            square += 0.01 * (slope**2 - square)
            param -= rate * moment / (np.sqrt(square) + 1e-8)
    return params


def _odds(scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Return every passage's odds, and those of the passages that are not evidence."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True)) + 1e-12
    return odds, odds * (targets == 0)


def _gradients(params, features, targets, offsets) -> list[Floats]:
    """The loss is each piece of evidence's softmax loss against all passages that are not."""
    linear, hidden, bias, output = params
    flat = features.reshape(-1, len(linear))
    units = np.maximum(flat @ hidden + bias, 0)
    odds, rivals = _odds((flat @ linear + units @ output).reshape(targets.shape) + offsets, targets)
    against = rivals.sum(axis=1, keepdims=True)
    pull = targets * against / (against + odds)
    slope = (pull.sum(axis=1, keepdims=True) * rivals / against - pull).ravel() / len(targets)
    unit_slopes = (units > 0) * output * slope[:, None]
    return [
        slope @ flat + DECAY / 10 * linear,
        flat.T @ unit_slopes + DECAY * hidden,
        unit_slopes.sum(axis=0),
        slope @ units + DECAY * output,
    ]
