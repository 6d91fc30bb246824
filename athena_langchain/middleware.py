"""Memory for `create_agent`."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Mapping
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.runtime import Runtime

from athena_core import Athena
from athena_core.adapters import Scope, Turn, positive, read_athena
from athena_langchain.bookmark import AthenaState, Bookmark, after, current, opened
from athena_langchain.delegation import calling_tool, is_delegated
from athena_langchain.identity import Identity, Name, Project, Shared
from athena_langchain.messages import chat_role, is_from_model
from athena_langchain.run import AgentRun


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
        project: A name or such a function. What is said in a project is recalled only there.
        shared: The names of shared memories to recall from too, or such a function.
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
        project: Project = None,
        shared: Shared = (),
        budget: int = 1000,
        window: int | None = None,
    ) -> None:
        self._athena = read_athena(athena)
        self._identity = Identity(
            athena,
            user=user,
            conversation=conversation,
            agent=agent,
            tenant=tenant,
            project=project,
            shared=shared,
        )
        self._budget = positive("budget", budget)
        self._window = None if window is None else positive("window", window)
        self._runs: WeakKeyDictionary[str, AgentRun] = WeakKeyDictionary()

    def before_agent(self, state: AthenaState, runtime: Runtime[Any]) -> dict[str, Any]:
        """Fix whose turn this is. A resumed run skips this, and may come without a context."""
        who, key = self._identity.of(runtime), _RunKey(secrets.token_hex(8))
        self._runs[key] = self._new_run(who, resumed=False)
        return {"athena": opened(who, state), "athena_run": key}

    async def abefore_agent(self, state: AthenaState, runtime: Runtime[Any]) -> dict[str, Any]:
        return self.before_agent(state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """Store what is new, now that other middleware has redacted it, and add the context."""
        run, prepared = self._prepare(request)
        response = handler(prepared)
        run.answered(response)
        return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        run, prepared = await asyncio.to_thread(self._prepare, request)
        response = await handler(prepared)
        run.answered(response)
        return response

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        """Let a subagent that the tool runs know that its input is not the user's."""
        with calling_tool():
            return handler(request)

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        with calling_tool():
            return await handler(request)

    def after_agent(self, state: AthenaState, runtime: Runtime[Any]) -> dict[str, Any] | None:
        """Store the end of the turn, unless a guard kept the turn from the model."""
        if not self._reached_model(state):
            return None
        run, bookmark = self._run(state, runtime)
        messages = after(bookmark["stored"], state["messages"])
        if not messages:
            return None
        is_made_up = run.model_failed and chat_role(messages[-1]) == "assistant"
        run.store(messages[:-1] if is_made_up else messages)
        last = messages[-1].id
        return {"athena": Bookmark(who=bookmark["who"], asked=last, stored=last)}

    async def aafter_agent(
        self, state: AthenaState, runtime: Runtime[Any]
    ) -> dict[str, Any] | None:
        return await asyncio.to_thread(self.after_agent, state, runtime)

    def _prepare(self, request: ModelRequest[Any]) -> tuple[AgentRun, ModelRequest[Any]]:
        run, bookmark = self._run(request.state, request.runtime)
        is_first = not run.reached_model
        run.reached_model = run.model_failed = True  # Until the model has answered.
        if is_first and not get_config()["configurable"].get(CONFIG_KEY_CHECKPOINTER):
            run.supply_history(request.state["messages"])
        run.store(after(bookmark["stored"], request.state["messages"]))
        return run, run.request(request)

    def _reached_model(self, state: AthenaState) -> bool:
        if running := self._running(state):
            return running.reached_model
        replies = (m for m in reversed(state["messages"]) if chat_role(m) != "tool")
        return current(state) is not None or any(map(is_from_model, islice(replies, 1)))

    def _run(self, state: Mapping[str, Any], runtime: object) -> tuple[AgentRun, Bookmark]:
        """A resumed run asks for its context again, as something may have been forgotten."""
        bookmark = current(state) or opened(self._identity.of(runtime), state)
        return self._running(state) or self._new_run(bookmark["who"], resumed=True), bookmark

    def _running(self, state: Mapping[str, Any]) -> AgentRun | None:
        return self._runs.get(_RunKey(state.get("athena_run", "")))

    def _new_run(self, who: Scope, *, resumed: bool) -> AgentRun:
        turn = Turn(
            self._athena, who, budget=self._budget, resumed=resumed, delegated=is_delegated()
        )
        return AgentRun(turn, self._window)
