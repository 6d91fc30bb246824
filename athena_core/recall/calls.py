"""A message's tool calls as one line of text each, with secrets masked."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix
from typing import Any

from athena_core.extract.summary import clipped
from athena_core.records import Message
from athena_core.text.content import safe

INDEXED = 800  # Characters of a call that it is found by.
_READ = 4000  # Characters of each argument.
_DEEPEST = 6
_PLAIN_TOOL = re.compile(r"[\w.:-]{1,64}")
_INCIDENTAL = frozenset(("description", "explanation", "timeout", "run_in_background"))


@dataclass(frozen=True)
class ToolCall:
    """One item of a message's "tool_calls", which need not be well formed."""

    given: Mapping[str, Any]

    @property
    def id(self) -> str | None:
        return self.given.get("id")

    @cached_property
    def name(self) -> str:
        name = safe(str(self._function.get("name") or "tool"))
        return name if _PLAIN_TOOL.fullmatch(name) else json.dumps(name[:64], ensure_ascii=False)

    @cached_property
    def arguments(self) -> dict[str, str]:
        """Each as one line. They are masked both as JSON, where keys name secrets, and as text."""
        given = self._function.get("arguments") or self._function.get("input") or {}
        value = _cut(_parsed(given) if isinstance(given, str) else given)
        if not isinstance(value, str):
            value = _parsed(safe(json.dumps(value, ensure_ascii=False)))
        named = value if isinstance(value, dict) else {"": value}
        return {
            " ".join(key.split()): " ".join(safe(_as_text(each)).split())
            for key, each in named.items()
            if key not in _INCIDENTAL or len(named) == 1
        }

    def line(self, length: int = INDEXED) -> str:
        """Return the call in about `length` characters, which its arguments share."""
        texts = dict(self.arguments)
        if sum(map(len, texts.values())) > length:
            texts = _from_the_difference(texts)
        for place, key in enumerate(sorted(texts, key=lambda key: len(texts[key]))):
            texts[key] = clipped(texts[key], max(length // (len(texts) - place), 20))
            length -= len(texts[key])
        listed = ", ".join(text if len(texts) == 1 else f"{k}={text}" for k, text in texts.items())
        return f"{self.name}({clipped(listed, INDEXED)})"

    @property
    def _function(self) -> Mapping[str, Any]:
        inner = self.given.get("function") or self.given.get("custom")
        return inner if isinstance(inner, dict) else self.given


def calls_in(message: Message) -> list[ToolCall]:
    """Return a message's calls, in order."""
    return list(map(ToolCall, message.payload.get("tool_calls") or ()))


def with_calls(message: Message) -> str:
    """Return a message's safe text, and a line for each of its calls."""
    lines = (message.safe_text, *(call.line() for call in calls_in(message)))
    return "\n".join(filter(None, lines))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _cut(value: Any, depth: int = 0) -> Any:
    """Return a JSON value with its long strings cut, and its lists of words joined as a command."""
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = " ".join(value)
    if not isinstance(value, dict | list):
        return value[:_READ] if isinstance(value, str) else value
    if depth == _DEEPEST:
        return "…"
    if isinstance(value, list):
        return [_cut(each, depth + 1) for each in value[:100]]
    return {key: _cut(each, depth + 1) for key, each in value.items()}


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _from_the_difference(texts: dict[str, str]) -> dict[str, str]:
    """Drop a long opening that the two longest arguments share, as an edit's old and new do."""
    longest = sorted(texts, key=lambda key: len(texts[key]))[-2:]
    both = [texts[key] for key in longest]
    shared = commonprefix(both) if len(both) == 2 else ""  # noqa: RUF071
    start = shared.rfind(" ", 0, max(len(shared) - 20, 0)) + 1
    return texts | {key: f"…{texts[key][start:]}" for key in longest if start}
