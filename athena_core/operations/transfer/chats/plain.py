"""Chats as lists of messages: OpenAI's `role` and `content`, or ShareGPT's `from` and `value`."""

import json
from typing import Any

from athena_core.operations.transfer.chats.chat import Chat

_LISTS = ("messages", "conversations", "conversation", "items")
_CONVERSATION_IDS = ("conversation_id", "conversation", "session_id", "thread_id")
_TIMES = ("at", "timestamp", "created_at", "create_time", "created", "time", "date")
_OPENAI_FIELDS = ("content", "name", "tool_calls", "tool_call_id", "refusal")
_ROLES = {
    "human": "user",
    **dict.fromkeys(("gpt", "chatgpt", "ai", "bot", "model", "bard", "bing"), "assistant"),
    **dict.fromkeys(("observation", "function", "function_response"), "tool"),
}


def is_message(value: object) -> bool:
    """Tell whether a value looks like one message."""
    return isinstance(value, dict) and ("role" in value or {"from", "value"} <= value.keys())


def list_in(holder: dict[str, Any]) -> list[Any] | None:
    """Return the messages, or the conversations, that an object holds."""
    return next((holder[key] for key in _LISTS if isinstance(holder.get(key), list)), None)


def read(conversation: dict[str, Any], messages: list[Any]) -> Chat:
    """Return a conversation that is an object around its messages."""
    chat = Chat(
        _format(messages),
        str(_first(conversation, ("id", *_CONVERSATION_IDS))),
        title=conversation.get("title"),
        began=_first(conversation, _TIMES),
    )
    if (system := conversation.get("system")) and isinstance(system, str):
        chat.messages.append({"role": "system", "content": system})
    call = None
    for position, given in enumerate(messages):
        if not is_message(given):
            chat.skipped["entries that are no message"] += 1
            continue
        chat.messages.append(message := _message(given))
        if message["role"] == "function_call":
            call = _make_call(message, f"call_{position}")
        elif message["role"] == "tool" and call:
            message.setdefault("tool_call_id", call)
    return chat


def read_loose(message: dict[str, Any]) -> Chat:
    """Return a piece of a conversation: a message that has no object around it."""
    id = str(_first(message, _CONVERSATION_IDS))
    return Chat(_format([message]), id, messages=[_message(message)])


def _message(given: dict[str, Any]) -> dict[str, Any]:
    """Keys that a chat request would refuse go into the metadata."""
    rest = {key: value for key, value in given.items() if value is not None}
    role = str(rest.pop("role" if "role" in given else "from", None)).strip().lower()
    message: dict[str, Any] = {"role": _ROLES.get(role, role)}
    message |= {key: rest.pop(key) for key in _OPENAI_FIELDS if key in rest}
    if "content" not in message:
        message["content"] = rest.pop("value" if "value" in rest else "text", None)
    message["at"] = next((rest.pop(key) for key in _TIMES if key in rest), None)
    labels = rest.pop("metadata") if isinstance(rest.get("metadata"), dict) else {}
    return message | {"metadata": rest | labels}


def _make_call(message: dict[str, Any], id: str) -> str | None:
    """Turn ShareGPT's call, which is JSON in the text, into OpenAI's, and return its id."""
    message["role"] = "assistant"
    try:
        call = json.loads(message["content"])
        arguments = call.get("arguments", {})
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        function = {"name": call["name"], "arguments": text}
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None  # It stays as the assistant's text.
    message |= {
        "content": None,
        "tool_calls": [{"id": id, "type": "function", "function": function}],
    }
    return id


def _format(messages: list[Any]) -> str:
    return "sharegpt" if any(is_message(m) and "role" not in m for m in messages) else "openai"


def _first(holder: dict[str, Any], keys: tuple[str, ...]) -> object:
    return next((holder[key] for key in keys if isinstance(holder.get(key), str | int | float)), "")
