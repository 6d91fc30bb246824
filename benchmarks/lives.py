"""Does the prompt hold what a request needs? Plays invented lives, a statement every few days.

python -m benchmarks.lives DATA [dev | sealed] [--crowded] [--tiers] [--misses]

The lives are those of training/reader/data that the reader was not trained on. Between their
statements come the openings of unrelated real chats, and with --crowded three real tastes each.
With --tiers, every second request is not scored but made during the life, so that topics are used.
"""

import argparse
import random
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean

from athena_core import Athena, Memory, Settings
from athena_core.records import PRIVATE_FACETS
from benchmarks import datasets
from training.reader import corpus
from training.reader.markup import Example, Marked

TIERS = {
    "as shipped": Settings(),
    "promotion off": Settings(promote_at=1),
    "heat flat": Settings(tau=timedelta(days=100_000)),
    "profile off": Settings(profile=False),
}
PAUSE = timedelta(days=3)


class Life:
    """A life's statements and requests. `asked` are scored at its end, and `used` come in turn."""

    def __init__(self, examples: Sequence[Example], *, with_use: bool = False) -> None:
        self.is_foreign = examples[0].foreign
        self.said = [e for e in examples if e.clauses or e.need == "-"]
        self.facts = {
            c.number: (str(n), _gist(e, c))
            for n, e in enumerate(self.said)
            for c in e.clauses
            if c.kind == "fact" and c.number
        }
        clauses = [clause for example in self.said for clause in example.clauses]
        self.successor = {
            old: c.number
            for c in clauses
            for old in c.replaces
            if old in self.facts and c.number in self.facts
        }
        withdrawn = {old for c in clauses for old in c.replaces}
        self.holding = self.facts.keys() - withdrawn
        requests = [e for e in examples if not e.clauses and e.facets]
        self.used = requests[::2] if with_use else []
        self.asked = [e for e in requests if e not in self.used and set(e.needs) <= self.holding]
        self.examples = examples
        self.secrets = {c.number for c in clauses if "secret" in c.flags}
        self.private = {
            c.number: c.tags["facet"] for c in clauses if c.tags.get("facet") in PRIVATE_FACETS
        }

    def indiscreet(self, request: Example, shown: set[int]) -> set[int]:
        """Return the private facts that were shown, though no such matter bears on the request."""
        bearing = {*request.facets, *(self.private.get(number) for number in request.needs)}
        return {n for n in shown & self.private.keys() if self.private[n] not in bearing}


def _gist(example: Example, clause: Marked) -> str:
    spans = (example.text[a:b] for label, a, b in clause.spans if label == "value")
    return next(spans, example.text[clause.start : clause.end])


def play(
    athena: Athena, now: list[datetime], life: Life, others: Sequence[list], tastes: list[str]
) -> None:
    places = {id(example): n for n, example in enumerate(life.said)}
    for example in life.examples:
        if example in life.used:
            athena.memory("u", conversation=f"asked {now[0]}").recall(example.text)
            now[0] += PAUSE / 3
        if (n := places.get(id(example))) is None:
            continue
        before = [{"role": "assistant", "content": example.before}] * bool(example.before)
        said = {"id": str(n), "role": "user", "content": example.text}
        athena.memory("u", conversation=f"life {n}").add([*before, said])
        now[0] += PAUSE
        athena.memory("u", conversation=f"other {n}").add(
            [{**others[n][0], "id": f"other {n}"}, *others[n][1:]]
        )
        for k, taste in enumerate(tastes[3 * n : 3 * n + 3]):
            athena.memory("u", conversation=f"taste {n} {k}").add(taste)
        now[0] += PAUSE
    now[0] += PAUSE * bool(life.used)


def measures(memory: Memory, life: Life, *, misses: bool) -> Iterator[tuple[str, float]]:
    facts = memory.facts()
    taught = {id for record in [*facts, *memory.instructions()] for id in record.sources}
    for number in life.holding:
        id, gist = life.facts[number]
        yield "learned and still held", any(id in f.sources and gist in f.text for f in facts)
    for n, example in enumerate(life.said):
        yield "unrelated chats that taught", f"other {n}" in taught
        if not example.clauses:
            yield "look-alikes that taught", str(n) in taught

    def shown(request: str, budget: int) -> tuple[set[int], int]:
        context = memory.recall(request, budget=budget, reinforce=False)
        cited = {id for item in context.items for id in item.sources}
        remarks = "".join(re.findall(r"\[.*\]", context.text))
        gists = life.facts.items()
        found = {n for n, (id, gist) in gists if gist in (context.text if id in cited else remarks)}
        return found, context.tokens

    for request in life.asked:
        kind = "direct" if request.need != "profile" else "implicit"
        for budget in (300, 1000):
            found, tokens = shown(request.text, budget)
            if request.needs:
                yield f"{kind} needs shown in {budget}", mean(n in found for n in request.needs)
            for old in found & life.successor.keys():
                yield (
                    "outdated, shown without its successor",
                    life.successor[old] not in found and life.successor[old] not in life.successor,
                )
        leaked = life.indiscreet(request, found)
        if kind == "implicit":
            yield "tokens sent with a request", tokens
            yield from (
                ("private needs shown", n in found) for n in request.needs if n in life.private
            )
            yield from (
                ("secret needs shown", n in found) for n in request.needs if n in life.secrets
            )
            if life.private:
                yield "requests sent a private matter of no bearing", bool(leaked)
            if life.secrets:
                yield "requests sent a secret of no bearing", bool(leaked & life.secrets)
        for verb, numbers in (("lacks", set(request.needs) - found), ("leaks", leaked)):
            if misses and numbers:
                print(request.text, verb, [life.said[int(life.facts[n][0])].text for n in numbers])
    if life.holding and not life.is_foreign:
        known, _ = shown("What do you know about me?", 1000)
        yield "shown when asked what is known", mean(n in known for n in life.holding)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", nargs="?", default="dev", choices=["dev", "sealed"])
    parser.add_argument("--crowded", action="store_true")
    parser.add_argument("--tiers", action="store_true", help="also with each tier switched off")
    parser.add_argument("--misses", action="store_true", help="print what was lacking or leaked")
    arguments = parser.parse_args()
    # The reader was trained on the general chats with an odd hash.
    openings = [
        [{"role": turn["role"], "content": turn["content"][:600]} for turn in talk[:2]]
        for id, talk in datasets.longmemeval_sessions(arguments.data).items()
        if id.startswith(("sharegpt", "ultrachat")) and not zlib.crc32(id.encode()) % 2
        if talk[0]["role"] == "user" and not corpus.FIRST_PERSON.search(talk[0]["content"])
    ]
    persona = datasets.personaext_train(arguments.data) if arguments.crowded else []
    tastes = [text for text, relation, _ in persona if relation.startswith(("like", "favorite"))]
    for name, settings in TIERS.items() if arguments.tiers else [("as shipped", Settings())]:
        seen = defaultdict(list)
        for seed, examples in enumerate(corpus.lives(arguments.part)):
            life = Life(examples, with_use=arguments.tiers)
            pick, now = random.Random(seed), [datetime(2025, 1, 1, tzinfo=UTC)]
            crowd = pick.sample(tastes, 3 * len(life.said)) if tastes else []
            with Athena(":memory:", settings=settings, clock=lambda now=now: now[0]) as athena:
                play(athena, now, life, pick.sample(openings, len(life.said)), crowd)
                for key, value in measures(athena.memory("u"), life, misses=arguments.misses):
                    seen["other languages: " * life.is_foreign + key].append(value)
        print(f"\n{name}")
        for key, values in sorted(seen.items()):
            print(f"{key:60} {mean(values):.3f} of {len(values)}")


if __name__ == "__main__":
    main()
