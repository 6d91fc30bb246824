"""ChatGPT's export, in which a conversation is a tree of edits and regenerated replies."""

import re
from typing import Any

from athena_core.operations.transfer.chats.chat import (
    BRANCH,
    FILES,
    NO_TEXT,
    REASONING,
    TOOLS,
    Chat,
    branch,
    moment,
)

_HIDDEN = "hidden messages"
_CITATION = re.compile(" ?\ue200(?:file)?cite\ue202[^\ue200\ue201]*\ue201")


def read(conversation: dict[str, Any]) -> Chat:
    """Return the branch that the user ended on, as they saw it."""
    id = str(conversation.get("conversation_id") or conversation.get("id") or "")
    chat = Chat("chatgpt", id, bool(id), conversation.get("title"), conversation.get("create_time"))
    nodes = conversation["mapping"]
    parents = {key: node.get("parent") for key, node in nodes.items()}
    leaf = conversation.get("current_node")
    path = branch(parents, leaf if leaf in nodes else _newest_leaf(nodes, parents))
    shown = {key: message for key in path if (message := nodes[key].get("message"))}
    chat.skipped[BRANCH] = sum(bool(node.get("message")) for node in nodes.values()) - len(shown)
    for key, message in shown.items():
        content = message.get("content") or {}
        if custom := _custom_instructions(message):
            chat.instructions.append(custom)
        if cause := _unseen(message, content):
            chat.skipped[cause] += 1
        elif (text := _text(message, content, chat)).strip():
            role, at = message["author"]["role"], message.get("create_time")
            chat.messages.append({"role": role, "content": text, "id": key, "at": at})
        else:
            chat.skipped[NO_TEXT] += 1
    return chat


def _newest_leaf(nodes: dict[str, Any], parents: dict[str, Any]) -> str:
    def time(key: str) -> float:
        at = moment((nodes[key].get("message") or {}).get("create_time"))
        return at.timestamp() if at else 0

    inner = set(parents.values())
    return max((key for key in reversed(nodes) if key not in inner), key=time, default="")


def _custom_instructions(message: dict[str, Any]) -> str:
    settings = (message.get("metadata") or {}).get("user_context_message_data") or {}
    return str(settings.get("about_model_message") or "").strip()


def _unseen(message: dict[str, Any], content: dict[str, Any]) -> str | None:
    """Return why a node is not part of the conversation as it was shown."""
    role, kind = message["author"]["role"], content.get("content_type")
    if role == "tool" or message.get("recipient") not in (None, "all"):
        return TOOLS
    if kind in ("thoughts", "reasoning_recap"):
        return REASONING
    is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    is_context = kind in ("user_editable_context", "model_editable_context")
    return _HIDDEN if is_hidden or is_context or role == "system" else None


def _text(message: dict[str, Any], content: dict[str, Any], chat: Chat) -> str:
    parts = content.get("parts") or [content.get("text")]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]  # Or speech.
    images = sum(isinstance(part, dict) and "text" not in part for part in parts)
    attached = (message.get("metadata") or {}).get("attachments") or ()
    chat.skipped[FILES] += max(images, len(attached))  # An image is listed in both places.
    return _CITATION.sub("", "\n".join(text for text in texts if text))
