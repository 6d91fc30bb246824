"""Times `forget` and `erase` in a store of a thousand messages and in one of a million."""

import random
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from time import perf_counter

from athena_core import Athena
from benchmarks.timing import corpus, stores

HEADER = (
    "Milliseconds, median",
    "A user of 1,000, alone",
    "The same among 1,000,000",
    "A user of 100,000 there",
)
ROUNDS = 15


def time_deletions(data: Path, small: Path, million: Path) -> Iterator[tuple[str, ...]]:
    """Yield a row for each call. The columns take turns, so that noise hits them all."""
    (texts, questions), pick = corpus.texts_and_questions(data), random.Random(0)
    with (
        stores.open_store(small, stores.later()) as alone,
        stores.open_store(million, stores.later()) as among,
    ):
        memories = [one.memory(corpus.USER) for one in (alone, among)]
        memories.append(among.memory(stores.LARGE_USER))
        said = [[m.id for m in memory.messages() if m.role == "user"] for memory in memories]
        forgetting, recalling, erasing = ([[] for _ in memories] for _ in range(3))
        for memory in memories:
            memory.recall(questions[0])
        for question in questions[:ROUNDS]:
            place = pick.random()
            for column, (memory, ids) in enumerate(zip(memories, said, strict=True)):
                forgetting[column].append(_timed(memory.forget, ids.pop(int(place * len(ids)))))
                recalling[column].append(_timed(memory.recall, question))
        for _ in range(ROUNDS // 3):
            for column, athena in enumerate((alone, among)):
                erasing[column].append(_time_erasure(athena, texts[: stores.SMALL]))
    rows = {"`forget`": forgetting, "The next `recall`": recalling, "`erase`": erasing}
    for label, columns in rows.items():
        yield label, *(f"{median(times):.1f}" if times else "" for times in columns)


def _time_erasure(athena: Athena, texts: list[str]) -> float:
    athena.memory("visitor").add(corpus.alternating(texts))
    return _timed(athena.erase, "visitor")


def _timed(call: Callable[[str], object], argument: str) -> float:
    began = perf_counter()
    call(argument)
    return (perf_counter() - began) * 1000
