"""What the framework adapters share, so that they only translate. No framework is imported."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from athena_core.athena import Athena
from athena_core.errors import InputError
from athena_core.memory import Memory
from athena_core.recall.placing import with_context
from athena_core.recall.trimming import trim
from athena_core.records import Context, Message
from athena_core.text.content import CLOSING, OPENING, map_text, text_of

Payload = dict[str, Any]
"""A message in OpenAI's shape."""

_ASSENT = {"role": "assistant", "content": "Understood."}
_PLACED = re.compile(rf"\A{OPENING}\n.*?\n{CLOSING}(\n\n)?", re.DOTALL)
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

    def place(self, question: Payload, visible: Iterable[Mapping[str, Any]]) -> Payload:
        """Return the newest user message with its context. `visible` is read on the first call."""
        if self._context is None:
            self._context = self.memory.context_for(
                list(visible), budget=self.budget, reinforce=self.reinforce
            )
        return with_context(question, self._context)


def recall_before(memory: Memory, window: list[Message], question: str, budget: int) -> str:
    """Return the context for a question that the caller will append to the window itself."""
    visible = [*(message.payload for message in window), {"role": "user", "content": question}]
    return memory.context_for(visible, budget=budget, reinforce=bool(question)).text


def preface(window: list[Message], context: str) -> list[Payload]:
    """Return what goes between the window and such a question: the context, as an exchange.

    The short replies keep the roles alternating, which some chat templates insist on.
    """
    is_unanswered = bool(window) and window[-1].role == "user"
    exchange = [{"role": "user", "content": context}, _ASSENT] if context else []
    return [_ASSENT, *exchange] if is_unanswered else exchange


def without_contexts(history: Iterable[Payload]) -> list[Payload]:
    """Return a history that was read with contexts in it, and is handed back, as it was said."""
    said: list[Payload] = []
    for message in history:
        if message == _ASSENT and said and said[-1] == {"role": "user", "content": ""}:
            said.pop()
        elif message["role"] == "user":
            said.append({**message, "content": _unplaced(message["content"])})
        else:
            said.append(message)
    return said


def _unplaced(content: Any) -> Any:
    said = map_text(content, partial(_PLACED.sub, ""))
    return said if isinstance(said, str) else [block for block in said if block.get("text") != ""]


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
