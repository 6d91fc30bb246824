"""One turn of a conversation, from a question to its answer, as every adapter runs it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, takewhile
from typing import NotRequired, TypedDict

from athena_core.athena import Athena
from athena_core.chat.conversion import as_chat
from athena_core.chat.reasoning import without_signed_thinking
from athena_core.chat.recent import Recent
from athena_core.chat.request import Receipt, build_request
from athena_core.chat.shapes import (
    SYSTEM_ROLES,
    ChatEntry,
    Payload,
    Source,
    is_question,
    payload_of,
)
from athena_core.chat.trimming import Trimmer
from athena_core.errors import InputError
from athena_core.memory import Memory

_TRIMMERS = Recent(Trimmer)


class Scope(TypedDict):
    """The arguments of `Athena.memory`."""

    user: str
    conversation: str
    agent: str | None
    tenant: str
    project: NotRequired[str | None]
    shared: NotRequired[list[str]]


def scope_of(memory: Memory) -> Scope:
    """Return the arguments that a handle was made with, which `Athena.memory` has checked."""
    return Scope(
        user=memory.user,
        conversation=memory.conversation,
        agent=memory.agent,
        tenant=memory.tenant,
        project=memory.project,
        shared=list(memory.shared),
    )


class Turn:
    """Stores a turn's messages, and makes the request for each of its model calls.

    The first request recalls, and warms what it finds. Later ones reuse that context.

    Args:
        athena: The store.
        scope: Whose turn it is.
        budget: The most tokens to recall.
        resumed: The turn began in another run, which has already warmed its memories.
        delegated: Another agent asks, not the user. The turn recalls, and changes nothing.
    """

    def __init__(
        self,
        athena: Athena,
        scope: Scope,
        *,
        budget: int,
        resumed: bool = False,
        delegated: bool = False,
    ) -> None:
        self.memory = athena.memory(**scope)
        self.delegated = delegated
        self.receipt: Receipt | None = None
        """Describes the last request. Set it again when resuming, to keep Claude's thinking."""
        self._athena, self._scope, self._budget = athena, scope, budget
        self._reinforce = not resumed and not delegated
        self._context: str | None = None

    def store(self, messages: Sequence[Payload], *, resent: bool = False) -> None:
        """Store messages. With `resent`, they may begin with some that are already stored."""
        if self.delegated or not messages:
            return
        if resent:
            self.memory.sync(messages)
            return
        try:
            self.memory.add(messages)
        except InputError:
            if not any(message.get("id") for message in messages):
                raise
            # Some model servers draw their reply ids from a small range.
            self.memory.add([{**message, "id": None} for message in messages])

    def history(self, window: int) -> list[Payload]:
        """Return the conversation's recent messages in OpenAI's Chat shape; none if delegated."""
        return [] if self.delegated else as_chat(map(payload_of, self.memory.window(window)))

    def request(
        self,
        messages: Sequence[Source],
        translate: Callable[[Source], Payload],
        *,
        window: int | None = None,
        cache_control: Payload | None = None,
    ) -> list[tuple[Source, Payload | None]]:
        """Return the messages to send, each with its new form if it had to change.

        Args:
            messages: The conversation so far, in the framework's own type.
            translate: Gives a message's payload. Only those within the window are translated.
            window: If given, the most tokens of the conversation to send.
            cache_control: If given, an Anthropic cache breakpoint to put before the question.
        """

        def entry(message: Source) -> ChatEntry[tuple[Source, Payload]]:
            payload = translate(message)
            return ChatEntry((message, payload), payload)

        trimmer = _TRIMMERS.get(self._athena, repr(self._scope), window, self.delegated)
        if window is None:
            entries = list(map(entry, messages))
        else:
            head = takewhile(lambda e: e.payload["role"] in SYSTEM_ROLES, map(entry, messages))
            trimmer.start = (self.receipt and self.receipt.get("start")) or trimmer.start
            entries = [*head, *self._trimmed(trimmer, map(entry, reversed(messages)), window)]
        context = self._recall([e.payload for e in entries])
        sent, self.receipt = build_request(entries, context, self.receipt, cache_control)
        if self.receipt:
            self.receipt["start"] = trimmer.start
        return [(message, None if new is old else new) for (message, old), new in sent]

    def before_question(
        self, question: str, window: int, *, cache_control: Payload | None = None
    ) -> tuple[list[Payload], str]:
        """Return the history and the context, for a framework that appends the question itself."""
        self._reinforce &= bool(question)
        messages = [*self.history(window), {"role": "user", "content": question}]
        *history, _ = self.request(messages, dict, cache_control=cache_control)
        return [new or old for old, new in history], self._recall(messages)

    def _recall(self, visible: list[Payload]) -> str:
        if self._context is None:
            if not any(map(is_question, visible)):
                return ""
            self._context = self.memory.context_for(
                visible, budget=self._budget, reinforce=self._reinforce
            ).text
        return self._context

    def _trimmed(
        self, trimmer: Trimmer, newest_first: Iterator[ChatEntry[Source]], window: int
    ) -> list[ChatEntry[Source]]:
        count = self._athena.settings.count_tokens
        older = (entry for entry in newest_first if entry.payload["role"] not in SYSTEM_ROLES)
        turn: list[ChatEntry[Source]] = []
        for newer in older:
            turn.append(newer)
            if is_question(newer.payload):
                break
        if all(without_signed_thinking(payload) is payload for _, payload in turn):
            kept = trimmer.trim(chain(turn, older), window, count, spare_reasoning=True)
            return kept or turn[::-1]
        # Claude's thinking holds only while the history before it stays, so the turn is fitted
        # apart from that.
        history = trimmer.trim(chain(turn[-1:], older), window, count)[:-1]
        kept = Trimmer().trim(turn, window, count, spare_reasoning=True)
        return [*history, *(kept or turn[::-1])]
