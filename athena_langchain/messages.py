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

from athena_core.adapting import Payload

_ROLES = {
    HumanMessage: "user",
    SystemMessage: "system",
    ToolMessage: "tool",
    FunctionMessage: "tool",
    AIMessage: "assistant",
}
_CHAT_ROLES = {"user": "user", "human": "user", "system": "system", "developer": "developer"}
_CALL_BLOCKS = ("tool_call", "tool_call_chunk", "invalid_tool_call", "tool_use", "function_call")
# LangChain marks the replies that it makes up by nothing but their wording.
_FAILURE = re.compile(
    r"Model call failed after \d+ attempts? with "
    r"|Model call limits exceeded: "
    r"|(Tool|'.{1,128}' tool) call limit reached: "
    r"|Agent stopped due to (iteration limit|max iterations)"
)


def role_of(message: BaseMessage) -> str:
    """Return the message's role, by OpenAI's name for it."""
    return _role_of_class(type(message)) or (
        _CHAT_ROLES.get(message.role, "assistant") if isinstance(message, ChatMessage) else "user"
    )


def is_synthetic(message: BaseMessage) -> bool:
    """Tell whether LangChain wrote the message: a summary, or a failure in place of a reply."""
    if role_of(message) == "assistant":
        return isinstance(message.content, str) and bool(_FAILURE.match(message.content))
    return message.additional_kwargs.get("lc_source") == "summarization"


def is_from_model(message: BaseMessage) -> bool:
    """Tell whether the message bears the marks that a model call leaves on its reply."""
    return bool(message.response_metadata) or (message.id or "").startswith("lc_run")


def to_payload(message: BaseMessage) -> Payload:
    """Return the message in OpenAI's shape."""
    role, content = role_of(message), message.content
    payload: Payload = {"role": role, "content": content}
    if not isinstance(content, str):
        payload["content"] = _blocks(content) or ""
    if message.name:
        payload["name"] = message.name
    if role == "tool":
        payload["tool_call_id"] = getattr(message, "tool_call_id", None)
    elif role == "assistant" and isinstance(message, AIMessage):
        for call in (*message.tool_calls, *message.invalid_tool_calls):
            payload.setdefault("tool_calls", []).append(_call(call))
    return payload


def from_payload(payload: Mapping[str, Any], id: str | None = None) -> BaseMessage:
    """Return a message of a window, whichever framework stored it."""
    content, name = payload.get("content") or "", payload.get("name")
    if payload["role"] == "user":
        return HumanMessage(content, name=name, id=id)
    if payload["role"] == "tool":
        call_id = payload.get("tool_call_id") or ""
        return ToolMessage(content, name=name, id=id, tool_call_id=call_id)
    if not payload.get("tool_calls"):
        return AIMessage(content, name=name, id=id)
    calls, invalid = default_tool_parser(payload["tool_calls"])
    return AIMessage(content, name=name, id=id, tool_calls=calls, invalid_tool_calls=invalid)


@cache
def _role_of_class(kind: type) -> str | None:
    return next((role for base, role in _ROLES.items() if issubclass(kind, base)), None)


def _blocks(content: list[str | dict[Any, Any]]) -> Any:
    """Return content blocks, less those that only repeat the message's tool calls."""
    blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in content]
    return _plain([_block(block) for block in blocks if block.get("type") not in _CALL_BLOCKS])


def _block(block: dict[str, Any]) -> dict[str, Any]:
    if is_data_content_block(block):
        with suppress(ValueError):  # What OpenAI has no shape for, such as video, keeps its own.
            return convert_to_openai_data_block(block)
    return block


def _call(call: Mapping[str, Any]) -> Payload:
    arguments = call["args"]
    if not isinstance(arguments, str):  # Those of an invalid call are the model's own text.
        arguments = json.dumps(arguments, ensure_ascii=False, default=_plain)
    function = {"name": call["name"], "arguments": arguments}
    return {"id": call["id"], "type": "function", "function": function}


def _plain(value: object) -> Any:
    return to_jsonable_python(value, bytes_mode="base64", fallback=str)
