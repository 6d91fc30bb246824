"""Marks the end of the history for Anthropic's prompt cache.

Anthropic writes its cache only at marked blocks. The context is gone from a question by the next
turn, so an entry that includes the question is never read again; one that ends before it is.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from athena_core.chat.shapes import ChatEntry, Payload, Source, blocks_in, kind_of

MOST_BREAKPOINTS = 4
"""Anthropic refuses a request with more, counting those on tools and the system prompt."""
_KEY = "cache_control"


def breakpoints_in(payload: Mapping[str, Any]) -> list[Payload]:
    """Return the `cache_control` values on a message's blocks."""
    return [block[_KEY] for block in blocks_in(payload) if block.get(_KEY)]


def with_breakpoint(
    history: Sequence[ChatEntry[Source]], turn: Sequence[ChatEntry[Source]], control: Payload | None
) -> list[ChatEntry[Source]]:
    """Return the history and the turn, with a breakpoint between them if the caller caches.

    With `control`, one is added. Without it the free slots are unknown, so one that the caller
    put on a new question is moved.
    """
    own = [value for entry in turn for value in breakpoints_in(entry.payload)]
    is_moved = not control and len(turn) == len(own) == 1
    if control or is_moved:
        # A longer lifetime must not follow a shorter one, so the turn's own sets the lifetime.
        value = own[0] if own else control
        for position in reversed(range(len(history))):
            source, payload = history[position]
            if breakpoints_in(payload):
                break
            if marked := _marked(payload, value):
                rest = [_unmarked(entry) for entry in turn] if is_moved else turn
                return [
                    *history[:position],
                    ChatEntry(source, marked),
                    *history[position + 1 :],
                    *rest,
                ]
    return [*history, *turn]


def _marked(payload: Payload, value: Payload | None) -> Payload | None:
    """Mark the message's last block that can carry a mark through every client."""
    content = payload.get("content") or []
    blocks = [content] if isinstance(content, str) else content
    blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    for position, block in reversed(list(enumerate(blocks))):
        is_plain = kind_of(block) == "text" and not block.get("annotations")
        if kind_of(block) == "tool_result" or (is_plain and str(block.get("text")).strip()):
            blocks[position] = {**block, _KEY: value}
            return {**payload, "content": blocks}
    return None


def _unmarked(entry: ChatEntry[Source]) -> ChatEntry[Source]:
    blocks = [
        {key: value for key, value in b.items() if key != _KEY} if isinstance(b, dict) else b
        for b in entry.payload["content"]
    ]
    return ChatEntry(entry.source, {**entry.payload, "content": blocks})
