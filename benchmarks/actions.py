"""How often a context of 300 tokens shows the fix when a failure comes up again.

python -m benchmarks.actions [--sealed] [--misses]

The episodes in episodes/ are model-written and model-labelled. Each is a failure and its repair, in
a conversation of its own. "|" starts a line of a tool's output, and a closing "x40" repeats the
line, with a count for "#". `fix` is the text that a context must show. The first `repeat` quotes
the error, the second asks how it was fixed, and `again` is a new call that fails in the same way
just before the user's next message.
"""

import argparse
import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean
from typing import Any

from athena_core import Athena
from tests.support.clock import Clock

BUDGET = 300
EPISODES = Path(__file__).with_name("episodes")
OFF_TOPIC = Path(__file__).with_name("off_topic.txt")


@dataclass
class Episode:
    messages: list[dict[str, Any]] = field(default_factory=list)
    fix: str = ""
    repeats: list[str] = field(default_factory=list)
    again: list[dict[str, Any]] = field(default_factory=list)


def episodes_in(part: str) -> list[Episode]:
    """Read one file of episodes."""
    blocks = (EPISODES / f"{part}.txt").read_text(encoding="utf-8").strip().split("\n\n")
    return list(map(_episode, blocks))


def _episode(block: str) -> Episode:
    episode = Episode()
    for place, part in enumerate(re.split(r"\n(?!\|)", block)):
        head, *output = part.split("\n|")
        kind, _, text = head.partition(": ")
        if kind in ("call", "again"):
            name, _, arguments = text.partition(" ")
            function, id = {"name": name, "arguments": arguments}, f"call_{place}"
            (episode.messages if kind == "call" else episode.again).extend(
                [
                    {"role": "assistant", "tool_calls": [{"id": id, "function": function}]},
                    {"role": "tool", "tool_call_id": id, "content": _output(output)},
                ]
            )
        elif kind == "fix":
            episode.fix = text
        elif kind == "repeat":
            episode.repeats.append(text)
        else:
            episode.messages.append({"role": kind, "content": text})
    return episode


def _output(lines: list[str]) -> str:
    written: list[str] = []
    for line in lines:
        repeated = re.fullmatch(r" (.*) x(\d+)", line)
        counts = range(1, int(repeated[2]) + 1) if repeated else ()
        written += [repeated[1].replace("#", str(n)) for n in counts] if repeated else [line[1:]]
    return "\n".join(written)


def score(part: str, *, misses: bool) -> dict[str, float]:
    """Store all of a part's episodes for one user, and then bring each up again in three ways."""
    episodes, clock = episodes_in(part), Clock()
    shown: defaultdict[str, list[bool]] = defaultdict(list)
    with Athena(":memory:", clock=clock) as athena:
        for n, episode in enumerate(episodes):
            athena.memory("user", conversation=str(n)).add(episode.messages)
            clock.advance(days=2)
        memory = athena.memory("user", conversation="later")

        def recall(query: str) -> str:
            return memory.recall(query, budget=BUDGET, reinforce=False).text

        for episode in episodes:
            request: list[Any] = ["Run it.", *episode.again, "Can you do something about that?"]
            context = memory.context_for(request, budget=BUDGET, reinforce=False)
            contexts = {
                "error quoted": recall(episode.repeats[0]),
                "fix asked for": recall(episode.repeats[1]),
                "call fails again": context.text,
            }
            for way, text in contexts.items():
                shown[way].append(episode.fix in text)
                if misses and not shown[way][-1]:
                    print(f"{way}: {episode.repeats} lacks {episode.fix!r}\n{text}\n")
        unrelated = OFF_TOPIC.read_text(encoding="utf-8").splitlines()
        needless = mean("\nfix: " in recall(question) for question in unrelated)
    figures = {way: mean(flags) for way, flags in shown.items()}
    return {**figures, "all": mean(figures.values()), "a fix for an unrelated question": needless}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sealed", action="store_true", help="score the sealed part")
    parser.add_argument("--misses", action="store_true", help="print the contexts that lack a fix")
    args = parser.parse_args()
    figures = score("sealed" if args.sealed else "development", misses=args.misses)
    print(json.dumps({name: round(share, 3) for name, share in figures.items()}, indent=1))


if __name__ == "__main__":
    main()
