"""Parses the export of Claude's apps."""

import re
from itertools import zip_longest
from typing import Any

from athena_core.errors import InputError
from athena_core.operations.transfer.chats.blocks import visible_text
from athena_core.operations.transfer.chats.branches import last_branch
from athena_core.operations.transfer.chats.parsed import BRANCH, ParsedChat

_CONVERSATIONS_ZIP = re.compile(r"conversations[\w-]{0,40}\.zip")


def parse_claude(conversation: dict[str, Any]) -> ParsedChat:
    """Return the text, voice transcripts and attached text of a conversation's last branch."""
    id, every = str(conversation.get("uuid") or ""), conversation["chat_messages"] or []
    began = conversation.get("created_at") or conversation.get("updated_at")
    account = (conversation.get("account") or {}).get("uuid")
    chat = ParsedChat("claude", id, bool(id), conversation.get("name"), began, account)
    shown = last_branch(
        every,
        id_key="uuid",
        parent_key="parent_message_uuid",
        time_key="created_at",
        leaf=conversation.get("current_leaf_message_uuid"),
    )
    chat.skipped[BRANCH] = len(every) - len(shown)
    for message in shown:
        role = "user" if message["sender"] == "human" else message["sender"]
        # Where there are blocks, `text` has reasoning and placeholders for tools mixed in.
        content = message.get("content") or message.get("text") or message.get("voice_note")
        # A file whose text was extracted may be listed under both keys.
        files = zip_longest(message.get("attachments") or (), message.get("files") or ())
        attached = [(attachment or {}).get("extracted_content") for attachment, _ in files]
        text = visible_text(content, chat.skipped)
        chat.add(role, text, message.get("uuid"), message.get("created_at"), attached)
    return chat


def manifest_error(manifest: dict[str, Any]) -> InputError:
    """Say which of a manifest's files to download. Its links are secret, so none is quoted."""
    names = (str(file.get("filename")) for file in manifest["data_files"])
    wanted = ", ".join(filter(_CONVERSATIONS_ZIP.fullmatch, names)) or "the conversations"
    return InputError(
        "this is the manifest of a Claude export, which holds links and no chats. "
        f"Download {wanted} from the export_url in it, and give the zip, or the folder of zips."
    )
