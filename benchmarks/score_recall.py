"""Measure how much of each question's evidence Athena shows, through its public names.

python -m benchmarks.score_recall DATA WORK [SET ...] [--held-out] [--reader] [--embedder e5]

With --held-out, a history is scored by weights that `training.ranker.fit` fitted without it.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from llama_index.core.utils import get_tokenizer  # cl100k, without a download.

from athena_core import Athena, Memory, Message, OnnxExtractor
from athena_core.recall.weights import RankerWeights
from benchmarks import datasets
from benchmarks.datasets import History
from benchmarks.replay import replay
from benchmarks.vector_cache import EMBEDDERS, CachedEmbedder
from tests.support.clock import Clock
from training.ranker import augmentation
from training.ranker.examples import FOLDS

SETS = {
    "locomo": datasets.locomo,
    "bursts": lambda data: (
        augmentation.in_bursts(history, random.Random(1)) for history in datasets.locomo(data)
    ),
    "longmemeval": datasets.longmemeval,
    "prefeval": datasets.prefeval,
}
BUDGETS = (150, 500, 1000)
Figures = Iterator[tuple[str, float]]


def score_history(
    history: History, embedder: CachedEmbedder, needless: list[str], *, reader: bool
) -> Figures:
    """Store a history as it happened, then ask its questions in a new conversation."""
    clock = Clock()
    extractor = OnnxExtractor() if reader else False
    with Athena(":memory:", embedder=embedder, clock=clock, extractor=extractor) as athena:
        replay(history, athena, clock)
        memory = athena.memory("user", conversation="asking")
        stored = {message.id: message for message in memory.messages()}
        for probe in history.probes:
            evidence = [stored[id] for id in probe.evidence]
            yield from _recalled(memory, probe.text, evidence)
            yield from _searched(memory, probe.text, evidence)
        for question in needless:
            yield "off-topic tokens", _tokens(memory.recall(question, reinforce=False).text)


def _recalled(memory: Memory, question: str, evidence: list[Message]) -> Figures:
    for budget in BUDGETS:
        context = memory.recall(question, budget=budget, reinforce=False)
        shown = [
            any(m.id in item.sources and m.text.strip() in item.text for item in context.items)
            for m in evidence
        ]
        yield f"found in {budget}", mean(shown)
        yield "most of a budget", _tokens(context.text) / budget


def _searched(memory: Memory, question: str, evidence: list[Message]) -> Figures:
    hits = [hit.message for hit in memory.search(question, k=100)]
    in_ten = [message in hits[:10] for message in evidence]
    first_five = list(dict.fromkeys(message.conversation for message in hits))[:5]
    yield "in the top 10", mean(in_ten)
    yield "all in the top 10", all(in_ten)
    yield "all in 5 conversations", all(m.conversation in first_five for m in evidence)


def _tokens(text: str) -> int:
    return len(get_tokenizer()(text))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--reader", action="store_true", help="also read messages, as by default")
    parser.add_argument("--embedder", choices=EMBEDDERS, default="default")
    args = parser.parse_args()
    embedder = CachedEmbedder(EMBEDDERS[args.embedder](), args.work)
    needless = Path(__file__).with_name("off_topic.txt").read_text().splitlines()
    for name in args.sets:
        figures = defaultdict(list)
        for n, history in enumerate(SETS[name](args.data)):
            with _held_out(args.work, n % FOLDS) if args.held_out else nullcontext():
                for label, value in score_history(history, embedder, needless, reader=args.reader):
                    figures[label].append(value)
        print(f"{name}, {len(figures['in the top 10'])} questions")
        for label, values in figures.items():
            print(f"  {label:24}{(max if label.startswith('most') else mean)(values):8.3f}")


def _held_out(work: Path, fold: int) -> AbstractContextManager[object]:
    weights = RankerWeights.load(work / f"fold-{fold}.npz")
    return patch("athena_core.recall.ranking.ranker_weights", lambda: weights)


if __name__ == "__main__":
    main()
