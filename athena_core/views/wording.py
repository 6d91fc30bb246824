"""Formats stored values for display: secrets masked, text shortened, control codes replaced."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any
from unicodedata import east_asian_width

from athena_core.records import Message
from athena_core.text.secrets import MASK, mask

# XML refuses most control codes, a terminal obeys them, and overrides reverse the text around.
_CONTROLS = [*range(9), 11, 12, *range(14, 32), *range(127, 160), 0xFFFE, 0xFFFF]
_UNPRINTABLE = dict.fromkeys([*_CONTROLS, 0x202D, 0x202E], "\ufffd")


def masked(value: Any, key: str = "") -> Any:
    """Return a JSON-like value without its secrets, which may be known only by their keys."""
    if isinstance(value, Mapping):
        return {masked(name): masked(each, mask(str(name))) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [masked(each, key) for each in value]
    if value is None or isinstance(value, bool):
        return value
    value = mask(value) if isinstance(value, str) else value
    if key and any(mask(named) != named for named in (f'{key}="{value}"', f"{key}={value}")):
        return MASK
    return value


def message_details(message: Message) -> list[str]:
    """Return a message's tool calls and its metadata, less any title, as masked JSON."""
    calls = message.payload.get("tool_calls") or ()
    metadata = dict(message.metadata)
    if conversation_titles([message]):
        del metadata["title"]
    details = [*(call.get("function", call) for call in calls), metadata]
    return [json.dumps(masked(each), ensure_ascii=False, default=str) for each in details if each]


def conversation_titles(messages: Iterable[Message]) -> dict[str, str]:
    """Return the title of each conversation whose messages have one in their metadata."""
    return {
        message.conversation: title
        for message in messages
        if isinstance(title := message.metadata.get("title"), str) and title.strip()
    }


def excerpt(text: str, most: int) -> str:
    """Return the start of a masked text, and say how much is left out."""
    rest = f" … ({counted(len(text) - most, 'more character')})" if len(text) > most else ""
    return text[:most].translate(_UNPRINTABLE) + rest


def label(text: str, most: int) -> str:
    """Return the text on one line, masked, and no wider than `most` Latin letters."""
    line = " ".join(mask(text)[: 4 * most].translate(_UNPRINTABLE).split())
    if width(line) <= most:
        return line
    while width(line) >= most:
        line = line[:-1]
    return line.rstrip(" .,") + "…"


def width(line: str) -> int:
    """Return the width of a line, in Latin letters."""
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in line)


def calendar_day(time: datetime) -> str:
    """Return a date such as "3 Mar 2025"."""
    return f"{time.day} {time:%b %Y}"


def counted(count: int, noun: str) -> str:
    """Return "1 chain" or "2,000 chains"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
