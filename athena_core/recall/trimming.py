"""Fits the end of a conversation into a budget, as a valid chat request."""

import json
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from athena_core.records import Message
from athena_core.text.content import is_text, safe

Count = Callable[[str], int]
Step = list[Message]
"""What stays or goes together: one message, or a call with all of its results."""

MESSAGE_OVERHEAD = 4  # Tokens that a chat template spends on a message's role and ends.
SHORTENED = " […shortened]"
_MEDIA_TOKENS = 85
_LEAST_TEXT = 12  # Tokens that a shortened message keeps, with its mark.


def trim(newest_first: Iterable[Message], budget: int, count: Count) -> list[Message]:
    """Return the newest whole turns that fit, oldest first. If none does, shorten the newest."""
    kept: list[list[Message]] = []
    for steps in _turns(newest_first):
        turn = [message for step in steps for message in step]
        cost = sum(_frame(message, count) + count(message.text) for message in turn)
        if cost > budget:
            kept = kept or [_squeeze(steps, budget, count)]
            break
        kept.append(turn)
        budget -= cost
    return [message for turn in reversed(kept) for message in turn]


def _turns(newest_first: Iterable[Message]) -> Iterator[list[Step]]:
    """Yield turns, newest first, without calls that lack a result or results that lack a call."""
    steps: list[Step] = []
    results: list[Message] = []
    for message in newest_first:
        if message.role == "tool":
            results.append(message)
        elif message.role in ("user", "assistant"):
            calls = {call.get("id") for call in message.payload.get("tool_calls") or ()}
            answers = {result.payload.get("tool_call_id"): result for result in reversed(results)}
            is_empty = not calls and message.payload.get("content") is None
            if calls <= answers.keys() and not is_empty:
                steps.append([message, *(result for id, result in answers.items() if id in calls)])
            results = []
            if message.role == "user" and steps:
                yield steps[::-1]
                steps = []


def _squeeze(steps: list[Step], budget: int, count: Count) -> list[Message]:
    """Keep the question and the newest steps, cutting the longest texts to one length."""
    [question], *replies = steps
    room = budget - _frame(question, count)
    if count(question.text) > room:
        return [_shortened(question, room, count)] if room >= count(SHORTENED) else []
    room -= count(question.text)
    kept: list[Message] = []
    spare = room
    for step in reversed(replies):
        spare -= sum(_frame(m, count) + min(count(m.text), _LEAST_TEXT) for m in step)
        if spare < 0:
            break
        kept += reversed(step)
    room -= sum(_frame(message, count) for message in kept)
    sizes = [count(message.text) for message in kept]
    longest = _last_true(room, lambda limit: sum(min(size, limit) for size in sizes) <= room)
    fitted = [
        _shortened(message, longest, count) if size > longest else message
        for message, size in zip(kept, sizes, strict=True)
    ]
    return [question, *reversed(fitted)]


def _shortened(message: Message, tokens: int, count: Count) -> Message:
    whole = message.text
    length = _last_true(
        min(len(whole), 16 * tokens), lambda n: count(whole[:n] + SHORTENED) <= tokens
    )
    text, media = whole[:length] + SHORTENED, _media(message)
    content = [{"type": "text", "text": text}, *media] if media else text
    payload = {**message.payload, "content": content}
    return replace(message, text=text, safe_text=safe(text), payload=payload)


def _frame(message: Message, count: Count) -> int:
    """Return what a message costs beside its text."""
    calls = message.payload.get("tool_calls") or ()
    arguments = sum(count(json.dumps(c.get("function", c), ensure_ascii=False)) for c in calls)
    return MESSAGE_OVERHEAD + arguments + _MEDIA_TOKENS * len(_media(message))


def _media(message: Message) -> list[object]:
    content = message.payload.get("content")
    return [block for block in content if not is_text(block)] if isinstance(content, list) else []


def _last_true(most: int, holds: Callable[[int], bool]) -> int:
    """Return the greatest number up to `most` for which a falling test holds, or 0."""
    return max(0, bisect_left(range(most + 1), True, key=lambda n: not holds(n)) - 1)
