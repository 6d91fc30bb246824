"""Where a context goes in a chat request."""

from collections.abc import Mapping, Sequence
from typing import Any

from athena_core.records import Context, Message


def request(messages: Sequence[Message], context: Context) -> list[dict[str, Any]]:
    """Return the messages in OpenAI's shape, with the context on the newest user message."""
    asking = question_in(messages)
    return [
        with_context(message.payload, context) if message is asking else dict(message.payload)
        for message in messages
    ]


def question_in(messages: Sequence[Message]) -> Message | None:
    """Return the message that a context is recalled for."""
    return next((message for message in reversed(messages) if message.role == "user"), None)


def with_context(message: Mapping[str, Any], context: Context) -> dict[str, Any]:
    """Return a copy of a user message that starts with the context.

    Leaving the system message alone keeps providers' prompt caches valid, and lends what was
    recalled none of the operator's authority.
    """
    content = message["content"]
    if context.text and isinstance(content, str):
        content = f"{context.text}\n\n{content}"
    elif context.text:
        content = [{"type": "text", "text": f"{context.text}\n\n"}, *content]
    return {**message, "content": content}
