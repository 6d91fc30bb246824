"""Times every public method, sync and async, at two sizes."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from athena_core import Athena, rebuild
from benchmarks.timing import corpus
from tests.support.clock import Clock

HEADER = ("Milliseconds, plain / async", "1,000 messages", "100,000 messages")
TimedCall = tuple[str, object, str, Callable[[], tuple[Any, ...]], dict[str, Any]]
"""A label, an object, its method's name, a maker of fresh arguments, and keywords."""


def time_methods(data: Path) -> Iterator[tuple[str, ...]]:
    """Yield a row for each method, with a column for each memory."""
    rows = defaultdict(list)
    for size in (1000, 100_000):
        with TemporaryDirectory() as folder:
            store, clock, extractor = Path(folder, "a.db"), Clock(), corpus.FirstPersonExtractor()
            models = {"embedder": corpus.HashingEmbedder(), "extractor": extractor}
            with Athena(store, **models, clock=clock) as athena:
                corpus.fill(athena, clock, corpus.texts_and_questions(data)[0][:size])
                rows["Facts held"].append(f"{len(athena.memory(corpus.USER).facts()):,}")
                for case in _cases(athena, data, size, Path(folder, "export.jsonl")):
                    rows[case[0]].append(asyncio.run(_timed(case)))
            began = perf_counter()
            rebuild(store, extractor=extractor)
            rows["`rebuild`"].append(f"{(perf_counter() - began) * 1000:,.0f}")
    return ((label, *cells) for label, cells in rows.items())


def _cases(athena: Athena, data: Path, size: int, export: Path) -> Iterator[TimedCall]:
    texts, questions = corpus.texts_and_questions(data)
    memory, fresh = athena.memory(corpus.USER), count(size)

    def text() -> tuple[str]:
        return (texts[next(fresh)],)

    def question() -> tuple[str]:
        return (questions[next(fresh) % len(questions)],)

    def history() -> tuple[list[Any]]:
        return ([*(message.to_dict() for message in memory.window()), *question()],)

    def fact() -> tuple[str]:
        return (memory.remember(f"The locker's code is {next(fresh)}.").id,)

    def withheld() -> tuple[str]:
        word = f"locker{next(fresh)}"
        return (memory.add([f"I rent {word}.", f"Forget about {word}."])[0].id,)

    def visitor() -> tuple[str]:
        athena.memory("visitor").add(*text())
        return ("visitor",)

    arguments: dict[str, Callable[[], tuple[Any, ...]]] = {
        "add": text,
        "sync": history,
        "recall": question,
        "prompt": history,
        "search": question,
        **dict.fromkeys(("window", "messages", "chains", "instructions", "facts"), tuple),
        **dict.fromkeys(("patterns", "profile", "graph"), tuple),
        "set_window": history,
        "instruct": lambda: (f"Sign reply {next(fresh)}.",),
        "remember": text,
        "revise": lambda: (*fact(), *text()),
        "retract": fact,
        "restore": withheld,
        "export": lambda: (export,),
    }
    for name, make in arguments.items():
        yield f"`{name}`", memory, name, make, {}
    yield "`search`, filtered", memory, "search", question, {"since": Clock().now + timedelta(2)}
    middle = memory.messages()[size // 2].id
    yield "`messages`, a page of 50", memory, "messages", tuple, {"last": 50, "before": middle}
    for name in ("consolidate", "users", "stats", "compact"):
        yield f"`{name}`", athena, name, tuple, {}
    yield "`forget`", memory, "forget", lambda: (memory.add(*text())[0].id,), {}
    yield "`erase` of another user", athena, "erase", visitor, {}


async def _timed(case: TimedCall) -> str:
    _, subject, name, make, keywords = case
    medians = []
    for method in (
        getattr(subject, name),
        getattr(subject, "async_" if name == "sync" else f"a{name}"),
    ):
        times: list[float] = []
        while len(times) < 2 or (len(times) < 25 and sum(times) < 0.3):
            arguments, began = make(), perf_counter()
            if asyncio.iscoroutine(result := method(*arguments, **keywords)):
                await result
            times.append(perf_counter() - began)
        medians.append(median(times[1:]) * 1000)  # The first call loads what it needs.
    return " / ".join(f"{ms:.1f}" if ms < 10 else f"{ms:,.0f}" for ms in medians)
