"""Where a context goes in a chat request."""

from collections.abc import Mapping
from typing import Any

from athena_core.records import Context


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
