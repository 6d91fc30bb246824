"""The text inside a message's content."""

from typing import Any

from athena_core.text.secrets import mask

OPENING, CLOSING = "<memory>", "</memory>"
_TEXT_BLOCKS = ("text", "input_text", "output_text")


def is_text(block: Any) -> bool:
    """Tell whether a content block is text, not an image, a file or reasoning."""
    return isinstance(block, str) or (
        block.get("type") in _TEXT_BLOCKS and isinstance(block.get("text"), str)
    )


def text_of(content: Any) -> str:
    """Return the text of a string, a list of content blocks, or None."""
    if not isinstance(content, list):
        return content or ""
    return "\n".join(b if isinstance(b, str) else b["text"] for b in content if is_text(b))


def safe(text: str) -> str:
    """Return the text without secrets, and without contexts, which must not be learned twice."""
    if OPENING in text:
        first, *rest = text.split(OPENING + "\n")
        for part in rest:
            _, closed, after = part.partition("\n" + CLOSING)
            first += after.lstrip() if closed else f"{OPENING}\n{part}"
        text = first
    return mask(text)
