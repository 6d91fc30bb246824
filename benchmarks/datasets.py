"""Public memory benchmarks as dated histories with questions. Each reader takes the data folder.

The folder holds `<name>.json.gz` for LoCoMo (Maharana et al. 2024), LongMemEval-S (Wu et al.
2025) and PrefEval (Zhao et al. 2025). The evidence labels are their authors' work.
"""

import gzip
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import orjson

Turn = dict[str, Any]
"""A message as `Memory.add` takes it."""

UNANSWERABLE = 5  # LoCoMo's category of questions that have no evidence.


@dataclass(frozen=True)
class Probe:
    """A question, and the ids of the messages that answer it."""

    text: str
    evidence: frozenset[str]
    answer: str = ""


@dataclass(frozen=True)
class History:
    """One user's conversations, oldest first, and what is asked about them at `asked_at`."""

    conversations: list[list[Turn]]
    probes: list[Probe]
    asked_at: datetime

    @property
    def turns(self) -> list[Turn]:
        """Every message, in order."""
        return [turn for conversation in self.conversations for turn in conversation]


def load(folder: Path, name: str) -> Any:
    """Return the parsed content of one data file."""
    with gzip.open(folder / f"{name}.json.gz") as file:
        return orjson.loads(file.read())


def locomo(folder: Path) -> Iterator[History]:
    """Months of chat between two named people."""
    for sample in load(folder, "locomo"):
        chat = sample["conversation"]
        numbers = sorted(int(key[8:]) for key in chat if key[8:].isdigit())
        sessions = [turns for n in numbers if (turns := _locomo_session(chat, n))]
        ids = {turn["id"] for session in sessions for turn in session}
        probes = []
        for qa in sample["qa"]:
            cited = ids.intersection(re.findall(r"D\d+:\d+", str(qa.get("evidence"))))
            if cited and qa["category"] != UNANSWERABLE:
                probes.append(Probe(qa["question"], frozenset(cited), str(qa["answer"])))
        yield History(sessions, probes, sessions[-1][-1]["at"] + timedelta(days=1))


def longmemeval(folder: Path) -> Iterator[History]:
    """One question over some fifty conversations with an assistant."""
    for sample in load(folder, "longmemeval"):
        starts = map(_longmemeval_time, sample["haystack_dates"])
        dated = sorted(zip(starts, sample["haystack_sessions"], strict=True), key=lambda d: d[0])
        evidence = frozenset(
            f"{c}:{t}"
            for c, (_, session) in enumerate(dated)
            for t, turn in enumerate(session)
            if turn.get("has_answer")
        )
        if evidence and not sample["question_id"].endswith("_abs"):
            sessions = [_session(c, start, said) for c, (start, said) in enumerate(dated) if said]
            asked_at = max(_longmemeval_time(sample["question_date"]), sessions[-1][-1]["at"])
            yield History(sessions, [Probe(sample["question"], evidence)], asked_at)


def prefeval(folder: Path) -> Iterator[History]:
    """Stated preferences, hidden among sixty of LongMemEval's general-purpose conversations."""
    padding = {}
    for sample in load(folder, "longmemeval"):
        for key, session in zip(
            sample["haystack_session_ids"], sample["haystack_sessions"], strict=True
        ):
            if session and key.startswith(("sharegpt", "ultrachat")):
                padding[key] = session
    shuffler = random.Random(0)
    for stated in load(folder, "prefeval"):
        said = [(session, "") for session in shuffler.sample(list(padding.values()), 60)]
        for row in stated:
            exchange = [("user", row["preference"]), ("assistant", "Understood.")]
            said.append(([{"role": r, "content": c} for r, c in exchange], row["question"]))
        shuffler.shuffle(said)
        days = [datetime(2025, 1, 1, tzinfo=UTC) + timedelta(3 * c) for c in range(len(said))]
        yield History(
            [_session(c, days[c], session) for c, (session, _) in enumerate(said)],
            [Probe(text, frozenset({f"{c}:0"})) for c, (_, text) in enumerate(said) if text],
            days[-1] + timedelta(days=1),
        )


def _locomo_session(chat: dict[str, Any], number: int) -> list[Turn]:
    stamp = chat[f"session_{number}_date_time"]
    start = datetime.strptime(stamp, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
    turns = []
    for position, said in enumerate(chat[f"session_{number}"]):
        photo = f" [shares a photo: {said['blip_caption']}]" if said.get("blip_caption") else ""
        turns.append(
            {
                "id": said["dia_id"],
                "role": "user",
                "name": said["speaker"],
                "content": said["text"] + photo,
                "at": start + position * timedelta(seconds=20),
            }
        )
    return turns


def _longmemeval_time(stamp: str) -> datetime:
    return datetime.strptime(stamp, "%Y/%m/%d (%a) %H:%M").replace(tzinfo=UTC)


def _session(number: int, start: datetime, said: Sequence[Turn]) -> list[Turn]:
    return [
        {
            "id": f"{number}:{position}",
            "role": turn["role"],
            "content": turn["content"],
            "at": start + timedelta(seconds=position),
        }
        for position, turn in enumerate(said)
    ]
