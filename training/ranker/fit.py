"""Fit the ranking's weights, and cross-validate them over whole histories.

python -m training.ranker.fit DATA WORK [--cues]

WORK keeps vectors between runs, and the weights of each fold for `benchmarks.score_recall`.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from athena_core.models.onnx import OnnxEmbedder
from athena_core.recall.cues import CUES
from athena_core.recall.ranking import Ranking
from athena_core.recall.weights import WEIGHTS_FILE, Weights
from benchmarks.vector_cache import CachedEmbedder
from training.ranker.examples import FOLDS, Example, examples
from training.ranker.optimiser import Lists, fit_gate, fit_scores, lists

MAIN_SOURCES = ("locomo", "bursts", "longmemeval", "prefeval")


def report(everything: Sequence[Example], by_fold: list[Weights]) -> None:
    """Print how each source fares under weights that were fitted without it."""
    figures = defaultdict(list)
    for example in everything:
        ranking = _ranking(example, by_fold)
        offers, evidence = ranking.offers(1000), example.evidence
        matched = [offer.number in evidence for offer in offers if offer.matched]
        figures[example.source].append(
            (
                *(_found(example, ranking.best(k)) for k in (1, 10)),
                _found(example, offers),
                bool(offers),
                sum(offer.tokens for offer in offers),
                len(matched),
                sum(matched),
            )
        )
    print(f"{'':14} questions   top 1  top 10 offered     any  tokens matched rightly")
    for source, rows in figures.items():
        print(f"{source:14} {len(rows):9}", *(f"{mean:7.3f}" for mean in np.mean(rows, axis=0)))


def report_cues(everything: Sequence[Example], data: Lists) -> None:
    """Print the evidence in the top ten as cues are added one by one, and with each left out."""
    names = [cue.__name__ for cue in CUES]
    trials = {f"up to {name}": names[n + 1 :] for n, name in enumerate(names)}
    trials |= {f"without {name}": [name] for name in names}
    print(f"{'':22}", *MAIN_SOURCES)
    for label, without in trials.items():
        by_fold = [fit_scores(data, fold, without) for fold in range(FOLDS)]
        found = (
            [_found(e, _ranking(e, by_fold).best(10)) for e in everything if e.source == source]
            for source in MAIN_SOURCES
        )
        print(f"{label:22}", *(f"{np.mean(shares):7.3f}" for shares in found))


def _ranking(example: Example, by_fold: list[Weights]) -> Ranking:
    return Ranking(example.pool(), lambda numbers: np.zeros(len(numbers)), by_fold[example.fold])


def _found(example: Example, results: Sequence[tuple[object, ...]]) -> float:
    return len(example.evidence & {row[0] for row in results}) / (len(example.evidence) or 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--cues", action="store_true", help="also show what each cue adds")
    args = parser.parse_args()
    everything = list(examples(args.data, CachedEmbedder(OnnxEmbedder(), args.work)))
    data = lists(everything)

    def fit(held_out: int | None, path: Path) -> Weights:
        weights = fit_gate(
            fit_scores(data, held_out), [e for e in everything if e.fold != held_out]
        )
        np.savez(path, **asdict(weights))
        return weights

    fit(None, WEIGHTS_FILE)
    report(everything, [fit(fold, args.work / f"fold-{fold}.npz") for fold in range(FOLDS)])
    if args.cues:
        report_cues(everything, data)


if __name__ == "__main__":
    main()
