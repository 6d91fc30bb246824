"""Gathers the reader's examples: the lives written here, and labelled public text."""

import json
import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks import datasets
from training.reader.markup import Example, Marked, read_lives

DATA = Path(__file__).with_name("data")
CARELESS = ("casual", "chatty", "hurried", "spoken")
"""The batches that are most like real conversation. The others are tidier."""
PERSONA_SENTENCES = 1200
IMPERSONAL_REQUESTS = 1200
FIRST_PERSON = re.compile(r"(?i)\b(i|my|we|our|me)\b")


def lives(part: str, batches: tuple[str, ...] = ("",)) -> list[list[Example]]:
    """Return the lives of "train", "dev" (each batch's second file) or "sealed"."""
    paths = sorted((DATA / "sealed" if part == "sealed" else DATA).glob("*.txt"))
    paths = [path for path in paths if path.stem.startswith(batches)]
    if part != "sealed":
        paths = [path for path in paths if _is_dev(path) == (part == "dev")]
    return [life for path in paths for life in read_lives(path)]


def _is_dev(path: Path) -> bool:
    return path.stem.endswith("-02") and not path.stem.startswith(("abroad", "brief"))


def requests(part: str) -> Iterator[Example]:
    """Yield messages of which it is only known whether they are standing requests."""
    for label in ("standing", "passing"):
        lines = (DATA / "requests" / f"{part}-{label}.txt").read_text("utf-8").splitlines()
        for text in filter(None, lines):
            if label == "standing":
                yield Example(text, need="-", clauses=[Marked("rule", 0, len(text))])
            else:
                yield Example(text, need=None, also_allowed=("fact", "todo", "done"))


def composites(lives: list[list[Example]], count: int, pick: random.Random) -> list[Example]:
    """Return statements and look-alikes joined to unrelated requests, as when said in passing."""
    english = [example for life in lives for example in life if not example.foreign]
    requests = [
        e for e in english if not e.clauses and e.need not in (None, "-") and len(e.text) > 25
    ]
    remarks = [e for e in english if e.need == "-" and not e.before and 12 < len(e.text) < 160]
    # Rules are few, and people bury them in long messages.
    rules = [e for e in remarks if any(clause.kind == "rule" for clause in e.clauses)]
    facts = [
        e
        for e in remarks
        if len(e.clauses) == 1
        and e.clauses[0].end - e.clauses[0].start >= len(e.text) - 1
        and e.clauses[0].kind == "fact"
        and len(e.text) < 50
    ]
    joined = []
    for first, second in (pick.sample(facts, 2) for _ in range(count // 6)):
        text = first.text.rstrip(".")
        clause = replace(first.clauses[0], end=min(first.clauses[0].end, len(text)))
        text += pick.choice([" and ", " and ", ", and ", ", ", " but "])
        joined.append(
            Example(text + second.text, clauses=[clause, _shifted(second.clauses[0], len(text))])
        )
    for remark in pick.choices(remarks, k=count) + pick.choices(rules, k=count // 6):
        first, *others = pick.sample(requests, pick.choice([1, 1, 1, 2, 3]))
        parts = [first, remark, *others] if pick.random() < 0.6 else [remark, first, *others]
        text, clauses = "", []
        for part in parts:
            if text:
                is_closed = text[-1] in ".?!"
                text += pick.choice(
                    [" ", " ", " ", " btw "]
                    if is_closed
                    else [". ", ", ", " ", "? "][: 3 + (part is remark)]
                )
            clauses += [_shifted(clause, len(text)) for clause in part.clauses]
            text += part.text
        need = None if others else first.need
        joined.append(
            Example(text, need=need, facets=[] if others else first.facets, clauses=clauses)
        )
    return joined


def _shifted(clause: Marked, by: int) -> Marked:
    spans = [(label, start + by, end + by) for label, start, end in clause.spans]
    return replace(clause, start=clause.start + by, end=clause.end + by, spans=spans)


def text_hash(text: str) -> str:
    """Return the name under which a public message's labels are kept."""
    return sha256(text.encode()).hexdigest()[:12]


def public(folder: Path, pick: random.Random) -> list[Example]:
    """Return the public messages that are labelled in `data/public.jsonl`, and weaker examples."""
    sessions, persona = datasets.longmemeval_sessions(folder), datasets.personaext_train(folder)
    talks = [*sessions.values(), *datasets.tau_bench(folder)]
    turns = [turn for talk in talks for turn in _user_turns(talk)]
    turns += [pair for dialogue in datasets.tiage(folder) for pair in pairwise(dialogue.utterances)]
    turns += [("", sentence.text) for sentence in persona]
    by_hash = {text_hash(text): (before, text) for before, text in turns}

    examples = []
    for line in (DATA / "public.jsonl").read_text("utf-8").splitlines():
        labels = json.loads(line)
        if found := by_hash.get(labels.pop("text")):
            clauses = [Marked(**clause) for clause in labels.pop("clauses")]
            examples.append(Example(found[1], found[0], clauses=clauses, **labels))
    for text, _, value in pick.sample(persona, PERSONA_SENTENCES):
        clause = Marked("fact", text.index(value), text.index(value) + len(value))
        examples.append(Example(text, need="-", clauses=[clause], also_allowed=("fact",)))
    # Half of the general chats are left out, so that false facts can be counted on unseen ones.
    impersonal = [
        Example(text[:300], before, need=None)
        for name, talk in sessions.items()
        if name.startswith(("sharegpt", "ultrachat")) and zlib.crc32(name.encode()) % 2
        for before, text in list(_user_turns(talk))[:2]
        if not FIRST_PERSON.search(text[:300])
    ]
    return examples + pick.sample(impersonal, min(IMPERSONAL_REQUESTS, len(impersonal)))


def _user_turns(talk: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    before = ""
    for turn in talk:
        if turn["role"] == "user" and turn.get("content"):
            yield before, turn["content"]
        elif turn["role"] == "assistant":
            before = turn.get("content") or ""
