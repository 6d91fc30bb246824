"""Runs 1,000 users on 2 processes of 8 threads, with imports, deletions and kills, and checks.

    python -m benchmarks.soak [--seconds 60] [--store postgresql://...]

Each thread notes in a journal what was acknowledged as stored or as deleted. At the end the
store must hold every acknowledged message once, each in one chain, and nothing that was deleted.
"""

import argparse
import json
import os
import random
import re
import resource
import secrets
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from athena_core import Athena, Settings
from tests.support.embedders import BagOfWords
from tests.support.patterns import Patterns

USERS, PROCESSES, THREADS = 1000, 2, 8
CAP = 8 << 20
LIFE = (3, 9)  # Seconds for which a process lives.


def open_store(store: str) -> Athena:
    settings = Settings(max_cached_bytes=CAP, idle_gap=timedelta(seconds=2))
    return Athena(store, embedder=BagOfWords(), extractor=Patterns(), settings=settings)


class Client:
    """One thread's work. Every text has a marker of its own."""

    def __init__(self, athena: Athena, folder: Path, journal: int) -> None:
        self._athena, self._folder, self._journal = athena, folder, journal
        self._pick = random.Random()

    def run(self) -> None:
        steps = [self._turn, self._import, self._forget, self._erase]
        try:
            while True:
                # A few users are so busy that both processes write to them at once.
                number = self._pick.randrange(self._pick.choice([5, USERS, USERS, USERS]))
                self._pick.choices(steps, [88, 2, 8, 2])[0](f"user {number}")
                _note(self._journal, "step")
        except Exception as error:
            _note(self._journal, "error", repr(error))

    def _turn(self, user: str) -> None:
        memory, marker = self._athena.memory(user), _marker()
        memory.recall("Where do I live?")
        memory.add(f"I moved to {marker}.")
        _note(self._journal, "stored", user, marker)
        memory.add({"role": "assistant", "content": "Noted."})
        assert memory.window(300)

    def _import(self, user: str) -> None:
        markers, path = [_marker() for _ in range(60)], self._folder / f"{_marker()}.json"
        path.write_text(json.dumps([{"role": "user", "content": f"See {m}."} for m in markers]))
        self._athena.memory(user).load(path)
        _note(self._journal, "stored", user, *markers)

    def _forget(self, user: str) -> None:
        memory = self._athena.memory(user, conversation=_marker())
        [message] = memory.add(f"Ada lives in {(marker := _marker())}.")
        memory.forget(message.id)
        _note(self._journal, "deleted", marker)

    def _erase(self, _: str) -> None:
        name, markers = _marker(), [_marker() for _ in range(20)]
        self._athena.memory(name).add([f"I use {marker}." for marker in markers])
        self._athena.erase(name)
        _note(self._journal, "deleted", name, *markers)


def work(store: str, folder: Path) -> None:
    journal = os.open(folder / "journal", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    with open_store(store) as athena, ThreadPoolExecutor(THREADS) as threads:
        for _ in range(THREADS):
            threads.submit(Client(athena, folder, journal).run)
        while True:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
            _note(journal, "memory", athena.stats().cached_bytes, peak)
            time.sleep(0.5)


def soak(store: str, folder: Path, seconds: float) -> int:
    """Keep the processes going, killing each after a while; return the number of kills."""
    context, end, kills = get_context("spawn"), time.monotonic() + seconds, 0
    running = {}
    while running or time.monotonic() < end:
        while len(running) < PROCESSES and time.monotonic() < end:
            (process := context.Process(target=work, args=(store, folder))).start()
            running[process] = min(end, time.monotonic() + random.uniform(*LIFE))
        process = min(running, key=running.get)
        time.sleep(max(0, running.pop(process) - time.monotonic()))
        process.kill()
        process.join()
        kills += 1
    return kills


def check(store: str, folder: Path) -> dict[str, int]:
    """Print what was done, and return the count of each kind of fault."""
    notes = {"stored": [], "deleted": [], "step": [], "memory": [], "error": []}
    for line in (folder / "journal").read_text().splitlines():
        kind, *fields = json.loads(line)
        notes[kind].append(fields)
    acknowledged = {(user, marker) for user, *markers in notes["stored"] for marker in markers}
    deleted = {marker for markers in notes["deleted"] for marker in markers}
    held, unchained = Counter(), 0
    with open_store(store) as athena:
        athena.erase("nobody")  # Finishes the deletions that a killed worker had claimed.
        for user in athena.users():
            messages, chains = (memory := athena.memory(user.name)).messages(), memory.chains()
            held.update((user.name, m) for one in messages for m in _markers_in(one.text))
            chained = sorted(id for chain in chains for id in chain.message_ids)
            unchained += chained != sorted(message.id for message in messages)
        files = b"".join(path.read_bytes() for path in folder.glob("athena.db*"))
    cached, peak = map(max, zip(*notes["memory"], strict=True))
    print(f"{len(notes['step']):,} steps for {len({user for user, _ in acknowledged})} users")
    print(f"{len(acknowledged):,} messages acknowledged, {len(deleted):,} deleted")
    print(f"Cache at most {cached / 2**20:.1f} MB of {CAP >> 20}; process peak {peak >> 20} MB")
    print(*{error for [error] in notes["error"]}, sep="\n", end="")
    found = {marker for _, marker in held}.union(_markers_in(files.decode("latin-1")))
    return {
        "lost": len(acknowledged - held.keys()),
        "doubled": sum(count > 1 for count in held.values()),
        "deleted but present": len(deleted & found),
        "users with wrong chains": unchained,
        "errors": len(notes["error"]),
        "over the cap": int(cached > CAP),
    }


def _note(journal: int, *fields: object) -> None:
    os.write(journal, json.dumps(fields).encode() + b"\n")


def _marker() -> str:
    return f"Zq{secrets.token_hex(6)}"


def _markers_in(text: str) -> list[str]:
    return re.findall("Zq[0-9a-f]{12}", text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--store", help="the URL of an empty PostgreSQL store; by default a file")
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        store = arguments.store or str(Path(name, "athena.db"))
        print(f"{soak(store, Path(name), arguments.seconds)} kills")
        faults = check(store, Path(name))
    print(", ".join(f"{kind}: {count}" for kind, count in faults.items()))
    raise SystemExit(any(faults.values()))


if __name__ == "__main__":
    main()
