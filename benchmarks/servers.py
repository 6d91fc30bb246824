"""Times a turn on PostgreSQL, Neo4j and Redis: against the embedded store, and among many users.

    python -m benchmarks.servers DATA [--messages 10000] [--users 0]

A turn is a recall and two adds with the default model, and is charged for the background work that
it causes. The servers are those of the tests, on loopback. The two sides of a comparison take
turns in short rounds, and each figure is the median over the rounds.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import timedelta
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from athena_core import Athena, OnnxEmbedder
from benchmarks import datasets
from benchmarks.datasets import Turn
from tests.support.clock import Clock
from tests.support.relay import Relay
from tests.support.servers import Neo4jServer, PostgresServer, RedisServer

ROUNDS, TURNS = 9, 20
CONVERSATION = 40  # Messages.
CHAT_SIZE = 400  # Characters.
AMONG_USERS = 1000  # Messages of the user who is timed among others.
DELAY = 0.001  # Seconds.
WARM_UP = 300  # Recalls, in which the JVM compiles Neo4j's hot paths.


class Rehearsed:
    """The default model, which embeds each text once unless it is being timed."""

    def __init__(self) -> None:
        self._model, self.is_timed = OnnxEmbedder(), False
        self._known: dict[str, Any] = {}
        self.name = self._model.name

    def embed(self, texts: Sequence[str]) -> Any:
        if self.is_timed:
            return self._model.embed(texts)
        if new := [text for text in texts if text not in self._known]:
            self._known.update(zip(new, self._model.embed(new), strict=True))
        return [self._known[text] for text in texts]


class Bench:
    """Opens stores that share a model, a clock and a script of real messages and questions."""

    def __init__(self, data: Path, messages: int, opened: ExitStack) -> None:
        self._opened, self._embedder, self._clock = opened, Rehearsed(), Clock()
        locomo = list(datasets.locomo(data))
        said = _distinct(chain(locomo, datasets.longmemeval(data)))
        self._live = list(islice(said, 4 * ROUNDS * TURNS))
        self._past = list(islice(said, max(messages, AMONG_USERS)))
        self._questions = [probe.text for history in locomo[:2] for probe in history.probes]

    def embedded(self) -> Athena:
        return self._open(Path(self._opened.enter_context(tempfile.TemporaryDirectory()), "a.db"))

    def on_servers(self) -> tuple[Athena, PostgresServer]:
        self._servers = postgres, neo4j, redis = [
            self._opened.enter_context(kind(timed=True))
            for kind in (PostgresServer, Neo4jServer, RedisServer)
        ]
        return self._open(postgres.url(), graph=neo4j.url, cache=redis.url), postgres

    def at_a_distance(self) -> Athena:
        """Open the last servers' store again, with `DELAY` added to each round trip."""
        postgres, neo4j, redis = self._servers
        urls = postgres.url(), neo4j.url.replace("neo4j://", "bolt://"), redis.url
        store, graph, cache = (
            self._opened.enter_context(Relay(server.port, delay=DELAY)).before(url)
            for server, url in zip(self._servers, urls, strict=True)
        )
        return self._open(store, graph=graph, cache=cache)

    def add_history(self, athena: Athena, messages: int) -> None:
        for start in range(0, messages, CONVERSATION):
            self._clock.advance(hours=6)
            conversation = self._past[start : min(start + CONVERSATION, messages)]
            athena.memory("timed", conversation=f"c{start}").add(conversation)

    def add_others(self, athena: Athena, count: int) -> None:
        """Add users who each have something in every server."""
        for number in range(count):
            memory, start = athena.memory(f"other{number}"), number % 100 * 10
            memory.add(self._past[start : start + 10])
            memory.remember("Mira works at Fennel.")
            memory.window()

    def skip_live(self) -> None:
        """Give the next race messages of its own."""
        del self._live[: 2 * ROUNDS * TURNS]

    def race(self, *sides: Athena) -> list[float]:
        """Return the milliseconds of a turn on each side."""
        self._clock.advance(hours=6)
        for athena in sides:
            athena.consolidate()
            for question in islice(cycle(self._questions), WARM_UP):
                athena.memory("timed").recall(question, reinforce=False)
        self._embedder.is_timed = True
        rounds = [self._round(sides, first) for first in range(0, ROUNDS * TURNS, TURNS)]
        self._embedder.is_timed = False
        return [median(times) for times in zip(*rounds, strict=True)]

    def _round(self, sides: Sequence[Athena], first: int) -> list[float]:
        times, start = [], self._clock.now
        for athena in sides:
            memory, began = athena.memory("timed", conversation="live"), perf_counter()
            for turn in range(first, first + TURNS):
                self._clock.now = start + timedelta(seconds=30 * (turn - first + 1))
                memory.recall(self._questions[turn % len(self._questions)])
                memory.add(self._live[2 * turn])
                memory.add(self._live[2 * turn + 1] | {"role": "assistant"})
            if athena.consolidate().failed:
                raise SystemExit("A server failed, so the times would mean nothing.")
            times.append((perf_counter() - began) * 1000 / TURNS)
        return times

    def _open(self, store: Path | str, **replicas: str) -> Athena:
        athena = Athena(store, embedder=self._embedder, clock=self._clock, **replicas)
        return self._opened.enter_context(athena)


def against_embedded(data: Path, messages: int) -> None:
    with ExitStack() as opened:
        bench = Bench(data, messages, opened)
        embedded, (shared, postgres) = bench.embedded(), bench.on_servers()
        for athena in (embedded, shared):
            bench.add_history(athena, messages)
        here, there = bench.race(embedded, shared)
        [(size,)] = postgres.query(
            "SELECT SUM(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables"
        )
        print(f"A turn at {messages:,} messages, embedded: {here:.1f} ms")
        print(f"The same on the three servers: {there:.1f} ms ({there / here:.2f} times)")
        bench.skip_live()
        here, far = bench.race(embedded, bench.at_a_distance())
        print(f"With 1 ms added to each round trip: {far:.1f} ms ({far / here:.2f} times)")
        print(f"That user in PostgreSQL: {size / 1e6:.1f} MB")
        print(f"That user in a worker's memory: {shared.stats().cached_bytes / 1e6:.1f} MB")
        print(f"That user in Neo4j: {len(shared.memory('timed').graph().relations):,} relations")


def among_users(data: Path, users: int) -> None:
    with ExitStack() as opened:
        bench = Bench(data, AMONG_USERS, opened)
        sides = {count: bench.on_servers()[0] for count in (10, users)}
        for count, athena in sides.items():
            bench.add_others(athena, count - 1)
            bench.add_history(athena, AMONG_USERS)
        for count, time in zip(sides, bench.race(*sides.values()), strict=True):
            print(f"A turn at {AMONG_USERS:,} messages, among {count:,} users: {time:.1f} ms")


def _distinct(histories: Iterator[datasets.History]) -> Iterator[Turn]:
    """Yield chat-sized messages without their ids and times."""
    seen = set()
    for turn in (turn for history in histories for turn in history.turns):
        if (text := turn["content"][:CHAT_SIZE]) not in seen:
            seen.add(text)
            yield {key: turn[key] for key in ("role", "name") if key in turn} | {"content": text}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--users", type=int, default=0, help="also time one among so many")
    arguments = parser.parse_args()
    against_embedded(arguments.data, arguments.messages)
    if arguments.users:
        among_users(arguments.data, arguments.users)


if __name__ == "__main__":
    main()
