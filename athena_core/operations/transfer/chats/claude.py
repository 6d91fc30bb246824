"""Claude's export."""

from typing import Any

from athena_core.operations.transfer.chats.chat import (
    BRANCH,
    FILES,
    NO_TEXT,
    REASONING,
    TOOLS,
    Chat,
    branch,
)

_UNREAD_BLOCKS = {"thinking": REASONING, "tool_use": TOOLS, "tool_result": TOOLS, "image": FILES}


def read(conversation: dict[str, Any]) -> Chat:
    """Return the text of a conversation's messages."""
    id, every = str(conversation.get("uuid") or ""), conversation["chat_messages"] or []
    chat = Chat("claude", id, bool(id), conversation.get("name"), conversation.get("created_at"))
    shown = _last_branch(every, conversation.get("current_leaf_message_uuid"))
    chat.skipped[BRANCH] = len(every) - len(shown)
    for message in shown:
        if (text := _text(message, chat)).strip():
            role = "user" if message["sender"] == "human" else message["sender"]
            key, at = message.get("uuid"), message.get("created_at")
            chat.messages.append({"role": role, "content": text, "id": key, "at": at})
        else:
            chat.skipped[NO_TEXT] += 1
    return chat


def _last_branch(messages: list[dict[str, Any]], leaf: str | None) -> list[dict[str, Any]]:
    """Only some exports say which message each one answers; the others are taken whole."""
    by_id = {message.get("uuid", ""): message for message in messages}
    parents = {id: message.get("parent_message_uuid") for id, message in by_id.items()}
    answered = list(parents.values())[1:]
    if not all(answered) or by_id.keys().isdisjoint(answered):
        return messages
    return [by_id[id] for id in branch(parents, leaf if leaf in by_id else messages[-1]["uuid"])]


def _text(message: dict[str, Any], chat: Chat) -> str:
    chat.skipped[FILES] += max(len(message.get(key) or ()) for key in ("attachments", "files"))
    blocks = message.get("content")
    if not blocks or isinstance(blocks, str):
        return str(blocks or message.get("text") or "")
    # Beside blocks, the message's own `text` has the reasoning and placeholders for tools mixed in.
    texts = []
    for block in blocks:
        if cause := _UNREAD_BLOCKS.get(block.get("type")):
            chat.skipped[cause] += 1
        elif "text" in block:
            texts.append(block["text"])
        else:
            chat.skipped["content blocks of a kind that is not known"] += 1
    return "\n\n".join(filter(None, texts))
