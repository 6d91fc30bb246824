"""Extracts the visible text from a message's content blocks, as chat products name them."""

from collections import Counter
from typing import Any

from athena_core.operations.transfer.chats.parsed import FAILED, FILES, HIDDEN, REASONING, TOOLS

_UNKNOWN = "content blocks of a kind that is not known"
_SKIPPED_TYPES = {
    **dict.fromkeys(("thinking", "redacted_thinking", "think", "reasoning"), REASONING),
    **dict.fromkeys(("image", "image_file", "image_url", "file", "document"), FILES),
    "injected_prompt_block": HIDDEN,
    "error": FAILED,
}
# Gemini's parts have no type. A key tells what each holds.
_SKIPPED_KEYS = {
    "thought": REASONING,
    **dict.fromkeys(("functionCall", "functionResponse"), TOOLS),
    **dict.fromkeys(("function_call", "function_response"), TOOLS),
    **dict.fromkeys(("inlineData", "fileData", "inline_data", "file_data"), FILES),
}
_SEPARATORS = ("step-start", "token_budget")


def visible_text(content: Any, skipped: Counter[str]) -> str:
    """Return the text of a string or a list of blocks, and count the other blocks in `skipped`."""
    texts = []
    for block in filter(None, content if isinstance(content, list) else [content]):
        if not isinstance(block, dict):
            texts.append(str(block))
        elif cause := _cause_to_skip(block):
            skipped[cause] += 1
        elif (text := _block_text(block)) is not None:
            texts.append(text)
        elif block.get("type") not in _SEPARATORS:
            skipped[_UNKNOWN] += 1
    return "\n\n".join(filter(None, texts))


def _cause_to_skip(block: dict[str, Any]) -> str | None:
    kind = str(block.get("type") or block.get("block_type"))
    if "tool" in kind:  # tool_use, tool_result, tool_call, dynamic-tool, tool-<name> and more.
        return TOOLS
    by_key = (cause for key, cause in _SKIPPED_KEYS.items() if block.get(key))
    return _SKIPPED_TYPES.get(kind) or next(by_key, None)


def _block_text(block: dict[str, Any]) -> str | None:
    block = block.get("voice_note") or block
    text = block.get("transcript") or block.get("text")
    if isinstance(text, dict):  # As OpenAI's Assistants API has it.
        text = text.get("value")
    return text if isinstance(text, str) else None
