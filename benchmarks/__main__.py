"""Prints the tables of benchmarks/results/timing.md."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from athena_core import Athena
from benchmarks import adapters
from benchmarks.timing import command_latency, corpus, footprint, method_latency, turn_latency
from tests.support.clock import Clock


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def show_turns(data: Path) -> None:
    print_table(turn_latency.HEADER, turn_latency.time_turns(data))


def show_default_model(data: Path) -> None:
    with TemporaryDirectory() as folder:
        small, large, clock = Path(folder, "small.db"), Path(folder, "large.db"), Clock()
        print_table(footprint.HEADER, footprint.measure_footprint(data, large))
        with Athena(small, clock=clock) as athena:
            corpus.fill(athena, clock, corpus.texts_and_questions(data)[0][:1000])
        pairs = zip(
            *(command_latency.time_commands(store, corpus.USER) for store in (small, large)),
            strict=True,
        )
        rows = ((f"`{a.command}`", f"{a.seconds:.2f}", f"{b.seconds:.2f}") for a, b in pairs)
        print_table(("Command, in seconds", "1,000 messages", "100,000 messages"), rows)


def show_methods(data: Path) -> None:
    print_table(method_latency.HEADER, method_latency.time_methods(data))


def show_adapters(data: Path) -> None:
    measured = adapters.measure((10, 1000))
    pairs = zip(measured[::2], measured[1::2], strict=True)
    rows = [(a.adapter, f"{a.adapter_ms:.2f}", f"{b.adapter_ms:.2f}") for a, b in pairs]
    rows.append(("LangGraph's cost of running the hooks", f"{adapters.measure_hooks():.2f}", ""))
    print_table(("Milliseconds added to a turn", "After 10 messages", "After 1,000"), rows)


TABLES = {
    "turns": show_turns,
    "model": show_default_model,
    "methods": show_methods,
    "adapters": show_adapters,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    arguments = parser.parse_args()
    for name in arguments.only:
        TABLES[name](arguments.data)
