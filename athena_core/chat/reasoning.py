"""Removes a model's reasoning from its replies, without leaving a reply that is refused."""

from collections.abc import Callable, Mapping
from typing import Any

from athena_core.chat.shapes import ITEM, Payload, adapter_data, is_media, kind_of
from athena_core.text.content import is_text, text_of

REASONING_FIELDS = ("reasoning", "reasoning_content", "reasoning_details", "thinking_blocks")
"""Where servers that speak OpenAI's Chat protocol put a reply's reasoning."""
_REASONING_BLOCKS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_SIGNATURE_HOLDERS = ("extras", "additional_information", "reasoning_content")


def is_reasoning(block: Mapping[str, Any]) -> bool:
    """Tell whether a block is any provider's reasoning."""
    return kind_of(_unwrapped(block)) in _REASONING_BLOCKS


def without_signed_thinking(payload: Payload) -> Payload:
    """Return the message less Claude's thinking, or the same object if it has none.

    Claude signs a thinking block over everything that was sent before it, and refuses the block
    once any of that has changed. Other providers' reasoning has no such tie.
    """
    if payload["role"] != "assistant":
        return payload
    if any(data.get("provider") == "google_genai" for _, data in adapter_data(payload)):
        return payload  # LangChain gives Gemini's thoughts the same shape.
    kept = _filtered(payload, lambda block: not _is_signed(block))
    if payload.get("thinking_blocks"):
        return {key: value for key, value in kept.items() if key != "thinking_blocks"}
    return kept


def without_reasoning(payload: Payload) -> Payload | None:
    """Return only a reply's text, media and tool calls, or None if it is none of these.

    The ids by which OpenAI ties text and calls to a reasoning item go with it.
    """
    if payload["role"] != "assistant":
        return payload
    if ITEM in payload:
        item = {key: value for key, value in payload[ITEM].items() if key != "id"}
        return {**payload, ITEM: item} if payload["content"] or "tool_calls" in payload else None
    dropped = (*REASONING_FIELDS, "metadata")
    plain = {key: value for key, value in payload.items() if key not in dropped}
    if isinstance(content := payload.get("content"), list):
        rest = [b for b in content if not is_text(b) and (is_media(b) or kind_of(b) == "tool_use")]
        text = text_of(content)
        blocks = [{"type": "text", "text": text}, *rest] if text else rest
        plain["content"] = blocks if rest else text
    return plain if plain.get("content") or plain.get("tool_calls") else None


def _is_signed(block: Mapping[str, Any]) -> bool:
    block = _unwrapped(block)
    holders = (block, *map(block.get, _SIGNATURE_HOLDERS))
    return kind_of(block) == "redacted_thinking" or (
        is_reasoning(block) and any(isinstance(h, dict) and h.get("signature") for h in holders)
    )


def _unwrapped(block: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the provider's block, which LangChain wraps if it has no standard form for it."""
    value = block.get("value")
    return value if kind_of(block) == "non_standard" and isinstance(value, dict) else block


def _filtered(payload: Payload, keeps: Callable[[Payload], bool]) -> Payload:
    kept, content = payload, payload.get("content")
    if isinstance(content, list):
        blocks = [block for block in content if isinstance(block, str) or keeps(block)]
        if len(blocks) < len(content):
            kept = {**kept, "content": blocks}
    for key, data in adapter_data(payload):
        placed = [pair for pair in data["blocks"] if keeps(pair[1])]
        if len(placed) < len(data["blocks"]):
            kept = {**kept, "metadata": {**kept["metadata"], key: {**data, "blocks": placed}}}
    return kept
