"""Times one user's turns while another thread does something large for another user."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import numpy as np

from benchmarks.timing import corpus, stores

HEADER = ("While another user does", "It takes", "Turns", "Median", "99th percentile", "Longest")
PAUSE = 0.05  # Seconds between two turns.


def time_stalls(data: Path, size: int) -> Iterator[tuple[str, ...]]:
    """Yield a row for each kind of work, on a user of `size` messages."""
    (texts, questions), clock, turns = corpus.texts_and_questions(data), stores.later(), count()
    with (
        TemporaryDirectory() as folder,
        stores.open_store(stores.small_store(data, Path(folder)), clock) as athena,
        ThreadPoolExecutor(1) as thread,
    ):
        memory, busy, export = athena.memory(corpus.USER), athena.memory("busy"), Path(folder, "x")
        batch = corpus.alternating(list(islice(cycle(texts), size)))
        batch = [message | {"id": str(n)} for n, message in enumerate(batch)]

        def turn() -> float:
            began, n = perf_counter(), next(turns)
            memory.recall(questions[n % len(questions)])
            for message in corpus.alternating(texts[-2 * n - 3 : -2 * n - 1]):
                memory.add(message)
            return (perf_counter() - began) * 1000

        works: dict[str, Callable[[], object]] = {
            "Nothing": lambda: sleep(3),
            f"One `add` of {size:,}": lambda: busy.add(batch),
            "20 of `forget`": lambda: [busy.forget(str(n)) for n in range(0, size, size // 20)],
            "`export`": lambda: busy.export(export),
            "`erase`": lambda: athena.erase("busy"),
            "`load`": lambda: busy.load(export),
        }
        turn()
        for label, work in works.items():
            began, working, times = perf_counter(), thread.submit(work), []
            while not working.done():
                times.append(turn())
                sleep(PAUSE)
            working.result()
            figures = (f"{ms:,.0f} ms" for ms in np.percentile(times, [50, 99, 100]))
            yield label, f"{perf_counter() - began:.1f} s", str(len(times)), *figures
