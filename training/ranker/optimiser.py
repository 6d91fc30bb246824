"""Fits the ranking's weights to examples, with numpy and scipy."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from athena_core.recall import gate
from athena_core.recall.cues import CUES, measure
from athena_core.recall.weights import Weights
from training.ranker.examples import Example

Array = NDArray[np.float32]

# How much one question of each source counts. Sources with few questions count for more.
IMPORTANCE = {"locomo": 1, "longmemeval": 2.5, "bursts": 0.5, "prefeval": 0.8, "run together": 0.8}
OTHER_IMPORTANCE = 0.4

GROUPS, UNITS = 4, 8  # Networks that are averaged, and hidden units in each.
HARD, EASY = 72, 32  # A question is trained on its likeliest passages, and a sample of the rest.
EPOCHS, BATCH, RATE, DECAY, DROPOUT = 12, 32, 0.01, 0.008, 0.1
ABSENT = -30  # The score of padding.


@dataclass(frozen=True)
class Lists:
    """For each question: its passages' signals, their share of the evidence, and log weights."""

    signals: Array
    targets: Array
    offsets: Array
    folds: NDArray[np.intp]
    widths: list[int]


def lists(examples: Sequence[Example]) -> Lists:
    """Measure the examples that have evidence, and cut each to a list of one length."""
    rng = np.random.default_rng(0)
    made, folds = [], []
    for example in examples:
        if not example.evidence or not len((pool := example.pool()).rows):
            continue
        signals = measure(pool)
        order = np.argsort(-(pool.closeness + pool.worded + pool.exchange - pool.unnamed))
        numbers = example.index.numbers[pool.rows[order]]
        # A long message's evidence is taken to lie in its likeliest passage.
        right = [order[numbers == n][0] for n in sorted(example.evidence) if n in numbers]
        wrong = order[~np.isin(numbers, list(example.evidence))]
        if not right or not len(wrong):
            continue
        hard, rest = np.split(wrong, [HARD - len(right)])
        easy = rng.permutation(rest)[:EASY]
        kept = np.concatenate([right, hard, easy])
        target, offset = np.zeros(HARD + EASY), np.zeros(HARD + EASY)
        target[: len(right)] = IMPORTANCE.get(example.source, OTHER_IMPORTANCE)
        offset[HARD:] = np.log(max(len(rest) / EASY, 1))
        offset[len(kept) :] = ABSENT
        made.append(
            (signals.T[np.resize(kept, len(offset))], target / len(example.evidence), offset)
        )
        folds.append(example.fold)
    widths = [len(np.vstack(cue(examples[0].pool()))) for cue in CUES]
    inputs, targets, offsets = (np.array(part, np.float32) for part in zip(*made, strict=True))
    return Lists(inputs, targets, offsets, np.array(folds), widths)


def fit_scores(data: Lists, held_out: int | None, without: Collection[str] = ()) -> Weights:
    """Fit on all folds but one, and on all cues but those named. The gate is left empty."""
    used = data.folds != held_out
    signals = data.signals[used]
    mean = signals.mean(axis=(0, 1), dtype=float).astype(np.float32)
    scale = np.repeat([cue.__name__ not in without for cue in CUES], data.widths)
    scale = (scale / (signals.std(axis=(0, 1), dtype=float) + 1e-3)).astype(np.float32)
    signals = (signals - mean) * scale
    networks = [_train(signals, data.targets[used], data.offsets[used], n) for n in range(GROUPS)]
    linear, hidden, bias, output = map(np.array, zip(*networks, strict=True))
    hidden = np.ascontiguousarray(hidden.transpose(0, 2, 1) * scale)
    return Weights(
        linear.mean(axis=0) * scale,
        hidden,
        (bias - hidden @ mean).ravel(),
        output.ravel() / GROUPS,
        gate=np.zeros(0, np.float32),
    )


def fit_gate(weights: Weights, examples: Sequence[Example]) -> Weights:
    """Add a logistic regression that tells questions with evidence from those without."""
    pools = [(pool, e) for e in examples if len((pool := e.pool()).rows)]
    pools = [(pool, example) for pool, example in pools if not pool.reading.is_chatter]
    signs = np.array([gate.signs(p, weights.scores(measure(p))) for p, _ in pools], float)
    needed = np.array([bool(example.evidence) for _, example in pools])

    def loss(w: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        odds = signs @ w
        value = np.logaddexp(0, np.where(needed, -odds, odds)).sum() + w[1:] @ w[1:] / 2
        return value, (expit(odds) - needed) @ signs + np.r_[0, w[1:]]

    best = minimize(loss, np.zeros(signs.shape[1]), jac=True, method="L-BFGS-B").x
    return replace(weights, gate=best.astype(np.float32))


def _train(signals: Array, targets: Array, offsets: Array, seed: int) -> list[Array]:
    """Adam, with each batch blind to a few signals so that no one of them is leaned on."""
    rng, width = np.random.default_rng(seed), signals.shape[2]
    start = np.zeros(width), rng.normal(0, 0.5 / width**0.5, (width, UNITS)), np.zeros(UNITS)
    params = [array.astype(np.float32) for array in (*start, rng.normal(0, 0.1, UNITS))]
    means, squares = ([np.zeros_like(param) for param in params] for _ in range(2))
    queue = np.concatenate([rng.permutation(len(signals)) for _ in range(EPOCHS)])
    batches = np.array_split(queue, len(queue) // BATCH)
    for step, batch in enumerate(batches, 1):
        seen = (rng.random((len(batch), 1, width)) > DROPOUT) / np.float32(1 - DROPOUT)
        gradients = _gradients(params, signals[batch] * seen, targets[batch], offsets[batch])
        rate = RATE * min(1, 2.01 - 2 * step / len(batches))
        rate *= (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for param, gradient, mean, square in zip(params, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            param -= rate * mean / (np.sqrt(square) + 1e-8)
    return params


def _gradients(params: list[Array], signals: Array, targets: Array, offsets: Array) -> list[Array]:
    """The loss is each piece of evidence's softmax loss against the passages that are none."""
    linear, hidden, bias, output = params
    flat = signals.reshape(-1, len(linear))
    units = np.maximum(flat @ hidden + bias, 0)
    scores = (flat @ linear + units @ output).reshape(targets.shape) + offsets
    odds = np.exp(scores - scores.max(axis=1, keepdims=True)) + 1e-12
    rivals = odds * (targets == 0)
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
