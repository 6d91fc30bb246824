"""Memory for `create_agent`."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence
from itertools import takewhile
from typing import Annotated, Any, NotRequired, TypedDict
from weakref import WeakKeyDictionary

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AnyMessage
from langgraph.channels import UntrackedValue
from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.runtime import Runtime

from athena_core import Athena
from athena_core.adapting import read_athena
from athena_core.settings import positive
from athena_langchain.identity import Identity, Name, Who
from athena_langchain.messages import role_of
from athena_langchain.turn import Turn


class Bookmark(TypedDict):
    """What a checkpoint keeps for Athena: whose turn it is, and the ids of two messages."""

    who: Who
    asked: str | None
    stored: str | None


class AthenaState(AgentState[Any]):
    """The agent's state. It is checkpointed and streamed, so it holds nothing that was recalled."""

    athena: NotRequired[Annotated[Bookmark, PrivateStateAttr]]
    athena_run: NotRequired[Annotated[str, UntrackedValue, PrivateStateAttr]]


class _RunKey(str):
    """A string that can be referred to weakly, so that a turn is freed however its run ends."""


class AthenaMiddleware(AgentMiddleware[AthenaState, Any]):
    """Stores an agent's messages, and shows its model what matters. List it last.

    Args:
        athena: The store.
        user: A name, or a function of the runtime, such as `lambda runtime: runtime.context.user`.
        conversation: A name or such a function; by default the thread id.
        agent: The agent's name, if instructions given to it should bind no other.
        tenant: A name or such a function.
        budget: The most tokens that are recalled for a turn.
        window: If given, the most tokens of the conversation that the model is sent.
    """

    state_schema = AthenaState

    def __init__(
        self,
        athena: Athena,
        user: Name,
        *,
        conversation: Name | None = None,
        agent: str | None = None,
        tenant: Name = "default",
        budget: int = 1000,
        window: int | None = None,
    ) -> None:
        self._athena = read_athena(athena)
        self._identity = Identity(user, conversation, agent, tenant)
        self._budget = positive("budget", budget)
        self._window = None if window is None else positive("window", window)
        self._turns: WeakKeyDictionary[str, Turn] = WeakKeyDictionary()

    def before_agent(self, state: AthenaState, runtime: Runtime[Any]) -> dict[str, Any]:
        """Fix whose turn this is. A resumed run skips this, and may come without a context."""
        who, run = self._identity.of(runtime), _RunKey(secrets.token_hex(8))
        self._turns[run] = self._new_turn(who, is_resumed=False)
        return {"athena": _bookmark(who, state["messages"], state.get("athena")), "athena_run": run}

    async def abefore_agent(self, state: AthenaState, runtime: Runtime[Any]) -> dict[str, Any]:
        return self.before_agent(state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """Store what is new, now that other middleware has redacted it, and add the context."""
        turn = self._turn(request.state, request.runtime)
        response = handler(self._prepare(turn, request))
        turn.model_failed = False
        return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        turn = self._turn(request.state, request.runtime)
        response = await handler(await asyncio.to_thread(self._prepare, turn, request))
        turn.model_failed = False
        return response

    def after_agent(self, state: AthenaState, runtime: Runtime[Any]) -> dict[str, Any] | None:
        """Store the end of the turn, unless a guard kept the turn from the model."""
        turn, messages = self._turn(state, runtime), _unstored(state)
        if not turn.reached_model or not messages:
            return None
        is_made_up = turn.model_failed and role_of(messages[-1]) == "assistant"
        turn.store(messages[:-1] if is_made_up else messages)
        who, last = self._who(state, runtime), messages[-1].id
        return {"athena": Bookmark(who=who, asked=last, stored=last)}

    async def aafter_agent(
        self, state: AthenaState, runtime: Runtime[Any]
    ) -> dict[str, Any] | None:
        return await asyncio.to_thread(self.after_agent, state, runtime)

    def _prepare(self, turn: Turn, request: ModelRequest[Any]) -> ModelRequest[Any]:
        is_first = not turn.reached_model
        turn.reached_model = turn.model_failed = True  # Until the model has answered.
        if is_first and not get_config()["configurable"].get(CONFIG_KEY_CHECKPOINTER):
            turn.supply_history(request.state["messages"])
        turn.store(_unstored(request.state))
        messages: list[Any] = turn.request(request.messages)
        return request.override(messages=messages)

    def _turn(self, state: Any, runtime: object) -> Turn:
        """A resumed run reads memory afresh, as something may have been forgotten meanwhile."""
        running = self._turns.get(_RunKey(state.get("athena_run", "")))
        return running or self._new_turn(self._who(state, runtime), is_resumed=True)

    def _who(self, state: Any, runtime: object) -> Who:
        """A thread has no bookmark if it was paused before this middleware was added."""
        bookmark: Bookmark | None = state.get("athena")
        return bookmark["who"] if bookmark else self._identity.of(runtime)

    def _new_turn(self, who: Who, *, is_resumed: bool) -> Turn:
        return Turn(
            self._athena, who, budget=self._budget, window=self._window, is_resumed=is_resumed
        )


def _bookmark(who: Who, messages: Sequence[AnyMessage], previous: Bookmark | None) -> Bookmark:
    """Go on where the last turn stopped, but never take in what another user said in the thread."""
    asked = messages[-1].id if messages else None
    if previous is None:
        return Bookmark(who=who, asked=asked, stored=None)
    if previous["who"] == who and (
        previous["stored"] is None or any(m.id == previous["stored"] for m in reversed(messages))
    ):
        return Bookmark(who=who, asked=asked, stored=previous["stored"])
    past = (m.id for m in reversed(messages) if role_of(m) != "user" or m.id == previous["asked"])
    return Bookmark(who=who, asked=asked, stored=next(past, None))


def _unstored(state: Any) -> list[AnyMessage]:
    """Return the messages after the bookmark."""
    stored = state.get("athena", {}).get("stored")
    return list(takewhile(lambda m: not stored or m.id != stored, reversed(state["messages"])))[
        ::-1
    ]
