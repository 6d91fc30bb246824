"""The text inside a message's content."""

from collections.abc import Callable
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
    return mask(without_contexts(text) if OPENING in text else text)


def without_contexts(text: str, is_unwanted: Callable[[str], bool] = lambda _: True) -> str:
    """Return the text less the contexts that were replayed in it."""
    first, *rest = text.split(OPENING + "\n")
    parts = [first]
    for part in rest:
        context, closed, after = part.partition("\n" + CLOSING)
        parts.append(after.lstrip() if closed and is_unwanted(context) else f"{OPENING}\n{part}")
    return "".join(parts)


def map_text(content: Any, change: Callable[[str], str]) -> Any:
    """Return content of the same shape with each text changed, also inside tool results."""
    if isinstance(content, list):
        return [map_text(block, change) for block in content]
    if isinstance(content, str):
        return content and change(content)
    if not isinstance(content, dict):
        return content
    if is_text(content):
        return {**content, "text": change(content["text"])}
    if content.get("type") == "tool_result" and "content" in content:
        return {**content, "content": map_text(content["content"], change)}
    return content


def texts_in(content: Any) -> list[str]:
    """Return each text that `map_text` would change."""
    if isinstance(content, str):
        return [content] if content else []
    texts: list[str] = []

    def collect(text: str) -> str:
        texts.append(text)
        return text

    map_text(content, collect)
    return texts
