"""Reads standing instructions from what a user writes."""

import re

from athena_core.knowledge.instructions import Directive
from athena_core.records import Instruction, Message
from athena_core.text.sentences import sentences

_STANDING = re.compile(r"(?i)^(?:please )?(?:always|never|from now on|don't open)\b")


def directives(message: Message) -> list[Directive]:
    """Return what a user's message asks of every later reply."""
    at = message.at.timestamp()
    return [
        directive(sentence, source=message.id, at=at, agent=message.agent)
        for sentence in sentences(message.safe_text)
        if _STANDING.match(sentence)
    ]


def directive(text: str, *, source: str, at: float, agent: str | None) -> Directive:
    """Pin the text, whatever its grammar."""
    return Directive(source=source, at=at, text=text, agent=agent)


def unpin(instruction: Instruction, *, at: float) -> Directive:
    """End the instruction."""
    return Directive(source="", at=max(at, instruction.at.timestamp()), unpins=instruction.id)
