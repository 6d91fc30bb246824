"""Stored messages in the forms that adapters pass on."""

from typing import Any

from athena_core.records import Message


def labels(message: Message) -> dict[str, Any]:
    """Return what a retriever says about a message, beside its text."""
    return {
        "role": message.role,
        "name": message.name,
        "at": message.at.isoformat(),
        "conversation": message.conversation,
    }
