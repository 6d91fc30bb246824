"""Parses LibreChat's JSON export of a conversation, flat or nested, with or without branches."""

import re
from typing import Any

from athena_core.operations.transfer.chats.blocks import visible_text
from athena_core.operations.transfer.chats.branches import last_branch
from athena_core.operations.transfer.chats.parsed import BRANCH, FAILED, REASONING, ParsedChat

_THINKING = re.compile(r"\A\s*:::thinking.*?(?::::|\Z)", re.DOTALL)
# Models write a citation's characters either as they are or as escapes.
_CITATION = re.compile(r" ?(?:\ue202|\\ue202)turn\d+[a-z]+\d+|[\ue200-\ue206]|\\ue20[0-6]")


def is_librechat(item: dict[str, Any]) -> bool:
    """Tell whether an object is a conversation of LibreChat."""
    messages = item.get("messagesTree") or item.get("messages")
    first = messages[0] if messages and isinstance(messages, list) else None
    return isinstance(first, dict) and "isCreatedByUser" in first


def parse_librechat(item: dict[str, Any]) -> ParsedChat:
    """Return the newest branch of a conversation."""
    id = str(item.get("conversationId") or "")
    chat = ParsedChat("librechat", id, bool(id), item.get("title"), item.get("createdAt"))
    every = _flattened(item.get("messagesTree") or item["messages"])
    # An export may date only some messages. Times would then pick the oldest branch.
    time_key = "createdAt" if all(message.get("createdAt") for message in every) else ""
    shown = last_branch(every, id_key="messageId", parent_key="parentMessageId", time_key=time_key)
    chat.skipped[BRANCH] = len(every) - len(shown)
    for message in shown:
        role = "user" if message.get("isCreatedByUser") else "assistant"
        text = visible_text(message.get("content") or message.get("text"), chat.skipped)
        if role == "assistant":
            if message.get("error"):
                chat.skipped[FAILED] += 1
                continue
            text, thoughts = _THINKING.subn("", text)
            chat.skipped[REASONING] += thoughts
            text = _CITATION.sub("", text).strip()
        attached = (file.get("text") for file in message.get("files") or ())
        chat.add(role, text, message.get("messageId"), message.get("createdAt"), attached)
    return chat


def _flattened(roots: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """List the messages depth first. A loop, since the tree is as deep as the chat is long."""
    messages, waiting = [], roots[::-1]
    while waiting:
        messages.append(message := waiting.pop())
        waiting += reversed(message.get("children") or ())
    return messages
