"""One run of an agent: what it stores, and what its model is sent."""

from collections.abc import Sequence
from itertools import takewhile

from langchain_core.messages import BaseMessage

from athena_core import Athena, InputError
from athena_core.adapting import Payload, Recall, fit
from athena_core.ids import stable_id
from athena_langchain.identity import Who
from athena_langchain.messages import from_payload, is_synthetic, role_of, to_payload


class Turn:
    """What must last from one model call to the next, and stay out of the agent's state."""

    def __init__(
        self, athena: Athena, who: Who, *, budget: int, window: int | None, reinforce: bool
    ) -> None:
        self.reached_model = False
        self.model_failed = False
        self._athena, self._window = athena, window
        self._memory = athena.memory(**who)
        self._recall = Recall(self._memory, budget, reinforce)
        self._earlier: list[BaseMessage] = []
        self._stored: set[str | None] = set()

    def supply_history(self, given: Sequence[BaseMessage]) -> None:
        """Read the window, unless the caller brought a history of its own."""
        if any(role_of(message) in ("assistant", "tool") for message in given):
            return
        window = self._memory.window(self._window) if self._window else self._memory.window()
        earlier = [from_payload(message.payload, message.id) for message in window]
        asked = {message.text for message in given}
        while earlier and role_of(earlier[-1]) == "user" and earlier[-1].text in asked:
            earlier.pop()  # The caller is trying a failed question again.
        self._earlier = earlier

    def store(self, messages: Sequence[BaseMessage]) -> None:
        """Store those of the messages that are new."""
        fresh = [m for m in messages if m.id not in self._stored and not is_synthetic(m)]
        batch = [self._identified(message) for message in fresh]
        if not batch:
            return
        if not self._stored:
            self._memory.sync(batch)  # A run's input may repeat the past, with or without ids.
        else:
            try:
                self._memory.add(batch)
            except InputError:  # Some model servers draw their reply ids from a small range.
                self._memory.add([to_payload(message) for message in fresh])
        self._stored.update(message.id for message in fresh)

    def request(self, given: Sequence[BaseMessage]) -> list[BaseMessage]:
        """Return what the model is to see, in a new list that holds no edited original."""
        head = list(takewhile(_is_system, given))
        messages = [*self._earlier, *given[len(head) :]]
        asking = _newest_question(messages)
        if asking is None:
            return [*head, *messages]
        if self._window:
            messages = self._trimmed(messages, self._window) or messages[asking:]
            asking = _newest_question(messages) or 0
        question = {"role": "user", "content": messages[asking].content}
        placed = self._recall.place(question, map(to_payload, messages))
        messages[asking] = _with_content(messages[asking], placed)
        return [*head, *messages]

    def _trimmed(self, messages: list[BaseMessage], budget: int) -> list[BaseMessage]:
        kept = fit(self._athena, map(to_payload, reversed(messages)), budget)
        return [_with_content(messages[i], cut) if cut else messages[i] for i, cut in kept]

    def _identified(self, message: BaseMessage) -> Payload:
        """LangChain's ids are unique within a thread, and Athena's within a user."""
        id = message.id and stable_id("message", self._memory.conversation, message.id)
        return {**to_payload(message), "id": id}


def _is_system(message: BaseMessage) -> bool:
    return role_of(message) in ("system", "developer")


def _newest_question(messages: Sequence[BaseMessage]) -> int | None:
    positions = reversed(range(len(messages)))
    return next((i for i in positions if role_of(messages[i]) == "user"), None)


def _with_content(message: BaseMessage, payload: Payload) -> BaseMessage:
    return message.model_copy(update={"content": payload["content"]})
