"""Memory for chat engines and agents."""

import secrets
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, Self
from weakref import WeakKeyDictionary

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import BaseMemory
from pydantic import Field, PrivateAttr

from athena_core import Athena, InputError, Memory
from athena_core.adapters import (
    SHORTENED,
    SYSTEM_ROLES,
    Payload,
    Scope,
    Turn,
    as_said,
    positive,
    preface,
    read_athena,
    read_cache_control,
    scope_of,
    stable_id,
    text_of,
)
from athena_llamaindex.delegation import TOOL_STEP, ToolStep
from athena_llamaindex.messages import alternating, from_payload, to_payload
from athena_llamaindex.runs import memory_given_to_run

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
    project: str | None = Field(default=None, frozen=True)
    shared: list[str] = Field(default_factory=list, frozen=True)
    budget: int
    window: int
    cache_control: Payload | None = None
    store_key: str = Field(default="", repr=False)
    answering: str | None = Field(default=None, repr=False)
    """A hash of the question that an agent is working on; it outlives a serialised pause."""
    sent: list[Payload] = Field(default_factory=list, repr=False)
    """What that agent was given. It adds its own steps, and Claude refuses the thinking in those
    if anything before them changes, so this too outlives a pause."""

    _athena: Athena | None = PrivateAttr(default=None)
    _turn: Turn | None = PrivateAttr(default=None)
    _question: Payload | None = PrivateAttr(default=None)
    _system: list[Payload] = PrivateAttr(default_factory=list)
    _unlogged: list[Payload] = PrivateAttr(default_factory=list)
    _stand_ins: WeakKeyDictionary[ToolStep, Self] = PrivateAttr(default_factory=WeakKeyDictionary)
    _delegated: list[Payload] | None = PrivateAttr(default=None)
    """In a stand-in, the subagent's messages, which are not the user's and are never stored."""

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
        project: str | None = None,
        shared: Iterable[str] = (),
        budget: int = 1000,
        window: int = 4000,
        cache_control: Payload | None = None,
    ) -> Self:
        """Return a memory that recalls up to `budget` tokens beside `window` of recent turns.

        `cache_control` puts an Anthropic cache breakpoint at the end of the earlier turns.
        """
        memory = read_athena(athena).memory(
            user,
            conversation=conversation,
            agent=agent,
            tenant=tenant,
            project=project,
            shared=shared,
        )
        return cls(
            **scope_of(memory),
            budget=positive("budget", budget),
            window=positive("window", window),
            cache_control=read_cache_control(cache_control),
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
        if stand_in := self._stand_in():
            return stand_in.get(input)
        if input is not None and _hash(input) != self.answering:
            # A context engine, which appends the question itself and only then stores it.
            history, context = self._new_turn().before_question(
                input, self.window, cache_control=self.cache_control
            )
            messages = [*self._system, *history, *preface(history, context)]
        elif input is not None and self.sent:
            messages = self.sent
        else:
            window = self._history()
            if input is not None or (
                window[-1]["role"] != "assistant" if window else self._question
            ):
                messages = self.sent = self._request(window)
            else:
                messages = [*self._system, *window]
        return alternating(list(map(from_payload, messages)))

    def get_all(self) -> list[ChatMessage]:
        """Return the recent turns as they were said."""
        return list(map(from_payload, [*self._system, *self._history()]))

    def put(self, message: ChatMessage) -> None:
        """Store a message."""
        self.put_messages([message])

    def put_messages(self, messages: list[ChatMessage]) -> None:
        """Store messages, all or none."""
        if stand_in := self._stand_in():
            stand_in.put_messages(messages)
            return
        batch = [payload for payload in map(to_payload, messages) if payload != _NO_ANSWER]
        if not batch:
            return
        turn = self._new_turn()
        if self._delegated is not None:
            self._delegated += [m for m in batch if m["role"] not in SYSTEM_ROLES]
        elif self._unlogged and batch[0]["role"] == "assistant":
            # The question came as the end of `chat_history`; being answered, it joins the log.
            *history, question = self._unlogged
            self._memory.set_window(history)
            turn.store([question, *batch])
        else:
            turn.store(batch)
        self.sent = []
        self._unlogged = []
        self._system += [m for m in batch if m["role"] in SYSTEM_ROLES and m not in self._system]
        if batch[-1]["role"] != "tool":
            self._begin(batch[-1])

    def set(self, messages: list[ChatMessage]) -> None:
        """Replace the window. Nothing is learned from the messages, and nothing is forgotten."""
        if stand_in := self._stand_in():
            stand_in.set(messages)
            return
        history = as_said(map(to_payload, messages))
        is_asking = bool(history) and history[-1]["role"] == "user"
        self._unlogged = history if is_asking and not self._has_heard(history) else []
        if self._delegated is not None:
            self._delegated = [m for m in history if m["role"] not in SYSTEM_ROLES]
        else:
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
    def _who(self) -> Scope:
        return Scope(
            user=self.user,
            conversation=self.conversation,
            agent=self.agent,
            tenant=self.tenant,
            project=self.project,
            shared=self.shared,
        )

    @property
    def _store(self) -> Athena:
        if self._athena is None:
            raise InputError(
                "This memory has no store. Use AthenaMemory.from_defaults or, for one that was "
                "restored from another process, (await ctx.store.get('memory')).attach(athena)."
            )
        return self._athena

    @property
    def _memory(self) -> Memory:
        return self._store.memory(**self._who)

    def _new_turn(self, *, resumed: bool = False) -> Turn:
        delegated = self._delegated is not None
        return Turn(
            self._store, self._who, budget=self.budget, resumed=resumed, delegated=delegated
        )

    def _stand_in(self) -> Self | None:
        """Return the memory for a subagent, if one that a tool started is calling."""
        step = TOOL_STEP.get()
        if step is None or not step.delegates or self._delegated is not None:
            return None
        if step not in self._stand_ins:
            fresh = type(self)(**self.model_dump(exclude={"class_name", "answering", "sent"}))
            fresh._delegated = []
            self._stand_ins[step] = fresh.attach(self._store)
        return self._stand_ins[step]

    def _history(self) -> list[Payload]:
        return [*self._new_turn().history(self.window), *(self._delegated or ())]

    def _begin(self, newest: Payload | None) -> None:
        """End the last turn, and start one if the newest message is a question."""
        is_asking = newest is not None and newest["role"] == "user"
        self.answering, self.sent = None, []
        self._question = newest if is_asking else None
        self._turn = self._new_turn() if is_asking else None

    def _request(self, window: list[Payload]) -> list[Payload]:
        """Return the window with the context on its question, which is never shortened."""
        asking = max((i for i, m in enumerate(window) if m["role"] == "user"), default=0)
        before, current = window[:asking], window[asking:]
        question, turn = self._question, self._turn
        if question is None or turn is None:
            if not current:
                return self._system
            question, turn = current[0], self._new_turn(resumed=True)
        elif current and not text_of(question["content"]).startswith(
            text_of(current[0]["content"]).removesuffix(SHORTENED)
        ):
            before, current = window, []  # It was forgotten, or another run has spoken since.
        self.answering = _hash(text_of(question["content"]))
        # Steps are stored at a hand-off, and the next agent's prompt and tools void their thinking.
        turn.receipt = None
        messages = [*before, question, *current[1:]]
        sent = turn.request(messages, dict, cache_control=self.cache_control)
        return [*self._system, *(new or old for old, new in sent)]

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
