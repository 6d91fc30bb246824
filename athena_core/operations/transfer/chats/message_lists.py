"""Parses lists of messages: `role` with `content` or `parts`, or ShareGPT's `from` and `value`."""

import json
from typing import Any

from athena_core.operations.transfer.chats.blocks import visible_text
from athena_core.operations.transfer.chats.parsed import ParsedChat

_LISTS = ("messages", "conversations", "conversation", "items", "contents", "history", "chats")
_CONVERSATION_IDS = (
    *("conversation_id", "conversation", "session_id", "thread_id", "chat_id"),
    *("conversationId", "sessionId", "threadId", "chatId"),
)
_TIMES = (
    *("at", "timestamp", "created_at", "createdAt", "create_time", "createTime"),
    *("created", "time", "date"),
)
_BLOCK_LISTS = ("parts", "blocks")  # Gemini's and Vercel's AI SDK's; LlamaIndex's.
_OPENAI_FIELDS = ("content", "name", "tool_calls", "tool_call_id", "refusal")
_ROLES = {
    "human": "user",
    **dict.fromkeys(("gpt", "chatgpt", "ai", "bot", "model", "bard", "bing"), "assistant"),
    **dict.fromkeys(("observation", "function", "function_response"), "tool"),
}


def is_message(value: object) -> bool:
    """Tell whether a value looks like one message."""
    return isinstance(value, dict) and ("role" in value or {"from", "value"} <= value.keys())


def inner_list(holder: dict[str, Any]) -> list[Any] | None:
    """Return the messages, or the conversations, that an object holds."""
    return next((holder[key] for key in _LISTS if isinstance(holder.get(key), list)), None)


def parse_message_list(conversation: dict[str, Any], messages: list[Any]) -> ParsedChat:
    """Return the chat for an object and the list of messages in it."""
    chat = ParsedChat(
        _format(messages),
        str(_first(conversation, ("id", *_CONVERSATION_IDS))),
        title=conversation.get("title"),
        began=next(filter(None, map(conversation.get, _TIMES)), None),
    )
    if (system := conversation.get("system")) and isinstance(system, str):
        chat.messages.append({"role": "system", "content": system})
    call = None
    for position, given in enumerate(messages):
        if not is_message(given):
            chat.skipped["entries that are no message"] += 1
            continue
        chat.messages.append(message := _message(given, chat))
        if message["role"] == "function_call":
            call = _make_call(message, f"call_{position}")
        elif message["role"] == "tool" and call:
            message.setdefault("tool_call_id", call)
    return chat


def parse_single_message(message: dict[str, Any]) -> ParsedChat:
    """Return a chat of one message, which has no conversation object around it."""
    id = str(_first(message, _CONVERSATION_IDS))
    chat = ParsedChat(_format([message]), id)
    chat.messages.append(_message(message, chat))
    return chat


def _message(given: dict[str, Any], chat: ParsedChat) -> dict[str, Any]:
    """Return a message in OpenAI's shape. Keys that have no place there go into its metadata."""
    rest = {key: value for key, value in given.items() if value is not None}
    role = str(rest.pop("role" if "role" in given else "from", None)).strip().lower()
    message: dict[str, Any] = {"role": _ROLES.get(role, role)}
    message |= {key: rest.pop(key) for key in _OPENAI_FIELDS if key in rest}
    if "content" not in message:
        message["content"] = rest.pop("value" if "value" in rest else "text", None)
    if isinstance(content := message["content"], dict) and "parts" in content:
        message["content"] = visible_text(content["parts"], chat.skipped)
    elif not content and (key := next(filter(rest.get, _BLOCK_LISTS), None)):
        message["content"] = visible_text(rest.pop(key), chat.skipped)
    labels = rest.pop("metadata") if isinstance(rest.get("metadata"), dict) else {}
    at = next((rest.pop(key) for key in _TIMES if key in rest), None)
    message["at"] = at or labels.get("createdAt")  # Where Vercel's AI SDK keeps it.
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
    values = map(holder.get, keys)
    return next((one for one in values if isinstance(one, str | int | float) and one != ""), "")
