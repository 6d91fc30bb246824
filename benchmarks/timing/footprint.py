"""What Athena costs with its default model: time, memory and disk."""

import subprocess
import sys
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter

from athena_core import Athena, OnnxEmbedder
from benchmarks.timing import corpus
from tests.support.clock import Clock

HEADER = ("With the default model", "Measured")
BATCH, TURNS, USERS, CAP = 1000, 500, 2000, 16 * 2**20

_PEAK = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) / 1024"
_FIRST_RECALL = f"""
import sys, time
from athena_core import Athena
began = time.perf_counter()
Athena(sys.argv[1]).memory({corpus.USER!r}).recall(sys.argv[2])
print(time.perf_counter() - began, {_PEAK})
"""
_MANY_USERS = f"""
import sys
from athena_core import Athena, Settings
athena, peaks = Athena(sys.argv[1], settings=Settings(max_cached_bytes={CAP})), []
for n in range({USERS}):
    memory = athena.memory(f"user {{n}}")
    memory.recall("Which locker is mine?")
    memory.add([f"My locker is number {{n}}.", {{"role": "assistant", "content": "Noted."}}])
    if len(peaks) < 10:
        peaks.append({_PEAK})
print({_PEAK} - peaks[-1])
"""


def measure_footprint(data: Path, store: Path, size: int) -> Iterator[tuple[str, str]]:
    """Yield a row for each figure, leaving the large store at `store`."""
    (texts, questions), clock = corpus.texts_and_questions(data), Clock()
    with Athena(store, clock=clock) as athena:
        yield "Bulk load, against the embedder alone", _bulk_load(athena, clock, texts[:size])
        times = list(_turns(athena, clock, texts[size:], questions))
    yield "A turn: median", f"{median(times):.1f} ms"
    yield "A turn: 99th percentile", f"{quantiles(times, n=100)[-1]:.1f} ms"
    stored = texts[: size + 2 * TURNS]
    beside = (store.stat().st_size - sum(len(text.encode()) for text in stored)) / len(stored)
    yield "Disk for a message, beside its text", f"{beside:,.0f} bytes"
    runs = [_python(_FIRST_RECALL, store, question).split() for question in questions[:3]]
    seconds, peak = (median(map(float, figures)) for figures in zip(*runs, strict=True))
    yield "Opening and first recall", f"{seconds:.2f} s, {peak:.0f} MB at the peak"
    growth = float(_python(_MANY_USERS, store.with_name("many-users.db")))
    yield f"Growth while {USERS:,} users take turns, cap {CAP >> 20} MB", f"{growth:.0f} MB"
    for program in ("import athena_core", "from athena_core import Athena"):
        yield f"`{program}`", _wall_time(sys.executable, "-c", program)
    yield "`athena --help`", _wall_time(Path(sys.executable).with_name("athena"), "--help")


def _bulk_load(athena: Athena, clock: Clock, texts: list[str]) -> str:
    """Load in batches. Every fifth is also given to the embedder alone, to compare."""
    embedder, loading, embedding, compared = OnnxEmbedder(), 0.0, 0.0, 0
    for start in range(0, len(texts), BATCH):
        batch, began = texts[start : start + BATCH], perf_counter()
        athena.memory(corpus.USER, conversation=f"batch {start}").add(corpus.alternating(batch))
        clock.now += timedelta(hours=6)
        if start // BATCH % 5 == 4:
            loaded = perf_counter()
            embedder.embed(batch)
            loading += loaded - began
            embedding += perf_counter() - loaded
            compared += len(batch)
    return f"{embedding / loading:.0%} ({compared / loading:,.0f} messages a second)"


def _turns(athena: Athena, clock: Clock, texts: list[str], questions: list[str]) -> Iterator[float]:
    memory = athena.memory(corpus.USER)
    memory.recall(questions[0])
    for n in range(TURNS):
        clock.now += timedelta(seconds=30)
        began = perf_counter()
        memory.recall(questions[n % len(questions)])
        for message in corpus.alternating(texts[2 * n : 2 * n + 2]):
            memory.add(message)
        yield (perf_counter() - began) * 1000


def _python(program: str, *arguments: object) -> str:
    return subprocess.check_output([sys.executable, "-c", program, *map(str, arguments)], text=True)


def _wall_time(*command: str | Path) -> str:
    times = []
    for _ in range(7):
        began = perf_counter()
        subprocess.check_output(command)
        times.append(perf_counter() - began)
    return f"{median(times):.2f} s"
