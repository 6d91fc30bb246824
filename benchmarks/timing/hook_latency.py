"""Times `athena hook` in a new process, from start to exit, on a project of 10,000 messages."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from athena_core import Athena
from benchmarks.timing import corpus
from tests.serve.events import prompt, ran, stop
from tests.support.clock import Clock

MESSAGES = 10_000
REPEATS = 7


def fill_project(store: Path, project: str, texts: list[str]) -> None:
    clock = Clock(datetime.now(UTC) - timedelta(days=90))
    with Athena(store, clock=clock) as athena:
        for start in range(0, len(texts), corpus.CONVERSATION):
            memory = athena.memory(corpus.USER, project=project, conversation=str(start))
            memory.add(corpus.alternating(texts[start : start + corpus.CONVERSATION]))
            clock.advance(hours=6)
        athena.consolidate()


def time_event(store: Path, event: dict[str, object]) -> tuple[float, float]:
    """Return the seconds of processor time, and the seconds that passed."""
    command = [sys.executable, "-m", "athena_core.cli", "hook", "-s", str(store), "-u", corpus.USER]
    used, began = sum(os.times()[2:4]), time.perf_counter()
    output = subprocess.check_output(command, input=json.dumps(event), text=True)
    assert "systemMessage" not in output, output
    return sum(os.times()[2:4]) - used, time.perf_counter() - began


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    texts, questions = corpus.texts_and_questions(parser.parse_args().data)
    events = {
        "A prompt": map(prompt, questions[:REPEATS]),
        "A tool call": (ran("pytest", f"{n} passed") for n in range(REPEATS)),
        "A reply": map(stop, texts[MESSAGES : MESSAGES + REPEATS]),
    }
    with TemporaryDirectory() as name:
        folder = Path(name).resolve()
        fill_project(folder / "athena.db", str(folder), texts[:MESSAGES])
        print("| Event, median seconds | Processor | Elapsed |\n|---|--:|--:|")
        for kind, some in events.items():
            where = {"session_id": "timed", "cwd": str(folder)}
            times = [time_event(folder / "athena.db", event | where) for event in some]
            used, passed = map(statistics.median, zip(*times, strict=True))
            print(f"| {kind} | {used:.2f} | {passed:.2f} |")
