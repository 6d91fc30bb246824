"""Estimates what a message costs in a request, in tokens."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from athena_core.chat.reasoning import REASONING_FIELDS, is_reasoning
from athena_core.chat.shapes import ITEM, adapter_data, blocks_in, is_media, kind_of
from athena_core.text.content import is_text, texts_in

Count = Callable[[str], int]

MESSAGE_OVERHEAD = 4  # Tokens that a chat template spends on a message's role and ends.
_OPAQUE_TOKENS = 85  # For an image, a file or encrypted reasoning, whose real cost is unknown.
_OPAQUE_KEYS = ("signature", "encrypted", "base64", "data", "result")
_CALL_BLOCKS = ("tool_call", "tool_call_chunk", "invalid_tool_call", "tool_use", "function_call")


def cost(payload: Mapping[str, Any], count: Count, *, reasoning: bool = True) -> int:
    """Return the cost of a whole message, with or without its reasoning."""
    texts = texts_in(payload.get("content"))
    return fixed_cost(payload, count, reasoning=reasoning) + sum(map(count, texts))


def fixed_cost(payload: Mapping[str, Any], count: Count, *, reasoning: bool = True) -> int:
    """Return the cost of all that cannot be shortened: everything but the message's texts."""
    total = MESSAGE_OVERHEAD
    for call in payload.get("tool_calls") or ():
        total += count(json.dumps(call.get("function", call), ensure_ascii=False))
    for block in _other_blocks(payload):
        if is_media(block):
            total += _OPAQUE_TOKENS
        elif kind_of(block) == "tool_use":
            total += count(json.dumps([block.get("name"), block.get("input")], ensure_ascii=False))
        elif reasoning or not is_reasoning(block):
            total += max(_OPAQUE_TOKENS, sum(map(count, _readable(block))))
    return total


def is_call_block(block: Mapping[str, Any]) -> bool:
    """Tell whether a block is of a type that frameworks repeat in a message's `tool_calls`."""
    return kind_of(block) in _CALL_BLOCKS


def _other_blocks(payload: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """Yield what a message holds beside its texts and `tool_calls`, wherever that is kept."""
    for block in blocks_in(payload):
        if kind_of(block) == "tool_result":
            yield from (inner for inner in blocks_in(block) if not is_text(inner))
        elif not is_text(block):
            yield block
    if "type" in payload.get(ITEM, ()) and not payload["content"] and "tool_calls" not in payload:
        yield payload[ITEM]
    fields = [payload]
    for _, data in adapter_data(payload):
        yield from (block for _, block in data["blocks"] if not is_call_block(block))
        fields.append(data["kwargs"])
    for holder in fields:
        for key in filter(holder.get, REASONING_FIELDS):
            yield {"type": "reasoning", "reasoning": holder[key]}


def _readable(value: object) -> Iterator[str]:
    """Yield the strings that a model reads, which signatures and encoded data are not."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _readable(item)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            if not (isinstance(item, str) and any(word in key for word in _OPAQUE_KEYS)):
                yield from _readable(item)
