"""Prints the tables of benchmarks/results/timing.md."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from athena_core import Athena
from benchmarks import adapters
from benchmarks.timing import (
    command_latency,
    corpus,
    deletion,
    footprint,
    method_latency,
    stalls,
    stores,
    turn_latency,
)
from tests.support.clock import Clock


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def show_turns(arguments: Namespace) -> None:
    print_table(turn_latency.HEADER, turn_latency.time_turns(arguments.data))


def show_default_model(arguments: Namespace) -> None:
    with TemporaryDirectory() as folder:
        large = Path(folder, "large.db")
        print_table(
            footprint.HEADER, footprint.measure_footprint(arguments.data, large, arguments.messages)
        )


def show_commands(arguments: Namespace) -> None:
    columns, texts = [], corpus.texts_and_questions(arguments.data)[0]
    for size in (1000, arguments.messages):
        with TemporaryDirectory() as folder:
            with Athena(store := Path(folder, "athena.db"), clock=(clock := Clock())) as athena:
                corpus.fill(athena, clock, texts[:size])
            columns.append(command_latency.time_commands(store, corpus.USER))
    pairs = zip(*columns, strict=True)
    rows = ((f"`{a.command}`", f"{a.seconds:.2f}", f"{b.seconds:.2f}") for a, b in pairs)
    print_table(("Command, in seconds", "1,000 messages", f"{arguments.messages:,}"), rows)


def show_deletions(arguments: Namespace) -> None:
    with TemporaryDirectory() as folder:
        small = stores.small_store(arguments.data, Path(folder))
        million = stores.million_store(arguments.data, arguments.keep or Path(folder))
        print_table(deletion.HEADER, deletion.time_deletions(arguments.data, small, million))


def show_stalls(arguments: Namespace) -> None:
    print_table(stalls.HEADER, stalls.time_stalls(arguments.data, arguments.messages))


def show_methods(arguments: Namespace) -> None:
    print_table(method_latency.HEADER, method_latency.time_methods(arguments.data))


def show_adapters(_: Namespace) -> None:
    measured = adapters.measure((10, 1000))
    pairs = zip(measured[::2], measured[1::2], strict=True)
    rows = [(a.adapter, f"{a.adapter_ms:.2f}", f"{b.adapter_ms:.2f}") for a, b in pairs]
    rows.append(("LangGraph's cost of running the hooks", f"{adapters.measure_hooks():.2f}", ""))
    print_table(("Milliseconds added to a turn", "After 10 messages", "After 1,000"), rows)


TABLES = {
    "turns": show_turns,
    "model": show_default_model,
    "commands": show_commands,
    "deletions": show_deletions,
    "stalls": show_stalls,
    "methods": show_methods,
    "adapters": show_adapters,
}

if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument(
        "--messages", type=int, default=100_000, help="the size for model, commands and stalls"
    )
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the largest store")
    arguments = parser.parse_args()
    for name in arguments.only:
        TABLES[name](arguments)
