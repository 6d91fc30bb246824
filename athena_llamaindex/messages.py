"""LlamaIndex's messages to and from OpenAI's shape, which is what Athena stores."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from llama_index.core.base.llms.types import (
    ChatMessage,
    ContentBlock,
    ImageBlock,
    MessageRole,
    TextBlock,
    ThinkingBlock,
    ToolCallBlock,
)
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from athena_core.adapters import Payload, breakpoints_in, is_text, text_of

_OURS = "llamaindex"
"""The metadata key for what OpenAI's shape cannot hold, so that other clients never meet it."""
_ROLES = {"chatbot": "assistant", "model": "assistant", "function": "tool"}
_SHARED_KWARGS = ("name", "tool_call_id")
_ARGUMENT_KEYS = ("arguments", "input", "args", "tool_kwargs")
_BYTES = "__bytes__"
_BLOCK: TypeAdapter[ContentBlock] = TypeAdapter(ContentBlock)


class _Verbatim(TextBlock):
    """Text that an engine must not fill in, though it treats the history as a template."""

    @property
    def templatable_attributes(self) -> list[str]:
        return []


def to_payload(message: ChatMessage) -> Payload:
    """Return the message in OpenAI's shape, with the rest of it under `metadata`."""
    role = _ROLES.get(message.role.value, message.role.value)
    parts, calls, others = [], [], []
    for position, block in enumerate(message.blocks):
        if isinstance(block, TextBlock):
            parts.append({"type": "text", "text": block.text})
        elif isinstance(block, ImageBlock):
            parts.append(_image(block))
        elif isinstance(block, ToolCallBlock):
            calls.append(_call(block))
        else:
            others.append([position, _dump(block)])
    is_plain = len(parts) < 2 and all(map(is_text, parts))
    payload: Payload = {"role": role, "content": text_of(parts) if is_plain else parts}
    # LlamaIndex has already turned the older "images" entry into blocks.
    extra = {key: value for key, value in message.additional_kwargs.items() if key != "images"}
    kwargs = _encoded(extra)
    if name := kwargs.pop("name", None):
        payload["name"] = name
    if role == "tool":
        payload["tool_call_id"] = kwargs.pop("tool_call_id", None)
    if calls := calls or _older_calls(kwargs):
        payload["tool_calls"] = calls
    if others or kwargs:
        payload["metadata"] = {_OURS: {"blocks": others, "kwargs": kwargs}}
    return payload


def from_payload(payload: Mapping[str, Any]) -> ChatMessage:
    """Return a new message for one that was stored, by whichever framework."""
    content, calls = payload.get("content") or "", payload.get("tool_calls") or ()
    if isinstance(content, str) and len(payload) == 2:  # Most are this plain.
        return ChatMessage(role=payload["role"], blocks=[_text(content)])
    blocks: list[ContentBlock]
    if isinstance(content, list):
        blocks = [block for part in content if (block := _block(part))]
    else:
        blocks = [_text(content)] if content or not calls else []
    blocks += [_call_block(call) for call in calls]
    kwargs = {key: payload[key] for key in _SHARED_KWARGS if payload.get(key)}
    if controls := breakpoints_in(payload):
        kwargs["cache_control"] = controls[-1]
    if ours := (payload.get("metadata") or {}).get(_OURS):
        kwargs |= _decoded(ours["kwargs"])
        for position, fields in ours["blocks"]:
            if "path" not in fields or Path(fields["path"]).is_file():  # Uploads get deleted.
                blocks.insert(position, _BLOCK.validate_python(_decoded(fields)))
    return ChatMessage(role=payload["role"], blocks=blocks, additional_kwargs=kwargs)


def alternating(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Join a question whose turn failed to the next one, as strict chat templates require."""
    joined: list[ChatMessage] = []
    for message in messages:
        if joined and message.role is joined[-1].role is MessageRole.USER:
            message.blocks = [*joined.pop().blocks, *message.blocks]
        joined.append(message)
    return joined


def _dump(block: ContentBlock) -> Any:
    if isinstance(block, ThinkingBlock):
        return _encoded(block.model_dump(exclude_none=True))
    return block.model_dump(mode="json", exclude_none=True)


def _encoded(value: object) -> Any:
    """Return JSON from which `_decoded` restores bytes, which Gemini's signatures are."""
    if isinstance(value, bytes):
        return {_BYTES: b64encode(value).decode()}
    if isinstance(value, dict):
        return {str(key): _encoded(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_encoded, value))
    return to_jsonable_python(value, bytes_mode="base64", fallback=str)


def _decoded(value: Any) -> Any:
    """Return a copy, since agents edit what they get."""
    if isinstance(value, dict):
        if value.keys() == {_BYTES}:
            return b64decode(value[_BYTES])
        return {key: _decoded(item) for key, item in value.items()}
    return list(map(_decoded, value)) if isinstance(value, list) else value


def _image(block: ImageBlock) -> Payload:
    image = {"url": str(block.url) if block.url and not block.image else block.inline_url()}
    if block.detail:
        image["detail"] = block.detail
    return {"type": "image_url", "image_url": image}


def _call(block: ToolCallBlock) -> Payload:
    arguments = block.tool_kwargs
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False, default=str)
    function = {"name": block.tool_name, "arguments": arguments}
    id = block.tool_call_id or block.tool_name  # With no id, the result refers to the name.
    return {"id": id, "type": "function", "function": function}


def _older_calls(kwargs: Mapping[str, Any]) -> list[Payload]:
    """Return the calls of an integration that keeps them in its provider's shape, not as blocks."""
    return [
        _call(
            ToolCallBlock(
                tool_call_id=call.get("id") or call.get("tool_id"),
                tool_name=named.get("name") or named.get("tool_name") or "",
                tool_kwargs=next(filter(None, map(named.get, _ARGUMENT_KEYS)), {}),
            )
        )
        for call in kwargs.get("tool_calls") or ()
        if isinstance(call, dict) and (named := call.get("function") or call)
    ]


def _text(text: str) -> TextBlock:
    return _Verbatim(text=text) if "{" in text else TextBlock(text=text)


def _block(part: Any) -> ContentBlock | None:
    """Return text or an image. Other clients' blocks would mean nothing to an LLM here."""
    if is_text(part):
        return _text(text_of([part]))
    if part.get("type") != "image_url":
        return None
    image = part["image_url"] if isinstance(part["image_url"], dict) else {"url": part["image_url"]}
    header, is_inline, data = image["url"].partition(";base64,")
    if is_inline and header.startswith("data:"):
        kind = header.removeprefix("data:")
        return ImageBlock(image=data.encode(), image_mimetype=kind, detail=image.get("detail"))
    return ImageBlock(url=image["url"], detail=image.get("detail"))


def _call_block(call: Mapping[str, Any]) -> ToolCallBlock:
    function = call.get("function", {})
    arguments = function.get("arguments") or "{}"
    with suppress(ValueError, TypeError):  # A model's arguments need not be a JSON object.
        arguments = {**json.loads(arguments)}
    name = function.get("name", "")
    return ToolCallBlock(tool_call_id=call.get("id"), tool_name=name, tool_kwargs=arguments)
