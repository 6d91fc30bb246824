"""LangChain's messages to and from OpenAI's shape, which is what Athena stores."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    FunctionMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_openai_data_block,
    is_data_content_block,
)
from langchain_core.messages.tool import default_tool_parser
from pydantic_core import to_jsonable_python

from athena_core.adapters import Payload, is_call_block

_ROLES = {
    HumanMessage: "user",
    SystemMessage: "system",
    ToolMessage: "tool",
    FunctionMessage: "tool",
    AIMessage: "assistant",
}
_CHAT_ROLES = {"user": "user", "human": "user", "system": "system", "developer": "developer"}
_OURS = "langchain"
"""The metadata key for what OpenAI's shape cannot hold, so that other clients never meet it."""
_REPEATED_KWARGS = ("tool_calls", "function_call", "parsed", "audio")
_OPENAI_MEDIA = ("image_url", "file", "input_audio")
# LangChain marks the replies that it makes up by nothing but their wording.
_FAILURE = re.compile(
    r"Model call failed after \d+ attempts? with "
    r"|Model call limits exceeded: "
    r"|(Tool|'.{1,128}' tool) call limit reached: "
    r"|Agent stopped due to (iteration limit|max iterations)"
)


def chat_role(message: BaseMessage) -> str:
    """Return the message's role, by OpenAI's name for it."""
    return _role_of_class(type(message)) or (
        _CHAT_ROLES.get(message.role, "assistant") if isinstance(message, ChatMessage) else "user"
    )


def is_synthetic(message: BaseMessage) -> bool:
    """Tell whether LangChain wrote the message: a summary, or a failure in place of a reply."""
    if chat_role(message) == "assistant":
        return isinstance(message.content, str) and bool(_FAILURE.match(message.content))
    return message.additional_kwargs.get("lc_source") == "summarization"


def is_from_model(message: BaseMessage) -> bool:
    """Tell whether the message bears the marks that a model call leaves on its reply."""
    return bool(message.response_metadata) or (message.id or "").startswith("lc_run")


def to_payload(message: BaseMessage) -> Payload:
    """Return the message in OpenAI's shape, with the rest of it under `metadata`."""
    role, content = chat_role(message), message.content
    payload: Payload = {"role": role, "content": content}
    ours = _provider_fields(message)
    if not isinstance(content, str):
        payload["content"], placed = _split(content)
        ours |= placed
    if message.name:
        payload["name"] = message.name
    if role == "tool":
        payload["tool_call_id"] = getattr(message, "tool_call_id", None)
    elif role == "assistant" and isinstance(message, AIMessage):
        for call in (*message.tool_calls, *message.invalid_tool_calls):
            payload.setdefault("tool_calls", []).append(_call(call))
    if ours := {key: value for key, value in ours.items() if value}:
        payload["metadata"] = {_OURS: {"blocks": [], "kwargs": {}, **_plain(ours)}}
    return payload


def from_payload(payload: Mapping[str, Any]) -> BaseMessage:
    """Return a message of a window, whichever framework stored it."""
    ours = _ours(payload)
    content, name = _content(payload), payload.get("name")
    if payload["role"] == "user":
        return HumanMessage(content, name=name)
    fields = {"name": name, "additional_kwargs": _plain(ours.get("kwargs", {}))}
    if payload["role"] == "tool":
        call_id, status = payload.get("tool_call_id") or "", ours.get("status", "success")
        return ToolMessage(content, tool_call_id=call_id, status=status, **fields)
    calls, invalid = default_tool_parser(payload.get("tool_calls") or [])
    origin = {"model_provider": ours.get("provider"), "output_version": ours.get("version")}
    return AIMessage(
        content,
        id=ours.get("id"),
        tool_calls=calls,
        invalid_tool_calls=invalid,
        response_metadata={key: value for key, value in origin.items() if value},
        **fields,
    )


def revised(message: BaseMessage, payload: Payload) -> BaseMessage:
    """Return a copy of a message with the content of its changed payload."""
    content = _content(payload)
    if message.response_metadata.get("output_version") == "v1" and isinstance(content, list):
        # ChatAnthropic drops a cache breakpoint from a standard block, but not from a raw one.
        content = [
            {"type": "non_standard", "value": block} if "cache_control" in block else block
            for block in content
        ]
    return message.model_copy(update={"content": content})


@cache
def _role_of_class(kind: type) -> str | None:
    return next((role for base, role in _ROLES.items() if issubclass(kind, base)), None)


def _provider_fields(message: BaseMessage) -> Payload:
    """Return the fields beside its content that a provider's client reads from a message."""
    if isinstance(message, ToolMessage):
        status = "error" if message.status == "error" else None
        return {"status": status, "kwargs": message.additional_kwargs}
    if not isinstance(message, AIMessage):
        return {}
    kwargs = {k: v for k, v in message.additional_kwargs.items() if v and k not in _REPEATED_KWARGS}
    if isinstance(message.content, str) and not kwargs:
        return {}
    return {
        "kwargs": kwargs,
        "provider": message.response_metadata.get("model_provider"),
        "version": message.response_metadata.get("output_version"),
        # OpenAI ties a reasoning item to the id of the message that follows it.
        "id": message.id if (message.id or "").startswith("msg_") else None,
    }


def _split(content: list[str | dict[Any, Any]]) -> tuple[Any, Payload]:
    """Return blocks in OpenAI's shape, and what `_content` needs to restore the given ones."""
    shared, calls, media = [], [], []
    for position, given in enumerate(content):
        block = {"type": "text", "text": given} if isinstance(given, str) else given
        if is_call_block(block):
            calls.append([position, block])
            continue
        shared.append(converted := _block(block))
        if converted.get("type") in _OPENAI_MEDIA:
            is_restorable = converted is not block and "source_type" not in block
            media.append(_without_bytes(block) if is_restorable else None)
    return _plain(shared) or "", {"blocks": calls, "media": media if any(media) else None}


def _content(payload: Mapping[str, Any]) -> Any:
    content, ours = payload.get("content") or "", _ours(payload)
    if isinstance(content, str) and not ours.get("blocks"):
        return content
    if isinstance(content, str):
        content = [{"type": "text", "text": content}] if content else []
    media = iter(ours.get("media", ()))
    blocks = [
        _with_bytes(next(media, None), block)
        if isinstance(block, dict) and block.get("type") in _OPENAI_MEDIA
        else block
        for block in content
    ]
    for position, block in ours.get("blocks", ()):
        blocks.insert(position, block)
    return _plain(blocks)  # A copy, since some clients edit what they get.


def _ours(payload: Mapping[str, Any]) -> Any:
    return (payload.get("metadata") or {}).get(_OURS) or {}


def _block(block: dict[str, Any]) -> dict[str, Any]:
    if is_data_content_block(block):
        with suppress(ValueError):  # What OpenAI has no shape for, such as video, keeps its own.
            return convert_to_openai_data_block(block)
    return block


def _without_bytes(block: Payload) -> Payload:
    return {**block, "base64": None} if "base64" in block else block


def _with_bytes(original: Payload | None, converted: Payload) -> Payload:
    """Return LangChain's form of a media block, whose bytes are stored once, in OpenAI's."""
    if not original or "base64" not in original:
        return original or converted
    media = converted[converted["type"]]
    data = media.get("url") or media.get("file_data") or media.get("data")
    return {**original, "base64": data.rpartition(";base64,")[2]} if data else converted


def _call(call: Mapping[str, Any]) -> Payload:
    arguments = call["args"]
    if not isinstance(arguments, str):  # Those of an invalid call are the model's own text.
        arguments = json.dumps(arguments, ensure_ascii=False, default=_plain)
    function = {"name": call["name"], "arguments": arguments}
    return {"id": call["id"], "type": "function", "function": function}


def _plain(value: object) -> Any:
    return to_jsonable_python(value, bytes_mode="base64", fallback=str)
