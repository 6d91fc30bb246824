"""How much of LoCoMo's evidence survives three ways of keeping a log small.

python -m benchmarks.storage_cap DATA
"""

import argparse
from collections import Counter
from datetime import timedelta
from pathlib import Path

from athena_core import Athena, Settings
from benchmarks.datasets import History, locomo
from benchmarks.replay import replay
from tests.support.clock import Clock

SHARE = 0.25
LIFETIMES = (7, 30, 60)  # Days.
count_tokens = Settings().count_tokens


def survivors(history: History) -> dict[str, set[str]]:
    """Return the ids of the messages that each policy keeps."""
    turns, clock = history.turns, Clock()
    cap = int(SHARE * sum(count_tokens(turn["content"]) for turn in turns))
    with Athena(":memory:", clock=clock, settings=Settings(max_stored_tokens=cap)) as athena:
        replay(history, athena, clock)
        kept = {"Athena's cap": {message.id for message in athena.memory("user").messages()}}
    kept["The newest messages"], room = set(), cap
    for turn in reversed(turns):
        if (room := room - count_tokens(turn["content"])) >= 0:
            kept["The newest messages"].add(turn["id"])
    for days in LIFETIMES:
        oldest = history.asked_at - timedelta(days)
        kept[f"Time-to-live, {days} days"] = {turn["id"] for turn in turns if turn["at"] >= oldest}
    return kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    tokens: Counter[str] = Counter()
    evidence: Counter[str] = Counter()
    for history in locomo(parser.parse_args().data):
        sizes = {turn["id"]: count_tokens(turn["content"]) for turn in history.turns}
        for policy, ids in {"Everything": set(sizes), **survivors(history)}.items():
            tokens[policy] += sum(sizes[id] for id in ids)
            evidence[policy] += sum(len(p.evidence & ids) / len(p.evidence) for p in history.probes)
    print("| Policy | Tokens kept | Evidence kept |\n|---|---|---|")
    for policy in tokens:
        shares = (figures[policy] / figures["Everything"] for figures in (tokens, evidence))
        print(f"| {policy} |", *(f"{share:.0%} |" for share in shares))


if __name__ == "__main__":
    main()
