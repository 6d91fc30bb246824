"""The tools with which a model searches and edits memory, in no framework's terms."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from athena_core.errors import InputError
from athena_core.memory import Memory
from athena_core.records import Context
from athena_core.text.content import CLOSING, OPENING

_EXCERPT = 80  # Characters by which a model can tell one search result from another.


@dataclass(frozen=True)
class Tool:
    """Something a model may do to memory. It takes one string, and never chooses the user."""

    name: str
    description: str
    parameter: str
    hint: str
    action: Callable[[Memory, str], str]

    def run(self, memory: Memory, argument: str) -> str:
        """Return the result for the model, which is told of its own mistakes."""
        try:
            return self.action(memory, argument)
        except InputError as error:
            return f"Refused: {error}"


def tools(*, budget: int, forget: bool) -> list[Tool]:
    """Return the tools to search and remember and, if asked for, the one to forget."""

    def search(memory: Memory, query: str) -> str:
        context = memory.recall(query, budget=budget, reinforce=False)
        if not context.items:
            return "Nothing was found."
        return f"{context.text}\n{_ids(context)}" if forget else context.text

    searching = Tool(
        "search_memory",
        "Look up what this user said or was told in earlier conversations.",
        "query",
        "A question or a few keywords.",
        search,
    )
    return [searching, _REMEMBERING, *([_FORGETTING] if forget else [])]


def _ids(context: Context) -> str:
    """List what can be forgotten, between the delimiters that keep it from being learned again."""
    excerpts = {
        id: item.text[:_EXCERPT]
        for item in context.items
        if item.kind in ("message", "fact")
        for id in item.sources
    }
    listing = json.dumps(excerpts, ensure_ascii=False).replace("<", "&lt;")
    return f"{OPENING}\nIds for {_FORGETTING.name}: {listing}\n{CLOSING}"


def _remember(memory: Memory, fact: str) -> str:
    memory.remember(fact)
    return "Remembered."


def _forget(memory: Memory, id: str) -> str:
    memory.forget(id)
    return "Forgotten."


_REMEMBERING = Tool(
    "remember",
    "Keep a lasting fact for later conversations. What the user says is kept without this.",
    "fact",
    "One sentence that makes sense on its own.",
    _remember,
)
_FORGETTING = Tool(
    "forget",
    "Delete one memory for good. Use it only when the user asks you to.",
    "id",
    "An id from the result of search_memory.",
    _forget,
)
