"""Times each `athena` command in a new process, from start to exit.

The commands run on a copy of a SQLite store, with the embedder in ATHENA_EMBEDDER if
that is set. `chat` talks to a loopback server that answers at once.
"""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.support.openai_server import OpenAIServer

ATHENA = [sys.executable, "-c", "from athena_core.cli import main; raise SystemExit(main())"]
QUESTION = "What did we decide about the trip last summer?"
REPEATS = 3
SUBJECTS = ("users", "messages", "chains", "instructions", "facts", "patterns", "pending", "stats")


class CommandTime(NamedTuple):
    command: str
    seconds: float


def time_commands(store: str | os.PathLike[str], user: str) -> list[CommandTime]:
    """Return a row for each command: the median of three runs, or one run if it changes much."""
    with TemporaryDirectory() as folder, OpenAIServer() as server:
        copy, file = f"{folder}/copy.db", f"{folder}/export.jsonl"
        with closing(sqlite3.connect(store)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
        place, empty = ["--store", copy], ["--store", f"{folder}/empty.db"]
        own = [*place, "--user", user]
        messages = json.loads(_run(["show", "messages", "--json", *own]))
        repeated = {
            "--help": ["--help"],
            "recall": ["recall", QUESTION, *own],
            "search": ["search", QUESTION, *own],
            **{f"show {subject}": ["show", subject, *own] for subject in SUBJECTS},
            "report": ["report", f"{folder}/report.html", *own],
            "chat, one turn": ["chat", "--model", "any", "--base-url", server.url, *own],
            "instruct": ["instruct", "Use metric units.", *own],
            "consolidate": ["consolidate", *place],
            "export": ["export", file, *own],
        }
        once = {
            "import": ["import", file, *empty],
            "import again": ["import", file, *empty],
            "forget": ["forget", messages[len(messages) // 2]["id"], *own],
            "compact": ["compact", *place],
            "rebuild": ["rebuild", *place],
            "reembed": ["reembed", *place],
            "erase": ["erase", "--yes", *own],
        }
        return [
            CommandTime(name, _timed(arguments, REPEATS if name in repeated else 1))
            for name, arguments in (repeated | once).items()
        ]


def _timed(arguments: list[str], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        _run(arguments)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def _run(arguments: list[str]) -> str:
    return subprocess.check_output([*ATHENA, *arguments], input=QUESTION + "\n", text=True)
