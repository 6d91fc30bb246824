"""One run of an agent: LangChain's side of a `Turn`."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, BaseMessage

from athena_core.adapters import SYSTEM_ROLES, Payload, Turn, stable_id, text_of
from athena_langchain.caching import free_breakpoint
from athena_langchain.messages import chat_role, from_payload, is_synthetic, revised, to_payload

_RECEIPT = "athena_receipt"
_DEFAULT_WINDOW = 4000


class AgentRun:
    """What must last from one model call to the next, and stay out of the agent's state."""

    def __init__(self, turn: Turn, window: int | None) -> None:
        self.reached_model = False
        self.model_failed = False
        self._turn, self._window = turn, window
        self._earlier: list[Payload] = []
        self._stored: set[str | None] = set()

    def supply_history(self, given: Sequence[BaseMessage]) -> None:
        """Read Athena's window, unless the caller brought a history of its own."""
        if any(chat_role(message) in ("assistant", "tool") for message in given):
            return
        # Even when it has just halved, this window holds more than `request` may keep.
        earlier = self._turn.history(3 * self._window if self._window else _DEFAULT_WINDOW)
        asked = {message.text for message in given}
        while (
            earlier and earlier[-1]["role"] == "user" and text_of(earlier[-1]["content"]) in asked
        ):
            earlier.pop()  # The caller is trying a failed question again.
        self._earlier = earlier

    def store(self, messages: Sequence[BaseMessage]) -> None:
        """Store those of the messages that are new."""
        fresh = [m for m in messages if m.id not in self._stored and not is_synthetic(m)]
        # A run's input may repeat the past, with or without ids.
        self._turn.store(list(map(self._identified, fresh)), resent=not self._stored)
        self._stored.update(message.id for message in fresh)

    def request(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        """Return what the model is to see, in a new list that holds no edited original."""
        given = request.messages
        head = list(takewhile(lambda message: chat_role(message) in SYSTEM_ROLES, given))
        reply = next((m for m in reversed(given) if isinstance(m, AIMessage)), None)
        self._turn.receipt = reply.response_metadata.get(_RECEIPT) if reply else None
        messages: list[BaseMessage | Payload] = [*head, *self._earlier, *given[len(head) :]]
        sent = self._turn.request(
            messages,
            lambda message: message if isinstance(message, dict) else to_payload(message),
            window=self._window,
            cache_control=free_breakpoint(request),
        )
        return request.override(messages=[_outgoing(old, new) for old, new in sent])

    def answered(self, response: ModelResponse[Any]) -> None:
        """Note the request's receipt on a reply that calls tools, where a checkpoint keeps it."""
        self.model_failed = False
        for message in response.result:
            if isinstance(message, AIMessage) and message.tool_calls:
                message.response_metadata[_RECEIPT] = self._turn.receipt

    def _identified(self, message: BaseMessage) -> Payload:
        """LangChain's ids are unique within a thread, and Athena's within a user."""
        id = message.id and stable_id("message", self._turn.memory.conversation, message.id)
        return {**to_payload(message), "id": id}


def _outgoing(old: BaseMessage | Payload, new: Payload | None) -> Any:
    message = from_payload(old) if isinstance(old, dict) else old
    return revised(message, new) if new else message
