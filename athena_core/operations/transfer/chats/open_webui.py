"""Parses Open WebUI's export."""

import re
from typing import Any

from athena_core.operations.transfer.chats.blocks import visible_text
from athena_core.operations.transfer.chats.branches import last_branch
from athena_core.operations.transfer.chats.parsed import BRANCH, REASONING, TOOLS, ParsedChat

# Reasoning and tool calls are written into a reply's text, as collapsed sections.
_COLLAPSED = re.compile(
    r'<details type="(reasoning|tool_calls|code_interpreter)".*?(?:</details>|\Z)'
    r"|\A\s*<think>.*?(?:</think>|\Z)",
    re.DOTALL,
)


def is_open_webui(item: dict[str, Any]) -> bool:
    """Tell whether an object is a chat of Open WebUI. Older exports have no `chat` around it."""
    body = item.get("chat", item)
    history = body.get("history") if isinstance(body, dict) else None
    return isinstance(history, dict) and isinstance(history.get("messages"), dict)


def parse_open_webui(item: dict[str, Any]) -> ParsedChat:
    """Return the branch that the user ended on."""
    body = item.get("chat", item)
    id, title = str(item.get("id") or ""), item.get("title") or body.get("title")
    began = item.get("created_at") or body.get("timestamp") or item.get("updated_at")
    chat = ParsedChat("open-webui", id, bool(id), title, began, item.get("user_id"))
    history = body["history"]
    every = [message | {"id": key} for key, message in history["messages"].items() if message]
    leaf = history.get("currentId")
    shown = last_branch(every, id_key="id", parent_key="parentId", time_key="timestamp", leaf=leaf)
    chat.skipped[BRANCH] = len(every) - len(shown)
    for message in shown:
        role = message.get("role", "")
        text = visible_text(message.get("content") or _output_blocks(message), chat.skipped)
        if role == "assistant":
            for kind in _COLLAPSED.findall(text):
                chat.skipped[REASONING if kind in ("", "reasoning") else TOOLS] += 1
            text = _COLLAPSED.sub("", text).strip()
        attached = map(_file_text, message.get("files") or ())
        chat.add(role, text, message["id"], message.get("timestamp"), attached)
    return chat


def _output_blocks(message: dict[str, Any]) -> list[Any]:
    """Newer versions also keep a reply as items of OpenAI's Responses API."""
    items = (item for item in message.get("output") or () if item.get("type") == "message")
    return [block for item in items for block in item["content"]]


def _file_text(file: dict[str, Any]) -> object:
    return ((file.get("file") or {}).get("data") or {}).get("content") or file.get("content")
