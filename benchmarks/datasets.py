"""Loaders for the public data sets, in their authors' own formats and file names.

Each takes the data folder. benchmarks/README.md lists the files, their sources and licences.
"""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import orjson

Turn = dict[str, Any]
"""A message as `Memory.add` takes it."""

UNANSWERABLE = 5  # LoCoMo's category of questions that have no evidence.
FILLER_CONVERSATIONS = 60  # In each PrefEval history.


@dataclass(frozen=True)
class Probe:
    """A question, and the ids of the messages that answer it."""

    text: str
    evidence: frozenset[str]
    answer: str = ""
    category: str = ""
    """The data set's own name for this kind of question."""
    asked_at: datetime | None = None
    """When it is asked, if not at its history's `asked_at`."""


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


class SegmentedDialogue(NamedTuple):
    """Two speakers' alternating messages, and the number of messages in each topic."""

    utterances: list[str]
    segments: list[int]


class PersonaSentence(NamedTuple):
    """A sentence about its speaker. `value` is a substring of `text`."""

    text: str
    relation: str
    value: str


def locomo(folder: Path) -> Iterator[History]:
    """Months of chat between two named people."""
    for sample in _json(folder / "locomo10.json"):
        chat = sample["conversation"]
        numbers = sorted(int(key[8:]) for key in chat if key[8:].isdigit())
        sessions = [turns for n in numbers if (turns := _locomo_session(chat, n))]
        ids = {turn["id"] for session in sessions for turn in session}
        probes = []
        for qa in sample["qa"]:
            cited = frozenset(ids.intersection(re.findall(r"D\d+:\d+", str(qa.get("evidence")))))
            if cited and qa["category"] != UNANSWERABLE:
                probes.append(Probe(qa["question"], cited, str(qa["answer"]), str(qa["category"])))
        yield History(sessions, probes, sessions[-1][-1]["at"] + timedelta(days=1))


def longmemeval(folder: Path) -> Iterator[History]:
    """One question over about fifty conversations with an assistant."""
    for sample in _longmemeval_samples(folder):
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
            answer = str(sample["answer"])
            probe = Probe(sample["question"], evidence, answer, sample["question_type"])
            yield History(sessions, [probe], asked_at)


def longmemeval_sessions(folder: Path) -> dict[str, list[Turn]]:
    """Every distinct conversation of LongMemEval, undated, by its id in the data set."""
    return {
        id: session
        for sample in _longmemeval_samples(folder)
        for id, session in zip(
            sample["haystack_session_ids"], sample["haystack_sessions"], strict=True
        )
        if session
    }


def prefeval(folder: Path) -> Iterator[History]:
    """One stated preference from each topic, among LongMemEval's general-purpose conversations."""
    filler = [
        session
        for id, session in longmemeval_sessions(folder).items()
        if id.startswith(("sharegpt", "ultrachat"))
    ]
    topics = map(_json, _files(folder, "explicit_preference/*.json"))
    shuffler = random.Random(0)
    for stated in zip(*topics, strict=False):
        said = [(session, "") for session in shuffler.sample(filler, FILLER_CONVERSATIONS)]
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


def beam(folder: Path, *, keep_markers: bool = False) -> Iterator[History]:
    """A few long working conversations, 100,000 tokens in all, with questions on ten abilities.

    BEAM's generator ends many messages with a marker such as "->-> 1,2", which is removed unless
    `keep_markers`. Questions that should be declined have no evidence.
    """
    for path in sorted(_files(folder, "chats/100K/*/chat.json"), key=lambda p: int(p.parent.name)):
        sessions = [_beam_session(batch, keep_markers) for batch in _json(path)]
        ids = {turn["id"] for session in sessions for turn in session}
        abilities = _json(path.parent / "probing_questions/probing_questions.json")
        probes = [
            Probe(
                asked["question"],
                frozenset(ids.intersection(_leaves(asked.get("source_chat_ids", [])))),
                "\n".join(asked["rubric"]),
                ability,
            )
            for ability, questions in abilities.items()
            for asked in questions
        ]
        last = max(session[-1]["at"] for session in sessions)
        yield History(sessions, probes, last + timedelta(days=1))


def dialseg711(folder: Path) -> list[SegmentedDialogue]:
    """Task-oriented dialogues with topic boundaries."""
    return _segmented(folder / "dialseg_711.json")


def tiage(folder: Path) -> list[SegmentedDialogue]:
    """Casual chats with topic boundaries."""
    return _segmented(folder / "tiage.json")


def tau_bench(folder: Path) -> list[list[Turn]]:
    """Agent trajectories with tool calls, as OpenAI chat messages."""
    paths = _files(folder, "historical_trajectories/*.json")
    return [run["traj"] for path in paths for run in _json(path)]


def personaext_train(folder: Path) -> list[PersonaSentence]:
    """PersonaExt's training sentences, less those whose value is not one run of tokens."""
    found = {}
    for path in _files(folder, "u2t_map_all/*/train*.jsonl"):
        for line in path.read_bytes().splitlines():
            for triplet in orjson.loads(line)["triplets"]:
                tokens = triplet["tokens"]
                text, value = _joined(tokens), _joined([tokens[n] for n in triplet["tail"]])
                if value and value in text:
                    found.setdefault(text, PersonaSentence(text, triplet["label"], value))
    return list(found.values())


def _json(path: Path) -> Any:
    return orjson.loads(path.read_bytes())


def _files(folder: Path, pattern: str) -> list[Path]:
    if not (paths := sorted(folder.glob(pattern))):
        raise FileNotFoundError(f"No file matches {folder / pattern}. See benchmarks/README.md.")
    return paths


def _segmented(path: Path) -> list[SegmentedDialogue]:
    return [SegmentedDialogue(row["utterances"], row["segments"]) for row in _json(path)]


def _joined(tokens: Sequence[str]) -> str:
    return re.sub(r" (?=[.,!?])", "", " ".join(tokens))


def _leaves(nested: Any) -> Iterator[str]:
    if isinstance(nested, dict | list):
        for part in nested.values() if isinstance(nested, dict) else nested:
            yield from _leaves(part)
    else:
        yield str(nested)


def _beam_session(batch: dict[str, Any], keep_markers: bool) -> list[Turn]:
    said = [message for exchange in batch["turns"] for message in exchange]
    anchor = next(message["time_anchor"] for message in said if message.get("time_anchor"))
    start = datetime.strptime(anchor, "%B-%d-%Y").replace(hour=9, tzinfo=UTC)
    return [
        {
            "id": str(message["id"]),
            "role": message["role"],
            "content": text if keep_markers else re.sub(r"\s*->->.*$", "", text),
            "at": start + timedelta(minutes=position),
        }
        for position, message in enumerate(said)
        for text in [message["content"]]
    ]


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


def _longmemeval_samples(folder: Path) -> Any:
    # The first release is longmemeval_s.json, and the second longmemeval_s_cleaned.json.
    return _json(_files(folder, "longmemeval_s*.json")[-1])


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
