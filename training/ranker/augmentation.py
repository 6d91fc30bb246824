"""Data augmentation: altered copies of a history, so that a fit learns no one style of chat."""

import random
import re
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from athena_core.text.terms import terms
from benchmarks.datasets import History, Probe, Turn

_CLAUSE_END = re.compile(r"(?<=[.!?])\s+|\s+-\s+|(?<=\w{4}),\s+(?=(?:and|but|so|I|it)\b)")
_LONG_WORD = re.compile(r"\b\w{4,20}\b")
_FIRST_PERSON = re.compile(r"\b(?:i|my|we|our)\b", re.IGNORECASE)
_ACKNOWLEDGEMENTS = ("Noted.", "Good to know!", "Thanks for telling me.", "I see. Anything else?")


def in_bursts(history: History, rng: random.Random) -> History:
    """Send each clause as a message of its own, often typed carelessly.

    Of a split piece of evidence, the clauses closest to the question and to the answer count.
    """
    pieces = {turn["id"]: _burst(turn, rng) for turn in history.turns}
    conversations = [
        [piece for turn in conversation for piece in pieces[turn["id"]]]
        for conversation in history.conversations
    ]
    probes = []
    for probe in history.probes:
        evidence = {id for whole in probe.evidence for id in _telling(pieces[whole], probe)}
        probes.append(replace(probe, evidence=frozenset(evidence)))
    return History(conversations, probes, history.asked_at)


def with_small_talk(history: History, dialogues: list[list[str]], rng: random.Random) -> History:
    """Let the two speakers wander off the subject, twice in each conversation."""
    names = list(dict.fromkeys(turn["name"] for turn in history.turns))
    conversations = []
    for conversation in history.conversations:
        turns = list(conversation)
        for at in (rng.randrange(1, len(turns)), 0):
            near = turns[at]
            turns[at:at] = [
                {**near, "id": f"{near['id']}+{n}", "name": names[n % 2], "content": text}
                for n, text in enumerate(rng.choice(dialogues))
            ]
        conversations.append(turns)
    return replace(history, conversations=conversations)


def run_together(history: History, rng: random.Random) -> History:
    """Join conversations a few at a time, so that evidence does not always open one."""
    joined: list[list[Turn]] = []
    for conversation in history.conversations:
        if joined and rng.random() < 0.7:
            shift = joined[-1][-1]["at"] + timedelta(minutes=1) - conversation[0]["at"]
            joined[-1] += [{**turn, "at": turn["at"] + shift} for turn in conversation]
        else:
            joined.append(list(conversation))
    return replace(history, conversations=joined)


def crowded(histories: list[History]) -> History:
    """Merge several users' histories, so that each question has more near misses."""
    conversations, probes = {}, []
    for n, history in enumerate(histories):
        evidence = frozenset().union(*(probe.evidence for probe in history.probes))
        for turns in history.conversations:
            # Histories share filler conversations, which are kept once.
            is_filler = evidence.isdisjoint(turn["id"] for turn in turns)
            key = turns[0]["content"] if is_filler else f"{n}/{turns[0]['id']}"
            conversations.setdefault(key, [{**turn, "id": f"{n}/{turn['id']}"} for turn in turns])
        for probe in history.probes:
            renamed = frozenset(f"{n}/{id}" for id in probe.evidence)
            probes.append(replace(probe, evidence=renamed, asked_at=history.asked_at))
    in_order = sorted(conversations.values(), key=lambda turns: turns[0]["at"])
    return History(in_order, probes, max(history.asked_at for history in histories))


def shrunk(history: History, probe: Probe, rng: random.Random) -> History:
    """Keep up to twenty messages, of which one answers the probe."""
    turns = history.turns
    others = [
        turn["id"]
        for conversation in history.conversations
        if probe.evidence.isdisjoint(turn["id"] for turn in conversation)
        for turn in conversation
        if turn["role"] == "user"
    ]
    evidence = frozenset([min(probe.evidence)])
    kept = evidence.union(rng.sample(others, rng.choice((1, 2, 4, 8, 19))))
    chosen = [turn for turn in turns if turn["id"] in kept]
    if rng.random() < 0.5:
        conversations = [[turn] for turn in chosen]
    else:
        conversations = [[{**turn, "at": chosen[-1]["at"]} for turn in chosen]]
    return History(conversations, [replace(probe, evidence=evidence)], history.asked_at)


def by_keywords(history: History, rng: random.Random, count: int) -> History:
    """Ask for messages of any role by two or three of their rarer words, as a search box does."""
    holders = defaultdict(set)
    for turn in history.turns:
        for word in _LONG_WORD.findall(turn["content"].lower()):
            holders[word].add(turn["id"])
    probes = []
    for turn in rng.sample(history.turns, count):
        sentence = rng.choice(_CLAUSE_END.split(turn["content"].lower()))
        rarest = sorted(dict.fromkeys(_LONG_WORD.findall(sentence)), key=lambda w: len(holders[w]))
        if len(asked := rarest[: rng.choice((2, 3))]) > 1:
            evidence = frozenset(set.intersection(*(holders[word] for word in asked)))
            if len(evidence) < 3:
                probes.append(Probe(" ".join(asked), evidence))
    return replace(history, probes=probes)


def nameless(history: History) -> History:
    """Drop the speakers' names, and make the second of them the assistant."""
    first = history.turns[0]["name"]
    conversations = [
        [
            {**turn, "name": None, "role": "user" if turn["name"] == first else "assistant"}
            for turn in conversation
        ]
        for conversation in history.conversations
    ]
    # With the name goes the answer to "who", so the question says "I" or "you" in its place.
    other = next(turn["name"] for turn in history.turns if turn["name"] != first)
    probes = []
    for probe in history.probes[::3]:
        text = probe.text.replace(f"{first}'s", "my").replace(first, "I")
        text = text.replace(f"{other}'s", "your").replace(other, "you")
        probes.append(replace(probe, text=text))
    return History(conversations, probes, history.asked_at)


def planted(history: History, facts: list[dict[str, str]], rng: random.Random) -> History:
    """Slip everyday statements into a long history. Any role may state an impersonal one."""
    conversations = [list(conversation) for conversation in history.conversations]
    for n, fact in enumerate(facts):
        turns = rng.choice(conversations)
        at = rng.randrange(len(turns))
        is_own = _FIRST_PERSON.search(fact["said"])
        role = "user" if is_own else rng.choice(("user", "assistant", "tool"))
        turns.insert(at, {**turns[at], "id": f"fact {n}", "role": role, "content": fact["said"]})
    probes = [Probe(fact["asked"], frozenset({f"fact {n}"})) for n, fact in enumerate(facts)]
    return History(conversations, probes, history.asked_at)


def new_user(facts: list[dict[str, str]], rng: random.Random) -> History:
    """A few everyday statements, with questions that they answer and one that they do not."""
    told = rng.sample(facts, rng.choice((1, 2, 3, 5, 8)))
    start, is_answered = datetime(2025, 3, 3, 9, tzinfo=UTC), rng.random() < 0.5
    conversations: list[list[Turn]] = []
    for n, fact in enumerate(told):
        if not conversations or rng.random() < 0.5:
            conversations.append([])
        at = start + timedelta(days=len(conversations), minutes=n)
        conversations[-1].append({"id": str(n), "role": "user", "content": fact["said"], "at": at})
        if is_answered:
            reply = rng.choice(_ACKNOWLEDGEMENTS)
            conversations[-1].append(
                {"id": f"{n}r", "role": "assistant", "content": reply, "at": at}
            )
    probes = [Probe(fact["asked"], frozenset({str(n)})) for n, fact in enumerate(told[:2])]
    untold = rng.choice([fact for fact in facts if fact not in told])
    return History(conversations, [*probes, Probe(untold["asked"], frozenset())], at + timedelta(1))


def _burst(turn: Turn, rng: random.Random) -> list[Turn]:
    clauses = [clause for clause in _CLAUSE_END.split(turn["content"]) if clause.strip()]
    if rng.random() < 0.5:
        clauses = [clause.lower().rstrip(".!") for clause in clauses]
    return [
        {**turn, "id": f"{turn['id']}/{n}", "content": text, "at": turn["at"] + timedelta(0, n)}
        for n, text in enumerate(clauses)
    ]


def _telling(pieces: list[Turn], probe: Probe) -> set[str]:
    def closest(text: str) -> Turn | None:
        wanted = set(terms(text)) - set(terms(pieces[0].get("name", "")))
        best = max(pieces, key=lambda piece: len(wanted.intersection(terms(piece["content"]))))
        return best if wanted.intersection(terms(best["content"])) else None

    found = [piece for piece in (closest(probe.answer), closest(probe.text)) if piece]
    return {piece["id"] for piece in found or [max(pieces, key=lambda p: len(p["content"]))]}
