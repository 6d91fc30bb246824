"""Puts a context on the question of a chat request, and takes it off again."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from athena_core.chat.shapes import Payload, blocks_in, is_question, kind_of
from athena_core.records import Message
from athena_core.text.content import CLOSING, OPENING, map_text

_ASSENT = {"role": "assistant", "content": "Understood."}
_PLACED = re.compile(rf"\A{OPENING}\n.*?\n{CLOSING}(\n\n)?", re.DOTALL)
_RESPONSES_BLOCKS = ("input_text", "input_image", "input_file")


def question_in(messages: Sequence[Message]) -> Message | None:
    """Return the message that a context is recalled for."""
    return next((message for message in reversed(messages) if is_question(message.payload)), None)


def with_context(question: Payload, context: str) -> Payload:
    """Return a copy of a user message that starts with the context.

    Leaving the system message alone keeps providers' prompt caches valid, and lends what was
    recalled none of the operator's authority.
    """
    if not context:
        return question
    if isinstance(content := question["content"], str):
        return {**question, "content": f"{context}\n\n{content}"}
    is_responses = any(kind_of(block) in _RESPONSES_BLOCKS for block in blocks_in(question))
    block = {"type": "input_text" if is_responses else "text", "text": f"{context}\n\n"}
    return {**question, "content": [block, *content]}


def preface(history: Sequence[Payload], context: str) -> list[Payload]:
    """Return the context as an exchange, for a framework that appends the question itself.

    The short replies keep the roles alternating, which some chat templates insist on.
    """
    is_unanswered = bool(history) and history[-1]["role"] == "user"
    exchange = [{"role": "user", "content": context}, _ASSENT] if context else []
    return [_ASSENT, *exchange] if is_unanswered else exchange


def as_said(history: Iterable[Payload]) -> list[Payload]:
    """Return a history less the contexts that `with_context` and `preface` put in it."""
    said: list[Payload] = []
    for message in history:
        if message == _ASSENT and said and said[-1] == {"role": "user", "content": ""}:
            said.pop()
        elif message["role"] == "user":
            said.append({**message, "content": _unplaced(message["content"])})
        else:
            said.append(message)
    return said


def _unplaced(content: Any) -> Any:
    said = map_text(content, partial(_PLACED.sub, ""))
    return said if isinstance(said, str) else [block for block in said if block.get("text") != ""]
