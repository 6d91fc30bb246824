"""Reads one event of Claude Code's hooks, and turns it into messages."""

import json
import re
import secrets
from collections.abc import Callable
from typing import Any, NamedTuple

from athena_core.errors import InputError
from athena_core.ids import stable_id
from athena_core.text.claude_code_markup import is_notice, typed_and_pasted, without_added_context
from athena_core.text.content import safe, without_contexts

PROMPT = "UserPromptSubmit"
COMPACTED = "The conversation was compacted."
"""The text of the system message after which the agent no longer sees the earlier messages."""

_HUMAN_SOURCES = (None, "user", "sdk")
_FILE_TOOLS = ("Read", "Write", "Edit", "MultiEdit", "NotebookEdit")
_KEPT = 1000  # Characters at each end of a tool's argument or result.
_DEEPEST = 8
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_NOT_IN_IDS = re.compile(r"[^\w-]", re.ASCII)

Fields = dict[str, Any]


class HookEvent(NamedTuple):
    """What Athena uses of an event."""

    name: str
    session: str
    folder: str
    messages: list[Fields]
    """To be stored, in OpenAI's shape."""

    @property
    def prompt(self) -> str | None:
        """The text to answer with a context, if a person sent a prompt."""
        return "\n".join(m["content"] for m in self.messages) if self.name == PROMPT else None


def read_event(data: bytes) -> HookEvent | None:
    """Return an event, or None if it holds nothing to store."""
    try:
        event = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The hook's event is not JSON: {error}.") from None
    if not isinstance(event, dict):
        raise InputError("The hook's event must be one JSON object.")
    name = _required(event, "hook_event_name")
    if name not in _READERS or not (messages := _READERS[name](event)):
        return None
    return HookEvent(name, _required(event, "session_id"), _text(event, "cwd") or ".", messages)


def _prompt_messages(event: Fields) -> list[Fields]:
    if event.get("source") not in _HUMAN_SOURCES or event.get("agent_id"):
        return []
    text = without_contexts(without_added_context(_text(event, "prompt"))).strip()
    if not text or is_notice(text):
        return []
    typed, pasted = typed_and_pasted(text)
    # As a tool's result, a pasted text can be searched, and nothing is learned from it.
    messages = [{"role": "user", "content": typed or "[attachment]"}]
    messages += [{"role": "tool", "name": "attachment", "content": one} for one in pasted]
    return _identified(messages, event, "prompt_id")


def _reply_messages(event: Fields) -> list[Fields]:
    text = without_contexts(_text(event, "last_assistant_message")).strip()
    return _identified([{"role": "assistant", "content": text}], event, "prompt_id") if text else []


def _tool_messages(event: Fields) -> list[Fields]:
    if event.get("is_interrupt") is True:
        return []
    name = _required(event, "tool_name")
    id = _NOT_IN_IDS.sub("_", _text(event, "tool_use_id")) or f"call_{secrets.token_hex(8)}"
    arguments = json.dumps(_shortened(event.get("tool_input") or {}), ensure_ascii=False)
    call = {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
    result: Fields = {"role": "tool", "name": name, "tool_call_id": id}
    if event["hook_event_name"] == "PostToolUseFailure":
        text = f"Error: {_result_text(event.get('error') or 'The call failed.')}"
        result |= {"content": text, "metadata": {"is_error": True}}
    else:
        # A file's contents are in the repository, and a copy would go out of date.
        text = "" if name in _FILE_TOOLS else _result_text(event.get("tool_response"))
        result["content"] = text or "Done."
    messages = [{"role": "assistant", "content": None, "tool_calls": [call]}, result]
    return _identified(messages, event, "tool_use_id")


def _compaction_messages(event: Fields) -> list[Fields]:
    return [{"role": "system", "content": COMPACTED}] if event.get("source") == "compact" else []


_READERS: dict[str, Callable[[Fields], list[Fields]]] = {
    PROMPT: _prompt_messages,
    "PostToolUse": _tool_messages,
    "PostToolUseFailure": _tool_messages,
    "Stop": _reply_messages,
    "SessionStart": _compaction_messages,
}
EVENT_NAMES = tuple(_READERS)


def _identified(messages: list[Fields], event: Fields, field: str) -> list[Fields]:
    """Derive ids from the event's, so that a hook that is configured twice stores it once."""
    if not (key := _text(event, field)):
        return messages
    session = _text(event, "session_id")
    return [m | {"id": stable_id("hook", session, key, json.dumps(m))} for m in messages]


def _result_text(response: Any) -> str:
    match response:
        case None:
            return ""
        case str():
            return _clipped(_COLOUR_CODE.sub("", response)).strip()
        case {"stdout": str(output)}:
            return _result_text(f"{output}\n{response.get('stderr') or ''}")
        case {"content": list(blocks)} | [*blocks] if texts := _block_texts(blocks):
            return _result_text("\n".join(texts))
    return _result_text(json.dumps(_shortened(response), ensure_ascii=False))


def _block_texts(blocks: list[Any]) -> list[str]:
    typed = (block for block in blocks if isinstance(block, dict) and "type" in block)
    return [str(block.get("text") or f"[{block['type']}]") for block in typed]


def _shortened(value: Any, depth: int = 0) -> Any:
    """Return a JSON value with each of its strings clipped."""
    if isinstance(value, str):
        return _clipped(value)
    if not isinstance(value, dict | list):
        return value
    if depth == _DEEPEST:
        return "…"
    if isinstance(value, list):
        return [_shortened(each, depth + 1) for each in value]
    return {key: _shortened(each, depth + 1) for key, each in value.items()}


def _clipped(text: str) -> str:
    text = safe(text)  # First, as a cut could remove what marks a secret or a context.
    return text if len(text) <= 2 * _KEPT else f"{text[:_KEPT]}\n…\n{text[-_KEPT:]}"


def _text(event: Fields, field: str) -> str:
    if not isinstance(value := event.get(field), str | None):
        raise InputError(f"The hook event's {field!r} must be a string.")
    return value or ""


def _required(event: Fields, field: str) -> str:
    if not (value := _text(event, field)):
        raise InputError(f"The hook's event has no {field!r}.")
    return value
