"""Choose the ranker's cues and dropout, and measure that choice by nested cross-validation.

python -m training.ranker.cross_validation DATA WORK
"""

import argparse
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from athena_core.models.onnx import OnnxEmbedder
from athena_core.recall.cues import CUES, feature_matrix
from athena_core.recall.weights import RankerWeights
from benchmarks.vector_cache import CachedEmbedder
from training.ranker.examples import FOLDS, RankingExample, beam_examples, training_examples
from training.ranker.feedback import feedback_cue
from training.ranker.network import TrainingLists, fit_ranker, fold_loss, training_lists

ALL_CUES = [*CUES[:-1], feedback_cue, CUES[-1]]
DROPOUTS = (0.1, 0.25, 0.4)
TOLERANCE = 0.01  # Cues are removed while the loss stays within this share of that with all cues.
REPORTED = ("locomo", "bursts", "longmemeval", "crowded", "prefeval", "beam")


class CueSelector:
    """Backward elimination of cues, judged by the cross-validated loss of one small network."""

    def __init__(self, data: TrainingLists) -> None:
        self._data, self._fit = data, cache(self._quick_fit)

    def choose(self, outer: Collection[int]) -> tuple[frozenset[str], float]:
        """Return the cues to leave out and the dropout, chosen without the `outer` folds."""
        without, middle = frozenset[str](), DROPOUTS[1]
        limit = (1 + TOLERANCE) * self.loss(outer, without, middle)
        alone = {cue.name: self.loss(outer, frozenset([cue.name]), middle) for cue in ALL_CUES}
        for name in sorted(alone, key=alone.__getitem__):
            if alone[name] <= limit and self.loss(outer, without | {name}, middle) <= limit:
                without |= {name}
        return without, min(DROPOUTS, key=lambda dropout: self.loss(outer, without, dropout))

    def loss(self, outer: Collection[int], without: frozenset[str], dropout: float) -> float:
        """Return the loss summed over the other folds, each held out in turn."""
        return sum(
            fold_loss(self._data, self._fit(frozenset({*outer, fold}), without, dropout), fold)
            for fold in range(FOLDS)
            if fold not in outer
        )

    def _quick_fit(self, held_out, without, dropout) -> RankerWeights:
        options = {"without": without, "dropout": dropout, "networks": 1, "steps": 600}
        return fit_ranker(self._data, held_out, **options)


def top_ten_rows(examples: Sequence[RankingExample], by_fold: list[RankerWeights]) -> Iterator[str]:
    """Yield a table row for each source, each question ranked by its fold's weights."""
    figures = defaultdict(list)
    for example in (example for example in examples if example.source in REPORTED):
        pool, evidence, home = example.pool(), example.evidence, example.conversations
        scores = by_fold[example.fold].scores(feature_matrix(pool, ALL_CUES))
        ranked = list(dict.fromkeys(example.index.numbers[pool.rows[np.argsort(-scores)]].tolist()))
        first_five = list(dict.fromkeys(home[number] for number in ranked))[:5]
        share = len(evidence.intersection(ranked[:10])) / len(evidence)
        is_covered = all(home[number] in first_five for number in evidence)
        figures[example.source].append((share, share == 1, is_covered))
    for source, rows in figures.items():
        yield f"| {source} | {len(rows)} | {' | '.join(f'{m:.3f}' for m in np.mean(rows, 0))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    embedder = CachedEmbedder(OnnxEmbedder(), args.work)
    examples = list(training_examples(args.data, embedder))
    data = training_lists(examples, ALL_CUES)
    examples += beam_examples(args.data, embedder)
    selector = CueSelector(data)

    without, dropout = selector.choose(())
    print(f"Chosen on all folds: dropout {dropout}, without {sorted(without)}")
    whole = selector.loss((), frozenset(), DROPOUTS[1])
    for cue in ALL_CUES:
        rise = selector.loss((), frozenset([cue.name]), DROPOUTS[1]) / whole - 1
        print(f"| `{cue.name}` | {len(cue.features)} | {rise:+.1%} |")

    by_fold = []
    for fold in range(FOLDS):
        left_out, rate = selector.choose([fold])
        print(f"Chosen without fold {fold}: dropout {rate}, without {sorted(left_out)}")
        by_fold.append(fit_ranker(data, [fold], dropout=rate, without=left_out))
    print("Nested: questions, evidence in the top 10, all of it, all in five conversations")
    print(*top_ten_rows(examples, by_fold), sep="\n")


if __name__ == "__main__":
    main()
