"""Measures how often the dates that Athena adds to a context are right, beside dateparser's.

The expressions are the relative ones in users' messages of LoCoMo, LongMemEval-S and BEAM, less
those that name the message's own day. A message's hash puts it in the half for tuning or the half
for testing. `dates.json` labels up to 160 of each set's second half: by hash and offset, the first
and last day meant, or null where the message does not settle it. The labels are model-labelled.
"""

import argparse
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import orjson

from athena_core.ids import fingerprint
from athena_core.text.dates import Period, periods, sure_periods
from benchmarks import datasets

LABELS = Path(__file__).with_suffix(".json")

Days = tuple[date, date]


@dataclass(frozen=True)
class Expression:
    """A time expression in a message, with the best guess that ranking makes at it."""

    text: str
    at: datetime
    guess: Period

    @property
    def key(self) -> str:
        """Identifies the expression without quoting it."""
        return f"{fingerprint(self.text) % 2**64:016x}:{self.guess.offset}"


def user_messages(folder: Path, source: str) -> Iterator[tuple[str, datetime]]:
    """Yield each text with the time at which it was written."""
    # The labels are keyed by whole messages, which include BEAM's markers.
    options = {"keep_markers": True} if source == "beam" else {}
    for history in getattr(datasets, source)(folder, **options):
        yield from ((t["content"], t["at"]) for t in history.turns if t["role"] == "user")


def expressions(folder: Path, source: str, *, test: bool) -> list[Expression]:
    """Return the expressions in one half of a data set, shuffled."""
    found = [
        Expression(text, at, guess)
        for text, at in dict(user_messages(folder, source)).items()
        if fingerprint(text) % 2 == test
        for guess in periods(text, at)
        if guess.relative and not guess.start <= at.date() <= guess.end
    ]
    random.Random(0).shuffle(found)
    return found


def sure(expression: Expression) -> Days | None:
    named = sure_periods(expression.text, expression.at)
    return next(((p.start, p.end) for p in named if p.offset == expression.guess.offset), None)


def best_guess(expression: Expression) -> Days:
    return expression.guess.start, expression.guess.end


def by_dateparser(expression: Expression) -> Days | None:
    """It is handed the phrase already cut out, and any one day of the right period counts."""
    import dateparser

    settings = {"RELATIVE_BASE": expression.at.replace(tzinfo=None)}
    found = dateparser.parse(expression.guess.phrase, languages=["en"], settings=settings)
    return (found.date(), found.date()) if found else None


METHODS: dict[str, Callable[[Expression], Days | None]] = {
    "`sure_periods`, added to a context": sure,
    "`periods`, used for ranking": best_guess,
    "dateparser": by_dateparser,
}


def is_right(days: Days, label: list[str] | None) -> bool:
    return label is not None and label[0] <= str(days[0]) and str(days[1]) <= label[1]


def main(folder: Path) -> None:
    labels = orjson.loads(LABELS.read_bytes())
    samples = {
        source: [e for e in expressions(folder, source, test=True) if e.key in labels]
        for source in ("locomo", "longmemeval", "beam")
    }
    samples["all"] = [expression for sample in samples.values() for expression in sample]
    print("| Method | Data | Expressions | Dated | Right | Precision | Coverage |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name, method in METHODS.items():
        for source, sample in samples.items():
            marks = [is_right(days, labels[e.key]) for e in sample if (days := method(e))]
            counts = f"{len(sample)} | {len(marks)} | {sum(marks)}"
            shares = f"{sum(marks) / max(len(marks), 1):.1%} | {len(marks) / len(sample):.0%}"
            print(f"| {name} | {source} | {counts} | {shares} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    main(parser.parse_args().data)
