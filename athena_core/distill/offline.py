"""Distillation without an LLM."""

from collections.abc import Sequence

from athena_core.distill.digest import Digest
from athena_core.knowledge.note import Note
from athena_core.knowledge.notes import Claim
from athena_core.records import Message


def distil(messages: Sequence[Message]) -> Digest:
    """Return the summary, importance and notes of a closed chain."""
    said = " ".join(m.safe_text[:240] for m in messages if m.role == "user")
    return Digest(said[:240], 0.5 if len(said) > 30 else 0.1, ())


def remembered(message: Message) -> list[Note]:
    """Return what a `remember` states: at least one fact, in the given words."""
    text, at = message.safe_text, message.at.timestamp()
    return [
        Claim(source=message.id, at=at, subject="user", predicate="note", value=text, text=text)
    ]


def worth_a_call(messages: Sequence[Message], importance: float) -> bool:
    """Tell whether an LLM could learn anything from a chain."""
    return importance >= 0.3
