"""Times a turn in Athena and in LangGraph's SqliteStore, which only stores and searches vectors."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from langgraph.store.base import PutOp
from langgraph.store.sqlite import SqliteStore

from athena_core import Athena
from benchmarks.timing import corpus
from tests.support.clock import Clock

if not hasattr(sqlite3.Connection, "enable_load_extension"):  # The peer needs sqlite-vec.
    import pysqlite3 as sqlite3

HEADER = ("Messages of one user", "Athena", "SqliteStore", "Times as fast")
ROUNDS, TURNS = 9, 16


def time_turns(data: Path) -> Iterator[tuple[str, ...]]:
    """Yield a row for each size. The two alternate in short rounds, so that noise hits both."""
    for size in (1000, 10_000, 100_000):
        with TemporaryDirectory() as folder:
            rounds = list(_rounds(data, size, Path(folder)))
        ours, theirs = (median(times) * 1000 / TURNS for times in zip(*rounds, strict=True))
        ratio = median(peer / athena for athena, peer in rounds)
        yield f"{size:,}", f"{ours:.1f} ms", f"{theirs:.1f} ms", f"{ratio:.1f}"


def _rounds(data: Path, size: int, folder: Path) -> Iterator[tuple[float, float]]:
    (texts, questions), embedder, clock = (
        corpus.texts_and_questions(data),
        corpus.HashingEmbedder(),
        Clock(),
    )
    connection = sqlite3.connect(
        str(folder / "peer.db"), isolation_level=None, check_same_thread=False
    )
    with (
        closing(connection),
        Athena(folder / "athena.db", embedder=embedder, extractor=False, clock=clock) as athena,
    ):
        index = {
            "dims": 384,
            "fields": ["text"],
            "embed": lambda batch: embedder.embed(batch).tolist(),
        }
        peer, space = SqliteStore(connection, index=index), (corpus.USER,)
        peer.setup()
        for start in range(0, size, 100):
            peer.batch(
                [PutOp(space, str(n), {"text": texts[n]}) for n in range(start, start + 100)]
            )
        corpus.fill(athena, clock, texts[:size])
        memory = athena.memory(corpus.USER)

        def athenas_round(numbers: range) -> None:
            for n in numbers:
                clock.now += timedelta(seconds=30)
                memory.recall(questions[n % len(questions)])
                for message in corpus.alternating(texts[n : n + 2]):
                    memory.add(message)
            athena.consolidate()

        def peers_round(numbers: range) -> None:
            for n in numbers:
                peer.search(space, query=questions[n % len(questions)], limit=10)
                for each in (n, n + 1):
                    peer.put(space, str(each), {"text": texts[each]})

        for start in range(size, size + 2 * TURNS * ROUNDS, 2 * TURNS):
            marks = [perf_counter()]
            for run in (athenas_round, peers_round):
                run(range(start, start + 2 * TURNS, 2))
                marks.append(perf_counter())
            yield marks[1] - marks[0], marks[2] - marks[1]
