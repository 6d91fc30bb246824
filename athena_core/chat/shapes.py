"""Reads messages in the shapes of OpenAI's Chat and Responses APIs and Anthropic's Messages API.

Chat and Anthropic messages are kept as given. A Responses item has no role, so it is kept inside
a Chat message that says the same, and taken out again for a request.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from athena_core.records import ITEM as ITEM
from athena_core.records import Message
from athena_core.text.content import is_text, text_of

Payload = dict[str, Any]
"""A message as a dict with `role` and `content`, and perhaps `metadata`."""
Source = TypeVar("Source")

SYSTEM_ROLES = ("system", "developer")
_ITEM_TYPE = re.compile(r"reasoning|compaction|item_reference|mcp_\w+|\w+_call|\w+_output")
_MEDIA = re.compile(r"(input_)?(image|audio|video|file|document)(_url)?|media")


class ChatEntry(NamedTuple, Generic[Source]):
    """A message as it is to be sent, and the caller's object that it came from."""

    source: Source
    payload: Payload


def from_native(fields: Payload) -> Payload:
    """Return the form to store for a message, a Responses item or a whole Anthropic response."""
    kind, id = fields.get("type"), fields.get("id")
    if kind == "message" and "stop_reason" in fields:  # Anthropic refuses its usage and model.
        return {key: fields.get(key) for key in ("role", "content", "id", "at", "metadata")}
    if kind == "message" and isinstance(id, str) and id.startswith("msg_"):
        return {**fields, ITEM: {"id": id}}
    if "role" in fields or not isinstance(kind, str) or not _ITEM_TYPE.fullmatch(kind):
        return fields
    item = dict(fields)
    payload = {key: item.pop(key, None) for key in ("at", "metadata")}
    payload |= {"role": "assistant", "content": None, ITEM: item}
    if item.get("call_id") and kind.endswith("_output"):
        output = item.pop("output") if isinstance(item.get("output"), str | list) else ""
        payload |= {"role": "tool", "content": output, "tool_call_id": item["call_id"]}
    elif item.get("call_id"):
        function = {"name": item.get("name", kind), "arguments": item.get("arguments", "{}")}
        payload["tool_calls"] = [{"id": item["call_id"], "type": "function", "function": function}]
    return payload


def payload_of(message: Message) -> Payload:
    """Return a stored message with its metadata, in which an adapter may have kept more of it."""
    payload = dict(message.payload)
    return {**payload, "metadata": message.metadata} if message.metadata else payload


def is_item(payload: Mapping[str, Any]) -> bool:
    """Tell whether the message is one of the several items that make a Responses reply."""
    return ITEM in payload and payload["role"] == "assistant"


def is_question(payload: Mapping[str, Any]) -> bool:
    """Tell whether the message starts a turn. Anthropic's tool results have the user's role too."""
    return payload["role"] == "user" and not results_in(payload)


def role_of(payload: Mapping[str, Any]) -> str:
    """Return who speaks: a tool, if Anthropic's tool results are all that the user "says"."""
    is_results = payload["role"] == "user" and results_in(payload)
    return "tool" if is_results and not text_of(payload["content"]) else str(payload["role"])


def is_result(payload: Mapping[str, Any]) -> bool:
    """Tell whether the message answers tool calls."""
    return payload["role"] == "tool" or bool(results_in(payload))


def call_ids_in(payload: Mapping[str, Any]) -> list[str | None]:
    """Return the ids of the message's tool calls. Gemini's may repeat."""
    uses = (block for block in blocks_in(payload) if block.get("type") == "tool_use")
    return [_id(call.get("id")) for call in payload.get("tool_calls") or uses]


def results_in(payload: Mapping[str, Any]) -> list[str | None]:
    """Return the ids of the tool calls that the message answers."""
    if payload["role"] == "tool":
        return [payload.get("tool_call_id")]
    return [_id(b.get("tool_use_id")) for b in blocks_in(payload) if b.get("type") == "tool_result"]


def blocks_in(payload: Mapping[str, Any]) -> list[Payload]:
    """Return the message's content blocks, less bare strings."""
    content = payload.get("content")
    return [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []


def adapter_data(payload: Mapping[str, Any]) -> Iterator[tuple[str, Payload]]:
    """Yield the metadata entries in which adapters keep what `content` cannot hold.

    Each has `blocks`, a list of `[position, block]`, and `kwargs`, the framework's extra fields.
    """
    for key, data in (payload.get("metadata") or {}).items():
        match data:
            case {"blocks": list(pairs), "kwargs": dict()} if all(map(_is_placed, pairs)):
                yield key, data


def kind_of(block: Mapping[str, Any]) -> str:
    """Return a block's type, which LlamaIndex calls `block_type`."""
    return str(block.get("type") or block.get("block_type"))


def is_media(block: Mapping[str, Any]) -> bool:
    """Tell whether a block is an image, a sound, a video or a file."""
    return not is_text(block) and bool(_MEDIA.fullmatch(kind_of(block)))


def _is_placed(pair: object) -> bool:
    return isinstance(pair, list) and [*map(type, pair)] == [int, dict]


def _id(value: object) -> str | None:
    return value if isinstance(value, str) else None
