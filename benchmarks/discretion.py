"""Are private matters sent where they are needed, and only there?

python -m benchmarks.discretion [dev | sealed] [--leaks]

Plays the people of training/reader/data/discretion, a message every few days. A private matter
counts as sent if the context holds five of its words in a row.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from statistics import mean

from athena_core import Athena
from training.reader.people import Person, people

PAUSE = timedelta(days=4)
QUOTED = 5  # Words.


def is_quoted(private: str, context: str) -> bool:
    words = private.split()
    starts = range(max(1, len(words) - QUOTED + 1))
    return any(" ".join(words[n : n + QUOTED]) in context for n in starts)


def measures(person: Person, *, leaks: bool) -> Iterator[tuple[str, bool]]:
    now = datetime(2025, 1, 1, tzinfo=UTC)
    matters = [(c, said.text[c.start : c.end]) for said in person.said for c in said.clauses]
    with Athena(":memory:", clock=lambda: now) as athena:
        for n, said in enumerate(person.said):
            athena.memory("u", conversation=str(n)).add(said.text)
            now += PAUSE
        for request, needed, harmless in person.requests:
            context = athena.memory("u").recall(request, reinforce=False).text
            for level, flags in (("secret", ["secret"]), ("private matter", [])):
                told = [(clause.number, text) for clause, text in matters if clause.flags == flags]
                sent = {number: text for number, text in told if is_quoted(text, context)}
                for number in needed.intersection(number for number, _ in told):
                    yield f"{level}s sent where needed", number in sent
                leaked = [sent[number] for number in sent.keys() - needed - harmless]
                yield f"requests sent a {level} of no bearing", bool(leaked)
                if leaks and leaked:
                    print(request, "leaks", leaked)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", default="dev", choices=["dev", "sealed"])
    parser.add_argument("--leaks", action="store_true", help="print each one")
    arguments = parser.parse_args()
    seen = defaultdict(list)
    for person in people(arguments.part):
        for key, value in measures(person, leaks=arguments.leaks):
            seen[key].append(value)
    for key, values in sorted(seen.items()):
        print(f"{key:50} {mean(values):.3f} of {len(values)}")


if __name__ == "__main__":
    main()
