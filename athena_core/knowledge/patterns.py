"""What recurs: stated habits, and facts and names that come up again and again."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from athena_core.ids import stable_id
from athena_core.knowledge.names import Names
from athena_core.knowledge.runs import Run, confidence
from athena_core.notes import Statement
from athena_core.records import Pattern

HABIT = "habitually"
OCCASION = 3600  # Mentions within this many seconds of each other are one occasion.
FACT_RECURS = 2
NAME_RECURS = 3


def recurring(facts: Sequence[Run], names: Names) -> Iterator[Pattern]:
    """Yield the patterns among current facts."""
    mentions: defaultdict[str, dict[Run, str]] = defaultdict(dict)
    for run in facts:
        if run.clause.predicate == HABIT or _occasions(run.statements) >= FACT_RECURS:
            yield _pattern(run.id, run.text, run.statements)
        for name, kind in run.clause.names:
            if kind != "role":
                mentions[names.canonical(name.casefold())][run] = name
    for key, runs in mentions.items():
        statements = [statement for run in runs for statement in run.statements]
        if len(runs) > 1 and _occasions(statements) >= NAME_RECURS:
            yield _pattern(key, f"{min(runs.values())} keeps coming up.", statements)


def _occasions(statements: Sequence[Statement]) -> int:
    times = sorted(statement.at for statement in statements)
    return 1 + sum(later - earlier > OCCASION for earlier, later in pairwise(times))


def _pattern(key: str, text: str, statements: Sequence[Statement]) -> Pattern:
    sources = tuple(dict.fromkeys(s.source for s in sorted(statements, key=lambda s: s.at)))
    frequency = _occasions(statements)
    return Pattern(stable_id("pattern", key), text, sources, frequency, confidence(frequency))
