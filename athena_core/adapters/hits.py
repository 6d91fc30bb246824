"""Stored messages in the forms that adapters pass on."""

from typing import Any

from athena_core.records import Hit


def labels(hit: Hit) -> dict[str, Any]:
    """Return what a retriever says about a message, beside its text."""
    message = hit.message
    return {
        "role": message.role,
        "name": message.name,
        "at": message.at.isoformat(),
        "conversation": message.conversation,
        **({"origin": hit.origin} if hit.origin else {}),
    }
