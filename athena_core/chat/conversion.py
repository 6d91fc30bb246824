"""Rewrites Anthropic's and the Responses API's messages in OpenAI's Chat shape."""

import json
from collections.abc import Iterable

from athena_core.chat.shapes import ITEM, Payload, blocks_in, is_item, kind_of, results_in
from athena_core.text.content import text_of


def as_chat(messages: Iterable[Payload]) -> list[Payload]:
    """Return messages that a framework can translate, whichever client stored them."""
    chat: list[Payload] = []
    reply: Payload | None = None
    for message in messages:
        if not is_item(message):
            reply = None
            chat += _from_anthropic(_from_responses(message))
        elif message["content"] or "tool_calls" in message:
            if reply is None:
                chat.append(reply := {"role": "assistant", "content": ""})
            reply["content"] += text_of(message["content"])
            if calls := message.get("tool_calls"):
                reply["tool_calls"] = [*reply.get("tool_calls", ()), *calls]
    return chat


def _from_responses(message: Payload) -> Payload:
    chat = {key: value for key, value in message.items() if key != ITEM}
    if isinstance(content := message.get("content"), list):
        chat["content"] = [_block(b) if isinstance(b, dict) else b for b in content]
    return chat


def _block(block: Payload) -> Payload:
    if kind_of(block) in ("input_text", "output_text"):
        return {"type": "text", "text": block.get("text", "")}
    if kind_of(block) == "input_image" and block.get("image_url"):
        return {"type": "image_url", "image_url": {"url": block["image_url"]}}
    return block


def _from_anthropic(message: Payload) -> list[Payload]:
    if uses := [block for block in blocks_in(message) if kind_of(block) == "tool_use"]:
        rest = [block for block in message["content"] if block not in uses]
        return [{**message, "content": rest or "", "tool_calls": list(map(_call, uses))}]
    if message["role"] != "user" or not results_in(message):
        return [message]
    results = [block for block in blocks_in(message) if kind_of(block) == "tool_result"]
    rest = [block for block in message["content"] if block not in results]
    return [*map(_result, results), *([{**message, "content": rest}] if rest else [])]


def _call(use: Payload) -> Payload:
    arguments = json.dumps(use.get("input", {}), ensure_ascii=False)
    function = {"name": use.get("name", ""), "arguments": arguments}
    return {"id": use.get("id"), "type": "function", "function": function}


def _result(block: Payload) -> Payload:
    content = block.get("content") or ""
    return {"role": "tool", "tool_call_id": block.get("tool_use_id"), "content": content}
