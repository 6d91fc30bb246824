"""What the framework adapters share, so that they only translate. No framework is imported."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from athena_core.athena import Athena
from athena_core.errors import InputError
from athena_core.memory import Memory
from athena_core.recall.placing import with_context
from athena_core.recall.trimming import trim
from athena_core.records import Context, Message, Records
from athena_core.text.content import CLOSING, OPENING, text_of

Payload = dict[str, Any]
"""A message in OpenAI's shape."""

_UNDATED = datetime.fromtimestamp(0, UTC)
_EXCERPT = 80  # Characters by which a model can tell one search result from another.


def read_athena(athena: object) -> Athena:
    """Return the store that an adapter was given."""
    if not isinstance(athena, Athena):
        raise InputError(
            f"athena must be an open store, such as Athena('athena.db'), "
            f"not a {type(athena).__name__}."
        )
    return athena


@dataclass
class Recall:
    """One turn's recall. However often the model is called, it is made, and warms, once."""

    memory: Memory
    budget: int
    reinforce: bool = True
    _context: Context | None = None

    def place(self, question: Payload, visible: Iterable[Payload]) -> Payload:
        """Return the newest user message with its context. `visible` is read on the first call."""
        if self._context is None:
            self._context = _context_for(self.memory, visible, self.budget, self.reinforce)
        return with_context(question, self._context)


def preface(memory: Memory, history: list[Message], question: str, budget: int) -> list[Payload]:
    """Return the context as an exchange of its own, for a caller that appends the question itself.

    The short reply keeps the roles alternating, which some chat templates insist on.
    """
    visible = [*(dict(m.payload) for m in history), {"role": "user", "content": question}]
    text = _context_for(memory, visible, budget, bool(question)).text
    exchange = [{"role": "user", "content": text}, {"role": "assistant", "content": "Understood."}]
    return exchange if text else []


def _context_for(memory: Memory, visible: Iterable[Payload], budget: int, warm: bool) -> Context:
    given = list(visible)
    at = max(i for i, m in enumerate(given) if m["role"] == "user")
    placed = text_of(memory.prompt(given, budget=budget, reinforce=warm)[at]["content"])
    if placed == text_of(given[at]["content"]):
        return Context("", 0, Records())
    return Context(placed[: placed.index(CLOSING)] + CLOSING, 0, Records())


def fit(
    athena: Athena, newest_first: Iterable[Payload], budget: int
) -> Iterator[tuple[int, Payload | None]]:
    """Trim a history by the window's rule, reading no more of it than fits.

    Yields, oldest first, the negative index of each message that stays, and its new form if it had
    to be shortened.
    """
    given: list[Payload] = []

    def records() -> Iterator[Message]:
        for payload in newest_first:
            given.append(payload)
            id, text = str(len(given)), text_of(payload["content"])
            yield Message(id, payload["role"], None, text, text, _UNDATED, "", payload=payload)

    for kept in trim(records(), budget, athena.settings.count_tokens):
        age = int(kept.id)
        yield -age, None if kept.payload is given[age - 1] else kept.to_dict()


def labels(message: Message) -> dict[str, Any]:
    """Return what a retriever says about a message, beside its text."""
    return {
        "role": message.role,
        "name": message.name,
        "at": message.at.isoformat(),
        "conversation": message.conversation,
    }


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
