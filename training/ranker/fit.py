"""Fit the ranker and its gate, and write athena_core/recall/weights.npz.

python -m training.ranker.fit DATA WORK

WORK caches vectors, and keeps each fold's weights for `benchmarks.score_recall --held-out`.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from athena_core.models.onnx import OnnxEmbedder
from athena_core.recall.cues import CUES, feature_matrix
from athena_core.recall.gate import gate_features
from athena_core.recall.weights import WEIGHTS_FILE, RankerWeights
from benchmarks.vector_cache import CachedEmbedder
from training.ranker.examples import FOLDS, RankingExample, training_examples
from training.ranker.network import fit_ranker, training_lists

DROPOUT = 0.25  # As cross_validation.py chose.


def with_gate(weights: RankerWeights, examples: Sequence[RankingExample]) -> RankerWeights:
    """Add a logistic regression that tells questions with evidence from those without."""
    rows, labels = [], []
    for example in examples:
        if len((pool := example.pool()).rows) and not pool.parsed.is_chatter:
            rows.append(gate_features(pool, weights.scores(feature_matrix(pool))))
            labels.append(bool(example.evidence))
    features, needed = np.array(rows, float), np.array(labels)

    def loss(w):
        odds = features @ w
        value = np.logaddexp(0, np.where(needed, -odds, odds)).sum() + w[1:] @ w[1:] / 2
        return value, (expit(odds) - needed) @ features + np.r_[0, w[1:]]

    best = minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x
    return replace(weights, gate=best.astype(np.float32))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    examples = list(training_examples(args.data, CachedEmbedder(OnnxEmbedder(), args.work)))
    data = training_lists(examples, CUES)
    files = {WEIGHTS_FILE: []} | {args.work / f"fold-{n}.npz": [n] for n in range(FOLDS)}
    for file, held_out in files.items():
        weights = fit_ranker(data, held_out, dropout=DROPOUT)
        with_gate(weights, [e for e in examples if e.fold not in held_out]).save(file)
        print("Wrote", file)


if __name__ == "__main__":
    main()
