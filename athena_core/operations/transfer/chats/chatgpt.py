"""Parses ChatGPT's export, in which a conversation is a tree of edits and regenerated replies."""

from typing import Any

from athena_core.operations.transfer.chats.branches import newest_leaf, path_to
from athena_core.operations.transfer.chats.chatgpt_markers import without_markers
from athena_core.operations.transfer.chats.parsed import (
    BRANCH,
    FILES,
    HIDDEN,
    REASONING,
    TOOLS,
    ParsedChat,
)

_NOT_TO_REMEMBER = 'conversations marked "do not remember"'


def parse_chatgpt(conversation: dict[str, Any]) -> ParsedChat:
    """Return the branch that the user ended on, as they saw it."""
    id = str(conversation.get("conversation_id") or conversation.get("id") or "")
    began = conversation.get("create_time") or conversation.get("update_time")
    chat = ParsedChat("chatgpt", id, bool(id), conversation.get("title"), began)
    if conversation.get("is_do_not_remember"):
        chat.skipped[_NOT_TO_REMEMBER] = 1
        return chat
    nodes = conversation["mapping"]
    parents = {key: node.get("parent") for key, node in nodes.items()}
    messages = {key: node.get("message") or {} for key, node in nodes.items()}
    if (leaf := conversation.get("current_node")) not in nodes:
        leaf = newest_leaf(parents, {key: one.get("create_time") for key, one in messages.items()})
    shown = {key: messages[key] for key in path_to(leaf, parents) if messages[key]}
    chat.skipped[BRANCH] = sum(map(bool, messages.values())) - len(shown)
    for key, message in shown.items():
        content = message.get("content") or {}
        if custom := _custom_instructions(message):
            chat.instructions.append(custom)
        if cause := _why_not_shown(message, content):
            chat.skipped[cause] += 1
        else:
            text = _shown_text(message, content, chat)
            chat.add(message["author"]["role"], text, key, message.get("create_time"))
    return chat


def _custom_instructions(message: dict[str, Any]) -> str:
    settings = (message.get("metadata") or {}).get("user_context_message_data") or {}
    return str(settings.get("about_model_message") or "").strip()


def _why_not_shown(message: dict[str, Any], content: dict[str, Any]) -> str | None:
    role, kind = message["author"]["role"], content.get("content_type")
    if role == "tool" or message.get("recipient") not in (None, "all"):
        return TOOLS
    if kind in ("thoughts", "reasoning_recap"):
        return REASONING
    is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    is_context = kind in ("user_editable_context", "model_editable_context")
    return HIDDEN if is_hidden or is_context or role == "system" else None


def _shown_text(message: dict[str, Any], content: dict[str, Any], chat: ParsedChat) -> str:
    parts = content.get("parts") or content.get("text")
    parts = parts if isinstance(parts, list) else [parts]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]  # Or speech.
    images = sum(isinstance(part, dict) and "text" not in part for part in parts)
    attached = (message.get("metadata") or {}).get("attachments") or ()
    chat.skipped[FILES] += max(images, len(attached))  # An image is listed in both places.
    return without_markers("\n".join(text for text in texts if text))
