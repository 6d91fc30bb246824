"""Memory for chat engines and agents."""

import secrets
from itertools import chain, pairwise
from typing import Any, Self
from weakref import WeakKeyDictionary

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import BaseMemory
from pydantic import Field, PrivateAttr

from athena_core import Athena, InputError, Memory, Message
from athena_core.adapting import (
    Payload,
    Recall,
    preface,
    read_athena,
    recall_before,
    without_contexts,
)
from athena_core.ids import stable_id
from athena_core.recall.trimming import SHORTENED
from athena_core.settings import positive
from athena_core.text.content import text_of
from athena_core.validation import SYSTEM_ROLES
from athena_llamaindex.messages import alternating, from_payload, from_window, to_payload
from athena_llamaindex.runs import memory_given_to_run

_NAMES = ("user", "conversation", "agent", "tenant")
_NO_ANSWER = {"role": "assistant", "content": "Empty Response"}
"""What a context engine stores, without asking the LLM, when it retrieves nothing."""
_STORE_KEYS: WeakKeyDictionary[Athena, str] = WeakKeyDictionary()
"""How a deserialised memory finds its store again, with no path or password written down."""


class AthenaMemory(BaseMemory):
    """One conversation of one user: its recent turns, and what is recalled for the newest.

    Make it with `from_defaults`.
    """

    user: str = Field(frozen=True)
    conversation: str = Field(frozen=True)
    agent: str | None = Field(frozen=True)
    tenant: str = Field(frozen=True)
    budget: int
    window: int
    store_key: str = Field(default="", repr=False)
    answering: str | None = Field(default=None, repr=False)
    """A hash of the question that an agent is working on; it outlives a serialised pause."""

    _athena: Athena | None = PrivateAttr(default=None)
    _recall: Recall | None = PrivateAttr(default=None)
    _question: Payload | None = PrivateAttr(default=None)
    _system: list[Payload] = PrivateAttr(default_factory=list)
    _unlogged: list[Payload] = PrivateAttr(default_factory=list)

    @classmethod
    def class_name(cls) -> str:
        return "AthenaMemory"

    @classmethod
    def from_defaults(  # type: ignore[override]
        cls,
        athena: Athena,
        user: str,
        *,
        conversation: str = "default",
        agent: str | None = None,
        tenant: str = "default",
        budget: int = 1000,
        window: int = 4000,
    ) -> Self:
        """Return a memory that recalls up to `budget` tokens beside `window` of recent turns."""
        memory = read_athena(athena).memory(
            user, conversation=conversation, agent=agent, tenant=tenant
        )
        return cls(
            **{name: getattr(memory, name) for name in _NAMES},
            budget=positive("budget", budget),
            window=positive("window", window),
        ).attach(athena)

    def attach(self, athena: Athena) -> Self:
        """Give its store to a memory that was serialised in another process."""
        self._athena = read_athena(athena)
        self.store_key = _STORE_KEYS.setdefault(athena, secrets.token_hex(8))
        return self

    @classmethod
    def from_dict(cls, data: dict[str, Any], **kwargs: Any) -> Self:
        """Restore a memory, with its store if this is the process that serialised it."""
        memory = super().from_dict(data, **kwargs)
        for athena in filter(None, (reference() for reference in _STORE_KEYS.keyrefs())):
            if _STORE_KEYS[athena] == memory.store_key:
                memory.attach(athena)
        return memory

    def get(self, input: str | None = None, **kwargs: Any) -> list[ChatMessage]:
        """Return the recent turns, with what is recalled for `input` or else the open question."""
        window = self._memory.window(self.window)
        if input is not None and _hash(input) != self.answering:
            # A context engine, which appends the question itself and only then stores it.
            context = recall_before(self._memory, window, input, self.budget)
            messages = [*from_window(window), *map(from_payload, preface(window, context))]
        elif input is not None or (window[-1].role != "assistant" if window else self._question):
            messages = self._with_context(window)
        else:
            messages = from_window(window)
        return [*map(from_payload, self._system), *alternating(messages)]

    def get_all(self) -> list[ChatMessage]:
        """Return the recent turns as they were said."""
        return [*map(from_payload, self._system), *from_window(self._memory.window(self.window))]

    def put(self, message: ChatMessage) -> None:
        """Store a message."""
        self.put_messages([message])

    def put_messages(self, messages: list[ChatMessage]) -> None:
        """Store messages, all or none."""
        batch = [payload for payload in map(to_payload, messages) if payload != _NO_ANSWER]
        if not batch:
            return
        if self._unlogged and batch[0]["role"] == "assistant":
            # The question came as the end of `chat_history`; being answered, it joins the log.
            *history, question = self._unlogged
            self._memory.set_window(history)
            self._memory.add([question, *batch])
        else:
            self._memory.add(batch)
        self._unlogged = []
        self._system += [m for m in batch if m["role"] in SYSTEM_ROLES and m not in self._system]
        if batch[-1]["role"] != "tool":
            self._begin(batch[-1])

    def set(self, messages: list[ChatMessage]) -> None:
        """Replace the window. Nothing is learned from the messages, and nothing is forgotten."""
        history = without_contexts(map(to_payload, messages))
        is_asking = bool(history) and history[-1]["role"] == "user"
        self._unlogged = history if is_asking and not self._has_heard(history) else []
        self._memory.set_window(history)
        self._system = [payload for payload in history if payload["role"] in SYSTEM_ROLES]
        self._begin(history[-1] if history else None)

    def reset(self) -> None:
        """Empty the window. What was said can still be recalled."""
        self.set([])

    async def aput(self, message: ChatMessage) -> None:
        self._check_run(memory_given_to_run())
        await super().aput(message)

    async def aset(self, messages: list[ChatMessage]) -> None:
        self._check_run(memory_given_to_run())
        await super().aset(messages)

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        """A workflow copies its state, but there is one conversation."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the names alone: the inherited way strips the live object of its store."""
        return type(self).from_dict, (self.to_dict(),)

    @property
    def _who(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _NAMES}

    @property
    def _memory(self) -> Memory:
        if self._athena is None:
            raise InputError(
                "This memory has no store. Use AthenaMemory.from_defaults or, for one that was "
                "restored from another process, (await ctx.store.get('memory')).attach(athena)."
            )
        return self._athena.memory(**self._who)

    def _begin(self, newest: Payload | None) -> None:
        """End the last turn, and start one if the newest message is a question."""
        is_asking = newest is not None and newest["role"] == "user"
        self.answering = None
        self._question = newest if is_asking else None
        self._recall = Recall(self._memory, self.budget) if is_asking else None

    def _with_context(self, window: list[Message]) -> list[ChatMessage]:
        """Return the window with the context on its question, which is never shortened."""
        asking = max((i for i, m in enumerate(window) if m.role == "user"), default=0)
        before, turn = window[:asking], window[asking:]
        question, recall = self._question, self._recall
        if question is None or recall is None:
            if not turn:
                return []
            # The turn began elsewhere, and has warmed its chains there.
            question = {**turn[0].payload, "metadata": turn[0].metadata}
            recall = Recall(self._memory, self.budget, reinforce=False)
        elif turn and not text_of(question["content"]).startswith(
            turn[0].text.removesuffix(SHORTENED)
        ):
            before, turn = window, []  # It was forgotten, or another run has spoken since.
        self.answering = _hash(text_of(question["content"]))
        placed = recall.place(question, chain((m.payload for m in before), [question]))
        asked = from_payload(placed, placed.get("metadata", {}))
        return [*from_window(before), asked, *from_window(turn[1:])]

    def _has_heard(self, history: list[Payload]) -> bool:
        """Tell whether the history's last question is in the window, after the same message."""
        said = (text_of(m["content"]) for m in history if m["role"] not in SYSTEM_ROLES)
        known = (message.text for message in self._memory.window(self.window))
        *_, before, question = None, *said
        return (before, question) in pairwise([None, *known])

    def _check_run(self, given: Any) -> None:
        """Refuse a run that was given another memory, which a reused `Context` silently ignores."""
        if given is None or given is self:
            return
        is_same = isinstance(given, AthenaMemory) and given._who == self._who
        if is_same and self._athena is None:
            self.attach(given._athena)
        if not is_same or given.store_key != self.store_key:
            raise InputError(
                "This Context already holds the memory of another user or conversation, and "
                "LlamaIndex would go on using that one. Make a new Context for each conversation."
            )


def _hash(question: str) -> str:
    return stable_id("question", question)
