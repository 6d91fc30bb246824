"""What each adapter adds to a turn, over the time that the core takes.

Real agents, chains and engines run against a model that answers at once. A turn's time inside the
adapter's methods, less its time inside the core's, is the adapter's. Figures are medians.
"""

import asyncio
import itertools
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from statistics import median
from time import thread_time
from typing import Any, NamedTuple
from unittest.mock import patch

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_classic.chains import ConversationChain
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core.agent.workflow import ReActAgent
from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.llms import CompletionResponse, MockLLM

import athena_langchain
import athena_llamaindex
from athena_core import Athena, Memory

Ask = Callable[[str], object]
REPLY = "Thought: I know this.\nAnswer: The ferry leaves at nine, so be at the quay a little early."
CORE = [(Memory, name) for name in ("add", "sync", "window", "set_window", "context_for")]
ADAPTERS = [
    *(
        (athena_langchain.AthenaMiddleware, name)
        for name in ("before_agent", "_prepare", "after_agent")
    ),
    *((athena_langchain.AthenaMemory, name) for name in ("load_memory_variables", "save_context")),
    *((athena_llamaindex.AthenaMemory, name) for name in ("get", "put_messages")),
]


class Row(NamedTuple):
    """Milliseconds of processor time in one turn, after `messages` earlier ones."""

    adapter: str
    messages: int
    core_ms: float
    adapter_ms: float


def measure(lengths: tuple[int, ...] = (10, 1000), turns: int = 15) -> list[Row]:
    """Return a row for each way to hold memory, at each length of thread."""
    rows = []
    for (name, build), length in itertools.product(SETUPS.items(), lengths):
        with Athena(":memory:") as athena, warnings.catch_warnings(action="ignore"):
            history = list(_history(length))
            athena.memory("ines").add(history)
            ask = build(athena, history)
            ask("Are you ready?")
            spent = [_timed_turn(ask, f"When does ferry {n} leave?") for n in range(turns)]
        core = median(turn["core"] for turn in spent)
        added = median(turn["all"] - turn["core"] for turn in spent)
        rows.append(Row(name, length, 1000 * core, 1000 * added))
    return rows


def measure_hooks(turns: int = 101) -> float:
    """Return the milliseconds that LangGraph takes to run middleware whose hooks do nothing."""

    class Idle(AgentMiddleware):
        def before_agent(self, state, runtime): ...

        def after_agent(self, state, runtime): ...

        def wrap_model_call(self, request, handler):
            return handler(request)

    def time(agent: Any) -> float:
        started = thread_time()
        agent.invoke({"messages": "Hello"})
        return thread_time() - started

    idle, bare = create_agent(_model(), middleware=[Idle()]), create_agent(_model())
    return 1000 * median(time(idle) - time(bare) for _ in range(turns))


def _history(length: int) -> Iterator[dict[str, str]]:
    for n in range(length // 2):
        question = f"I am planning trip {n} to the islands with my sister. What should we pack?"
        yield {"role": "user", "content": question}
        answer = f"For trip {n}, take a raincoat, sturdy boots and a map. " * 3
        yield {"role": "assistant", "content": answer}


def _timed_turn(ask: Ask, question: str) -> Counter[str]:
    spent: Counter[str] = Counter()

    with (
        _timing(CORE, spent, "core"),
        _timing(ADAPTERS, spent, "all"),
    ):
        ask(question)
    return spent


@contextmanager
def _timing(functions: list[tuple[Any, str]], spent: Counter[str], account: str) -> Iterator[None]:
    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def run(*args: Any, **kwargs: Any) -> Any:
            started = thread_time()
            try:
                return function(*args, **kwargs)
            finally:
                spent[account] += thread_time() - started

        return run

    with ExitStack() as patches:
        for owner, name in functions:
            patches.enter_context(patch.object(owner, name, timed(getattr(owner, name))))
        yield


def _model() -> FakeListChatModel:
    return FakeListChatModel(responses=[REPLY])


class _LLM(MockLLM):
    def complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponse:
        return CompletionResponse(text=REPLY)


def _agent(*, checkpointed: bool, window: int | None = None) -> Callable[[Athena, list], Ask]:
    def build(athena: Athena, history: list) -> Ask:
        middleware = athena_langchain.AthenaMiddleware(athena, user="ines", window=window)
        saver, config = InMemorySaver(), {"configurable": {"thread_id": "default"}}
        if checkpointed:
            create_agent(_model(), checkpointer=saver).update_state(config, {"messages": history})

        def ask(question: str) -> object:
            # An agent binds its hooks when it is built, so it is built after they are timed.
            checkpointer = saver if checkpointed else None
            agent = create_agent(_model(), middleware=[middleware], checkpointer=checkpointer)
            return agent.invoke({"messages": question}, config)

        return ask

    return build


def _chain(athena: Athena, history: list) -> Ask:
    memory = athena_langchain.AthenaMemory(athena, user="ines")
    return ConversationChain(llm=_model(), memory=memory).invoke


def _engine(athena: Athena, history: list) -> Ask:
    memory = athena_llamaindex.AthenaMemory.from_defaults(athena, user="ines")
    return SimpleChatEngine.from_defaults(llm=_LLM(), memory=memory).chat


def _react(athena: Athena, history: list) -> Ask:
    memory = athena_llamaindex.AthenaMemory.from_defaults(athena, user="ines")
    agent = ReActAgent(llm=_LLM(), streaming=False)

    async def ask(question: str) -> object:
        return await agent.run(question, memory=memory)

    return lambda question: asyncio.run(ask(question))


SETUPS = {
    "AthenaMiddleware": _agent(checkpointed=False),
    "AthenaMiddleware, checkpointer": _agent(checkpointed=True),
    "AthenaMiddleware, checkpointer, window=4000": _agent(checkpointed=True, window=4000),
    "ConversationChain": _chain,
    "SimpleChatEngine": _engine,
    "ReActAgent": _react,
}
