"""The tools with which a model searches and edits memory, in no framework's terms."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import BaseModel, Field, create_model

from athena_core.errors import InputError
from athena_core.memory import Memory
from athena_core.records import Item
from athena_core.text.content import CLOSING, OPENING
from athena_core.text.terms import terms

_EXCERPT = 80  # Characters by which a model can tell one search result from another.
_MOST_FACT_IDS = 8


@dataclass(frozen=True)
class Tool:
    """Something a model may do to memory. It takes strings, and never chooses whose memory."""

    name: str
    description: str
    parameters: Mapping[str, str]
    """Each parameter's name and description."""
    action: Callable[..., str]
    """Takes the memory, and then the arguments in order."""
    effect: Literal["reads", "adds", "changes"]

    def schema(self) -> type[BaseModel]:
        """Return the parameters as a Pydantic model."""
        fields: dict[str, Any] = {
            name: (str, Field(description=text)) for name, text in self.parameters.items()
        }
        return create_model(self.name, **fields)

    def run(self, memory: Memory, positional: Sequence[str], named: Mapping[str, str]) -> str:
        """Return the result for the model, which is told of its own mistakes."""
        given = dict(zip(self.parameters, positional, strict=False)) | dict(named)
        try:
            if missing := [name for name in self.parameters if name not in given]:
                raise InputError(f"{self.name} needs {' and '.join(missing)}.")
            return self.action(memory, *(given[name] for name in self.parameters))
        except InputError as error:
            return f"Refused: {error}"


def tools(*, budget: int, forget: bool, stores_turns: bool = True) -> list[Tool]:
    """Return the tools to search, remember and revise and, if asked for, the one to forget.

    `stores_turns` says whether the conversation is stored without the model's help.
    """

    def search(memory: Memory, query: str) -> str:
        context = memory.recall(query, budget=budget, reinforce=False)
        if not context.items:
            return "Nothing was found."
        own = [i for i in context.items if i.kind in ("message", "fact") and i.origin is None]
        ids = {
            "revise": _fact_ids(memory, own, query),
            "forget": _message_ids(own) if forget else {},
        }
        lines = [f"Ids for {tool}: {_as_json(found)}" for tool, found in ids.items() if found]
        # The delimiters keep the excerpts from being learned again.
        return "\n".join([context.text, OPENING, *lines, CLOSING]) if lines else context.text

    searching = Tool(
        "search_memory",
        "Look up what this user said or was told in earlier conversations.",
        {"query": "A question or a few keywords."},
        search,
        "reads",
    )
    note = " What the user says is kept without this." if stores_turns else ""
    remembering = replace(_REMEMBERING, description=_REMEMBERING.description + note)
    return [searching, remembering, _REVISING, *([_FORGETTING] if forget else [])]


def _fact_ids(memory: Memory, items: Sequence[Item], query: str) -> dict[str, str]:
    """Return the ids of the current facts that are shown whole, the closest to the query first."""
    shown: dict[str, list[Item]] = {}
    for item in items:
        for source in item.sources:
            shown.setdefault(source, []).append(item)
    asked = set(terms(query))
    ranks = {
        fact: (len(asked.intersection(terms(fact.text))), item.score)
        for fact in (memory.facts() if items else ())
        for source in fact.sources
        for item in shown.get(source, ())
        if fact.text in item.text
    }
    best = sorted(ranks, key=ranks.__getitem__, reverse=True)[:_MOST_FACT_IDS]
    return {fact.id: fact.text[:_EXCERPT] for fact in best}


def _message_ids(items: Sequence[Item]) -> dict[str, str]:
    return {id: item.text[:_EXCERPT] for item in items for id in item.sources}


def _as_json(excerpts: Mapping[str, str]) -> str:
    return json.dumps(excerpts, ensure_ascii=False).replace("<", "&lt;")


def _remember(memory: Memory, fact: str) -> str:
    memory.remember(fact)
    return "Remembered."


def _revise(memory: Memory, id: str, text: str) -> str:
    # Facts only: otherwise a page that the model has read could rewrite a standing request.
    if not any(fact.id == id for fact in memory.facts()):
        raise InputError("No current fact of this user has that id. Take one from search_memory.")
    memory.revise(id, text)
    return "Revised."


def _forget(memory: Memory, id: str) -> str:
    memory.forget(id)
    return "Forgotten."


_REMEMBERING = Tool(
    "remember",
    "Keep a lasting fact for later conversations.",
    {"fact": "One sentence that makes sense on its own."},
    _remember,
    "adds",
)
_REVISING = Tool(
    "revise",
    "Replace a fact that the user says is wrong or out of date. The old one is kept as history.",
    {
        "id": "The fact's id, from the result of search_memory.",
        "text": "What holds now, in one sentence that makes sense on its own.",
    },
    _revise,
    "changes",
)
_FORGETTING = Tool(
    "forget",
    "Delete one memory for good. Use it only when the user asks you to.",
    {"id": "An id from the result of search_memory."},
    _forget,
    "changes",
)
